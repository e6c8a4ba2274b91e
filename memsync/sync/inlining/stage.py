"""The blocks in one pass: their edits are recorded with the others, and they join the planned writes."""

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain

from memsync.agents.table import Row
from memsync.errors import UnreadableError
from memsync.formats import inlined
from memsync.formats.inlined import Block
from memsync.formats.text import decode, encode
from memsync.model.keys import Key
from memsync.model.markdown import open_fence
from memsync.places.base import Place, Raw
from memsync.places.bind import bind, is_read
from memsync.places.files import FilePlace
from memsync.places.instructions.files import INLINED, MainPlace, gets_blocks
from memsync.places.left_out import is_left_out
from memsync.places.work_tree import WorkTree
from memsync.reports import ADDED, CHANGED, DELETED, MIRROR, Answers, Change, Report
from memsync.store.slots import Slot
from memsync.sync.inlining.family import Family, families
from memsync.sync.inlining.reading import Host, read_host
from memsync.sync.inlining.sources import Imports, Source, recall_for, rules_for
from memsync.sync.inlining.tracked import Exposure
from memsync.sync.inlining.writing import Blocks
from memsync.sync.old_copies.by_git import Trees
from memsync.sync.render import Action
from memsync.sync.steps import Step
from memsync.system.writes import read_if_there
from memsync.trust import leftovers


@dataclass(eq=False, repr=False)
class Inlining(Step):
    def __post_init__(self) -> None:
        self._trees = Trees(self.home)
        self._hosts: dict[MainPlace, Host] = {}
        self._after: list[Callable[[], None]] = []

    def record(self, places: list[Place], answers: Answers) -> Report:
        report = Report()
        for place in places:
            if isinstance(place, MainPlace) and place.is_usable and is_read(place, place.name):
                if place.name in place.entries and place.data is None and not place.try_read(place.name):
                    continue
                try:
                    self._hosts[place] = read_host(place, self.found, answers, report)
                except UnreadableError as error:
                    place.skip(place.name, error)
                else:
                    _escape_anew(self._hosts[place])
        return report

    def plan(self, actions: list[Action]) -> Report:
        """Put the blocks into these writes of main files, and add the writes that change nothing else."""
        report = Report()
        # A file that is held or filtered out still tells who reads what.
        trees: dict[WorkTree | None, list[Place]] = {main.tree: [] for main in self._hosts}
        for place in self.found:
            trees.get(place.tree, []).append(place)
        for tree, places in trees.items():
            for family in families(places, [each for each in actions if each.place.tree is tree]):
                hosts = [self._hosts[main] for main in family.mains if main in self._hosts]
                if family.is_plain and not any(host.blocks or host.off or host.unrecorded for host in hosts):
                    continue
                for host in hosts:
                    if host.place.is_writable and not host.place.is_blocked(host.place.name):
                        actions += self._plan(family, host, report)
        return report

    def remember(self) -> None:
        for step in self._after:
            step()
        # Only now, since a purge may have come after the file was read. Its backup must not keep the block.
        for host in self._hosts.values():
            if purged := host.purged(host.blocks):
                store = host.place.store
                leftovers.clear(store.paths, store.purged, set(map(str, purged)))

    def _sources(self, family: Family, host: Host, report: Report) -> list[Source]:
        main, found = host.place, dict[str, Source]()
        agents = {agent for each in family.twins(main) for agent in family.served_by(each)}
        imported, own = Imports(family, host, self.stamps, report), "\n" + family.text(main)
        rules = [each for each in rules_for(family, host, agents) if each.key in host.keys_for(each.id)]
        sources = [*imported.sources(agents, rules), *rules] if agents else []
        sources += recall_for(family, host, agents)
        hidden = family.hidden_by(main)
        # An `AGENTS.md` here or in another folder ends the fallback to this folder's `CLAUDE.md`.
        if hidden and (sources or main.data is not None or (main.tree and main.tree.nested)):
            sources[:0] = imported.sources({*agents, *chain(*hidden.values())}, [], instead=[*hidden])
        for source in map(imported.as_here, sources):
            text = inlined.trimmed(source.text)
            can_be_named = source.id.isprintable() and "-->" not in source.id
            if source.lacking and text and "\n" + text not in own and can_be_named:
                found.setdefault(source.id, source)
        self.unfinished |= imported.waits
        return list(found.values())

    def _plan(self, family: Family, host: Host, report: Report) -> list[Action]:
        main, action = host.place, family.actions.get(host.place.real)
        action = action if action and action.place is main else None
        own, made = family.text(main), Blocks(family, host, report)
        is_kept_up = _is_kept_up(main) and (
            main.data is not None or bool(action) or main.name not in main.slots
        )
        if is_kept_up and open_fence(own):
            is_kept_up = False
            if self._sources(family, host, report):
                report.note(f"{main.show()} gets no rules or imports: it ends in a code fence", standing=True)
        if not is_kept_up or family.is_partly_filtered or self._trees.is_being_merged(main.path):
            blocks = [*host.blocks.values(), *(b for b in host.unrecorded if b not in host.blocks.values())]
            return self._write(host, action, [] if main.is_leaving else blocks, None) if action else []
        sources = [each for each in self._sources(family, host, report) if _is_due(host, each)]
        host.off &= {source.id for source in sources}
        if sources:
            made.choose(sources, Exposure(main, self._trees, self.stamps))
        kept = made.keep_edits(sources)
        ids = {block.id for block in kept}
        blocks = [block for block in made.blocks.values() if block.id not in ids] + kept
        made.slots = [slot for slot in made.slots if f"{slot.key.kind}/{slot.key.name}" not in ids]
        # What this pass writes may change which blocks are due.
        self.unfinished |= bool(made.edits) or bool(sources and main.data is None and (blocks or action))
        family.planned[main] = inlined.joined(own, blocks)
        return self._write(host, action, blocks, made) + [_edit(main, *each) for each in made.edits]

    def _write(
        self, host: Host, action: Action | None, blocks: list[Block], made: Blocks | None
    ) -> list[Action]:
        """An action for each block that changes. All make the same write as the main file's own."""
        main, now = host.place, {block.id: block for block in blocks}
        changed = [each for each in {**host.blocks, **now} if host.blocks.get(each) != now.get(each)]
        bare = (action.new and action.new.data) if action else _own(main)
        own, style = decode(bare or b"")
        data: bytes | None = main.data
        if blocks and (action or changed):
            style = style if bare else decode(main.data or b"")[1]
            data = encode(inlined.joined(own, blocks), style, bare, ended=True)
        elif action or changed:
            data = bare if action or main.name in main.entries else None
        self._after.append(partial(_remember, host, data, own, list(now), made.slots if made else None))
        old, new = (None if each is None else Raw(each) for each in (main.data, data))
        slot = action.slot if action else main.slots.get(main.name)
        if slot and data is not None and (action or changed):
            slot = replace(slot, stamp="", digest=Raw(inlined.without_blocks(data)).digest)
        private = bool(blocks and made and made.private) or bool(slot and slot.values)
        if action and (action.old.data if action.old else b"").strip() != _own(main).strip():
            return []  # it has changed since the scan, so its write fails or it has no blocks
        if action:
            action.old, action.new, action.slot, action.private = old, new, slot, private
        key = slot.key if slot else bind(main, main.name).key
        return [
            Action(
                main,
                main.name,
                key,
                old,
                new,
                slot,
                _change(host, each, now.get(each), made),
                private,
            )
            for each in changed
            if key
        ]


