"""Steps in which someone gives a command. Each checks what it promises, and the ledger checks the rest."""

import json

from tests.simulation.device import HOOKS, PERMISSIONS, RULES, read_lines
from tests.simulation.ledger import tokens

COMMAND_STEPS = {
    "permit": 5, "hook": 5, "revoke": 6, "add_file": 3, "drop_file": 2, "keep_here": 2, "keep_to": 2,
    "undo": 4, "uninstall": 2, "edit_note": 3, "forget_note": 2,
}  # fmt: skip


class CommandSteps:
    def pair(self, device):
        """Another device, which has the same items as this one."""
        other = self.rng.choice([each for each in self.devices if each is not device])
        self.in_turn(device, other, device)
        return other

    def in_turn(self, *devices):
        for device in devices:
            self.sync(device)

    def append(self, device, item):
        """Returns the new line's token."""
        path = self.rng.choice(device.copies(item))
        self.write(device, item, path, [*(read_lines(item, path) or ()), line := self.token()])
        return tokens([line])[0]

    def permit(self, device, item=PERMISSIONS):
        if device.copies(item):
            self.append(device, item)

    def hook(self, device):
        self.permit(device, HOOKS)

    def revoke(self, device):
        """A rule goes, or a hook with its script."""
        item, path, lines = self.pick(device, (PERMISSIONS, HOOKS))
        if item:
            lines.remove(self.rng.choice(lines))
            self.write(device, item, path, lines)

    def add_file(self, device):
        line = self.token()
        item = f"file/f{self.count}.md"
        (path,) = device.copies(item)
        self.sync(device)
        self.write(device, item, path, ["# New", "", line, self.token()])
        self.must(device, "add", path)
        self.sync(device)

    def drop_file(self, device):
        """Each device keeps its copy, and edits stay where they are made. Then people delete the copies."""
        other = self.pair(device)
        item, path, _ = self.pick(device, "file")
        if not item:
            return self.add_file(device)
        self.must(device, "drop", path)
        self.dropped.append(path.name)
        self.in_turn(device, *self.devices)
        assert other.tokens(item), f"{item} was dropped, and is gone from {other.name}"
        path.write_text("# New\n\n- after the drop\n")
        self.in_turn(device, other)
        assert "after" not in other.copies(item)[0].read_text(), f"{item} was dropped, and still syncs"
        for each in self.devices:
            each.copies(item)[0].unlink(missing_ok=True)
        self.made(device, item, self.ledger.dropped(item))
        return self.sync(device)

    def keep_here(self, device):
        other = self.pair(device)
        self.must(device, "keep", "instructions/main", "--here")
        mine, theirs = self.append(device, RULES), self.append(other, RULES)
        self.in_turn(device, other, device)
        assert mine not in other.tokens(RULES), "what is kept here has left"
        assert theirs not in device.tokens(RULES), "what is kept here was overwritten"
        self.must(device, "keep", "instructions/main", "--undo")
        self.sync(device)

    def keep_to(self, device):
        """A new skill is kept to one device for a while. That the other's copy goes is no delete."""
        line = self.token()
        name = f"skill/k{self.count}"
        item = f"{name}/SKILL.md"
        self.write(device, item, device.copies(item)[0], ["# New", "", line])
        other = self.pair(device)
        assert other.tokens(item), f"{item} has not arrived"
        tips = len(self.tips)
        self.must(device, "keep", name, "--devices", device.name)
        self.in_turn(other, other, device)  # a choice that had to be approved counts from the next sync
        assert device.tokens(item) and not other.tokens(item), f"{item} is not kept to {device.name}"
        self.must(device, "keep", name, "--undo")
        # The ledger has no choices. So nothing is left from which a reset and a lost state could revive this.
        del self.tips[tips:]
        self.in_turn(device, other)

    def undo(self, device):
        """A line that has arrived is taken back, or a removed one comes back. A later edit stays."""
        other = self.pair(device)
        item, path, lines = self.pick(other, (RULES, "note", "skill", "file"))
        before, ours = tokens(lines), device.copies(item)[0]
        if len(before) > 1 and lines[-1] == f"- {before[-1]}" and self.rng.random() < 0.4:
            self.write(other, item, path, lines[:-1])
        else:
            self.write(other, item, path, [*lines, self.token()])
        self.in_turn(other, device)
        run = json.loads(self.must(device, "undo", "--list", "--json"))[0]["id"]
        if self.rng.random() < 0.5:
            first, *rest = read_lines(item, ours)
            self.write(device, item, ours, [first, line := self.token(), *rest])
            before = tokens([line]) + before
        was = read_lines(item, ours)
        self.must(device, "undo", run, "--yes")
        self.made(device, item, self.ledger.edited(item, was, read_lines(item, ours)))
        self.in_turn(device, other)
        for each in (device, other):
            assert each.tokens(item) == set(before), f"{item} should be undone to {before} on {each.name}"

    def uninstall(self, device):
        """With edits waiting. After a while the device is set up again."""
        other = self.rng.choice([each for each in self.devices if each is not device])
        item, _, _ = self.pick(device)
        copy = self.create(other)
        self.in_turn(other, device)
        assert device.tokens(copy), f"{copy} has not arrived"
        item = item if device.tokens(item) else RULES
        waiting = self.append(device, item)
        self.must(device, "uninstall", "--restore", "--yes")
        assert not device.tokens(copy), f"{copy} was copied in, and is still there"
        assert waiting in device.tokens(item), f"{item} has lost its edit"
        self.rng.choice([self.add, self.remove, self.delete])(other)
        self.sync(other)
        self.setup(device)
        self.sync(device)

    def edit_note(self, device):
        self.sync(device)
        item, path, lines = self.pick(device, "note")
        if item:
            kept = lines[:-1] if tokens(lines[-1:]) and self.rng.random() < 0.5 else lines
            wanted = [*kept, self.token()]
            self.made(device, item, self.ledger.edited(item, lines, wanted))
            self.must(device, "edit", path.name, "\n".join(wanted))
            assert read_lines(item, path) == wanted, f"{item} should be edited to {wanted}"

    def forget_note(self, device):
        self.sync(device)
        item, path, _ = self.pick(device, "note")
        if item:
            self.deleting(device, item, path)
            self.must(device, "forget", path.name, "--yes")
            assert not device.tokens(item), f"{item} should be forgotten"
