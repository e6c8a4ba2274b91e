"""What a person has done to the blocks of a main file: edits go to their items, and a removed one is off."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from memsync.formats.blocks import hide
from memsync.formats.inlined import Block, checksum, split
from memsync.formats.text import decode
from memsync.model.content import Content
from memsync.model.graph import Base
from memsync.model.keys import Key, Scope
from memsync.places.base import Place
from memsync.places.bind import in_use, scopes_of
from memsync.places.instructions.blocks import SEEN, BlockPlace
from memsync.places.instructions.files import INLINED, MainPlace
from memsync.reports import Answers, Report
from memsync.store.slots import Slot
from memsync.sync.edits import Edit, record_edits
from memsync.trust.purge import PurgeFilter

_SLACK_MS = 2000  # some file systems round times down


@dataclass(eq=False, repr=False)
class Host:
    """A main file, with the blocks that it holds."""

    place: MainPlace
    scopes: list[str]  # from which it can get rules and imports
    own: str = ""  # its text without the blocks
    blocks: dict[str, Block] = field(default_factory=dict)
    off: set[str] = field(default_factory=set)  # removed by hand
    unrecorded: list[Block] = field(default_factory=list)  # edited, and the edit is nowhere else
    asked: set[str] = field(default_factory=set)  # those of them about which a question is pending

    def keys_for(self, block: str) -> list[Key]:
        kind, _, name = block.partition("/")
        keys = (Key(scope, kind, name) for scope in self.scopes)
        return [key for key in keys if in_use(self.place.store, key) == key]

    def purged(self, blocks: Iterable[str]) -> list[Key]:
        """The purged items that these blocks stand for."""
        store = self.place.store
        unknown = [key for block in blocks for key in self.keys_for(block) if key not in store.items]
        return list(filter(PurgeFilter(store).bans, unknown)) if unknown else []

    @property
    def _memo(self) -> str:
        return f"blocks {self.place.id}"

    def recall(self) -> dict[str, Any]:
        return dict(self.place.store.state.get(self._memo, {}))

    def remember(self, own: str, ids: list[str]) -> None:
        """Note what the file holds, so that a later sync can tell what was removed."""
        place = self.place
        memo = {"had": ids, "off": sorted(self.off), "own": checksum(own), "at": place.saved_at(place.name)}
        memo = memo | {"folder": place.identity()} if ids or self.off else {}
        if memo != self.recall():
            place.store.state.set(self._memo, memo)


def read_host(place: MainPlace, found: list[Place], answers: Answers, report: Report) -> Host:
    beside = found if place.is_main and place.tree else ()
    rules = [each for each in beside if each.kind == "rule" and each.tree is place.tree]
    scopes = (scope for each in (place, *rules) for scope in scopes_of(each))
    shared = [each for each in scopes if (scope := Scope.parse(each)).tier != "agent" and not scope.place]
    host = Host(place, list(dict.fromkeys(shared)))
    host.own, blocks = split(decode(place.data or b"")[0])
    for block in blocks:
        if block.body or not block.checksum:  # one that was emptied is removed
            host.blocks.setdefault(block.id, block)
            if not _record(host, block, answers, report):
                host.unrecorded.append(block)
    if (memo := host.recall()) and not _was_overwritten(host, memo):
        host.off = {*memo["off"], *memo["had"]} - host.blocks.keys()
    elif memo:
        host.off = set(memo["off"]) - host.blocks.keys()
    host.remember(host.own, list(host.blocks))
    return host


def _was_overwritten(host: Host, memo: dict[str, Any]) -> bool:
    """Whether the whole file was wiped or replaced, which says nothing about its blocks."""
    place = host.place
    if not place.identity().startswith(memo["folder"]):
        return True
    if not os.path.lexists(place.path):
        return bool(memo["own"] != checksum(""))
    is_other = not host.blocks and memo["own"] != checksum(host.own)
    return bool(is_other or place.saved_at(place.name) < memo["at"] - _SLACK_MS)


def _record(host: Host, block: Block, answers: Answers, report: Report) -> bool:
    """Whether the block can now be replaced without losing anything."""
    store, (kind, _, name) = host.place.store, block.id.partition("/")
    if kind not in INLINED:
        return block.is_as_written
    keys = host.keys_for(block.id)
    known = sorted((key for key in keys if key in store.items), key=lambda key: not store.is_live(key))
    if not known:
        return bool(host.purged([block.id])) or block.is_as_written
    place = BlockPlace(host.place, known[0], block)
    slot, raw = place.slots.get(name), place.raw
    if block.is_as_written or (slot and slot.digest == raw.digest):
        return True
    if slot and slot.key not in keys:  # its item or project has come to be kept here, or has ceased to be
        slot = replace(slot, key=known[0], base=())
    key = slot.key if slot else known[0]
    if not (base := _written_from(place, key, slot, block)):
        return False
    if not slot or slot.base != base:  # the file is a copy, from another device or from an earlier time
        before = store.content(key, base)
        reading = place.try_decode(name, raw, {}, before)
        if reading and reading.content.text == before.text:
            return True
        slot = replace(slot, base=base) if slot else Slot(place.id, name, key, base, digest="new", seen=SEEN)
    report.add(record_edits(store, [Edit(place, slot, raw)], answers, set())[0])
    host.place.problems += place.problems
    if place.is_blocked(name):
        host.asked.add(block.id)
    return not place.is_blocked(name)


def checksum_of(place: Place, content: Content) -> str:
    return checksum(hide(content.text, place.readers))


def _written_from(place: BlockPlace, key: Key, slot: Slot | None, block: Block) -> Base:
    history = place.store.history(key)
    older = (each for record in reversed(history.in_order()) for each in ((record.id,), record.parents))
    bases = dict.fromkeys(filter(None, [slot.base if slot else (), history.heads, *older]))
    return next(
        (each for each in bases if checksum_of(place, history.view(each).content) == block.checksum), ()
    )
