"""Kill a sync, or fail its write, at every system call that writes. The next sync must repair it.

python -m tests.reliability.crashes [--scenes sync,setup] [--faults kill,kill+edit,ENOSPC,EACCES]
"""

import argparse
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tomllib
import traceback
from itertools import groupby
from pathlib import Path

from memsync.formats.inlined import checksum, joined, split
from tests.reliability import faults
from tests.world import World

FAULTS = {
    "kill": "signal=KILL",
    "kill+edit": "signal=KILL",
    "ENOSPC": "error=ENOSPC",
    "EACCES": "error=EACCES",
}
AGENTS = "claude-code,codex"
INSTRUCTIONS, LINKED = ".claude/CLAUDE.md", ".claude/rules/linked.md"
LATER = "- written after the crash\n"
SETTINGS, END = ".claude/settings.json", "# the end\n"
CONFIGS = {SETTINGS: json.loads, ".claude.json": json.loads, ".codex/config.toml": tomllib.loads}
SOURCED = {".claude/hooks/new.sh": [".claude/hooks/helper.sh"]}


class Scene:
    """Two devices, just before `here` runs a command that has every kind of work to do."""

    def __init__(self, root):
        self.world = World(root)
        self.there, self.here = self.world.devices(["there", "here"])
        self.there.write(INSTRUCTIONS, "# Rules\n\n- one\n- two\n- three\n")
        self.there.set_servers(kept={"command": "kept"}, dropped={"command": "dropped"})
        self.prepare()
        self._saved = {path: _content(path) for path in self.world.root.rglob("*")}
        self._restore()
        clean = faults.run(self.here, *self.command, injections=[])
        assert clean.code == 0, clean.output
        self.calls = clean.calls
        self.there.sync()
        self._expected = self._result()
        assert "- from here\n" in self.there.read(INSTRUCTIONS)
        assert "- from there\n" in self.here.read(INSTRUCTIONS)

    def _restore(self):
        """In place, since a folder that is made anew would be a first scan."""
        for path in sorted(self.world.root.rglob("*"), reverse=True):
            if path not in self._saved:
                path.rmdir() if path.is_dir() and not path.is_symlink() else path.unlink()
        for path, content in sorted(self._saved.items()):
            if content is None:
                path.mkdir(exist_ok=True)
            elif content != _content(path) or path.is_relative_to(self.here.home):
                path.write_bytes(content[0])
                path.chmod(content[1])

    def _result(self):
        """Each file outside memsync's own folders."""
        found = {}
        for device in (self.here, self.there):
            for path in map(Path, device.files()):
                found[path.relative_to(self.world.root).as_posix()] = _content(path)
        return found, self._published()

    def _published(self):
        pattern = ["grep", "-h", '"parents"', "main", "--", "*.jsonl"]
        records = {
            (each := json.loads(line))["id"]: each["key"] for line in self.world.git(*pattern).splitlines()
        }
        return sorted(records.values())

    def attempt(self, call, fault):
        """Raises AssertionError if anything is lost, invented or left. Returns whether the fault struck."""
        self._restore()
        ended = faults.run(
            self.here, *self.command, injections=[f"{call.name}:{FAULTS[fault]}:when={call.number}"]
        )
        assert "Traceback" not in ended.output and "unexpected" not in ended.output, ended.output
        self.check_at_once()
        edited = self.edited if fault == "kill+edit" else ()
        for name in edited:
            self.here.append(name, LATER)
        output = self.here.run(*self.command)
        self.there.sync()
        self._check(edited, ended.output + output)
        return ended.code == -signal.SIGKILL or any("(INJECTED)" in each.line for each in ended.calls)

    def check_at_once(self):
        """An agent may start before the next sync, so its configs parse and its hooks can run."""
        here = self.here
        for name in filter(here.has, CONFIGS):
            assert CONFIGS[name](here.read(name)), f"{name} is empty"
            for script in re.findall(r"~/(\S+\.sh)", here.read(name)):
                assert os.access(here.path(script), os.X_OK), f"a hook lacks {script}"
                for needed in (script, *SOURCED.get(script, ())):
                    assert here.has(needed) and here.read(needed).endswith(END), f"a hook lacks {needed}"

    def _check(self, edited, output):
        (files, published), (wanted, once) = self._result(), self._expected
        for device in ("here", "there") if edited else ():
            for name in {*edited, ".codex/AGENTS.md"}:
                data, mode = files[f"{device}/{name}"]
                own, blocks = split(data.decode())
                assert own.count(LATER) == 1, (device, name, data, output)
                for at, block in enumerate(blocks):
                    assert block.body.count(LATER) == (block.id == "rule/linked"), (device, data, output)
                    body = block.body.replace(LATER, "")
                    blocks[at] = block._replace(body=body, checksum=checksum(body))
                files[f"{device}/{name}"] = joined(own.replace(LATER, ""), blocks).encode(), mode
        wrong = {name: files.get(name) for name in {*files, *wanted} if files.get(name) != wanted.get(name)}
        assert not wrong, (wrong, output)
        assert edited or published == once, (published, once, output)
        patterns = (".memsync-*", "*.lock", "tmp_*", "snapshot.[0-9]*")
        left = [path for pattern in patterns for path in self.world.root.rglob(pattern)]
        assert not left, (left, output)
        for folder in (self.world.remote, self.here.path(".cache/memsync/git/repository.git")):
            checked = subprocess.run(["git", "-C", folder, "fsck", "--strict"], capture_output=True)
            assert checked.returncode == 0, checked.stderr


