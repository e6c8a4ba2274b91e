"""What only Linux offers for changing a file that another program may be writing. Elsewhere each says no."""

import errno
import os
import sys
from collections.abc import Iterable
from functools import cache
from io import FileIO

_SIGURG = 23
_AT_CWD = -100
_NO_REPLACE, _EXCHANGE = 1, 2


def exchange(one: str, other: str) -> bool:
    """Swap two files in one step."""
    return _rename(one, other, _EXCHANGE)


def rename_unless_there(source: str, target: str) -> bool:
    """Raises FileExistsError if something has that name."""
    return _rename(source, target, _NO_REPLACE)


@cache
def _c_library() -> object:
    import ctypes

    return ctypes.CDLL(None, use_errno=True)


def _rename(source: str, target: str, flags: int) -> bool:
    if sys.platform != "linux":
        return False
    import ctypes

    call = getattr(_c_library(), "renameat2", None)
    if call is None:
        return False
    if call(_AT_CWD, os.fsencode(source), _AT_CWD, os.fsencode(target), flags) == 0:
        return True
    number = ctypes.get_errno()
    if number in (errno.EINVAL, errno.ENOSYS, errno.EOPNOTSUPP, errno.EPERM):  # the last from a sandbox
        return False
    raise OSError(number, os.strerror(number), target)


def _lease(file: FileIO, *kinds: str) -> bool:
    """False if the lease is refused because the file is open elsewhere."""
    if sys.platform != "linux":
        return True
    import fcntl

    try:
        fcntl.fcntl(file, fcntl.F_SETSIG, _SIGURG)  # the default signal for a broken lease would end us
        for kind in kinds:
            fcntl.fcntl(file, fcntl.F_SETLEASE, getattr(fcntl, kind))
    except BlockingIOError:
        return not _grants_leases(file)
    except OSError:
        pass
    return True


def has_writers(file: FileIO) -> bool:
    return not _lease(file, "F_RDLCK", "F_UNLCK")


def keep_others_out(file: FileIO) -> bool:
    """Whoever opens the file waits until we close it. False if someone has it open already."""
    return _lease(file, "F_WRLCK")


def _grants_leases(file: FileIO) -> bool:
    """A network file system may refuse every lease, which then says nothing about other programs."""
    with open(f"/proc/self/fdinfo/{file.fileno()}") as info, open("/proc/self/mountinfo") as mounts:
        mount = next(line.split()[1] for line in info if line.startswith("mnt_id"))
        kinds = [line.partition(" - ")[2].split()[0] for line in mounts if line.split()[0] == mount]
    return not any(kind.startswith(("nfs", "cifs", "smb")) for kind in kinds)


def flush_disks(paths: Iterable[str]) -> bool:
    """Flush each file system that holds one of these paths. False if one is not known to do that fully."""
    if sys.platform != "linux":
        return False
    import ctypes

    for path in {os.stat(path).st_dev: path for path in paths if os.path.exists(path)}.values():
        descriptor = os.open(path, os.O_RDONLY)
        try:
            # A shared folder or a network disk has no block device, and may take this for a hint.
            if not os.major(os.fstat(descriptor).st_dev) or ctypes.pythonapi.syncfs(descriptor):
                return False
        finally:
            os.close(descriptor)
    return True
