"""MCP server definitions: a lens between each agent's entry and flat, neutral fields.

transport                         "stdio", "http", "sse" or "ws"
command, args, cwd, url           text as `text.py` describes it
env.NAME, header.Name             likewise
enabled                           present only as False
timeout_ms, startup_timeout_ms    for a tool call, and for starting
tools.include, tools.exclude      lists of tool names
only.<dialect>.<key>              particular to one dialect, and written only there
_shape.<dialect>                  how the entry was spelt; a hint, never content
"""

from memsync.formats.servers.dialects import PLAIN, Dialect
from memsync.formats.servers.reading import read
from memsync.formats.servers.resolved import only_resolved
from memsync.formats.servers.text import Site
from memsync.formats.servers.writing import write

__all__ = ["PLAIN", "Dialect", "Site", "only_resolved", "read", "write"]
