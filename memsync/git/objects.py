"""The objects of one repository on disk. Reads are verified, and every write is one whole pack."""

import os
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from hashlib import sha1

from dulwich.object_format import SHA1
from dulwich.object_store import DiskObjectStore
from dulwich.objects import ObjectID, object_header
from dulwich.pack import UnpackedObject, write_pack_data, write_pack_index_v2

from memsync.git.failures import DamagedError
from memsync.git.packs import entries_of, join

COMMIT, TREE, BLOB, TAG = 1, 2, 3, 4
MAX_PACKS = 16
FAST, STORED = 1, 0  # zlib levels
TEMPORARY = "tmp_memsync_"

Object = tuple[int, bytes]
_SMALL_BYTES, _SMALL_OBJECTS = 8192, 256


def object_id(kind: int, data: bytes) -> str:
    digest = sha1(object_header(kind, len(data)))
    digest.update(data)
    return digest.hexdigest()


def _remove(path: str) -> None:
    with suppress(FileNotFoundError):
        if os.name == "nt":
            os.chmod(path, 0o600)  # git makes its objects read-only
        os.remove(path)


class Store:
    def __init__(self, git_folder: str, durable: bool = False) -> None:
        self._root = os.path.join(git_folder, "objects")
        self._packs = os.path.join(self._root, "pack")
        self._durable = durable
        self._small: dict[str, Object] = {}  # a run reads the same commit and trees many times
        self.objects = DiskObjectStore(self._root, pack_compression_level=FAST)

    def close(self) -> None:
        self._small.clear()
        self.objects.close()

    def load(self, name: str) -> Object:
        if name in self._small:
            return self._small[name]
        # dulwich has no one exception for a damaged file. Kept as a cause, it would hold the pack open.
        with suppress(Exception):
            kind, data = self.objects.get_raw(ObjectID(name.encode()))
            if object_id(kind, data) == name:
                if len(data) <= _SMALL_BYTES and len(self._small) < _SMALL_OBJECTS:
                    self._small[name] = kind, data
                return kind, data
        raise DamagedError(f"object {name} is missing or damaged")

    def has(self, name: str) -> bool:
        try:
            return self.objects.contains_packed(ObjectID(name.encode()))
        except Exception as error:
            raise DamagedError("a pack is unreadable") from error

    def read(self, name: str, kind: int) -> bytes:
        found, data = self.load(name)
        if found != kind:
            raise DamagedError(f"object {name} is of the wrong kind")
        return data

    @contextmanager
    def _scratch(self) -> Iterator[str]:
        os.makedirs(self._packs, exist_ok=True)
        base = os.path.join(self._packs, TEMPORARY + os.urandom(8).hex())
        try:
            yield base
        finally:
            _remove(base + ".pack")
            _remove(base + ".idx")

    @contextmanager
    def draft(
        self, names: Collection[str], load: Callable[[str], Object], level: int = FAST
    ) -> Iterator[str]:
        """Write a pack and its index, an object at a time. Yields their path without the extension."""

        def records() -> Iterator[UnpackedObject]:
            for name in names:
                kind, data = load(name)
                yield UnpackedObject(kind, decomp_chunks=[data], sha=bytes.fromhex(name))

        with self._scratch() as base:
            with open(base + ".pack", "wb") as file:
                entries, checksum = write_pack_data(
                    file.write, records(), SHA1, num_records=len(names), compression_level=level
                )
            with open(base + ".idx", "wb") as file:
                write_pack_index_v2(file, sorted((name, *entry) for name, entry in entries.items()), checksum)
            yield base

    def keep(self, draft: str) -> str:
        """Make a draft's objects part of this store."""
        with open(draft + ".pack", "rb") as file:
            file.seek(-20, os.SEEK_END)
            base = os.path.join(self._packs, "pack-" + file.read().hex())
        self.close()  # Windows cannot replace or remove an open pack.
        for extension in (".pack", ".idx"):  # Readers ignore a pack until its index is there.
            if self._durable:
                with open(draft + extension, "r+b") as written:
                    os.fsync(written.fileno())
            os.replace(draft + extension, base + extension)
        if self._durable and os.name == "posix":
            folder = os.open(self._packs, os.O_RDONLY)
            with suppress(OSError):  # Some network file systems cannot.
                os.fsync(folder)
            os.close(folder)
        return base

    def keep_copy(self, draft: str) -> None:
        from shutil import copyfile

        with self._scratch() as base:
            for extension in (".pack", ".idx"):
                copyfile(draft + extension, base + extension)
            self.keep(base)

    def _listing(self) -> list[str]:
        return os.listdir(self._packs) if os.path.isdir(self._packs) else []

    def sweep(self, everything: bool = False) -> None:
        """Remove what a killed run left. Where git writes too, only memsync's own files are safe to."""
        names = set(self._listing())
        for name in names:
            base, _, extension = name.partition(".")
            whole = extension in ("pack", "idx") and {base + ".pack", base + ".idx"} <= names
            if name.startswith(TEMPORARY) or (everything and not whole):
                _remove(os.path.join(self._packs, name))

    def packs(self) -> list[str]:
        names = set(self._listing())
        bases = (name.removesuffix(".idx") for name in names if name.endswith(".idx"))
        return [os.path.join(self._packs, base) for base in bases if base + ".pack" in names]

    def foldable(self, largest: float) -> list[tuple[int, str]]:
        """The size and path of the packs up to a size, smallest first. git's own, tuned ones are left out."""
        names = set(self._listing())
        tuned = {name.partition(".")[0] for name in names if name.endswith((".keep", ".bitmap", ".mtimes"))}
        packs = (base for base in self.packs() if os.path.basename(base) not in tuned)
        return sorted((size, base) for base in packs if (size := os.path.getsize(base + ".pack")) <= largest)

    def crowd(self, largest: float = float("inf")) -> list[str]:
        """The packs to fold into one, if there are too many: all but those that dwarf the smaller ones."""
        if len(self.packs()) <= MAX_PACKS or len(sized := self.foldable(largest)) <= MAX_PACKS:
            return []
        smaller = count = 0
        for position, (size, _) in enumerate(sized, 1):
            if size < 2 * smaller:
                count = position
            smaller += size
        return [base for _, base in sized[:count]]

    def names_in(self, packs: Iterable[str]) -> set[str]:
        return {name.hex() for base in packs for name, _, _ in entries_of(base)}

    def join(self, packs: Collection[str]) -> None:
        """Swap `packs` for one that holds all their objects."""
        if len(packs) > 1:
            with self._scratch() as draft:
                join(packs, draft, self.load)
                self._drop(set(packs) - {self.keep(draft)})

    def replace(self, packs: Collection[str], names: Collection[str]) -> None:
        """Swap `packs` for one that holds `names`. The new one comes first, so a reader misses nothing."""
        if names:
            with self.draft(sorted(names), self.load) as draft:
                packs = set(packs) - {self.keep(draft)}
        self._drop(packs)

    def _drop(self, packs: Collection[str]) -> None:
        self.close()
        gone = {os.path.basename(base) for base in packs}
        for name in sorted(self._listing()):  # The index goes before its pack.
            if name.partition(".")[0] in gone or name.startswith("multi-pack-index"):
                _remove(os.path.join(self._packs, name))

    def loose(self) -> list[str]:
        folders = (os.path.join(self._root, name) for name in os.listdir(self._root) if len(name) == 2)
        return [os.path.join(folder, name) for folder in folders for name in os.listdir(folder)]

    def keep_only(self, names: Collection[str], packs: Collection[str], loose: Iterable[str]) -> None:
        """Drop whatever else is in these packs and loose files."""
        from shutil import rmtree

        self.replace(packs, names)
        for path in loose:
            _remove(path)
        # These would name commits that are gone.
        _remove(os.path.join(self._root, "info", "commit-graph"))
        rmtree(os.path.join(self._root, "info", "commit-graphs"), ignore_errors=True)
