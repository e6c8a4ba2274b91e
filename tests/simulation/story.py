"""One random history of the whole product. The same seed tells the same story."""

import json
import random
import re
import shutil
import string
import subprocess
from contextlib import closing
from unittest import mock

from memsync.git.bare import create_bare
from memsync.git.objects import Store, as_id
from memsync.git.repository import Repository
from memsync.store import histories
from memsync.trust import manifest
from tests.simulation.commands import COMMAND_STEPS, CommandSteps
from tests.simulation.device import (
    HOOKS,
    PERMISSIONS,
    RULES,
    SERVER,
    SETS,
    STATE,
    Device,
    read_lines,
    write_lines,
)
from tests.simulation.knowledge import Knowledge
from tests.simulation.ledger import EITHER, THERE, WITH_FILE, Ledger, moved, tokens, unit
from tests.simulation.links import LINK_STEPS, LinkSteps
from tests.simulation.moves import Moves
from tests.simulation.old_copies import OldCopies

LINEUPS = (
    ["claude-code", "codex"],
    ["claude-code", "gemini-cli"],
    ["claude-code", "codex", "gemini-cli"],
    ["codex", "gemini-cli"],
)
KEY = ".local/share/memsync/device.key"
DAY = 86400
STEPS = {
    "add": 16, "reword": 6, "remove": 7, "create": 3, "delete": 4, "rename": 2, "secret": 2, "restore": 1,
    "sync": 16, "offline": 3, "race": 3, "lose_state": 1, "save_state": 1, "old_state": 2, "reset": 1,
    "purge": 1, "compact": 1,
}  # fmt: skip
# A seed must go on telling the story in which it once found a fault, so new steps start at a new seed.
LATER_STEPS = {100_000: {"withdraw": 10, "hide": 4, "abandon": 4}}
LATER_STEPS.setdefault(200_000, {}).update(unpack=6, stash=4)
LATER_STEPS.setdefault(200_000, {}).update(LINK_STEPS)
LATER_STEPS[200_000].update(move_line=8, move_section=6, sort_lists=8)
EVERY_STEP, TWO_SPACES = 300_000, 900_000
LATER_STEPS[EVERY_STEP] = COMMAND_STEPS | {"lose_state": 3, "reset": 3}


