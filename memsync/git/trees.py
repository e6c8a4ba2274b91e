"""The devices' folders in a commit: reading them, replacing them, and listing the objects involved."""

import re
import stat
import time
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING

from dulwich.object_store import MemoryObjectStore, commit_tree_changes
from dulwich.objects import S_ISGITLINK, Blob, Commit, ObjectID, ShaFile, Tag, Tree
from dulwich.pack import UnpackedObject, full_unpacked_object

from memsync.errors import MemsyncError, UnreadableError
from memsync.git import limits
from memsync.git.failures import DamagedError, RemoteError
from memsync.git.objects import Store, as_id

if TYPE_CHECKING:
    from memsync.git.hosting.identity import Identity

DEVICES = b"devices"
FILE = 0o100644
AUTHOR = b"memsync <memsync@localhost>"
MADE_HERE = "\n\nMade by memsync."  # in the message of a commit that has the user as its author
REWRITTEN = "\n\nIn place of memsync's earlier commits."  # ends the message, where other commits are kept
SIDE_MARK = b"\0memsync-side"  # starts each blob of a side ref; without the NUL, each name and the message

Files = Mapping[str, bytes | str]  # by path: new content, or the id of a blob


def _links(store: Store, name: ObjectID, field: bytes, kind: int = Commit.type_num) -> list[ObjectID]:
    """The ids in one header field of a commit or a tag."""
    lines = (line.partition(b" ") for line in store.read(name, kind).partition(b"\n\n")[0].split(b"\n"))
    return [ObjectID(value) for key, _, value in lines if key == field]


def root(store: Store, commit: str | None) -> ObjectID | None:
    if not commit:
        return None
    if not (trees := _links(store, as_id(commit), b"tree")):
        raise DamagedError(f"commit {commit} has no tree")
    return trees[0]


def parents(store: Store, commit: str) -> list[str]:
    return [parent.decode(errors="replace") for parent in _links(store, as_id(commit), b"parent")]


def starts_anew(store: Store, commit: str) -> bool:
    """Whether none of memsync's commits lies before this one."""
    return not parents(store, commit) or store.read(as_id(commit), Commit.type_num).endswith(
        f"{REWRITTEN}\n".encode()
    )


def _subtree(tree: Tree, name: bytes) -> ObjectID | None:
    return tree[name][1] if name in tree and stat.S_ISDIR(tree[name][0]) else None


def _is_safe(name: str) -> bool:
    """Whether git would check this name out, inside its folder, on every platform."""
    return name.rstrip(". ").lower() not in ("", ".git", "git~1") and not set(name) & set("/\\\0")


def _named(tree: Tree) -> Iterator[tuple[str, int, str]]:
    for raw, mode, value in tree.iteritems():
        if _is_safe(name := raw.decode(errors="replace")):
            yield name, mode, value.decode()


def _check_shape(count: int, depth: int) -> None:
    if count > limits.MAX_FOLDER_ENTRIES:
        raise UnreadableError(f"A device's folder has over {limits.MAX_FOLDER_ENTRIES} entries.")
    if depth > limits.MAX_NESTING:
        raise UnreadableError(f"A device's folder is nested over {limits.MAX_NESTING} deep.")


def folders(store: Store, commit: str | None, owned: str) -> dict[str, str]:
    """Those under `devices/` that match `owned`: a name's pattern, and after a slash one for some entry."""
    devices = store.tree(_subtree(store.tree(root(store, commit)), DEVICES))
    names, _, entries = owned.partition("/")
    return {
        name: tree
        for name, mode, tree in _named(devices)
        if stat.S_ISDIR(mode) and re.fullmatch(names, name)
        if not entries or any(re.fullmatch(entries.encode(), each) for each in store.tree(as_id(tree)))
    }


def without(store: Store, commit: str, owned: str) -> list[Tree]:
    """A commit's tree without those folders, and then `devices/` if that has changed and is still there."""
    top = store.tree(root(store, commit))
    if not (names := folders(store, commit, owned)):
        return [top]
    devices = store.tree(_subtree(top, DEVICES))
    for name in names:
        _put(devices, name.encode(), None)
    _put(top, DEVICES, devices.id if len(devices) else None)
    return [top, devices] if len(devices) else [top]


