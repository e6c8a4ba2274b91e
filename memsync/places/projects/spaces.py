"""Which space a project belongs to."""

import json
import os
from collections.abc import Callable, Iterable
from functools import cache, partial

from memsync.errors import MemsyncError, UnreadableError, UsageError
from memsync.git import checkout as git
from memsync.home import Home
from memsync.places.projects.patterns import matches_project
from memsync.system.environment import Environment, Paths, is_within
from memsync.system.stamps import identity
from memsync.system.writes import read_if_there, replace_file

DOUBT = "?"  # no space has it: several claim it, or its remotes cannot be read


def space_of(
    home: Home,
    folder: str,
    names: Iterable[str] | None = None,
    remotes: Callable[[git.Tree], list[str]] | None = None,
) -> str:
    """The space that claims the project which a folder is in: its name, "" for none, or `DOUBT`.

    A worktree, a subfolder and a repository inside a claimed project are claimed with it. So is a checkout
    that a space has known under a claimed name. `names` are all that this space's state has called it.
    """
    if not home.spaces.projects:
        return ""
    try:
        trees = _trees_around(home, os.path.realpath(folder))
        read = remotes or partial(git.remotes, environment=home.environment)
        found = [name for tree in trees if tree.git_dir for name in read(tree)]
    except (UnreadableError, OSError):
        return DOUBT
    found += [*(names or ()), *(tree.main_root for tree in trees)]
    mark_of = cache(_mark)
    for space in home.spaces.projects.keys() - ({home.spaces.own} if names is not None else set()):
        for root, mark, earlier in noted(home, space):
            if any(is_within(tree.main_root, root) or mark_of(tree) == mark for tree in trees):
                found += earlier
    return space_of_names(home, *found)


def space_of_names(home: Home, *names: str) -> str:
    """The same for a project of which only ids, remotes or paths are known."""
    claims = home.spaces.projects.items()
    found = [space for space, patterns in claims if any(matches_project(home, p, *names) for p in patterns)]
    return DOUBT if len(found) > 1 else "".join(found)


def is_foreign(home: Home, space: str) -> bool:
    """Whether nothing of a project that `space` claims is this space's. An account has notes on any."""
    return space != home.spaces.own and bool(space or not home.spaces.has_global)


def space_here(home: Home) -> str:
    """The space of the working folder's project, or else that of the agent's folder which the shell names."""
    environment = home.environment
    claimed = space_of(home, environment.folder) if environment.folder else ""
    return claimed or account_here(home)


def account_here(home: Home) -> str:
    """The space of the agent's folder that the shell names. Of several, that of the agent which calls."""
    environment = home.environment
    named = environment.named_spaces(home.spaces.accounts)
    if len(spaces := set(named.values())) < 2:
        return "".join(spaces)
    agents, given = home.agents.known.values(), environment.get("MEMSYNC_AGENT")
    callers = [each for each in agents if each.id == given]
    callers = callers or [each for each in agents if environment.get(each.caller_variable)]
    if len(own := {named[name] for each in callers for name in each.variables if name in named}) != 1:
        raise UsageError(f"{' and '.join(named)} name folders of different spaces; add --space NAME")
    return own.pop()


def home_here(environment: Environment, paths: Paths) -> Home:
    """The home in the space that a command acts on when it names none."""
    name = space_here(Home.load(environment, paths.of("")))
    if name == DOUBT:
        raise UsageError("several spaces claim this project, or its remotes cannot be read; add --space NAME")
    return Home.load(environment.in_space(name), paths.of(name))


def own_folders(home: Home, folders: list[str]) -> list[str]:
    """Of the folders that a caller names. What another space's account works on is not made known here."""
    if home.environment.account(home.spaces.accounts) in ("", home.spaces.own):
        return folders
    return [each if each and space_of(home, each) else "" for each in folders]


def note_claimed(home: Home, names: dict[str, list[str]]) -> None:
    """Tell the other spaces what this one's checkouts are and were called, by root."""
    roots = sorted(root for root in names if root != home.paths.home)
    new = json.dumps([(root, _mark(git.find_tree(root)), names[root]) for root in roots]).encode()
    if new != (old := read_if_there(home.paths.claimed)):
        replace_file(home.paths.claimed, old, new, private=True)


def noted(home: Home, space: str) -> list[tuple[str, str, list[str]]]:
    path = home.paths.of(space).claimed
    try:
        return [(root, mark, names) for root, mark, names in json.loads(read_if_there(path) or b"[]")]
    except (ValueError, TypeError, OSError):
        raise MemsyncError(f"{path} cannot be read; run `memsync sync --space {space}`") from None


def _mark(tree: git.Tree) -> str:
    """What tells a repository from others, wherever it is moved."""
    born = identity(tree.common_dir) if tree.git_dir else ""
    return f"{born} {os.stat(tree.common_dir).st_ino}" if born.startswith("born") else tree.main_root


def _trees_around(home: Home, folder: str) -> list[git.Tree]:
    """Its own, and the repositories that this lies in. A home that is a repository is not all under it."""
    trees = [git.find_tree(folder)]
    while trees[-1].git_dir:
        above = git.find_tree(os.path.dirname(trees[-1].main_root))
        if not above.git_dir or above.root == home.paths.home or above in trees:
            break
        trees.append(above)
    return trees
