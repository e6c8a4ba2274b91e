"""Reading and building git trees and commits."""

import stat
import time
from collections.abc import Iterable, Iterator, Mapping

from dulwich.errors import ObjectFormatException
from dulwich.objects import S_ISGITLINK, ObjectID, Tree, parse_tree

from memsync.errors import MemsyncError, UnreadableError
from memsync.git import limits
from memsync.git.failures import DamagedError, RemoteError
from memsync.git.objects import BLOB, COMMIT, TAG, TREE, Object, Store, object_id

DEVICES = b"devices"
FILE, FOLDER = 0o100644, stat.S_IFDIR
UNPACK_LIMIT = 100  # A git server keeps a push as a pack from this many objects on.
LARGE_CHANGE = limits.MB
AUTHOR = "memsync <memsync@localhost>"

Entries = dict[bytes, tuple[int, str]]
Files = Mapping[str, bytes | str]


def entries(store: Store, tree: str | None) -> Entries:
    if tree is None:
        return {}
    try:
        return {name: (mode, sha.decode()) for name, mode, sha in parse_tree(store.read(tree, TREE), 20)}
    except (ObjectFormatException, ValueError) as error:
        raise DamagedError(f"tree {tree} is malformed") from error


def _header(data: bytes, field: bytes) -> list[str]:
    lines = (line.partition(b" ") for line in data.partition(b"\n\n")[0].split(b"\n"))
    return [value.decode("ascii", "replace") for name, _, value in lines if name == field]


def root(store: Store, commit: str | None) -> str | None:
    return commit and "".join(_header(store.read(commit, COMMIT), b"tree"))


def parents(store: Store, commit: str) -> list[str]:
    return _header(store.read(commit, COMMIT), b"parent")


def _subtree(found: Entries, name: bytes) -> str | None:
    mode, tree = found.get(name, (0, ""))
    return tree if stat.S_ISDIR(mode) else None


def _is_safe(name: str) -> bool:
    """Whether git would check this name out, inside its folder, on every platform."""
    dots_or_git = name.rstrip(". ").lower() in ("", ".git", "git~1")
    return not dots_or_git and not any(character in name for character in "/\\\0")


def _named(found: Entries) -> Iterator[tuple[str, int, str]]:
    for raw, (mode, value) in found.items():
        if _is_safe(name := raw.decode(errors="replace")):
            yield name, mode, value


def folders(store: Store, commit: str | None) -> dict[str, str]:
    devices = entries(store, _subtree(entries(store, root(store, commit)), DEVICES))
    return {name: tree for name, mode, tree in _named(devices) if stat.S_ISDIR(mode)}


def files(store: Store, tree: str) -> dict[str, str]:
    found = {}
    count = 0
    todo = [("", tree)]
    while todo:
        prefix, tree = todo.pop()
        listed = entries(store, tree)
        count += len(listed)
        _check_shape(count, prefix)
        for name, mode, value in _named(listed):
            if stat.S_ISDIR(mode):
                todo.append((f"{prefix}{name}/", value))
            elif stat.S_ISREG(mode):
                found[prefix + name] = value
    return found


def _check_shape(count: int, path: str) -> None:
    if count > limits.MAX_FOLDER_ENTRIES:
        raise UnreadableError(f"A device's folder has over {limits.MAX_FOLDER_ENTRIES} entries.")
    if path.count("/") > limits.MAX_NESTING:
        raise UnreadableError(f"A device's folder is nested over {limits.MAX_NESTING} deep.")


def walk(store: Store, tree: str | None, old: str | None, seen: set[str]) -> Iterator[tuple[str, int, bytes]]:
    """Id, kind and path of the objects under `tree`, except those seen and those that `old` has in place."""
    todo = [(tree, old, b"")] if tree and tree != old else []
    while todo:
        tree, old, path = todo.pop()
        if tree in seen:
            continue
        seen.add(tree)
        yield tree, TREE, path
        before = entries(store, old)
        for name, (mode, value) in entries(store, tree).items():
            if value in seen or before.get(name) == (mode, value) or S_ISGITLINK(mode):
                continue
            if stat.S_ISDIR(mode):
                todo.append((value, _subtree(before, name), path + name + b"/"))
            else:
                seen.add(value)
                yield value, BLOB, path + name


def snapshot(store: Store, commit: str, since: str | None = None) -> list[str]:
    """The objects of a commit, without its history, that someone who has `since` may lack."""
    return [commit, *(name for name, _, _ in walk(store, root(store, commit), root(store, since), set()))]


