"""The devices' folders in a commit: reading them, replacing them, and listing the objects involved."""

import re
import stat
import time
from collections.abc import Iterable, Iterator, Mapping

from dulwich.object_store import MemoryObjectStore, commit_tree_changes, iter_tree_contents
from dulwich.objects import S_ISGITLINK, Blob, Commit, ObjectID, ShaFile, Tag, Tree

from memsync.errors import MemsyncError, UnreadableError
from memsync.git import limits
from memsync.git.failures import DamagedError, RemoteError
from memsync.git.objects import Store, as_id

DEVICES = b"devices"
FILE = 0o100644
AUTHOR = b"memsync <memsync@localhost>"
# A path that git would not check out, inside its folder, on every platform.
_UNSAFE = re.compile(r"/(?:\.git|git~1)?[. ]*/|[\\\0]", re.ASCII | re.IGNORECASE)

Files = Mapping[str, bytes | str]  # by path: new content, or the id of a blob


def root(store: Store, commit: str | None) -> ObjectID | None:
    return store.read(as_id(commit), Commit).tree if commit else None


def _tree(store: Store, name: ObjectID | None) -> Tree:
    return store.read(name, Tree) if name else Tree()


def _subtree(tree: Tree, name: bytes) -> ObjectID | None:
    return tree[name][1] if name in tree and stat.S_ISDIR(tree[name][0]) else None


def _is_safe(path: str) -> bool:
    return not _UNSAFE.search(f"/{path}/")


def _check_shape(count: int, depth: int) -> None:
    if count > limits.MAX_FOLDER_ENTRIES:
        raise UnreadableError(f"A device's folder has over {limits.MAX_FOLDER_ENTRIES} entries.")
    if depth > limits.MAX_NESTING:
        raise UnreadableError(f"A device's folder is nested over {limits.MAX_NESTING} deep.")


def folders(store: Store, commit: str | None) -> dict[str, str]:
    devices = _tree(store, _subtree(_tree(store, root(store, commit)), DEVICES))
    named = ((name.decode(errors="replace"), _subtree(devices, name)) for name in devices)
    return {name: tree.decode() for name, tree in named if tree and _is_safe(name) and "/" not in name}


def files(store: Store, tree: str) -> dict[str, str]:
    found = {}
    try:
        for count, entry in enumerate(iter_tree_contents(store, as_id(tree), include_trees=True)):
            path = entry.path.decode(errors="replace")
            _check_shape(count, path.count("/") + stat.S_ISDIR(entry.mode))
            if stat.S_ISREG(entry.mode) and _is_safe(path):
                found[path] = entry.sha.decode()
    except AssertionError as error:  # How dulwich reports a folder that is not a tree.
        raise DamagedError(f"tree {tree} is malformed") from error
    return found


def walk(
    store: Store, tree: ObjectID | None, old: ObjectID | None, seen: set[ObjectID]
) -> Iterator[tuple[ObjectID, bytes | None]]:
    """The objects under `tree`, except those seen and those that `old` has in place. Trees have no path.

    dulwich's `walk_trees` enters a tree wherever it occurs, so nine small trees can keep it busy for hours.
    """
    todo = [(tree, old, b"")] if tree and tree != old else []
    while todo:
        tree, old, path = todo.pop()
        if tree in seen:
            continue
        seen.add(tree)
        yield tree, None
        before = _tree(store, old)
        for name, mode, value in _tree(store, tree).iteritems():
            if value in seen or S_ISGITLINK(mode) or (name in before and before[name] == (mode, value)):
                continue
            if stat.S_ISDIR(mode):
                todo.append((value, _subtree(before, name), path + name + b"/"))
            else:
                seen.add(value)
                yield value, path + name


def snapshot(store: Store, commit: str, since: str | None = None) -> list[ObjectID]:
    """The objects of a commit, without its history, that someone who has `since` may lack."""
    return [as_id(commit), *(name for name, _ in walk(store, root(store, commit), root(store, since), set()))]


