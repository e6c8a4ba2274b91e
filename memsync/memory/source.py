from memsync.sync.source import Source


class MemorySource(Source):
    pass
