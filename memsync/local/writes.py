"""Replacing other programs' files so that neither a crash nor a racing writer loses anything."""

import contextlib
import errno
import os
import stat
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from io import FileIO

from memsync.errors import UnwritableError

STAGED_PREFIX = ".memsync-"
_BINARY = getattr(os, "O_BINARY", 0)
_SIGURG = 23
_BUSY_SECONDS = 0.5  # a file written this lately may be written again at any moment
_LATE_POLL_SECONDS = 0.005
_LATE_SECONDS = 1.0
_AGENT_LOCK_WAIT = 3.0
_AGENT_LOCK_STALE = 10.0  # as Claude Code judges its own


class ChangedError(UnwritableError):
    def __init__(self) -> None:
        super().__init__("another program is writing it; the next sync merges it")


@dataclass
class Write:
    """One file going from `old` to `new`, where None is no file. From None to None removes a link."""

    path: str
    old: bytes | None
    new: bytes | None
    executable: bool | None = None
    private: bool = False  # a new file that only its owner may read
    overtaken: bool = False  # another program wrote while we did, and the file has both

    def __post_init__(self) -> None:
        name = f"{STAGED_PREFIX}{os.urandom(6).hex()}.tmp"
        self.staged = "" if self.new is None else os.path.join(os.path.dirname(self.path), name)

    def stage(self) -> None:
        """Put the new bytes beside the file. While they are still there, the write has not happened."""
        if self.new is None:
            return
        before = None if self.old is None else os.stat(self.path)
        if before and not (before.st_mode & stat.S_IWUSR and os.access(self.path, os.W_OK)):
            raise UnwritableError("it is read-only")
        folder = os.path.dirname(self.path)
        if not os.path.isdir(folder):
            os.makedirs(folder, exist_ok=True)
        mode = (0o777 if self.executable else 0o666) & (0o700 if self.private or before else 0o777)
        descriptor = os.open(self.staged, os.O_WRONLY | os.O_CREAT | os.O_EXCL | _BINARY, mode)
        with open(descriptor, "wb") as file:
            file.write(self.new)
        if before:
            self._copy_owner_and_mode(before)

    def _copy_owner_and_mode(self, before: os.stat_result) -> None:
        mode = stat.S_IMODE(before.st_mode)
        if self.executable is not None and self.executable != bool(mode & stat.S_IXUSR):
            mode = mode | (mode & 0o444) >> 2 if self.executable else mode & ~0o111
        # Some file systems have neither, and only root may give a file away.
        if hasattr(os, "chown"):
            with contextlib.suppress(PermissionError):
                os.chown(self.staged, before.st_uid, before.st_gid)
        with contextlib.suppress(PermissionError):
            os.chmod(self.staged, mode)

    def apply(self) -> None:
        """Make the change, unless the file is no longer the one that was read."""
        if self.old is None and self.new is None:
            os.remove(self.path)
            return
        if self.old is None:
            if os.path.lexists(self.path):
                raise ChangedError
            os.replace(self.staged, self.path)
            return
        try:
            file = open(self.path, "rb", buffering=0)  # noqa: SIM115
        except FileNotFoundError:
            raise ChangedError from None
        with file:
            before = os.fstat(file.fileno())
            if (
                _has_writers(file)
                or file.readall() != self.old
                or _marks(os.stat(self.path)) != _marks(before)
            ):
                raise ChangedError
            if os.name == "nt":
                file.close()  # Windows replaces no open file, and so no late write can go astray there
            if self._put_in_place(before) and not file.closed:
                self._keep_late_writes(file, self.old, before)

    def _put_in_place(self, before: os.stat_result) -> bool:
        """True if the old file has been unlinked, and not written over."""
        if self.new is None:
            os.remove(self.path)
            return True
        if before.st_nlink == 1:  # a rename would part a file from its other names
            try:
                os.replace(self.staged, self.path)
                return True
            except OSError as error:
                if error.errno not in (errno.EBUSY, errno.EXDEV):  # a file that is a bind mount
                    raise
        self._overwrite(self.new)
        return False

    def _keep_late_writes(self, old_file: FileIO, old: bytes, before: os.stat_result) -> None:
        """A program that opened the file just before our rename writes to one that no longer has a name."""
        if time.time() - before.st_mtime < _BUSY_SECONDS:
            time.sleep(_LATE_POLL_SECONDS)
        deadline = time.monotonic() + _LATE_SECONDS
        while _has_writers(old_file) and time.monotonic() < deadline:
            time.sleep(_LATE_POLL_SECONDS)
        old_file.seek(0)
        late = old_file.readall()
        if late == old:
            return
        self.overtaken = True
        if self.new is not None and late.startswith(old):
            with open(self.path, "ab") as file:
                file.write(late[len(old) :])
        else:
            replace_file(self.path, self.new, late)
            raise ChangedError

    def _overwrite(self, data: bytes) -> None:
        with open(self.path, "r+b") as file:
            file.write(data)
            file.truncate()
            file.flush()
            os.fsync(file.fileno())
        os.remove(self.staged)

    def discard(self) -> None:
        if self.staged:
            with contextlib.suppress(OSError):
                os.remove(self.staged)


