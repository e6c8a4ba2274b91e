from memsync.sync.source import Source


class ClaudeMemSource(Source):
    pass