def everything(store: Store, tips: Iterable[str]) -> Iterator[tuple[ObjectID, ObjectID, bytes | None]]:
    """Every object that `tips` lead to: the oldest commit that has it, its id, and its path as in `walk`."""
    seen: set[ObjectID] = set()
    todo = [(as_id(tip), False) for tip in tips]
    while todo:
        name, parents_done = todo.pop()
        if parents_done:
            yield name, name, b""
            commit = store.read(name, Commit)
            old = store.read(commit.parents[0], Commit).tree if commit.parents else None
            yield from ((name, *each) for each in walk(store, commit.tree, old, seen))
        elif name not in seen:
            found = store[name]
            if isinstance(found, Tree):
                yield from ((name, *each) for each in walk(store, name, None, seen))
            elif isinstance(found, Commit):
                todo += [(name, True), *((parent, False) for parent in found.parents)]
            else:
                yield name, name, b""
                todo += [(found.object[1], False)] if isinstance(found, Tag) else []
            seen.add(name)


def commit(
    store: Store, tip: str | None, replaced: Mapping[str, Files], message: str, parent: str | None
) -> tuple[str, list[ShaFile]]:
    """A commit of `tip`'s tree with these folders replaced, and the objects that a remote at `tip` lacks."""
    top = _tree(store, root(store, tip))
    if DEVICES in top and not _subtree(top, DEVICES):
        raise RemoteError("The remote has a file named `devices`, where memsync needs a folder. Rename it.")
    devices = _tree(store, _subtree(top, DEVICES))
    new, there = MemoryObjectStore(), set[ObjectID]()
    for name, content in replaced.items():
        _check_paths(name, content)
        there |= {each for each, _ in walk(store, _subtree(devices, name.encode()), None, set())}
        changes = [(path.encode(), FILE, _blob(store, new, there, path, content[path])) for path in content]
        _put(devices, name.encode(), commit_tree_changes(new, Tree(), changes) if changes else None)
    _put(top, DEVICES, devices.id if len(devices) else None)
    made = Commit()
    made.tree, made.parents = top.id, [as_id(parent)] if parent else []
    made.author = made.committer = AUTHOR
    made.author_time = made.commit_time = int(time.time())
    made.author_timezone = made.commit_timezone = 0
    made.message = message.replace("\0", "").rstrip("\n").encode(errors="replace") + b"\n"
    objects = {each.id: each for each in [made, top, *([devices] if len(devices) else [])]}
    objects |= {name: new[name] for name in new if name not in there}
    return made.id.decode(), list(objects.values())


def _put(parent: Tree, name: bytes, tree: ObjectID | None) -> None:
    if tree:
        parent[name] = stat.S_IFDIR, tree
    elif name in parent:
        del parent[name]


def _blob(
    store: Store, new: MemoryObjectStore, there: set[ObjectID], path: str, content: bytes | str
) -> ObjectID:
    if isinstance(content, str) and as_id(content) in there:
        return as_id(content)
    if len(content) > limits.MAX_OBJECT:
        raise MemsyncError(f"{path} is over {limits.MAX_OBJECT // limits.MB} MB, too large to publish.")
    # A blob that is given by its id has to be sent again if the remote was reset since.
    blob = store.read(as_id(content), Blob) if isinstance(content, str) else Blob.from_string(content)
    new.add_object(blob)
    return blob.id


def _check_paths(device: str, content: Files) -> None:
    parents = {path.rpartition("/")[0] for path in content}
    _check_shape(len(content) + len(parents), max((path.count("/") for path in content), default=0))
    for path in (device, *content):
        if not _is_safe(path) or "/" in device:
            raise MemsyncError(f"{path!r} cannot be a path in the repository.")
    for parent in parents:
        while parent:
            if parent in content:
                raise MemsyncError(f"{parent.rpartition('/')[2]!r} cannot be both a file and a folder.")
            parent = parent.rpartition("/")[0]