def everything(store: Store, tips: Iterable[str]) -> Iterator[tuple[str, str, int, bytes]]:
    """Every object that `tips` lead to: the oldest commit that has it, its id, its kind and its path."""
    seen: set[str] = set()
    todo = [(tip, False) for tip in tips]
    while todo:
        name, parents_done = todo.pop()
        if parents_done:
            yield name, name, COMMIT, b""
            old = root(store, next(iter(parents(store, name)), None))
            yield from ((name, *found) for found in walk(store, root(store, name), old, seen))
        elif name not in seen:
            kind, data = store.load(name)
            if kind == TREE:
                yield from ((name, *found) for found in walk(store, name, None, seen))
            elif kind == COMMIT:
                todo += [(name, True), *((parent, False) for parent in _header(data, b"parent"))]
            else:
                yield name, name, kind, b""
                todo += [(target, False) for target in _header(data, b"object") if kind == TAG]
            seen.add(name)


class Change:
    """One new commit, and the objects that a remote at `tip` lacks for it."""

    def __init__(
        self, store: Store, tip: str | None, replaced: Mapping[str, Files], message: str, parent: str | None
    ) -> None:
        self._store = store
        self.objects: dict[str, Object | None] = {}  # None: a blob to take from the store
        self._there: set[str] = set()
        top = entries(store, root(store, tip))
        if DEVICES in top and not _subtree(top, DEVICES):
            raise RemoteError(
                "The remote has a file named `devices`, where memsync needs a folder. Rename it."
            )
        devices = entries(store, _subtree(top, DEVICES))
        for name, content in replaced.items():
            key = _checked(name, name)
            for _ in walk(store, _subtree(devices, key), None, self._there):
                pass
            _check_shape(len(content) + len({path.rpartition("/")[0] for path in content}), "")
            self._set_folder(devices, key, self._folder(content))
        self._set_folder(top, DEVICES, devices)
        lines = [f"tree {self._tree(top)}", *([f"parent {parent}"] if parent else [])]
        lines += [f"{role} {AUTHOR} {int(time.time())} +0000" for role in ("author", "committer")]
        text = "\n".join([*lines, "", message.replace("\0", "").rstrip("\n"), ""])
        self.commit = self._add(COMMIT, text.encode(errors="replace"))

    def load(self, name: str) -> Object:
        return self.objects[name] or (BLOB, self._store.read(name, BLOB))

    def pad(self) -> None:
        """Make a server keep a large change as a pack, by adding tiny blobs that nothing refers to.

        Left as loose objects, it would be compressed anew and searched for deltas at every fetch.
        """
        if sum(len(each[1]) for each in self.objects.values() if each) >= LARGE_CHANGE:
            for number in range(UNPACK_LIMIT - len(self.objects)):
                self._add(BLOB, b"padding %d\n" % number)

    def _add(self, kind: int, data: bytes) -> str:
        name = object_id(kind, data)
        if name not in self._there:
            self.objects[name] = kind, data
        return name

    def _tree(self, listed: Entries) -> str:
        tree = Tree()
        for name, (mode, value) in listed.items():
            tree.add(name, mode, ObjectID(value.encode()))
        return self._add(TREE, tree.as_raw_string())

    def _set_folder(self, parent: Entries, name: bytes, listed: Entries) -> None:
        if listed:
            parent[name] = FOLDER, self._tree(listed)
        else:
            parent.pop(name, None)

    def _blob(self, path: str, content: bytes | str) -> str:
        if isinstance(content, str):
            # The remote may have been reset since it held this blob.
            if content not in self._there:
                self.objects.setdefault(content, None)
            return content
        if len(content) > limits.MAX_OBJECT:
            raise MemsyncError(f"{path} is over {limits.MAX_OBJECT // limits.MB} MB, too large to publish.")
        return self._add(BLOB, content)

    def _folder(self, content: Files) -> Entries:
        listed: Entries = {}
        below: dict[bytes, dict[str, bytes | str]] = {}
        for path, value in content.items():
            _check_shape(0, path)
            name, slash, rest = path.partition("/")
            if slash:
                below.setdefault(_checked(name, path), {})[rest] = value
            else:
                listed[_checked(name, path)] = FILE, self._blob(path, value)
        for key, inner in below.items():
            if key in listed:
                raise MemsyncError(f"{key.decode()!r} cannot be both a file and a folder.")
            self._set_folder(listed, key, self._folder(inner))
        return listed


def _checked(name: str, path: str) -> bytes:
    if not _is_safe(name):
        raise MemsyncError(f"{path!r} cannot be a path in the repository.")
    return name.encode()