def files(store: Store, tree: str) -> dict[str, str]:
    found, count, todo = {}, 0, [("", tree)]
    while todo:
        prefix, tree = todo.pop()
        listed = store.tree(as_id(tree))
        count += len(listed)
        _check_shape(count, prefix.count("/"))
        for name, mode, value in _named(listed):
            if stat.S_ISDIR(mode):
                todo.append((f"{prefix}{name}/", value))
            elif stat.S_ISREG(mode):
                found[prefix + name] = value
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
        before = store.tree(old)
        for name, mode, value in store.tree(tree).iteritems():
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
            old = root(store, next(iter(parents(store, name.decode())), None))
            yield from ((name, *each) for each in walk(store, root(store, name.decode()), old, seen))
        elif name not in seen:
            kind = store.load(name).pack_type_num
            if kind == Tree.type_num:
                yield from ((name, *each) for each in walk(store, name, None, seen))
            elif kind == Commit.type_num:
                todo += [(name, True), *((parent, False) for parent in _links(store, name, b"parent"))]
            else:
                yield name, name, b""
                if kind == Tag.type_num:
                    todo += [(target, False) for target in _links(store, name, b"object", kind)]
            seen.add(name)


def commit(
    store: Store,
    tip: str | None,
    replaced: Mapping[str, Files],
    message: str,
    parent: str | None,
    identity: "Identity | None" = None,
) -> tuple[str, list[UnpackedObject]]:
    """A commit of `tip`'s tree with these folders replaced, and the objects that a remote at `tip` lacks."""
    top = store.tree(root(store, tip))
    if DEVICES in top and not _subtree(top, DEVICES):
        raise RemoteError("The remote has a file named `devices`, where memsync needs a folder. Rename it.")
    devices = store.tree(_subtree(top, DEVICES))
    new, there = MemoryObjectStore(), set[ObjectID]()
    for name, content in replaced.items():
        _check_paths(name, content)
        there |= {each for each, _ in walk(store, _subtree(devices, name.encode()), None, set())}
        changes = [(path.encode(), FILE, _blob(store, new, there, path, content[path])) for path in content]
        _put(devices, name.encode(), commit_tree_changes(new, Tree(), changes) if changes else None)
    _put(top, DEVICES, devices.id if len(devices) else None)
    head = commit_of(top, message, parent, identity)
    objects: dict[ObjectID, ShaFile] = {each.id: each for each in [top, *([devices] if len(devices) else [])]}
    objects |= {name: new[name] for name in new if name not in there}
    return head.sha().hex(), [head, *map(full_unpacked_object, objects.values())]


def commit_of(top: Tree, message: str, parent: str | None, identity: "Identity | None") -> UnpackedObject:
    made = Commit()
    made.tree, made.parents = top.id, [as_id(parent)] if parent else []
    made.author = made.committer = identity.person if identity else AUTHOR
    made.author_time = made.commit_time = int(time.time())
    made.author_timezone = made.commit_timezone = 0
    made.message = message.replace("\0", "").rstrip("\n").encode(errors="replace") + b"\n"
    raw = identity.committed(made.as_raw_string()) if identity else made.as_raw_string()
    return UnpackedObject(Commit.type_num, decomp_chunks=[raw])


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
    blob = Blob.from_string(store.read(as_id(content)) if isinstance(content, str) else content)
    new.add_object(blob)
    return blob.id


def _check_paths(device: str, content: Files) -> None:
    inner = {path.rpartition("/")[0] for path in content}
    _check_shape(len(content) + len(inner), max((path.count("/") for path in content), default=0))
    for path in (device, *content):
        if not all(map(_is_safe, path.split("/"))) or "/" in device:
            raise MemsyncError(f"{path!r} cannot be a path in the repository.")
    for parent in inner:
        while parent:
            if parent in content:
                raise MemsyncError(f"{parent.rpartition('/')[2]!r} cannot be both a file and a folder.")
            parent = parent.rpartition("/")[0]


def is_side(found: UnpackedObject) -> bool:
    """Whether an object was made for a side ref."""
    [data], word = found.decomp_chunks, SIDE_MARK[1:]
    if found.pack_type_num == Commit.type_num:
        return data.endswith(b"\n\n%s\n" % word)
    return data.startswith(SIDE_MARK if found.pack_type_num == Blob.type_num else b"%o %s-" % (FILE, word))
