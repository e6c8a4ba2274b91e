"""The sources that every sync includes, beside the agents' own files."""

from memsync.claude_mem.source import ClaudeMemSource
from memsync.memory.source import MemorySource

SOURCES = (ClaudeMemSource, MemorySource)
