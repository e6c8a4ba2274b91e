"""Devices with several slots edit one item and exchange records in any order.

Each written line is unique, so plain sets can say what must be there. Whole fences, headings and
blank lines are written too, and any line can be reworded or removed. Every answer is also asked of a
history that starts from a checkpoint.
"""

from dataclasses import dataclass, field
from itertools import count

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule

from memsync.model.content import Content, split_lines
from memsync.model.history import History
from memsync.model.records import Origin
from memsync.model.view import Fold
from tests.model.helpers import KEY, Twins, travelled

FIRST = Content({"url": "first"}, "# w1\n\n- w2\n- w3\n\n```\nw4\n```\n")
SHAPES = ["- {}\n", "  - {}\n", "\n{}\n", "\n## {}\n\n", "```\n{}\n```\n"]
numbers = st.integers(0, 59)
clocks = st.integers(0, 9)


def words(content):
    return [word for word in content.text.split() if word.startswith("w")]


@dataclass
class Slot:
    name: str
    history: Twins
    base: tuple
    held: Content | None  # what the base says; None when deleted
    file: Content | None


@dataclass
class Facts:
    """What a record's author did."""

    added: set = field(default_factory=set)
    removed: set = field(default_factory=set)
    values: set = field(default_factory=set)
    overwritten: set = field(default_factory=set)


class Devices(RuleBasedStateMachine):
    @initialize(slot_counts=st.lists(st.integers(1, 3), min_size=2, max_size=5))
    def start(self, slot_counts):
        root = History().edit(KEY, [], FIRST, Origin("0", "0"), 5)
        self.devices = [Twins([root], lag) for lag in slot_counts]
        self.slots = [
            Slot(f"{d}.{s}", self.devices[d], (root.id,), FIRST, FIRST)
            for d, slots in enumerate(slot_counts)
            for s in range(slots)
        ]
        self.facts = {root.id: Facts(added=set(words(FIRST)), values={"first"})}
        self.fresh = (f"w{n}" for n in count(5))

    def slot(self, n):
        return self.slots[n % len(self.slots)]

    @rule(
        n=numbers, where=numbers, gone=st.integers(0, 2), shapes=st.lists(st.sampled_from(SHAPES), max_size=2)
    )
    def change_lines(self, n, where, gone, shapes):
        slot = self.slot(n)
        old = slot.file or Content({"url": next(self.fresh)})
        lines = split_lines(old.text)
        start = where % (len(lines) + 1)
        lines[start : start + gone] = [shape.format(next(self.fresh)) for shape in shapes]
        slot.file = Content(old.fields, "".join(lines))

    @rule(n=numbers, where=numbers, at=clocks)
    def reword_and_sync(self, n, where, at):
        slot = self.slot(n)
        if slot.file and (there := words(slot.file)):
            word = there[where % len(there)]
            slot.file = Content(
                slot.file.fields, slot.file.text.replace(f"{word}\n", f"{next(self.fresh)}\n")
            )
        self.sync(slot, at)

    @rule(n=numbers, at=clocks)
    def change_field_and_sync(self, n, at):
        slot = self.slot(n)
        if slot.file:
            slot.file = Content({"url": next(self.fresh)}, slot.file.text)
        self.sync(slot, at)

    @precondition(lambda self: len(self.facts) % 3 == 0)
    @rule(n=numbers)
    def delete_file(self, n):
        self.slot(n).file = None

    @rule(n=numbers, source=numbers, at=clocks, chance=st.randoms(use_true_random=True))
    def fetch_and_sync(self, n, source, at, chance):
        self.fetch(self.slot(n).history, self.slot(source).history, chance.shuffle)
        self.sync(self.slot(n), at)

    @rule(n=numbers, at=clocks)
    def old_copy_joins(self, n, at):
        history = self.slot(n).history
        if not history.view().deleted:
            before = history.view().content
            word = next(self.fresh)
            copy = Content(FIRST.fields, f"{FIRST.text}{word}\n")
            record, _ = history.first_sight(KEY, copy, Origin("new", word), at)
            self.facts[record.id] = Facts(added={word})
            assert history.view().content.fields == before.fields
            self.check(history)

    @rule(n=numbers, at=clocks)
    def keep_what_is_there(self, n, at):
        history = self.slot(n).history
        if conflicts := history.view().conflicts:
            before = history.view().content
            losers = {side.value for conflict in conflicts if conflict.field for side in conflict.sides[1:]}
            record = history.settle(KEY, dict.fromkeys(c.id for c in conflicts), Origin("any", "any"), at)
            self.facts[record.id] = Facts(overwritten=losers)
            assert (history.view().content, history.view().conflicts) == (before, ())

    def fetch(self, history, source, shuffle):
        records = [
            travelled(record) for record in source.records.values() if record.id not in history.records
        ]
        shuffle(records)
        for record in records:
            history.add(record)

    def sync(self, slot, at):
        history, origin = slot.history, Origin(*slot.name.split("."))
        if slot.file is None and slot.held is not None:
            self.facts[history.delete(KEY, slot.base, origin, at).id] = Facts()
        elif slot.file != slot.held:
            old = history.view(slot.base).content
            record = history.edit(KEY, slot.base, slot.file, origin, at)
            assert history.view([record.id]).content == slot.file
            before, after = set(words(old)), set(words(slot.file))
            was, now = {old.fields["url"]}, {slot.file.fields["url"]}
            self.facts[record.id] = Facts(after - before, before - after, now - was, was - now)
        view = self.check(history)
        history.shorten()
        slot.base = history.heads
        slot.held = slot.file = None if view.deleted else view.content

    def check(self, history):
        view = history.view()
        facts = [self.facts[record_id] for record_id in history.records]

        def union(name):
            return set().union(*(getattr(fact, name) for fact in facts))

        assert sorted(words(view.content)) == sorted(union("added") - union("removed"))
        assert view.deleted == all(history.records[head].deleted for head in history.heads)
        if not view.deleted:
            listed = {side.value for conflict in view.conflicts if conflict.field for side in conflict.sides}
            assert union("values") - union("overwritten") <= {view.content.fields["url"], *listed}
            if not any(record.origin.device == "any" for record in history.records.values()):
                assert union("overwritten").isdisjoint({view.content.fields["url"], *listed})
        return view

    def teardown(self):
        if not hasattr(self, "slots"):
            return
        for slot in self.slots:
            self.sync(slot, 0)
        for history in self.devices:
            for source in self.devices:
                self.fetch(history, source, list.reverse)
        for _ in range(2):
            for slot in self.slots:
                self.sync(slot, 0)
            assert all(slot.file == self.slots[0].file for slot in self.slots)
            assert all(history.records.keys() == self.facts.keys() for history in self.devices)
        assert all(history.view() == self.devices[0].view() for history in self.devices)
        depths = {}
        for record in self.devices[0].in_order():
            depths[record] = 1 + max((depths[self.devices[0].records[p]] for p in record.parents), default=-1)
        for order in (list(depths.items()), list(reversed(depths.items()))):
            assert Fold(order).content == self.devices[0].view().content
        if file := self.slots[0].file:
            assert self.devices[0].match(file.digest) == self.devices[0].heads


TestDevices = Devices.TestCase
TestDevices.settings = settings(
    max_examples=80, stateful_step_count=40, derandomize=True, deadline=None, database=None
)
