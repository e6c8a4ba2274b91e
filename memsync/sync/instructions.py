"""Main instruction files: one item for all agents, unless they differed when first seen."""

import os

from memsync.formats.imports import is_pointer
from memsync.model.content import Content
from memsync.model.keys import MAIN, Key, Scope
from memsync.places.base import Place
from memsync.places.bind import Binding, bind
from memsync.places.imported import ImportsPlace
from memsync.reports.report import Pending
from memsync.store.choices import apart_key
from memsync.store.slots import Slot
from memsync.sync import scan
from memsync.sync.record import decode, is_edited_copy
from memsync.sync.run import Run
from memsync.sync.texts import difference, text_of

BOTH, APART = "both", "apart"


def _main_files(places: list[Place]) -> list[Place]:
    return [place for place in places if place.kind == "instructions" and place.row.name == MAIN]


def _is_apart(run: Run, shared: Key, own: Key) -> bool:
    return run.store.is_live(apart_key(shared.scope, own.scope))


def first_keys(run: Run, places: list[Place]) -> dict[tuple[str, str], Key | None]:
    """The item that each newly seen main file stands for. None for one that only points to another."""
    keys: dict[tuple[str, str], Key | None] = {}
    undecided: dict[Key, list[tuple[Place, Key, Content]]] = {}
    for place in _main_files(places):
        shared, own = binding = bind(place, MAIN)
        if MAIN in place.slots or MAIN not in place.entries or not own or place.is_blocked(MAIN):
            continue
        before = run.store.history(binding.key or own).view().content
        raw = scan.read(place, MAIN)
        reading = raw and decode(place, MAIN, raw, None, before)
        if not reading:
            keys[place.id, MAIN] = None
        elif is_pointer(reading.content.text):
            keys[place.id, MAIN] = own if _imports_its_own(run, place, reading.content.text) else None
        elif shared and not _is_apart(run, shared, own):
            undecided.setdefault(shared, []).append((place, own, reading.content))
        else:
            keys[place.id, MAIN] = own
    for shared, files in undecided.items():
        differ = len({content.digest for _, _, content in files if content.text.strip()}) > 1
        if differ:
            run.branched.discard(shared)
        for place, own, content in files:
            keys[place.id, MAIN] = (
                shared if _is_shared(run, place, Binding(shared, own), content, differ) else own
            )
    return keys


def _imports_its_own(run: Run, place: Place, text: str) -> bool:
    """A file of imports from the agent's own folder is worth having in the same agent elsewhere."""
    folders = [each for each in run.places if isinstance(each, ImportsPlace) and each.main == place.path]
    return any(folder.names_imported(text, os.path.dirname(place.path)) for folder in folders)


def _is_shared(run: Run, place: Place, binding: Binding, content: Content, differ: bool) -> bool:
    shared, own = binding
    assert shared and own
    store = run.store
    if not shared.travels and place.tree:
        # A checkout's files are all here to compare, and git may have put older texts in them.
        now = store.history(shared).view().content if store.is_live(shared) else None
        other = now and now.digest != content.digest and shared not in run.branched
        if (differ or other) and content.text.strip():
            run.branched.add(own)
            return False
        if store.is_live(own):
            run.delete(own)
        return True
    history = store.history(shared)
    if store.is_live(own):
        return not store.history(own).match(content.digest) and bool(history.match(content.digest))
    if not content.text.strip() or history.match(content.digest):
        return True
    if own in store.items and store.history(own).match(content.digest):
        return False  # an old copy from before the files were joined
    if store.is_live(shared):
        if run.recovering and is_edited_copy(history, content):
            return True
        return any(record.origin.provider == place.provider for record in history.records.values())
    return not differ and not _apart_items(run, shared)


def target(run: Run, place: Place, slot: Slot | None) -> Key | None:
    """The item that a main file should hold from now on."""
    shared, own = bind(place, MAIN)
    if not shared or not own:
        return shared or own
    if _is_apart(run, shared, own):
        return own
    if slot and slot.key == shared:
        return shared
    return own if run.store.is_live(own) or (slot and not run.store.is_live(shared)) else shared


def _apart_items(run: Run, shared: Key) -> list[Key]:
    """Agents' own main files that nobody has yet chosen to keep apart."""
    scope = Scope.parse(shared.scope)
    found = []
    for text in sorted(run.store.scopes()):
        own, other = Key(text, shared.kind, MAIN), Scope.parse(text)
        related = other.tier == "agent" if scope.tier == "global" else other.place and other[:2] == scope[:2]
        if related and run.store.is_live(own) and not _is_apart(run, shared, own):
            mirrored = run.choices.is_mirrored(shared.kind, [other.owner], None)
            if mirrored and not is_pointer(run.store.history(own).view().content.text):
                found.append(own)
    return found


