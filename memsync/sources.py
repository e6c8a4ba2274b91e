"""The sources that every sync includes, beside the agents' own files."""

from memsync.claude_mem.source import ClaudeMemSource
from memsync.memory.source import MemorySource
from memsync.sync.source import Source


def sources() -> list[Source]:
    return [ClaudeMemSource(), MemorySource()]