def _has_writers(file: FileIO) -> bool:
    """Linux refuses a read lease on a file that is open for writing. Other systems do not tell."""
    if sys.platform != "linux":
        return False
    import fcntl

    try:
        fcntl.fcntl(file, fcntl.F_SETSIG, _SIGURG)  # the default signal for a broken lease would end us
        fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
        fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_UNLCK)
    except BlockingIOError:
        return _grants_leases(file)
    except OSError:
        pass
    return False


def _grants_leases(file: FileIO) -> bool:
    """A network file system may refuse every lease, which then says nothing about writers."""
    with open(f"/proc/self/fdinfo/{file.fileno()}") as info, open("/proc/self/mountinfo") as mounts:
        mount = next(line.split()[1] for line in info if line.startswith("mnt_id"))
        kinds = [line.partition(" - ")[2].split()[0] for line in mounts if line.split()[0] == mount]
    return not any(kind.startswith(("nfs", "cifs", "smb")) for kind in kinds)


def _marks(status: os.stat_result) -> tuple[int, int, int]:
    return status.st_ino, status.st_size, status.st_mtime_ns


def flush(paths: list[str]) -> None:
    """Put these files on the disk. Flushing after all are written lets the disk do it in few steps."""
    for path in paths:
        descriptor = os.open(path, os.O_RDWR | _BINARY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def read_if_there(path: str) -> bytes | None:
    try:
        with open(path, "rb") as file:
            return file.read()
    except FileNotFoundError:
        return None


def replace_file(path: str, old: bytes | None, new: bytes | None, *, private: bool = False) -> None:
    write = Write(os.path.realpath(path), old, new, private=private)
    try:
        write.stage()
        flush([write.staged] if write.staged else [])
        write.apply()
    finally:
        write.discard()


@contextlib.contextmanager
def agent_lock(path: str) -> Iterator[None]:
    """Claude Code's lock on its settings: a folder named after the file."""
    lock = path + ".lock"
    os.makedirs(os.path.dirname(lock), exist_ok=True)
    deadline = time.monotonic() + _AGENT_LOCK_WAIT
    while True:
        try:
            os.mkdir(lock)
            break
        except FileExistsError:
            with contextlib.suppress(FileNotFoundError):
                if time.time() - os.stat(lock).st_mtime > _AGENT_LOCK_STALE:
                    os.rmdir(lock)
            if time.monotonic() > deadline:
                raise UnwritableError("its agent has it locked; the next sync tries again") from None
            time.sleep(0.01)
    try:
        yield
    finally:
        with contextlib.suppress(FileNotFoundError):
            os.rmdir(lock)
