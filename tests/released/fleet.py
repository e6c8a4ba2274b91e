"""Devices that each run a version of memsync of their own, and can be upgraded."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.world import Device

FORKS = Path(__file__).with_name("forks.py")


class Version:
    """The `memsync` package in a folder, running in a process of its own."""

    def __init__(self, folder, home):
        self.folder = folder
        self._server = subprocess.Popen(
            [sys.executable, "-P", FORKS],
            env={"HOME": str(home), "PYTHONPATH": str(folder), "PYTHONUTF8": "1"},
            cwd=home,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        assert json.loads(self._server.stdout.readline()) == str(folder / "memsync")

    def run(self, argv, environment, folder, stdin):
        with tempfile.TemporaryDirectory() as scratch:
            streams = [Path(scratch, name) for name in ("in", "out", "err")]
            for stream, text in zip(streams, (stdin, "", ""), strict=True):
                stream.write_text(text, encoding="utf-8")
            command = json.dumps([argv, environment, folder, streams], default=str)
            print(command, file=self._server.stdin, flush=True)
            code = int(self._server.stdout.readline())
            outputs = [stream.read_text(encoding="utf-8") for stream in streams[1:]]
        return subprocess.CompletedProcess(argv, code, *outputs)

    def close(self):
        self._server.communicate()


class Member(Device):
    def __init__(self, world, name, version):
        super().__init__(world, name)
        self.program = world.root / "programs" / name / "memsync"
        self.program.parent.mkdir(parents=True)
        self.install(version)

    def install(self, version):
        """Replace the program where it is, as an installer does. Hooks and their workers start this one."""
        self.version = version
        self.environment["PYTHONPATH"] = str(version.folder)
        self.program.write_text(
            f"#!/bin/sh\nPYTHONPATH='{version.folder}' exec '{sys.executable}' -P -m memsync \"$@\"\n"
        )
        self.program.chmod(0o755)

    def process(self, *arguments, cwd="", stdin="", env=None):
        argv = [str(each) for each in (self.program, *arguments)]
        return self.version.run(argv, self.environment | (env or {}), self.home / cwd, stdin)
