"""Steps in which a program puts old files back. They must change nothing, so the ledger is not told."""

import json
import os
import shutil
import subprocess

from memsync.system.stamps import wait_a_tick
from tests.simulation.device import ADDED, RULES

AGENT_FILES = (".claude", ".claude.json", ".codex", ".gemini", ".agents", ADDED)


class OldCopies:
    def at_rest(self, device):
        self.sync(device)
        wait_a_tick()  # a file that is younger has no stamp yet
        self.sync(device)

    def unpack(self, device):
        """A backup is unpacked over the agents' files, or in their place, after things have moved on."""
        self.at_rest(device)
        archive = self.root / "backup.tar"
        names = [name for name in AGENT_FILES if (device.home / name).exists()]
        subprocess.run(["tar", "-cf", archive, *names], cwd=device.home, check=True)
        for _ in range(3):
            other = self.rng.choice(self.devices)
            self.rng.choice([self.add, self.remove, self.create, self.delete])(other)
            self.sync(other)
        self.at_rest(device)
        if self.rng.random() < 0.5:  # like `rsync --delete`
            for path in device.files():
                if path.resolve() == path:  # what a link leads to is not in the backup
                    path.unlink()
        subprocess.run(["tar", "-xf", archive], cwd=device.home, check=True)
        self.transcript.append(f"   {device.name} unpacks its backup")
        # An added file or a whole skill may have nothing around it that shows a backup, so memsync asks.
        for pending in json.loads(self.must(device, "status", "--json"))["pending"]:
            if pending["kind"] in ("delete", "undo") and pending["key"].split("/")[1] in ("file", "skill"):
                self.must(device, "reject", pending["id"], codes=(0, 1))  # one answer may settle two
        self.sync(device)

    def stash(self, device):
        """A bare dotfiles repository takes back a line that has arrived."""
        other = self.rng.choice([each for each in self.devices if each is not device])
        for each in (other, device):
            self.sync(each)
        path, repository = self.rng.choice(device.copies(RULES)), device.home / ".dotfiles"

        def git(*arguments):
            command = ["git", "-c", "user.name=T", "-c", "user.email=t@example.invalid"]
            command += [f"--git-dir={repository}", f"--work-tree={device.home}", *arguments]
            environment = {"HOME": str(device.home), "PATH": os.environ["PATH"]}
            subprocess.run(command, cwd=device.home, env=environment, check=True, capture_output=True)

        for arguments in (["init"], ["add", path], ["commit", "-m", "Rules"]):
            git(*arguments)
        before = path.read_text()
        self.add(other, kinds=RULES)
        for each in (other, device):
            self.sync(each)
        if path.read_text() != before:
            git("stash")
            pending = json.loads(self.must(device, "status", "--json"))["pending"]
            (undo,) = [each for each in pending if each["kind"] == "undo"]
            self.must(device, "reject", undo["id"])
        shutil.rmtree(repository)