def settle_apart(run: Run, places: list[Place]) -> None:
    groups: dict[Key, list[Place]] = {}
    for place in _main_files(places):
        if shared := bind(place, MAIN).shared:
            groups.setdefault(shared, []).append(place)
    for shared, members in groups.items():
        apart = [own for own in _apart_items(run, shared) if not _carry_over(run, shared, own)]
        if not shared.travels and members[0].tree:
            held = {slot.key for place in members for slot in place.slots.values() if slot.digest}
            apart = [own for own in apart if own in held]
            sides = [shared] * (shared in held and run.store.is_live(shared)) + apart
        else:
            sides = [shared] * run.store.is_live(shared) + apart
        if not apart:
            continue
        contents = {key: run.store.history(key).view().content for key in sides}
        # Made equal by hand, they need no decision.
        equal = len({content.digest for content in contents.values()}) == 1
        choice = _label(sides[0]) if equal else run.ask(_question(run, shared, contents, members))
        if choice == APART:
            for own in apart:
                run.choose(apart_key(shared.scope, own.scope), True)
        elif choice:
            _join(run, shared, contents, choice)


def _carry_over(run: Run, shared: Key, own: Key) -> bool:
    """An edit made while another device was joining that very text goes into the joined file."""
    history = run.store.history(own)
    view = history.view()
    tombstones = [head for head in history.heads if history.records[head].deleted]
    joined = run.store.history(shared)
    base = view.survived and joined.match(history.view(tombstones).content.digest)
    if base:
        run.store.add(joined.edit(str(shared), base, view.content, run.origin(_provider(run, own)), run.now))
        run.delete(own)
    return bool(base)


def _label(key: Key) -> str:
    scope = Scope.parse(key.scope)
    return scope.place or (scope.owner if scope.tier == "agent" else "shared")


def _question(run: Run, shared: Key, contents: dict[Key, Content], members: list[Place]) -> Pending:
    first, *others = contents
    labels = [_label(key) for key in contents]
    where = f" in {run.paths.show(members[0].tree.root)}" if members[0].tree else ""
    files = {slot.key: place.path for place in members for slot in place.slots.values() if slot.digest}
    newest = max(
        files, key=lambda key: os.path.exists(files[key]) and os.stat(files[key]).st_mtime, default=None
    )

    def detail() -> str:
        texts = {key: text_of(run, key, content) for key, content in contents.items()}
        return "".join(difference(texts[first], texts[key], (_label(first), _label(key))) for key in others)

    return Pending(
        APART,
        shared,
        f"The instructions{where} differ ({', '.join(labels)}), so they are kept apart",
        {BOTH: "joined, with the lines of each"}
        | {label: f"joined, with the text of {label}" for label in labels}
        | {APART: "apart for good"},
        [content.digest for content in contents.values()],
        detail,
        aliases={
            agent: _label(slot.key)
            for place in reversed(members)
            for slot in place.slots.values()
            for agent in (*place.readers, os.path.basename(place.path))
            if agent not in labels
        },
        latest=_label(newest) if newest in contents and newest else "",
        path=next(iter(files.values()), ""),
    )


def _join(run: Run, shared: Key, contents: dict[Key, Content], choice: str) -> None:
    chosen = [key for key in contents if choice in (BOTH, _label(key))]
    if chosen[0] != shared:
        run.put(shared, contents[chosen[0]], _provider(run, chosen[0]))
    for own in chosen[1:]:
        history = run.store.history(shared)
        origin = run.origin(_provider(run, own))
        record, skipped = history.first_sight(str(shared), contents[own], origin, run.now)
        if record:
            run.store.add(record)
        joined = history.view().content
        # Deleted from the shared file once, but this agent still has them and was asked for whole.
        if lacking := [line for line in skipped if line.strip() and line not in joined.text.split("\n")]:
            run.put(shared, Content(joined.fields, joined.text + "\n".join(lacking) + "\n"))
    for own in contents:
        if own != shared:
            run.slots.remember(shared, run.slots.values(own) | run.slots.values(shared))
            run.delete(own)


def _provider(run: Run, key: Key) -> str:
    history = run.store.history(key)
    return history.records[history.heads[0]].origin.provider
