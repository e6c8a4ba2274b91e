"""Which file under `active-work/` belongs to which branch."""

import contextlib
import re

from memsync.errors import UnreadableError
from memsync.model.markdown import headings
from memsync.workspace import markdown
from memsync.workspace.folder import ACTIVE, FOLDER, Workspace, digest

ACTIVE_FOLDER = f"{FOLDER}/{ACTIVE}"
_LONGEST = 100
# The template's name, and the names that Windows cannot check out.
_RESERVED = r"(?i)template|(?:con|prn|aux|nul|com\d|lpt\d)(?:\..*)?"


def file_of(stem: str) -> str:
    return f"{ACTIVE_FOLDER}/{stem}.md"


def slug(branch: str) -> str:
    return re.sub(r"[^A-Za-z0-9._-]", "-", branch)


def stem_for(workspace: Workspace, branch: str, shown: str) -> str:
    """The file's name. `shown` is the branch's name without its secrets."""
    usual = slug(shown)
    distinct = f"{usual[:_LONGEST].replace('.', '-')}-{digest(branch)}"
    unfit = shown != branch or len(usual) > _LONGEST or re.fullmatch(_RESERVED, usual)
    if unfit or workspace.has(file_of(distinct)):
        return distinct
    for name in workspace.markdown_in(ACTIVE_FOLDER):
        differs_in_case = name != file_of(usual) and name.lower() == file_of(usual).lower()
        if differs_in_case or (name == file_of(usual) and _is_anothers(workspace, name, branch)):
            return distinct
    return usual


def is_of(workspace: Workspace, name: str, branches: set[str]) -> bool:
    stem, titled = name.removeprefix(f"{ACTIVE_FOLDER}/")[:-3], _titled(workspace, name)
    return any(
        branch in (titled, stem) or slug(branch) == stem or stem.endswith(f"-{digest(branch)}")
        for branch in branches
    )


def _is_anothers(workspace: Workspace, name: str, branch: str) -> bool:
    titled = _titled(workspace, name)
    return titled != branch and slug(titled) == slug(branch)


def _titled(workspace: Workspace, name: str) -> str:
    with contextlib.suppress(UnreadableError):  # whoever goes on to use the file reports it
        for _, line in headings(workspace.read(name), 1):
            return markdown.first_code(line)
    return ""
