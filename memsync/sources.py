"""The sources that every sync includes, beside the agents' own files."""

from memsync.claude_mem.source import ClaudeMemSource
from memsync.handoff.source import Handoffs
from memsync.memory.arrivals import Arrivals
from memsync.memory.source import MemorySource, moving
from memsync.sync.claims.mentions import Mentions
from memsync.sync.claims.new_projects import NewProjects

SOURCES = (NewProjects, Mentions, ClaudeMemSource, MemorySource, moving, Handoffs, Arrivals)
