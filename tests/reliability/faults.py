"""Running the real entry point with one system call made to fail, or with its memory capped."""

import contextlib
import multiprocessing
import os
import re
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from tests.world import _entry_point

_WRITING = (
    "write pwrite64 writev sendfile copy_file_range fallocate ftruncate fsync fdatasync open openat "
    "rename renameat renameat2 unlink unlinkat mkdir mkdirat rmdir link linkat symlink symlinkat "
    "chmod fchmod fchmodat chown fchown fchownat utimensat"
)
_SET_PTRACER = 0x59616D61


class Call(NamedTuple):
    name: str
    number: int  # among the calls of that name, from 1
    line: str


class Ended(NamedTuple):
    code: int
    output: str
    calls: list[Call]  # those that write
    cost: str  # given a memory cap


@contextlib.contextmanager
def scratch():
    """A folder for a program's devices, with nothing in the environment that leads to the real home."""
    with tempfile.TemporaryDirectory() as root:
        path = os.environ["PATH"]
        os.environ.clear()
        os.environ.update(PATH=path, HOME=root, GIT_CONFIG_NOSYSTEM="1", MEMSYNC_BACKGROUND="0")
        yield root


def _trace(log, injections):
    import ctypes

    ctypes.CDLL(None).prctl(_SET_PTRACER, ctypes.c_long(-1), 0, 0, 0)  # a child may not trace us otherwise
    names = ",".join("?" + name for name in _WRITING.split())
    command = ["strace", "-qq", "-y", "-s", "0", "-o", log, "-p", str(os.getpid()), "-e", f"trace={names}"]
    with open("/proc/self/status", "rb", buffering=0) as status:
        tracer = os.posix_spawnp("strace", command + [f"-einject={each}" for each in injections], os.environ)
        while b"TracerPid:\t0\n" in os.pread(status.fileno(), 4096, 0):
            assert os.waitpid(tracer, os.WNOHANG) == (0, 0), "strace cannot trace here"
            time.sleep(0.005)
    time.sleep(0.005)


def _cap(memory, log):
    import resource

    def note_cost_and_exit(code, leave=os._exit):
        used = resource.getrusage(resource.RUSAGE_SELF)
        Path(log).write_text(f"{used.ru_utime + used.ru_stime:.2f} s of CPU, {used.ru_maxrss >> 10} MiB")
        leave(code)

    resource.setrlimit(resource.RLIMIT_AS, (memory, memory))
    os._exit = note_cost_and_exit  # how every forked process ends


def _child(arguments, environment, home, streams, log, injections, memory):
    os.environ["PATH"] = environment["PATH"]  # the fork server has that of whichever test started it
    if memory:
        _cap(memory, log)
    if injections is not None:
        _trace(log, injections)
    _entry_point(arguments, environment, home, streams)


def run(device, *arguments, injections=None, memory=0, seconds=300):
    """`injections` are strace's, such as `write:error=ENOSPC:when=3`. An empty list only traces."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["tests.preload"])
    with tempfile.TemporaryDirectory() as folder:
        output, log = Path(folder, "output"), Path(folder, "log")
        output.touch()
        log.touch()
        given = [*map(str, arguments)], device.environment, device.home, [os.devnull, output, f"{output}.2"]
        Path(f"{output}.2").touch()
        process = context.Process(target=_child, args=(*given, str(log), injections, memory))
        process.start()
        process.join(seconds)
        process.kill()
        process.join()
        said = output.read_text() + Path(f"{output}.2").read_text()
        return Ended(
            process.exitcode, said, _writing_calls(log.read_text(), folder), log.read_text() if memory else ""
        )


def _writing_calls(log, folder):
    calls, seen = [], Counter()
    for line in log.splitlines():
        name = line.partition("(")[0]
        seen[name] += 1
        only_reads = name.startswith("open") and not re.search("O_WRONLY|O_RDWR|O_CREAT", line)
        if name in _WRITING.split() and not only_reads and folder not in line and "<pipe:" not in line:
            calls.append(Call(name, seen[name], line))
    return calls
