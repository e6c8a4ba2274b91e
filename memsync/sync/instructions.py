"""Main instruction files: one item for all agents, unless they differed when first seen."""

import os
from collections.abc import Iterator

from memsync.formats.imports import is_pointer, with_text_for
from memsync.model.content import Content
from memsync.model.keys import Key, Scope
from memsync.places.base import Place
from memsync.places.bind import bind, own_version
from memsync.places.imported import ImportsPlace
from memsync.places.instructions.files import added_key, imported_by
from memsync.places.versions import is_edited_copy
from memsync.reports import APART, BOTH, Answers, Pending, Report
from memsync.store.choices import apart_key
from memsync.store.slots import Slot
from memsync.store.store import Store
from memsync.store.texts import difference, text_of


def _is_apart(store: Store, shared: Key, own: Key) -> bool:
    return store.is_live(apart_key(shared.scope, own.scope))


def first_keys(
    store: Store, places: list[Place], switched: set[Key]
) -> tuple[dict[tuple[str, str], Key | None], set[Key]]:
    """The item that each newly seen main file stands for; None for one that only points to another.

    Also returns the items whose next file is taken as it is, given those that git has `switched`.
    """
    switched = set(switched)
    keys: dict[tuple[str, str], Key | None] = {}
    undecided: dict[Key, list[tuple[Place, Key, Content]]] = {}
    for place in filter(lambda place: place.is_main_or_nested, places):
        name = place.row.name
        shared, own = binding = bind(place, name)
        if name in place.slots or name not in place.entries or not own or place.is_blocked(name):
            continue
        before = store.content(binding.key or own)
        raw = place.try_read(name)
        reading = raw and place.try_decode(name, raw, {}, before)
        if not reading:
            keys[place.id, name] = None
        elif is_pointer(reading.content.text):
            keys[place.id, name] = own if _imports_items(places, place, reading.content.text) else None
        elif _imports_a_mirror(store, places, place, reading.content):
            keys[place.id, name] = own
        elif shared and not _is_apart(store, shared, own):
            undecided.setdefault(shared, []).append((place, own, reading.content))
        else:
            keys[place.id, name] = own
    for shared, files in undecided.items():
        differ = len({content.digest for _, _, content in files if content.text.strip()}) > 1
        if differ:
            switched.discard(shared)
        for place, own, content in files:
            if not shared.travels and place.tree:
                # A checkout's files are all here to compare, and git may have put older texts in them.
                known = shared not in switched and store.is_live(shared)
                other = known and store.content(shared).digest != content.digest
                is_shared = not ((differ or other) and content.text.strip())
                if not is_shared:
                    switched.add(own)
                elif store.is_live(own):
                    store.delete(own)
            else:
                is_shared = _is_shared(store, place, shared, own, content, differ)
            keys[place.id, place.row.name] = shared if is_shared else own
    return keys, switched


def _imports_items(places: list[Place], main: Place, text: str) -> bool:
    """Imports of files that travel too are worth having in the same agent elsewhere."""
    folders = [each for each in places if isinstance(each, ImportsPlace) and each.main == main.path]
    if any(folder.names_imported(text, os.path.dirname(main.path)) for folder in folders):
        return True
    paths = imported_by(main, text)
    is_for_a_main = any(os.path.realpath(path) == each.real for path in paths.values() for each in places)
    return not main.tree and not is_for_a_main and any(added_key(main, path) for path in paths.values())


def _imports_a_mirror(store: Store, places: list[Place], main: Place, content: Content) -> bool:
    """Such a text is no version of the file that it imports: that file would import itself."""
    shared = bind(main, main.row.name).shared
    if not shared or store.history(shared).match(content.digest):
        return False
    imported = set(map(os.path.realpath, imported_by(main, content.text).values())) - {main.real}
    others = (each for each in places if each.real in imported and each.is_main_or_nested and each.entries)
    return any(bind(each, each.row.name).shared == shared for each in others)


def _is_shared(store: Store, place: Place, shared: Key, own: Key, content: Content, differ: bool) -> bool:
    history = store.history(shared)
    if store.is_live(own):
        return not store.history(own).match(content.digest) and bool(history.match(content.digest))
    if not content.text.strip() or history.match(content.digest):
        return True
    if (kept := own_version(shared)) and store.history(kept).match(content.digest):
        return True  # it was mirrored here until `keep --undo`
    if own in store.items and store.history(own).match(content.digest):
        return False  # an old copy from before the files were joined
    if store.is_live(shared):
        if store.recovering and is_edited_copy(history, content):
            return True
        return any(record.origin.provider == place.provider for record in history.records.values())
    return not differ and not _apart_items(store, shared)


def target(store: Store, place: Place, slot: Slot | None) -> Key | None:
    """The item that a main file should hold from now on."""
    shared, own = bind(place, place.row.name)
    if not shared or not own:
        return shared or own
    if _is_apart(store, shared, own):
        return own
    if slot and slot.key == shared:
        return shared
    return own if store.is_live(own) or (slot and not store.is_live(shared)) else shared


