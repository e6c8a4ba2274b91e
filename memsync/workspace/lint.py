"""Broken links, files that nothing leads to, and the files of branches that are gone."""

import os
import posixpath
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple
from urllib.parse import quote, unquote

from memsync.errors import UnreadableError
from memsync.store.backups import Step
from memsync.workspace import branch_files, history, markdown, pages, skeleton
from memsync.workspace.branch_files import ACTIVE_FOLDER
from memsync.workspace.folder import FOLDER, Workspace
from memsync.workspace.skeleton import BRANCH_TEMPLATE, CURRENT, FILES, INDEX, NONE, NONE_YET

MISSING, UNREADABLE, BROKEN, ORPHAN, STALE = "missing", "unreadable", "broken-link", "orphan", "stale"
FIXABLE = {MISSING, ORPHAN, STALE}
# The layout lets an index name these before they are written.
_LAZY = {f"{FOLDER}/{name}.md" for name in ("vision", "architecture", "patterns", "mistakes", "known-issues")}
_EMPTY_LIST = (NONE_YET, f"- {NONE_YET}")
_SECTIONS = {"domains": "Domains", "features": "Features"}


class Problem(NamedTuple):
    kind: str
    path: str
    line: int
    message: str


def problems(workspace: Workspace) -> list[Problem]:
    workspace.require()
    needed = [name for name in FILES if not posixpath.basename(name).startswith(".git")]
    found = [Problem(MISSING, name, 0, "it is missing") for name in needed if not workspace.has(name)]
    names = workspace.markdown_in(FOLDER)
    leads_to: dict[str, list[str]] = {}
    for name in names:
        try:
            text = workspace.read(name)
        except UnreadableError as error:
            found.append(Problem(UNREADABLE, name, 0, str(error).removeprefix(f"{name}: ")))
            continue
        for line, written, target in _links(workspace, name, text):
            leads_to.setdefault(name, []).append(target)
            if not _exists(workspace, target) and not (name == INDEX and target in _LAZY):
                found.append(Problem(BROKEN, name, line, f"its link to {written} leads nowhere"))
    if not any(problem.kind == UNREADABLE and problem.path == INDEX for problem in found):
        found += _orphans(names, leads_to)
    return found + _stale(workspace, names)


def fix(workspace: Workspace, may_remove: Callable[[str], bool]) -> list[Step]:
    """`may_remove` is asked about a stale file whose text is in no commit."""
    found = problems(workspace)
    stale = [problem.path for problem in found if problem.kind == STALE]
    stale = [name for name in stale if _is_committed(workspace, name) or may_remove(name)]
    with workspace.locked():
        steps = skeleton.lay_out(workspace) if any(problem.kind == MISSING for problem in found) else []
        steps += [_remove(workspace, name) for name in stale]
        steps.append(workspace.edit_text(CURRENT, lambda text: _without_ended(workspace, text)))
        if orphans := [problem.path for problem in found if problem.kind == ORPHAN]:
            steps.append(workspace.edit_text(INDEX, lambda text: _with_links(text, orphans)))
    return [step for step in steps if step.changed or step.error]


def _links(workspace: Workspace, name: str, text: str) -> Iterator[tuple[int, str, str]]:
    for line, written in markdown.links(text):
        target = unquote(re.split("[#?]", written)[0])
        if target and not re.match(r"[A-Za-z][\w+.-]+:|//", target):
            # Tools that use this layout write links from the memory's top, wherever the file is.
            starts = ["."] if target.startswith("/") else [posixpath.dirname(name), FOLDER]
            options = [posixpath.normpath(f"{start}/{target}") for start in starts]
            yield line, written, next((each for each in options if _exists(workspace, each)), options[0])


def _exists(workspace: Workspace, name: str) -> bool:
    return os.path.exists(os.path.join(workspace.root, name))


def _orphans(names: list[str], leads_to: dict[str, list[str]]) -> list[Problem]:
    reached, queue = {INDEX}, [INDEX]
    for name in queue:
        new = set(leads_to.get(name, ())) - reached
        reached |= new
        queue += new
    return [
        Problem(ORPHAN, name, 0, "no link leads to it from index.md")
        for name in names
        if name not in reached and name not in FILES and not name.startswith(f"{ACTIVE_FOLDER}/")
    ]


def _stale(workspace: Workspace, names: list[str]) -> list[Problem]:
    branches = history.branches(workspace) if workspace.tree.git_dir else set()
    active = [name for name in names if name.startswith(f"{ACTIVE_FOLDER}/") and name != BRANCH_TEMPLATE]
    stale = [name for name in active if branches and not branch_files.is_of(workspace, name, branches)]
    return [Problem(STALE, name, 0, "its branch is neither here nor on a remote") for name in stale]


def _is_committed(workspace: Workspace, name: str) -> bool:
    """Unchanged since a commit; being staged is not enough."""
    try:
        workspace.git("cat-file", "-e", f"HEAD:{name}")
        return not workspace.git("status", "--porcelain", "--", f":(literal){name}")
    except UnreadableError:
        return False


def _remove(workspace: Workspace, name: str) -> Step:
    if os.path.islink(os.path.join(workspace.root, name)):
        return Step(name, (), False, "it is a link; remove it yourself")
    return workspace.edit(name, lambda _: None)


def _without_ended(workspace: Workspace, text: str) -> str:
    """Drop the lines that checkpoints wrote for branch files that are gone."""

    def has_ended(line: str) -> bool:
        stem = posixpath.basename(markdown.first_code(line)).removesuffix(".md")
        return line.startswith(pages.progress_link(stem)) and not workspace.has(branch_files.file_of(stem))

    lines = (markdown.section(text, skeleton.IN_PROGRESS) or {}).values()
    bullets = [line for line in lines if line.startswith("- ")]
    is_last = bullets and all(map(has_ended, bullets))
    return markdown.with_bullets(text, skeleton.IN_PROGRESS, [NONE] if is_last else [], has_ended)


def _with_links(text: str, names: list[str]) -> str:
    for name in (each.removeprefix(f"{FOLDER}/") for each in names):
        title = _SECTIONS.get(name.partition("/")[0], "Lazy files")
        if markdown.section(text, f"{title}.*") is None:
            text = markdown.with_section(text, title)
        bullet = f"- [{markdown.code(name)}](./{quote(name, errors='surrogateescape')})"
        text = markdown.with_bullets(text, f"{title}.*", [bullet], lambda line: line in _EMPTY_LIST)
    return text