class Story(OldCopies, LinkSteps, Moves, CommandSteps):
    def __init__(self, seed, root):
        self.rng = random.Random(seed)
        self.steps = 16 if seed < 30_000 else 6 + seed % 9
        if EVERY_STEP <= seed < TWO_SPACES:
            self.steps = 25 + seed % 6
        self.seed = seed
        self.root = root
        self.remote = root / "remote.git"
        self.ledger = Ledger()
        self.transcript = []
        self.secrets = []
        self.withdrawn = []  # words that were recorded offline, and taken back before they could leave
        self.tips = []
        self.count = 0
        self.was_reset = False
        self.was_written_over = False
        self.devices = [
            Device(root, f"d{number}", self.rng.choice(LINEUPS), self.rng.choice([0, 0, DAY, -DAY]))
            for number in range(self.rng.choice([2, 2, 2, 3, 3, 4, 5]))
        ]
        self.deletes = {device: [] for device in self.devices}  # that each has made
        self.unsafe = {device: [] for device in self.devices}  # of those, the ones since its last sync
        self.knowledge = Knowledge(self.devices)
        self.told_of_apart = set()  # that is said only once, so these devices look for themselves
        self.unsent = {device: set() for device in self.devices}  # the tokens written since its last sync
        self.unadded = {device: set() for device in self.devices}  # files whose `add` may be forgotten
        self.dropped = []  # the names of files that no longer sync
        self.saved = {}  # the events that each saved state is sure to know of
        self.unknown = {}  # the items of which a restored state may lack a file or a member
        self.amnesiac = set()  # devices that have not synced since they lost their state
        for device in self.devices:
            device.transcript = self.transcript

    def play(self, steps=()):
        """The seed chooses the steps, unless they are given."""
        # Segments are folded, and histories start from a checkpoint, after a few edits and not after dozens.
        with (
            mock.patch.multiple(manifest, _FOLD_AT=3, _FOLD_AT_LEAST=2),
            mock.patch.multiple(histories, LAG=2, DUE_AT=4),
        ):
            self.begin()
            for step in steps or self.random_steps():
                device = self.rng.choice(self.devices)
                self.transcript.append(f"-- {device.name}: {step}")
                getattr(self, step)(device)
            self.converge()
        self.check()

    def random_steps(self):
        weights = self.weights()
        steps = self.rng.choices(list(weights), list(weights.values()), k=self.steps)
        if self.seed % 5 == 0 and "old_state" in weights:
            steps[self.steps // 2] = "clone"
        return steps

    def weights(self):
        weights = dict(STEPS)
        for first, more in LATER_STEPS.items():
            weights |= more if self.seed >= first else {}
        return weights

    def token(self):
        self.count += 1
        return f"- t{self.count}"

    def begin(self):
        create_bare(str(self.remote))
        first, *others = self.devices
        for item in (
            RULES,
            SERVER,
            "note/MEMORY.md",
            "note/a.md",
            "skill/one/SKILL.md",
            "skill/one/more.md",
            "skill/two/SKILL.md",
        ):
            lines = [self.token(), self.token()]
            self.write(
                first,
                item,
                first.copies(item)[0],
                lines if item == SERVER else ["# Title", "", *lines, "", "## More", "", self.token()],
            )
        for device in self.devices:
            self.setup(device)
        for device in others:
            self.must(first, "devices", "trust", device.name, "--yes")

    def setup(self, device):
        named = ("--name", device.name, "--providers", ",".join(device.agents))
        self.must(device, "setup", self.remote, *named, "--no-hooks", "--no-skill", "--yes")

    def must(self, device, *arguments, codes=(0,), stdin=""):
        if device in self.amnesiac:
            self.uproot(device)
        code, output = device.run(*arguments, stdin=stdin)
        assert code in codes, output
        device.check_hooks()
        for item, held in self.unknown.pop(device, {}).items():
            # If it has published nothing since the state was saved, nothing shows that this is an old one.
            if "has taken a new id" not in output:
                self.take_for_new(device, item, held)
        self.was_written_over |= "wrote over the line with" in output
        if "kept apart" in output:
            self.told_of_apart.add(device)
        return output

    def write(self, device, item, path, lines):
        before = read_lines(item, path)
        write_lines(item, path, lines)
        self.unsent[device] |= {(item, token) for token in set(tokens(lines)) - set(tokens(before))}
        self.transcript.append(f"   {path.relative_to(self.root)}: {tokens(before)} -> {tokens(lines)}")
        self.made(device, item, self.ledger.edited(item, before, lines), moved(before, lines))

    def uproot(self, device):
        """Its copies are new to a device with no state, unless the remote can tell it about them."""
        for item in device.items():
            has_history = self.remote.exists() and self.knowledge.has_history(item)
            self.ledger.join(item, device.tokens(item), self.knowledge.moved(item, unknown_only=has_history))
            if not has_history and item.startswith("file/"):
                self.unadded[device].add(item)
            if not has_history:
                self.take_for_new(device, item, device.tokens(item))

    def take_for_new(self, device, item, held):
        self.ledger.uproot(item, held, self.knowledge.happened(device, item), item in (PERMISSIONS, HOOKS))

    def made(self, device, item, deletes, moved=()):
        self.knowledge.happened(device, item, deletes, moved)
        self.deletes[device] += deletes
        self.unsafe[device] += deletes
        if device in self.amnesiac:
            self.ledger.forgotten(deletes)

    def pick(self, device, kinds=""):
        copies = [
            (item, path) for item in device.items() if item.startswith(kinds) for path in device.copies(item)
        ]
        copies = [(item, path, lines) for item, path in copies if (lines := read_lines(item, path))]
        return self.rng.choice(copies) if copies else (None, None, None)

    def add(self, device, line=None, kinds=""):
        item, path, lines = self.pick(device, kinds)
        if item:
            at = self.rng.choice([len(lines), self.rng.randint(min(2, len(lines)), len(lines))])
            self.write(device, item, path, [*lines[:at], line or self.token(), *lines[at:]])

    def reword(self, device, keep=True):
        item, path, lines = self.pick(device)
        places = [at for at, line in enumerate(lines or ()) if line.startswith("- t")]
        if len(places) > 1:
            at = self.rng.choice(places)
            self.write(device, item, path, [*lines[:at], *[self.token()] * keep, *lines[at + 1 :]])

    def remove(self, device):
        self.reword(device, keep=False)

    def secret(self, device):
        self.secrets.append(
            "ghp" + "_" + "".join(self.rng.choices(string.ascii_letters + string.digits, k=36))
        )
        self.add(device, f"{self.token()} uses {self.secrets[-1]}", RULES)

    def create(self, device):
        item = f"note/n{self.count}.md"
        self.write(device, item, self.rng.choice(device.copies(item)), ["# New", "", self.token()])
        return item

    def delete(self, device):
        item, path, _ = self.pick(device, self.rng.choice(["note", "skill"]))
        if item:
            self.unlink(device, item, path)

    def unlink(self, device, item, path):
        for file in self.deleting(device, item, path):
            file.unlink()

    def deleting(self, device, item, path):
        """Tells the ledger, and returns the files that go."""
        files = sorted(path.parent.iterdir()) if path.name == "SKILL.md" else [path]
        names = {f"{item.rpartition('/')[0]}/{file.name}": file for file in files}
        known = (
            {name for name, _ in self.ledger.fate if name.startswith(item.rpartition("/")[0] + "/")}
            if path.name == "SKILL.md"
            else {item}
        )
        unopposed = known == set(names) and all(
            self.ledger.has_seen_all(name, read_lines(name, file)) for name, file in names.items()
        )
        # Lines added and removed again elsewhere are an edit too, though the text ends up the same.
        unopposed &= not any(name in names for other in self.devices for name, _ in self.deletes[other])
        # Lines taken out of a file that is then deleted, with no sync between, were never recorded as gone.
        self.ledger.forgotten(
            [(name, token) for name, token in self.unsafe[device] if name in names and token]
        )
        if path.name == "SKILL.md" or unit(item) == item:
            self.ledger.uprooted.get(unit(item), set()).difference_update(self.knowledge.heard[device])
        for name, file in names.items():
            others = [copy for each in self.devices for copy in each.copies(name) if copy != file]
            elsewhere = {token for copy in others for token in tokens(read_lines(name, copy))}
            elsewhere -= {token for each, token in self.unsent[device] if each == name}
            self.made(device, name, self.ledger.removed(name, read_lines(name, file), unopposed, elsewhere))
            self.transcript.append(f"   {file.relative_to(self.root)} is deleted")
        return files

    def rename(self, device):
        item, path, lines = self.pick(device, "note")
        if item:
            self.token()
            name = f"r{self.count}.md"
            self.write(device, f"note/{name}", path.with_name(name), lines)
            self.unlink(device, item, path)

    def restore(self, device):
        self.sync(device)
        item, path, before = self.pick(device, "note")
        if item:
            code, output = device.run("restore", path)
            assert code == 0 or "has no earlier version" in output, output
            self.withdrawn = [word for word in self.withdrawn if word not in path.read_text()]
            after = tokens(read_lines(item, path))
            assert after and all((item, token) in self.ledger.fate for token in after), (
                f"{item} is restored to {after}"
            )
            self.made(device, item, self.ledger.edited(item, before, read_lines(item, path)))
            self.ledger.restored.update(
                (item, token) for token in set(tokens(before)) ^ set(tokens(read_lines(item, path)))
            )

    def sync(self, device):
        output = self.must(device)
        if "memsync approve" in output or "differs from" in output or device in self.told_of_apart:
            self.answer(device)
        self.unsafe[device], self.unsent[device] = [], set()
        self.amnesiac.discard(device)
        while self.unadded[device]:
            (path,) = device.copies(self.unadded[device].pop())
            if path.exists() and path.name not in self.must(device, "add"):
                self.must(device, "add", path)
        self.tips.append((self.remote / "refs/heads/main").read_text())
        self.knowledge.exchanged(device, self.tips[-1])
        return output

    def answer(self, device):
        """Deletes are meant, and whatever clashes is kept from both sides."""
        for pending in json.loads(self.must(device, "status", "--json"))["pending"]:
            self.settle(device, pending)

    def settle(self, device, pending, *options):
        choice = next((each for each in ("approve", "both") if each in pending["options"]), None)
        assert choice or pending["kind"] == "conflict", pending
        if any(f"{name} was added" in pending["summary"] for name in self.dropped):
            assert self.ledger.has_forgotten and self.was_reset, (
                f"{pending['summary']}, though it was dropped"
            )
            choice = "reject"  # a copy would stay when word of the drop comes
        if choice and (pending["kind"] != "conflict" or "file/" in str(pending)):
            self.must(device, "resolve", pending["id"], "--keep", choice, *options, codes=(0, 1))

    def offline(self, device):
        away = self.remote.rename(self.root / "away")
        self.must(device, codes=(5,))
        away.rename(self.remote)

    def said_offline(self, device, kinds):
        """A copy of an item with a new last line that is recorded, but has not left."""
        self.sync(device)
        item, path, lines = self.pick(device, kinds)
        if not item:
            return None, None, None
        self.withdrawn.append("".join(self.rng.choices(string.ascii_lowercase, k=12)))
        self.write(device, item, path, [*lines, f"{self.token()} says {self.withdrawn[-1]}"])
        self.offline(device)
        if self.rng.random() < 0.3:
            self.save_state(device)
        path = self.rng.choice(device.copies(item))
        return item, path, read_lines(item, path)

    def withdraw(self, device):
        """The line is deleted or reworded, perhaps together with another edit."""
        item, path, lines = self.said_offline(device, (RULES, "note", "skill"))
        if item:
            others = [self.token() for _ in range(self.rng.randrange(3))]
            rest = [line for line in lines if self.withdrawn[-1] not in line]  # a private span may follow it
            self.write(device, item, path, [*rest, *others])
            self.rng.choice([self.offline, self.sync])(device)

    def hide(self, device):
        item, path, lines = self.said_offline(device, RULES)
        word = self.withdrawn[-1]
        self.write(device, item, path, [line.replace(word, f"<private>{word}</private>") for line in lines])
        self.rng.choice([self.offline, self.sync])(device)

    def abandon(self, device):
        """The line goes with its file."""
        item, path, lines = self.said_offline(device, "note")
        if item:
            self.unlink(device, item, path)
            self.ledger.fate[item, tokens(lines)[-1]] = EITHER  # its owner may restore the file
            self.sync(device)

    def race(self, device):
        """Another device pushes between this one's fetch and its push."""
        rival = self.rng.choice([other for other in self.devices if other is not device])
        self.add(device)
        self.add(rival)
        push, rivals = Repository.push, [rival]

        def late_push(*arguments, **options):
            if rivals:
                self.sync(rivals.pop())
            return push(*arguments, **options)

        with mock.patch.object(Repository, "push", late_push):
            self.sync(device)

    def lose_state(self, device):
        device.forget_state()
        self.has_lost_state(device)

    def has_lost_state(self, device):
        self.knowledge.heard[device].clear()
        self.unknown.pop(device, None)
        self.ledger.has_forgotten = True
        self.amnesiac.add(device)
        self.count_losses()

    def count_losses(self):
        self.ledger.forgotten(self.knowledge.lost_deletes())
        # A deleted file's lines go for good once a remote and a state have lost them, and no copy has them.
        for (item, token), fate in self.ledger.fate.items():
            is_unsure = fate == WITH_FILE and self.ledger.has_forgotten
            if is_unsure and not self.knowledge.has_history(item):
                is_held = any(token in device.tokens(item) for device in self.devices)
                self.ledger.fate[item, token] = WITH_FILE if is_held else EITHER

    def clone(self, device):
        """From now on two devices have one state and one key, as with a copied disk image."""
        other = self.rng.choice([each for each in self.devices if each is not device])
        for each in (device, other):
            self.sync(each)
        self.lose_state(device)
        shutil.copytree(other.home / STATE, device.home / STATE)
        shutil.copy(other.home / KEY, device.home / KEY)

    def save_state(self, device):
        if (device.home / STATE).exists():
            shutil.rmtree(self.root / f"{device.name}.copy", ignore_errors=True)
            shutil.copytree(device.home / STATE, self.root / f"{device.name}.copy")
            self.saved[device] = self.knowledge.heard[device] & self.knowledge.remote

    def old_state(self, device):
        if (self.root / f"{device.name}.copy").exists():
            self.lose_state(device)
            shutil.copytree(self.root / f"{device.name}.copy", device.home / STATE)
            known = {event.item for event in self.saved[device]}
            known -= {event.item for event in self.knowledge.events - self.saved[device]} & {
                PERMISSIONS,
                HOOKS,
            }
            self.unknown[device] = {item: device.tokens(item) for item in set(device.items()) - known}
        else:
            self.save_state(device)

    def reset(self, device):
        """The remote goes back to an older commit, or is emptied."""
        # A device that finds the remote gone back purges it again, and the older commits go.
        with closing(Store(str(self.remote))) as objects:
            self.tips = [tip for tip in self.tips if objects.has(as_id(tip.strip()))]
        tip = self.rng.choice([*self.tips, "", ""])
        if tip:
            (self.remote / "refs/heads/main").write_text(tip)
        else:
            shutil.rmtree(self.remote)
            create_bare(str(self.remote))
            self.tips.clear()
        self.was_reset = True
        self.knowledge.reset(tip)
        self.count_losses()

    def purge(self, device):
        """A word that no rule could know for a secret is published, and then purged."""
        word = "".join(self.rng.choices(string.ascii_lowercase, k=12))
        self.add(device, f"{self.token()} says {word}", RULES)
        self.sync(device)
        output = self.must(device, "purge", "--secret", "--yes", stdin=word + "\n", codes=(0, 1))
        # With the remote's history gone as well as its own state, a device has nobody's word for it.
        if not (self.was_reset and "only a trusted device" in output):
            assert "rotate" in output.lower(), output
            self.secrets.append(word)
        self.tips.clear()

    def compact(self, device):
        self.must(device, "gc", codes=(0,))

    def converge(self, _device=None):
        for _ in range(5):
            outputs = [self.sync(device) for device in self.devices]
            if not any(
                re.search(r"(?m)^(In from|Out from|Between|Published|Settled)|approve|differs from", each)
                for each in outputs
            ):
                return
        raise AssertionError("the devices never stop changing things")

    def is_left(self, item, line):
        has_secret = line.startswith("- t") and any(secret in line for secret in self.secrets)
        return has_secret and self.was_written_over and self.ledger.fate[item, line.split()[1]] != THERE

    def check(self):
        final = {}
        for item in sorted({item for device in self.devices for item in device.items()}):
            copies = [read_lines(item, path) for device in self.devices for path in device.copies(item)]
            # A line with a secret stays beside that secret when another device writes over it.
            copies = [lines and [each for each in lines if not self.is_left(item, each)] for lines in copies]
            masked = {
                None
                if lines is None
                else tuple(re.sub(r" (uses|says) .*", "", line) for line in lines if line[:1] != "<")
                for lines in copies
            }  # a private span whose line was deleted elsewhere stays, on a line of its own
            assert len(masked) == 1, f"{item} has not converged: {masked}"
            final[item] = copies[0]
        self.ledger.check(final, SETS)
        command = ["git", "-C", self.remote, "cat-file", "--batch-all-objects", "--batch"]
        objects = subprocess.run(command, check=True, capture_output=True).stdout
        assert not [secret for secret in self.secrets if secret.encode() in objects], (
            "a secret is in the remote"
        )
        assert not [word for word in self.withdrawn if word.encode() in objects], "withdrawn text has left"
        device = self.rng.choice(self.devices)
        (device.home / ".cache/memsync/snapshot").unlink()  # so that it looks at everything
        before = device.files(), self.tips[-1]
        self.sync(device)
        assert (device.files(), self.tips[-1]) == before, "a further sync changed something"