def _is_due(host: Host, source: Source) -> bool:
    main, store = host.place, host.place.store
    is_kept = store.kept_blocks is None or (main.id, source.id) in store.kept_blocks
    is_wanted = store.makes_copies or (is_kept and source.id in host.blocks)
    return is_wanted and is_read(main, main.name) and not is_left_out(main, *host.keys_for(source.id))


def _own(main: MainPlace) -> bytes:
    return inlined.without_blocks(main.data or b"")


def _is_kept_up(main: MainPlace) -> bool:
    can_be_made = main.data is not None or main.create
    return gets_blocks(main) and can_be_made and not main.is_leaving


def _escape_anew(host: Host) -> None:
    """Have a file written again if it holds another agent's text, and some would fail as an import."""
    main, slot = host.place, host.place.slots.get(host.place.name)
    if slot and "@" in host.own and main.respelt(main.name, host.own) != host.own:
        records = main.store.history(slot.key).records.values()
        if any(record.origin.provider != main.provider for record in records):
            main.stale.setdefault(main.name, slot)


def _change(host: Host, id: str, new: Block | None, made: Blocks | None) -> Change:
    main, keys = host.place, host.keys_for(id)
    key = next(filter(main.store.is_live, keys), keys[0])
    action = DELETED if not new else CHANGED if id in host.blocks else ADDED
    if new and new.checksum and made and id in made.changes:
        return made.changes[id]._replace(action=action)
    return Change(MIRROR, action, key, main.store.device.name, main.provider, main.path, (*main.agents,))


def _edit(main: MainPlace, path: str, old: bytes, new: bytes) -> Action:
    """The write of an imported file that no slot holds."""
    row = Row("file", main.row.tier, path, os.path.basename(path))
    place = FilePlace(main.home, main.store, row, path, os.path.realpath(path), main.provider)
    key = Key("device", "file", main.home.paths.show(path))
    change = Change(MIRROR, CHANGED, key, main.store.device.name, main.provider, path, (*main.agents,))
    return Action(place, row.name, key, Raw(old), Raw(new), None, change)


def _remember(host: Host, data: bytes | None, own: str, ids: list[str], slots: list[Slot] | None) -> None:
    main = host.place
    try:
        if data != main.data and read_if_there(main.path) != data:
            return
    except OSError:
        return
    host.remember(own, ids)
    store = main.store
    for place in map(main.block_place, INLINED) if slots is not None else ():
        kept = {slot.name: slot for slot in slots or () if slot.place == place}
        for name, slot in list(store.slots.of(place).items()):
            if name not in kept and f"{slot.key.kind}/{name}" not in {each.id for each in host.unrecorded}:
                store.slots.drop(place, name)
        for name, slot in kept.items():
            if not (old := store.slots.of(place).get(name)) or old.to_row() != slot.to_row():
                store.slots.save(slot)
