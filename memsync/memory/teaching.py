"""Telling agents about memory: a block in a project's instructions, and memsync's own MCP server."""

import os
from functools import partial

from memsync.fast.briefing import PAGES
from memsync.formats.imports import is_pointer
from memsync.formats.managed import has_block, with_block
from memsync.memory import files
from memsync.model.content import Content
from memsync.model.keys import GLOBAL, Key
from memsync.store.backups import Backup
from memsync.store.store import Store
from memsync.system.environment import is_within

SERVER = Key(GLOBAL, "server", "memsync")
_INSTRUCTIONS = ("AGENTS.md", "CLAUDE.md", "GEMINI.md")
_BLOCKS = PLAIN, WITH_WORKSPACE = "memory", "workspace"
# No import line: few agents follow one, and the block must read the same in every mirror.
_BODY = """\
## Shared memory

Agents here share one memory. Skip the `memsync` commands if that program is missing.

{start}
- Before you work something out again: `memsync search "WORDS"`, then `memsync read NAME`.
{keep}
- A preference of the user's, or a lesson for other projects too: `memsync save --type user|feedback|lesson
  --topic NAME "TEXT"`.
- Never save a secret.
"""
_ADVICE = {
    PLAIN: _BODY.format(
        start="- Start with `memsync context`, unless its briefing is already above.",
        keep="""\
- A decision: `memsync save --type decision --scope project --topic NAME "TEXT"`, and commit it.
- A task's progress: `memsync journal append --task NAME --phase start|step|fail|done "TEXT"`.""",
    ),
    WITH_WORKSPACE: _BODY.format(
        start=f"""\
- Before a task, read `{PAGES}instructions.md`, `index.md`, `current.md` and this branch's file in
  `active-work/`. Run `memsync context`, unless its briefing is already above.""",
        keep=f"""\
- A decision: `{PAGES}decisions.md`. It is committed for the team.
- A task's progress: this branch's file in `active-work/`, before you finish.""",
    ),
}


def taught(text: str, name: str) -> str:
    """With one block of advice, which takes the place of the other."""
    (other,) = set(_BLOCKS) - {name}
    return with_block(text, name, _ADVICE[name], instead_of=other)


def is_taught(text: str) -> bool:
    return any(has_block(text, name) for name in _BLOCKS)


def add_block(root: str, backup: Backup) -> list[str]:
    """Put the block in each main instruction file, or in a new AGENTS.md. Returns the files changed."""
    root = os.path.realpath(root)
    found = dict.fromkeys(os.path.realpath(os.path.join(root, name)) for name in _INSTRUCTIONS)
    inside = [path for path in found if is_within(path, root)]
    own = [path for path in inside if os.path.isfile(path) and not is_pointer(files.read(path))]
    edit = partial(taught, name=WITH_WORKSPACE if os.path.isdir(os.path.join(root, PAGES)) else PLAIN)
    return [path for path in own or inside[:1] if files.change(path, edit, backup)]


def register_server(store: Store, program: str) -> None:
    """It becomes an item like any other server, so it reaches every agent and device."""
    fields = store.fields(SERVER)
    wanted = fields | {"transport": "stdio", "command": program, "args": ["serve"]}
    if wanted != fields:
        store.put(SERVER, Content(wanted))


def unregister_server(store: Store) -> None:
    if store.is_live(SERVER):
        store.delete(SERVER)
