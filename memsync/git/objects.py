"""The objects of one repository on disk. Reads are verified, and every write is one whole pack."""

import os
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from tempfile import TemporaryFile
from traceback import clear_frames

from dulwich.object_format import SHA1
from dulwich.object_store import DiskObjectStore
from dulwich.objects import Blob, ObjectID, RawObjectID, Tree
from dulwich.pack import UnpackedObject, load_pack_index, write_pack_data, write_pack_index_v2
from dulwich.refs import Ref

from memsync.git import limits
from memsync.git.bare import BRANCH, read_text, write_text
from memsync.git.failures import DamagedError
from memsync.git.packs import Received, inflated, size_at
from memsync.system.writes import flush_names

MAIN = Ref(BRANCH.encode())
MAX_PACKS = 16
FAST, STORED = 1, 0  # zlib levels
TEMPORARY = "tmp_memsync_"
OVERSIZED = "memsync-oversized"  # in a cache: the ids of the blobs that were too large to take
_HELD_BYTES = 16 * limits.MB

# From the side refs that are there: each one's new commit, or None to delete it, and the objects to send.
SidePlan = Callable[[dict[str, str]], tuple[dict[str, str | None], list[UnpackedObject]]]


def as_id(name: str) -> ObjectID:
    return ObjectID(name.encode())


def remove(path: str) -> None:
    with suppress(FileNotFoundError):
        if os.name == "nt":
            os.chmod(path, 0o600)  # git makes its objects read-only
        os.remove(path)


@contextmanager
def _as_damage(message: str) -> Iterator[None]:
    """dulwich has no one exception for a damaged file, or for a delta whose base is missing."""
    try:
        yield
    except (limits.LimitError, OSError):
        raise
    except Exception as error:
        clear_frames(error.__traceback__)  # They hold the damaged file open, and Windows would not remove it.
        raise DamagedError(message) from error


