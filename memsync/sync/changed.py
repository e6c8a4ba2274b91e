"""Passing over the places where nothing has happened, so that a sync's cost follows the change.

Places that share out items between them form a group, which is scanned or passed over as one. It is dirty
once one of its paths or items has changed, and clean again when a sync has left nothing to do in it.
"""

from memsync.fast.snapshot import Snapshot
from memsync.kinds import KINDS, RULES, SETTINGS, TABLES
from memsync.places.base import Place
from memsync.places.bind import scopes_of
from memsync.places.instructions.files import MainPlace
from memsync.reports import APART, Pending, Report
from memsync.store.choices import CHOICE
from memsync.store.store import Store
from memsync.system.stamp_log import BASE, StampLog
from memsync.system.writes import is_executable

Groups = dict[str, tuple[str, list[str]]]  # each group's make-up, and its paths


class Changed:
    def __init__(self, store: Store, stamps: StampLog) -> None:
        self._store = store
        self.stamps = stamps
        self._seq = 0
        self._clean: Groups = {}
        self._groups: dict[str, list[Place]] = {}
        self._scanned: set[str] = set()

    def pass_over_unchanged(self, last: Snapshot) -> None:
        changed, stamps = last.changed(), last.stamps()
        self._seq = last.seq
        for name, (make_up, paths) in last.groups().items():
            if name != BASE and changed.isdisjoint(paths):
                self._clean[name] = make_up, paths
                self.stamps.taken.update((path, stamps[path]) for path in paths)

    def look_at_everything(self) -> None:
        self._clean.clear()

    def start(self, places: list[Place]) -> None:
        self._groups, self._scanned = {}, set()
        self.add(places)

    def add(self, places: list[Place]) -> None:
        for place in places:
            self._groups.setdefault(place.scan_group, []).append(place)

    def next(self) -> list[Place]:
        """The places that need a scan, and have not had one in this pass."""
        store = self._store
        collections = store.items.collections_changed_since(self._seq) if self._clean else set()
        self._seq = store.items.seq
        kinds = {kind for _, kind in collections}
        if not kinds.isdisjoint((CHOICE, *TABLES)):
            self.look_at_everything()
        due = []
        for name, places in self._groups.items():
            if name in self._scanned:
                continue
            touched = (place for place in places if place.kind in kinds)
            dirty = any((scope, place.kind) in collections for place in touched for scope in scopes_of(place))
            dirty |= not kinds.isdisjoint(RULES) and any(each.kind in ("server", "skill") for each in places)
            dirty |= any(place.dirty or place.id in store.slots.owing for place in places)
            dirty |= any(
                isinstance(each, MainPlace) and each.has_outdated_blocks(collections) for each in places
            )
            if dirty or self._clean.get(name, ("",))[0] != _make_up(places):
                self._clean.pop(name, None)
                self._scanned.add(name)
                self.stamps.groups[name] = set()
                due += places
        return due

    def unchanged(
        self, scanned: list[Place], report: Report, written: bool
    ) -> tuple[dict[str, str], Groups, int]:
        """For the snapshot: the stamps, the groups, and the last change to an item that they have seen."""
        log = self.stamps
        self._stamp_what_we_wrote(scanned)
        warned = any(not note.standing for note in report.notes)

        def is_held(place: Place) -> bool:
            return warned or any(_may_come_from(place, pending) for pending in report.pending.values())

        groups = {name: self._clean[name] for name in self._groups.keys() - self._scanned}
        for name in (BASE, *self._scanned):
            places, paths = self._groups.get(name, []), list(log.groups.get(name, ()))
            finished = written and all(place.active and not place.unfinished for place in places)
            due = (p.unknown or p.lagging or ((p.blocked or p.row.name) and is_held(p)) for p in places)
            clean = finished and not any(due)
            groups[name] = _make_up(places) if clean else "dirty", paths
            log.unfinished |= not finished
        return {path: log.taken[path] for _, paths in groups.values() for path in paths}, groups, self._seq

    def _stamp_what_we_wrote(self, places: list[Place]) -> None:
        settled = self.stamps.settle()
        for place in places if settled else ():
            for name, slot in place.slots.items():
                file = place.file(name)
                if slot.stamp or not settled.get(file) or place.row.pointer:
                    continue
                if KINDS[place.kind].any_file and is_executable(file) != slot.digest.endswith("x"):
                    self.stamps.taken[file] = ""  # the bytes are ours, but someone has changed the mode
                else:
                    slot.stamp = settled[file]
                    self._store.slots.save(slot)


def _may_come_from(place: Place, pending: Pending) -> bool:
    """Whether the next sync may have to scan the place in order to ask this again."""
    if pending.kind == "conflict":
        return False
    if pending.kind == APART:
        return place.is_main_or_nested
    if pending.key and pending.key.kind == "setting":
        return KINDS[place.kind].resource == SETTINGS
    return True


def _make_up(places: list[Place]) -> str:
    """All about a group's places that decides what belongs in them."""
    return ascii(
        [
            (
                (each.id, each.path, each.own, each.shared, each.create, each.alone, each.unknown),
                sorted(each.readers),
                each.checkout and (each.checkout.id, each.checkout.kept, each.checkout.leaving),
                each.settings and (each.settings.table, each.tree and not each.tree.config),
            )
            for each in places
        ]
    )
