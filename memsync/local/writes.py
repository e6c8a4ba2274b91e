"""Replacing other programs' files so that neither a crash nor a racing writer loses anything."""

import contextlib
import errno
import os
import stat
import time
from collections.abc import Iterator
from dataclasses import dataclass

from memsync.errors import UnwritableError

STAGED_PREFIX = ".memsync-"
_BINARY = getattr(os, "O_BINARY", 0)
_AGENT_LOCK_WAIT = 3.0
_AGENT_LOCK_STALE = 10.0  # as Claude Code judges its own


class ChangedError(UnwritableError):
    def __init__(self) -> None:
        super().__init__("it kept changing while memsync was writing it; the next sync merges it")


@dataclass
class Write:
    """One file going from `old` to `new`, where None is no file. From None to None removes a link."""

    path: str
    old: bytes | None
    new: bytes | None
    executable: bool | None = None
    private: bool = False  # a new file that only its owner may read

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
            with open(self.path, "rb") as file:
                before = os.fstat(file.fileno())
                if file.read() != self.old or _marks(os.stat(self.path)) != _marks(before):
                    raise ChangedError
        except FileNotFoundError:
            raise ChangedError from None
        if self.new is None:
            os.remove(self.path)
        elif before.st_nlink > 1:
            self._overwrite(self.new)  # a rename would part it from its other names
        else:
            try:
                os.replace(self.staged, self.path)
            except OSError as error:
                if error.errno not in (errno.EBUSY, errno.EXDEV):  # a file that is a bind mount
                    raise
                self._overwrite(self.new)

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
