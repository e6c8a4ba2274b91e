"""What git says of the work in a checkout."""

import os
from typing import NamedTuple

from memsync.errors import UnreadableError
from memsync.git import checkout as git
from memsync.git.checkout import Tree
from memsync.workspace.folder import FOLDER, Workspace

_OURS = (FOLDER, ".memsync/")
DETACHED = "local"
_MOST_COMMITS = 50
_TRUNKS = [f"refs/{where}/{name}" for where in ("heads", "remotes/origin") for name in ("main", "master")]
_TRUNKS += ["refs/remotes/origin/HEAD"]
_UNDER_WAY = ("rebase-merge", "rebase-apply", "MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "BISECT_LOG")
_FIELDS_BEFORE_PATH = {"1": 8, "u": 10, "?": 1}


class Status(NamedTuple):
    branch: str  # "" when HEAD is detached
    head: str  # "" before the first commit
    changed: list[str]


class Commit(NamedTuple):
    subject: str
    files: list[str]


def is_between_commits(tree: Tree) -> bool:
    """During a rebase or a merge, a changed file would stop git, and the changes are not the user's."""
    return any(os.path.exists(os.path.join(tree.git_dir, name)) for name in _UNDER_WAY)


def status(workspace: Workspace) -> Status:
    options = ("--branch", "--no-ahead-behind", "--no-renames", "--ignore-submodules=dirty", "-uall")
    headers, changed = {}, set()
    for line in filter(None, workspace.git("status", "--porcelain=v2", "-z", *options).split("\0")):
        if line[0] == "#":
            _, name, value = line.split(" ", 2)
            headers[name] = value
        else:
            changed.add(line.split(" ", _FIELDS_BEFORE_PATH[line[0]])[-1])
    branch = "" if headers["branch.head"] == "(detached)" else headers["branch.head"]
    head = "" if headers["branch.oid"] == "(initial)" else headers["branch.oid"]
    return Status(branch, head, sorted(changed))


def commits_made(workspace: Workspace, now: Status, after: str) -> list[Commit]:
    """Those made in this clone, oldest first: since the commit `after`, or else today."""
    if not now.head or now.head == after:
        return []
    # Only the reflog tells a commit that was made here from one that was pulled.
    log = ("log", "--no-show-signature", "--encoding=UTF-8", f"-n{_MOST_COMMITS}")
    ref = f"refs/heads/{now.branch}" if now.branch else "HEAD"
    moves = workspace.git(*log, "-g", "--format=%H %gs", ref, "--")
    made = {line.split()[0] for line in moves.split("\n") if line.partition(" ")[2].startswith("commit")}
    is_known = after and git.has_commit(workspace.tree, workspace.environment, after)
    limit = f"^{after}" if is_known else "--since=midnight"
    shape = ("--no-merges", "--no-renames", "--root", "--name-only", "-z", "--format=%x00%H %s")
    commits = []
    # No file has an empty name, so two NULs in a row start a commit.
    for part in ("\0" + workspace.git(*log, *shape, now.head, limit, "--")).split("\0\0")[:0:-1]:
        title, _, files = part.partition("\0")
        commit, _, subject = title.partition(" ")
        if commit in made:
            commits.append(Commit(subject, list(filter(None, files.removeprefix("\n").split("\0")))))
    return commits


def branch_files(workspace: Workspace, now: Status) -> list[str]:
    """The files of the commits that the main branch lacks; none on the main branch itself."""
    if not now.head or not now.branch:
        return []
    trunks = workspace.git("for-each-ref", "--format=%(refname) %(symref)", *_TRUNKS).split()
    own = {f"refs/heads/{now.branch}", f"refs/remotes/origin/{now.branch}"}
    if not trunks or own.intersection(trunks):
        return []
    try:
        base = workspace.git("merge-base", now.head, *trunks).strip()
    except UnreadableError:  # no common commit, as in a shallow clone
        return []
    listing = workspace.git("diff-tree", "-r", "--name-only", "-z", base, now.head, "--")
    return list(filter(None, listing.split("\0")))


def files_in_work(workspace: Workspace) -> list[str]:
    """Those that are uncommitted, and those that the branch has changed. Empty where git cannot tell."""
    try:
        now = status(workspace) if workspace.tree.git_dir else Status("", "", [])
        return [name for name in now.changed + branch_files(workspace, now) if not name.startswith(_OURS)]
    except UnreadableError:
        return []


def branches(workspace: Workspace) -> set[str]:
    """Remote branches count: their work goes on somewhere else. So do those of worktrees with no commit."""
    names = set()
    for ref in workspace.git("for-each-ref", "--format=%(refname)", "refs/heads", "refs/remotes").split("\n"):
        names.add(ref.split("/", 2 if ref.startswith("refs/heads/") else 3)[-1])
    if not any(names):
        return set()
    for line in workspace.git("worktree", "list", "--porcelain").split("\n"):
        if line == "detached" or line.startswith("branch refs/heads/"):
            names.add(DETACHED if line == "detached" else line.split("/", 2)[2])
    return names - {""}