class Store(DiskObjectStore):
    """A pack is named by its path without the extension."""

    def __init__(self, git_folder: str, durable: bool = False) -> None:
        objects = os.path.join(git_folder, "objects")
        super().__init__(objects, pack_compression_level=FAST, delta_base_cache_limit=_HELD_BYTES)
        self._git_folder = git_folder
        self._durable = durable
        self._read_bytes = 0
        self.is_partial = False  # a pack that it received had an object that was too large

    def get_raw(self, name: RawObjectID | ObjectID) -> tuple[int, bytes]:
        if self._read_bytes > _HELD_BYTES:  # What has been read of a pack stays in memory while it is open.
            self._read_bytes = 0
            self.close()
        kind, data = super().get_raw(name)
        self._read_bytes += len(data)
        return kind, data

    def load(self, name: ObjectID) -> UnpackedObject:
        """The object, unparsed: dulwich refuses commits that git accepts, such as one with an odd date."""
        with suppress(Exception):  # Kept as the cause, the exception would hold the pack open.
            kind, data = self.get_raw(name)
            if (found := UnpackedObject(kind, decomp_chunks=[data])).sha().hex() == name.decode():
                return found
        if name in self.oversized():
            raise limits.OversizedError
        raise DamagedError(f"object {name.decode(errors='replace')} is missing or damaged")

    def size(self, name: ObjectID) -> int:
        """Without reading the object. 0 if that fails, which `load` then explains."""
        with suppress(Exception):
            for pack in self.packs:
                with suppress(KeyError):
                    offset = pack.index.object_offset(name)
                    return size_at(str(pack.data.path), offset)
            with open(os.path.join(self.path, name[:2].decode(), name[2:].decode()), "rb") as loose:
                return int(next(inflated(loose)).partition(b"\0")[0].split()[1])
        return 0

    def oversized(self) -> set[ObjectID]:
        return set(map(as_id, read_text(self._git_folder, OVERSIZED).split()))

    def do_without(self, names: Collection[ObjectID]) -> None:
        if names:
            write_text(self._git_folder, OVERSIZED, b"\n".join(self.oversized().union(names)).decode())

    def read(self, name: ObjectID, kind: int = Blob.type_num) -> bytes:
        if (found := self.load(name)).pack_type_num != kind:
            raise DamagedError(f"object {name.decode()} is of the wrong kind")
        return found.decomp_chunks[0]

    def tree(self, name: ObjectID | None) -> Tree:
        """With no name, an empty one."""
        tree = Tree()
        if name:
            data = self.read(name, Tree.type_num)
            with _as_damage(f"tree {name.decode()} is malformed"):
                tree.set_raw_string(data)
        return tree

    def has(self, name: ObjectID) -> bool:
        with _as_damage("a pack is unreadable"):
            return self.contains_packed(name)

    @contextmanager
    def receiving(self, allowance: limits.Allowance) -> Iterator[Callable[[bytes], int]]:
        """Yields a function that takes a pack from the network, piece by piece."""
        with TemporaryFile(dir=self.pack_dir, prefix=TEMPORARY) as file:

            def write(data: bytes) -> int:
                allowance.check(file.tell() + len(data))
                return file.write(data)

            yield write
            with _as_damage("it sent a pack that cannot be read"):
                received = Received(file, allowance, self.get_raw)
                self.write_pack(received.count, iter(received), STORED)
            self.is_partial |= bool(received.left_out)

    def write_pack(self, count: int, objects: Iterator[UnpackedObject], level: int = FAST) -> str:
        """`add_objects` would read the index of every pack, and call chmod, which some shares refuse."""
        os.makedirs(self.pack_dir, exist_ok=True)
        draft = os.path.join(self.pack_dir, TEMPORARY + os.urandom(8).hex())
        try:  # The drafts have no extension, or a reader would take them for a whole pack.
            with open(draft + "pack", "wb") as pack, open(draft + "idx", "wb") as index:
                entries, checksum = write_pack_data(
                    pack.write, objects, SHA1, num_records=count, compression_level=level
                )
                write_pack_index_v2(index, sorted((name, *at) for name, at in entries.items()), checksum)
                for file in (pack, index) if self._durable else ():
                    file.flush()
                    os.fsync(file.fileno())
            base = os.path.join(self.pack_dir, "pack-" + checksum.hex())
            self.close()  # Windows cannot replace an open pack.
            for extension in ("pack", "idx"):  # Readers ignore a pack until its index is there.
                os.replace(draft + extension, f"{base}.{extension}")
        finally:
            remove(draft + "pack")
            remove(draft + "idx")
        if self._durable:
            flush_names([base])
        return base

    def _listing(self) -> list[str]:
        names = os.listdir(self.pack_dir) if os.path.isdir(self.pack_dir) else []
        return [os.path.join(self.pack_dir, name) for name in sorted(names)]

    def pack_paths(self) -> set[str]:
        paths = set(self._listing())
        return {path[:-4] for path in paths if path.endswith(".idx") and path[:-4] + ".pack" in paths}

    def sweep(self, everything: bool = False) -> None:
        """Remove what a killed run left. Without `everything`, git's unfinished files are left alone."""
        whole = {base + extension for base in self.pack_paths() for extension in (".pack", ".idx")}
        for path in self._listing():
            if os.path.basename(path).startswith(TEMPORARY) or (everything and path not in whole):
                remove(path)

    def foldable(self, largest: float = float("inf")) -> list[tuple[int, str]]:
        """The size and path of the packs up to a size, smallest first. Those that git tuned are left out."""
        marks = (path for path in self._listing() if path.endswith((".keep", ".bitmap", ".mtimes")))
        packs = self.pack_paths() - {os.path.splitext(path)[0] for path in marks}
        return sorted((size, base) for base in packs if (size := os.path.getsize(base + ".pack")) <= largest)

    def due_for_folding(self, largest: float = float("inf")) -> list[str]:
        """The packs to join once there are too many. One that dwarfs all smaller ones is left out."""
        sized = self.foldable(largest)
        smaller = count = 0
        for position, (size, _) in enumerate(sized if len(sized) > MAX_PACKS else [], 1):
            if size < 2 * smaller:
                count = position
            smaller += size
        return [base for _, base in sized[:count]]

    def names_in(self, packs: Iterable[str]) -> set[ObjectID]:
        names: set[ObjectID] = set()
        for base in packs:
            unreadable = _as_damage(f"{os.path.basename(base)} is unreadable")
            with unreadable, closing(load_pack_index(base + ".idx", SHA1)) as index:
                names.update(index)
        return names

    def join(self, packs: list[str]) -> None:
        if len(packs) > 1:
            self.fold(packs, self.names_in(packs))

    def fold(self, packs: Collection[str], names: Collection[ObjectID]) -> None:
        """Swap `packs` for one that holds `names`. The new one comes first, so a reader misses nothing."""
        if names:
            packs = set(packs) - {self.write_pack(len(names), map(self.load, sorted(names)))}
        self.close()
        for path in self._listing() if packs else ():  # An index goes before its pack.
            if os.path.splitext(path)[0] in packs or os.path.basename(path).startswith("multi-pack-index"):
                remove(path)