def own_items(store: Store, shared: Key) -> Iterator[Key]:
    """The keys under which agents may have their own text in place of this one."""
    scope = Scope.parse(shared.scope)
    for text in sorted(store.scopes()):
        other = Scope.parse(text)
        if other.tier == "agent" if scope.tier == "global" else other.place and other[:2] == scope[:2]:
            yield Key(text, shared.kind, shared.name)


def _apart_items(store: Store, shared: Key) -> list[Key]:
    """Agents' own main files that nobody has yet chosen to keep apart."""
    found = []
    for own in own_items(store, shared):
        if store.is_live(own) and not _is_apart(store, shared, own):
            mirrored = store.choices.is_mirrored(shared.kind, [Scope.parse(own.scope).owner], None)
            if mirrored and not is_pointer(store.content(own).text):
                found.append(own)
    return found


def settle_apart(store: Store, places: list[Place], answers: Answers) -> Report:
    report = Report()
    groups: dict[Key, list[Place]] = {}
    for place in places:
        if place.is_main_or_nested and place.is_usable and (shared := bind(place, place.row.name).shared):
            groups.setdefault(shared, []).append(place)
    for shared, members in groups.items():
        apart = [own for own in _apart_items(store, shared) if not _carry_over(store, shared, own)]
        if not shared.travels and members[0].tree:
            held = {slot.key for place in members for slot in place.slots.values() if slot.digest}
            apart = [own for own in apart if own in held]
            sides = [shared] * (shared in held and store.is_live(shared)) + apart
        else:
            sides = [shared] * store.is_live(shared) + apart
        if not apart:
            continue
        contents = {key: store.content(key) for key in sides}
        # Made equal by hand, they need no decision.
        equal = len({content.digest for content in contents.values()}) == 1
        question = _question(store, shared, contents, members)
        choice = _label(sides[0]) if equal else report.ask(question, answers)
        if choice == APART:
            for own in apart:
                store.choose(apart_key(shared.scope, own.scope), True)
        elif choice:
            _join(store, shared, {key: _without_loops(key, contents, members) for key in contents}, choice)
        else:
            text = f"{question.summary}. To compare or join them"
            report.news(text, f"memsync resolve {question.id}", standing=True)
    return report


def _carry_over(store: Store, shared: Key, own: Key) -> bool:
    """An edit made while another device was joining that very text goes into the joined file."""
    history = store.history(own)
    view = history.view()
    tombstones = [head for head in history.heads if history.records[head].deleted]
    joined = store.history(shared)
    base = view.survived and joined.match(history.view(tombstones).content.digest)
    if base:
        origin = store.origin(_provider(store, own))
        store.add(joined.edit(str(shared), base, view.content, origin, store.now))
        store.delete(own)
    return bool(base)


def _label(key: Key) -> str:
    scope = Scope.parse(key.scope)
    return scope.place or (scope.owner if scope.tier == "agent" else "shared")


def _question(store: Store, shared: Key, contents: dict[Key, Content], members: list[Place]) -> Pending:
    first, *others = contents
    labels = [_label(key) for key in contents]
    where = f" in {store.paths.show(members[0].tree.root)}" if members[0].tree else ""
    files = {slot.key: place for place in members for slot in place.slots.values() if slot.digest}
    newest = max(files, key=lambda key: files[key].saved_at(key.name), default=None)

    def detail(show_secrets: bool) -> str:
        texts = {key: text_of(store, key, content, show_secrets) for key, content in contents.items()}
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
        path=next((place.path for place in files.values()), ""),
    )


def _without_loops(key: Key, contents: dict[Key, Content], members: list[Place]) -> Content:
    """A text with those that it is being joined with in place of its imports of them."""
    held = {place.real: slot.key for place in members for slot in place.slots.values()}
    content, text = contents[key], contents[key].text
    places = [place for place in members if held.get(place.real) == key] or members
    imported = {word: held.get(os.path.realpath(path)) for word, path in imported_by(places[0], text).items()}
    for word, other in imported.items():
        if other and other != key and other in contents:
            text = with_text_for(text, word, contents[other].text)
    return Content(content.fields, text)


def _join(store: Store, shared: Key, contents: dict[Key, Content], choice: str) -> None:
    chosen = [key for key in contents if choice in (BOTH, _label(key))]
    if chosen[0] != shared or contents[shared].text != store.content(shared).text:
        store.put(shared, contents[chosen[0]], _provider(store, chosen[0]))
    for own in chosen[1:]:
        add_lines(store, shared, contents[own], _provider(store, own))
    for own in contents:
        if own != shared:
            store.slots.remember(shared, store.slots.values(own) | store.slots.values(shared))
            store.delete(own)


def add_lines(store: Store, key: Key, content: Content, provider: str) -> None:
    history = store.history(key)
    record, skipped = history.first_sight(str(key), content, store.origin(provider), store.now)
    if record:
        store.add(record)
    joined = history.view().content
    # The item lost these lines once, but the person has asked for all of this text.
    if lacking := [line for line in skipped if line.strip() and line not in joined.text.split("\n")]:
        store.put(key, Content(joined.fields, joined.text + "\n".join(lacking) + "\n"))


def _provider(store: Store, key: Key) -> str:
    history = store.history(key)
    return history.records[history.heads[0]].origin.provider
