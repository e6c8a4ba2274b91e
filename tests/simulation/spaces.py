"""Histories in which the project's notes are a second space's, and all else the default one's."""

import json
import re
import shutil
import subprocess

from memsync.git.bare import create_bare
from tests.simulation.device import STATE
from tests.simulation.story import Story

STEPS = {
    "add": 16, "reword": 6, "remove": 7, "create": 4, "delete": 4, "rename": 2, "secret": 2, "sync": 14,
    "offline": 3, "work_offline": 3, "race": 3, "lose_state": 1, "lose_work_state": 2,
}  # fmt: skip


class TwoSpaces(Story):
    def weights(self):
        return STEPS

    def begin(self):
        self.work = self.root / "work.git"
        create_bare(str(self.work))
        for device in self.devices:
            options = (
                "--name",
                device.name,
                "--providers",
                ",".join(device.agents),
                "--no-hooks",
                "--no-skill",
            )
            claim = "--space", "work", "--projects", "git.example.invalid/api"
            self.must(device, "setup", self.work, *claim, *options, "--yes")
        super().begin()  # it trusts the devices in the folder's space
        for device in self.devices[1:]:
            self.must(self.devices[0], "devices", "trust", device.name, "--yes", "--space", "default")
        for device in self.devices:
            self.sync(device)

    def answer(self, device):
        super().answer(device)
        for pending in json.loads(self.must(device, "status", "--json", "--space", "default"))["pending"]:
            self.settle(device, pending, "--space", "default")

    def work_offline(self, device):
        usual, self.remote = self.remote, self.work
        self.offline(device)
        self.remote = usual

    def lose_work_state(self, device):
        """The default space then syncs alone, with no word from the other on what is whose."""
        shutil.rmtree(device.home / STATE / "spaces", ignore_errors=True)
        self.has_lost_state(device)
        self.must(device, "sync", "--space", "default")

    def check(self):
        super().check()
        for remote, has_notes in ((self.work, True), (self.remote, False)):
            command = ["git", "-C", remote, "cat-file", "--batch-all-objects", "--batch"]
            objects = subprocess.run(command, check=True, capture_output=True).stdout.decode(errors="replace")
            there = set(re.findall(r"- (t\d+)\b", objects))
            items = {item for item, token in self.ledger.fate if token and token.split()[-1] in there}
            assert {item.startswith("note/") for item in items} == {has_notes}, f"{remote.name} has {items}"
            assert ("git.example.invalid" in objects) == has_notes, "the project's name has left"
