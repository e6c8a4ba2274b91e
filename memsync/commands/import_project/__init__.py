"""Copying another project's memory into this one. It writes files, and the next sync sees ordinary edits."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from memsync import causes
from memsync.commands.import_project.looser import agents_in_use, allowed_by, powers_gained
from memsync.commands.import_project.unit import Unit
from memsync.errors import UnreadableError, UnwritableError, UsageError, cause
from memsync.formats.imports import is_pointer
from memsync.formats.restrictions import powers
from memsync.git import checkout as git
from memsync.home import Home
from memsync.kinds import KINDS, Layout
from memsync.model.content import Content
from memsync.model.history import History
from memsync.model.keys import Key, Scope
from memsync.model.records import Origin
from memsync.places.base import Place, Reading
from memsync.places.bind import is_personal
from memsync.places.entries import ServersPlace
from memsync.places.filters import Filters
from memsync.places.find import PlaceFinder
from memsync.places.projects import Checkout
from memsync.places.restrictions import ours
from memsync.reports import ADDED, CHANGED, IN, NO_ANSWERS, Change, Pending, Report
from memsync.store.backups import Backup
from memsync.store.store import Store
from memsync.store.texts import difference, text_of
from memsync.sync import scan
from memsync.sync.apply import apply
from memsync.sync.looser.tighten import Tightening
from memsync.sync.render import Action
from memsync.system.stamp_log import StampLog

PROMPT, SKIP, REPLACE, APPEND = STRATEGIES = ("prompt", "skip", "replace", "append")
_NOTHING = Content({})


@dataclass
class Request:
    source: str
    target: str
    from_agents: list[str]
    to_agents: list[str]
    filters: Filters
    strategy: str
    prompt: Callable[[Pending], str | None] | None


def import_project(home: Home, store: Store, request: Request) -> Report:
    home.agents.check([*request.from_agents, *request.to_agents])
    source, target = (git.find_tree(os.path.realpath(folder)) for folder in (request.source, request.target))
    if source.root == target.root:
        raise UsageError("that is this project; give the folder of another")
    if home.paths.home in (source.root, target.root):
        raise UsageError("import works between two projects, and your home is not one")
    report = Report(device=store.device.name, remote=home.config.remote, dry_run=store.state.dry_run)
    targets = _places(home, store, target, request.to_agents, request, report, is_target=True)
    sources = _places(home, store, source, request.from_agents, request, report, is_target=False)
    present = _units(targets)
    actions: list[Action] = []
    clauses = ours.load(store.state)
    for key, copies in _units(sources).items():
        newest = max(copies, key=lambda unit: max(map(unit.place.saved_at, unit.files)))
        for other in copies:
            if other.digests != newest.digests:
                taken = newest.place.show(key.name)
                text = f"{other.place.show(key.name)} is left out: {taken} differs and is newer"
                report.note(f"{text}. To take it instead, import again with `--from {other.place.provider}`")
        holders = present.get(key) or _new_holders(targets, key, newest.place, request)
        if not holders:
            report.news(f"{newest.place.show(key.name)} is left out: no agent here has a place for it")
        for holder in holders:
            actions += _actions(request, key, newest, holder, os.path.basename(source.root), report)
    report.add(scan.problems(targets + sources))
    # Some agents keep a server's restrictions in their settings.
    tightening = Tightening(home, store, StampLog(), targets)
    tightening.record([*{each.place for each in actions if isinstance(each.place, ServersPlace)}], NO_ANSWERS)
    tightening.plan(actions)
    # These are the user's own, as the imported files are, so no sync takes them away.
    ours.change(store.state, [each for each in ours.load(store.state) if each not in clauses])
    if report.dry_run:
        return report.add(Report(changes=[*tightening.changes, *(action.change for action in actions)]))
    backup = Backup(home.paths, store.now)
    report.add(tightening.write(actions, backup))
    applied = apply(store, actions, backup, StampLog(), lambda stage, done, total: None)
    store.commit()
    return report.add(applied.report, applied.raced, Report(backup=backup.id if backup.is_used else ""))


def _places(
    home: Home,
    store: Store,
    tree: git.Tree,
    agents: list[str],
    request: Request,
    report: Report,
    *,
    is_target: bool,
) -> list[Place]:
    stamps, checkout = StampLog(), Checkout(tree.main_root, [tree], [tree.root], tree.root)
    finder = PlaceFinder(home, store, stamps, request.filters, request.target)
    places, notes = finder.of_project(checkout, agents)
    places = [place for place in places if place.active and (not place.tree or place.tree.holds(place.real))]
    for place in places if is_target and not agents else ():
        if isinstance(place, ServersPlace):  # no settings are made for an agent that is not in use
            place.readers &= agents_in_use(place)
    listed = [place for place in places if scan.listed(place, stamps)]
    report.add(notes, scan.problems(places))
    return listed


def _key(place: Place, unit: str) -> Key:
    """The same for one item in both projects, and such that only personal files are hidden from git."""
    tier = "checkout-local" if is_personal(place, unit) else "checkout"
    agent = place.provider if KINDS[place.kind].native else ""  # another could not read it
    return Key(str(Scope(tier, "this project", agent)), place.kind, unit)


def _units(places: list[Place]) -> dict[Key, list[Unit]]:
    found: dict[Key, list[Unit]] = {}
    for place in places:
        units: dict[str, Unit] = {}
        for name in place.entries:
            if place.tree and not place.tree.holds(os.path.realpath(place.file(name))):
                continue
            raw = place.try_read(name)
            reading = raw and place.try_decode(name, raw, {}, _NOTHING)
            if raw and reading and not is_pointer(reading.content.text):
                units.setdefault(place.unit(name), Unit(place, {})).files[name] = raw, reading
        for unit, held in units.items():
            found.setdefault(_key(place, unit), []).append(held)
    return found


def _new_holders(targets: list[Place], key: Key, origin: Place, request: Request) -> list[Unit]:
    """Where an item goes that this project lacks: where it stood, or the first place of each agent named."""
    named = [place for place in targets if place.row.name in ("", key.name) and key.name not in place.entries]
    fitting = [place for place in named if _key(place, key.name) == key]
    stood = origin.row.path, origin.provider
    chosen = [place for place in fitting if (place.row.path, place.provider) == stood]
    if request.to_agents or not chosen:
        chosen = []
        for agent in request.to_agents or [provider.id for provider in origin.home.agents.enabled][:1]:
            options = [place for place in fitting if agent in place.readers and place.create]
            chosen += sorted(options, key=lambda place: place.agents[agent])[:1]
    return [Unit(place, {}) for place in dict.fromkeys(chosen)]


def _actions(
    request: Request, key: Key, new: Unit, held: Unit, source: str, report: Report
) -> Iterator[Action]:
    place, is_shared = held.place, key.is_the_teams
    differing = [name for name in new.files if name in held.files and not _holds(held, name, new)]
    strategy = _strategy(request, key, new, held, differing) if differing else REPLACE
    if strategy == SKIP:
        advice = "import again with `--strategy replace` or `--strategy append`"
        text = f"{place.show(key.name)} differs, and is left as it is"
        report.note(f"{text}; {advice}", cause=causes.NOT_IMPORTED)
        return
    if looser := allowed_by(key, new, held, differing):
        text = f"{place.show(key.name)} is not written, as it would allow {looser}"
        report.note(text, cause=causes.UNWRITTEN)
        return
    for name, (raw, reading) in new.files.items():
        old, before = held.files.get(name, (None, Reading(_NOTHING, {})))
        if old and name not in differing:
            continue
        appends = old and strategy == APPEND
        content = _appended(before.content, reading.content) if appends else reading.content
        path = place.file(name)
        committable = place.tree and (is_shared or git.could_be_committed(path, place.home.environment))
        values = before.values | ({} if committable else reading.values)
        try:
            rendering = place.rendered(name, content, values, old, before.content)
        except (UnreadableError, UnwritableError) as error:
            report.note(f"{place.show(name)} is not written: {cause(error)}", cause=causes.UNWRITTEN)
            continue
        for power in powers_gained(new.place, place, name, raw.data):
            data = powers.without(power, rendering.raw.data)
            rendering = rendering._replace(raw=rendering.raw._replace(data=data))
            report.news(f"{place.show(name)} goes without its {power}, which had no effect where it was")
        for note in rendering.notes:
            report.news(f"{place.show(name)}: {note}")
        if not old or rendering.raw.digest != old.digest:
            item, action = key._replace(name=name), CHANGED if old else ADDED
            change = Change(IN, action, item, source, new.place.provider, path, (place.provider,))
            slot, private = place.slots.get(name), bool(rendering.values)
            yield Action(place, name, item, old, rendering.raw, slot, change, private)


def _holds(held: Unit, name: str, new: Unit) -> bool:
    """Whether the target has this already, as far as its dialect can."""
    theirs = new.files[name][1].content
    try:
        fields = held.place.as_read(name, theirs) if held.place.row.dialect else theirs.fields
    except UnwritableError:
        return False
    mine = held.place.decode(name, held.files[name][0], {}, theirs).content
    return mine.digest in (theirs.digest, Content(fields, theirs.text).digest)


def _strategy(request: Request, key: Key, new: Unit, held: Unit, differing: list[str]) -> str:
    pairs = [(held.files[name][1].content, new.files[name][1].content) for name in differing]
    # Lines of two skills or two servers do not add up to one that works.
    appendable = held.place.layout not in (Layout.FOLDERS, Layout.SERVERS)
    if appendable and request.strategy != REPLACE and all(_appended(*pair) == pair[0] for pair in pairs):
        return APPEND  # all of it is here already
    if request.strategy != PROMPT:
        return request.strategy if appendable or request.strategy != APPEND else SKIP
    options = {REPLACE: "use the imported one"} | ({APPEND: "add its new lines"} if appendable else {})

    def detail(show_secrets: bool) -> str:
        texts = [[text_of(held.place.store, key, each, show_secrets) for each in pair] for pair in pairs]
        return "".join(difference(mine, theirs, ("here", "imported")) for mine, theirs in texts)

    pending = Pending("import", key, f"{held.place.show(key.name)} differs", options, differing, detail)
    return (request.prompt and request.prompt(pending)) or SKIP


def _appended(mine: Content, theirs: Content) -> Content:
    history, origin = History(), Origin("", "import")
    history.edit("import", (), mine, origin, 0)
    history.first_sight("import", Content({}, theirs.text), origin, 1)
    return history.view().content
