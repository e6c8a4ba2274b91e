"""Passing over the places where nothing has happened, so that a run's cost follows the change.

Places that share out items between them form a group, which rests or wakes as one. It wakes when one of
its paths or items has changed, and rests again once a run has left nothing to do in it.
"""

import os

from memsync.fast.snapshot import Snapshot
from memsync.places.base import Place
from memsync.places.bind import scopes_of
from memsync.store.choices import CHOICE, TABLES
from memsync.sync.run import Run
from memsync.system.stamp_log import BASE


class Resting:
    def __init__(self, run: Run, last: Snapshot) -> None:
        self._run = run
        self._seq = last.seq
        self._resting: dict[str, tuple[str, list[str]]] = {}  # each group's make-up, and its paths
        self._groups: dict[str, list[Place]] = {}
        self._awake: set[str] = set()
        options = run.options
        if options.survey or options.act or options.decisions or not last.is_current(run.config.stamp):
            return
        changed = last.changed()
        for name, (make_up, paths) in last.groups().items():
            if name != BASE and changed.isdisjoint(paths):
                self._resting[name] = make_up, paths
                run.watch.groups[name] = set(paths)
                run.watch.stamps.update((path, last.stamps[path]) for path in paths)

    def start(self, places: list[Place]) -> None:
        self._groups, self._awake = {}, set()
        for place in places:
            self._groups.setdefault(place.watch_group, []).append(place)

    def wake(self) -> list[Place]:
        """The places that need a look, and have not had one in this pass."""
        run = self._run
        shelves = run.store.items.shelves_changed_since(self._seq) if self._resting else set()
        self._seq = run.store.items.seq
        if any(kind == CHOICE or kind in TABLES for _, kind in shelves):
            self._resting.clear()
        kinds = {kind for _, kind in shelves}
        woken = []
        for name, places in self._groups.items():
            if name in self._awake:
                continue
            stirred = any(
                place.stirred
                or place.id in run.slots.owing
                or (place.kind in kinds and any((scope, place.kind) in shelves for scope in scopes_of(place)))
                for place in places
            )
            if stirred or self._resting.get(name, ("",))[0] != _make_up(places):
                self._resting.pop(name, None)
                self._awake.add(name)
                run.watch.groups[name] = set()
                woken += places
        return woken

    def remember(self, snapshot: Snapshot) -> None:
        """Put into the snapshot what may rest from now on, and whether everything may."""
        run = self._run
        report, watch = run.report, run.watch
        settled = watch.settle()
        for place in run.places if settled else ():
            for name, slot in place.slots.items():
                file = place.file(name)
                if slot.stamp or not settled.get(file) or place.row.pointer:
                    continue
                if place.kind == "skill" and _is_executable(file) != slot.digest.endswith("x"):
                    watch.stamps[file] = ""  # the bytes are ours, but someone has changed the mode
                else:
                    slot.stamp = settled[file]
                    run.slots.save(slot)
        warned = any(not note.standing for note in report.notes)
        held = warned or any(pending.kind != "conflict" for pending in report.pending.values())
        groups = {name: self._resting[name] for name in self._groups.keys() - self._awake}
        done = run.options.write and not run.again
        for name in (BASE, *self._awake):
            places = self._groups.get(name, [])
            finished = done and all(place.active and not place.unfinished for place in places)
            paths = list(watch.groups.get(name, ()))
            quiet = finished and not any(p.unknown or (held and (p.blocked or p.row.name)) for p in places)
            groups[name] = _make_up(places) if quiet else "awake", paths
            watch.restless |= not finished
        stamps = {path: watch.stamps[path] for _, paths in groups.values() for path in paths}
        snapshot.keep(stamps, groups, self._seq, run.config.stamp)
        snapshot.folders = [folder for checkout in run.checkouts for folder in checkout.folders]
        snapshot.folders += run.state.get("plain folders", [])
        unsent = report.unpublished or report.failure or run.store.items.seq != self._seq
        snapshot.complete = not (watch.restless or warned or unsent or run.options.filters.narrows)


def _is_executable(file: str) -> bool:
    return os.name != "nt" and os.access(file, os.X_OK)


def _make_up(places: list[Place]) -> str:
    return ascii(
        [
            (
                each.id,
                each.path,
                each.own,
                each.shared,
                each.create,
                each.alone,
                sorted(each.readers),
                each.checkout and (each.checkout.id, each.checkout.kept, each.checkout.leaving),
                each.unknown,
                each.tree and each.tree.config and each.tree.config.table,
            )
            for each in places
        ]
    )