class Sync(Scene):
    """Receives, merges, deletes, writes a hard-linked file, edits configs and settings, and publishes.

    One hook arrives with its script and that script's helper, one goes with its script, and a script changes.
    """

    command = ("sync",)
    edited = (INSTRUCTIONS, LINKED)

    def prepare(self):
        here, there = self.here, self.there
        for name in ("gone", "stays"):
            there.write(f".claude/rules/{name}.md", f"- {name}\n")
        there.write(LINKED, "- first\n- a long line that is about to go\n- last\n")
        _set_up_hooks(there, "old", "kept")
        there.write(".codex/config.toml", 'model = "first"\n')
        there.setup(providers=AGENTS)
        here.setup(providers=AGENTS)
        there.remove(".claude/hooks/old.sh")
        there.replace(".claude/hooks/kept.sh", END, "echo changed\n" + END)
        _set_up_hooks(there, "kept", "new")
        there.replace(".codex/config.toml", "first", "second")
        here.write(SETTINGS, json.dumps({"model": "opus"} | json.loads(here.read(SETTINGS))))
        os.link(here.path(LINKED), here.path("other-name.md"))
        there.replace(INSTRUCTIONS, "- two\n", "- from there\n")
        there.write(LINKED, "- new\n- first\n- last\n")
        there.remove(".claude/rules/gone.md")
        there.write(there.skill("draw") + "/logo.png", b"\x89PNG\0\1")
        there.set_servers(dropped=None, added={"command": "added"})
        there.sync()
        here.replace(INSTRUCTIONS, "- one\n", "- from here\n- one\n")
        here.set_servers(mine={"command": "mine"})

    def _result(self):
        assert self.here.path(LINKED).samefile(self.here.path("other-name.md"))
        assert sorted(os.listdir(self.here.path(".claude/hooks"))) == ["helper.sh", "kept.sh", "new.sh"]
        assert "new.sh" in self.here.read(SETTINGS) and "opus" in self.there.read(SETTINGS)
        assert "second" in self.here.read(".codex/config.toml")
        files, published = super()._result()
        del files["here/other-name.md"]
        return files, published


class Setup(Scene):
    """A first `setup` on a device that has instructions of its own."""

    edited = (INSTRUCTIONS,)

    def prepare(self):
        self.there.replace(INSTRUCTIONS, "- two\n", "- from there\n")
        self.there.set_servers(dropped=None)  # two new entries may come in either order
        _set_up_hooks(self.there, "new")
        self.there.setup(providers=AGENTS)
        self.here.write(INSTRUCTIONS, "# Rules\n\n- from here\n- one\n- three\n")
        self.command = ("setup", self.world.remote, "--name", "here", "--providers", AGENTS, "--yes")

    def _result(self):
        """What a fault has held back comes after memsync's own hooks and server, and not before."""
        files, published = super()._result()
        for name in (f"here/{SETTINGS}", "here/.claude.json"):
            data, mode = files[name]
            files[name] = json.loads(data, object_hook=_in_any_order), mode
        return files, published


def _in_any_order(table):
    return {key: sorted(value, key=str) if key == "Stop" else value for key, value in table.items()}


SCENES = {"sync": Sync, "setup": Setup}


def _set_up_hooks(device, *names):
    """These become its hooks, each with a script."""
    scripts = [f".claude/hooks/{name}.sh" for name in names]
    for script in (each for each in scripts if not device.has(each)):
        for helper in SOURCED.get(script, ()):
            device.write(helper, END)
        sourcing = "".join(f'. "$HOME/{helper}"\n' for helper in SOURCED.get(script, ()))
        device.write(script, f"#!/bin/sh\necho {script}\n{sourcing}{END}", 0o755)
    hooks = [{"hooks": [{"type": "command", "command": f"~/{script}"}]} for script in scripts]
    device.write(SETTINGS, json.dumps({"hooks": {"Stop": hooks}}, indent=2))


def _content(path):
    return (path.read_bytes(), path.stat().st_mode & 0o777) if path.is_file() else None


def thinned(calls):
    """Most calls are SQLite writing one transaction page by page."""
    return [
        list(row)[-1]
        for _, row in groupby(
            calls, lambda call: call.line.partition(", ")[0] + "".join(re.findall('"(/.*?)"', call.line))
        )
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scenes", default=",".join(SCENES))
    parser.add_argument("--faults", default=",".join(FAULTS))
    parser.add_argument("--matching", default="", help="only the calls whose line in the trace has this")
    parser.add_argument(
        "--thin", action="store_true", help="of a row of like calls to one file, only the last"
    )
    arguments = parser.parse_args()
    failures = 0
    with faults.scratch() as root:
        for name in arguments.scenes.split(","):
            os.mkdir(folder := os.path.join(root, name))
            scene = SCENES[name](folder)
            calls = [call for call in scene.calls if arguments.matching in call.line]
            calls = thinned(calls) if arguments.thin else calls
            print(f"{name}: {len(calls)} calls that write", flush=True)
            for fault in arguments.faults.split(","):
                struck = failed = 0
                for call in calls:
                    try:
                        struck += scene.attempt(call, fault)
                    except (AssertionError, KeyError, ValueError):
                        failed += 1
                        print(f"FAILED {name} {fault} {call}\n{traceback.format_exc(-1)}", flush=True)
                print(f"{name}, {fault}: {struck} struck and were repaired, {failed} failed", flush=True)
                failures += failed
            shutil.rmtree(folder)
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main())
