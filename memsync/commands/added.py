"""`add` and `drop`."""

import os

from memsync.errors import MemsyncError, UnreadableError, cause
from memsync.model.keys import GLOBAL, Key
from memsync.places import credentials
from memsync.places.added.find import is_on
from memsync.places.added.paths import FILE, FOLDER, Added, covers, declaration, name_of, path_of
from memsync.places.added.place import AddedPlace
from memsync.places.added.refusals import SYNCED, Refusals
from memsync.places.bind import is_excluded_path
from memsync.places.skills import is_litter
from memsync.sync.pipeline import Sync
from memsync.system.environment import is_within
from memsync.system.stamp_log import StampLog


def add(sync: Sync, typed: str) -> str:
    """Gives the path as it is shown."""
    home, store, name = sync.home, sync.store, _name(sync, typed)
    path, added = path_of(home, name), Added(store)
    shape, refusals = FOLDER if os.path.isdir(path) else FILE, Refusals(home, store, sync.found.found)
    if not os.path.lexists(path) and name in added.shapes:  # it was declined here
        added.answer(name, added.shapes[name])
        return f"~/{name}"
    try:
        why = refusals.why_not_whole(name) if shape == FOLDER else refusals.why(name)
        if why := why or _why_not(sync, name):
            raise UnreadableError(why)
        added.adopt(name)
        if not added.is_agreed(name) or added.shapes.get(name, shape) != shape:
            added.add(name, shape)
            _try(AddedPlace(home, store, name, added, refusals))
    except (UnreadableError, OSError) as error:
        raise MemsyncError(f"~/{name} is not added: {cause(error)}") from None
    return f"~/{name}"


def _why_not(sync: Sync, name: str) -> str:
    home, path = sync.home, path_of(sync.home, name)
    real = os.path.realpath(path)
    if not os.path.exists(path):
        return "there is no such file or folder"
    if not is_on(home):
        return "`files` is off under [resources]" if home.config.remote else "run `memsync setup` first"
    if is_excluded_path(home, home.config, path):
        return "`exclude` in the config lists it"
    if any(map(is_litter, name.split("/"))):
        return "it is a cache, or an editor's file"
    if os.path.isfile(path) and credentials.is_by_content(name, credentials.head_of(path)):
        return credentials.WHY
    # Another kind may reach it through a link, as with a skill that is kept among one's dotfiles.
    others = (place for place in sync.found.found if place.kind != FILE)
    files = (place.file(each) for place in others for each in place.entries)
    return SYNCED if any(is_within(os.path.realpath(each), real) for each in files) else ""


def _try(place: AddedPlace) -> None:
    """What could never be sent is an error now, and not a warning in every sync."""
    place.scan(StampLog())
    if place.shape == FILE:
        before = place.store.content(Key(GLOBAL, FILE, place.name))
        place.decode(place.name, place.read(place.name), {}, before)


def drop(sync: Sync, typed: str) -> str:
    """For all devices. No file's item is deleted, so no file is."""
    store, name, added = sync.store, _name(sync, typed), Added(sync.store)
    if outer := [each for each in added.around(name) if each != name]:
        advice = "drop that, or list this under `exclude` in the config"
        raise MemsyncError(f"~/{name} is part of the added folder ~/{outer[0]}; {advice}")
    if not (names := [each for each in added.shapes if covers(name, FOLDER, each)]):
        raise MemsyncError(f"~/{name} is not added; `memsync add` lists what is")
    for each in names:
        store.delete(declaration(each))
    for place in sync.found.found:
        place.active &= not (isinstance(place, AddedPlace) and place.name in names)
    unsent = [key for key in store.unpublished() if key.kind == FILE and covers(name, FOLDER, key.name)]
    for key in unsent:
        store.start_over(key)
    report = sync.found.report
    report.changes = [change for change in report.changes if change.key not in unsent]
    return f"~/{name}"


def listing(sync: Sync) -> list[dict[str, object]]:
    here = [place for place in sync.found.found if isinstance(place, AddedPlace) and place.alone]
    return [
        {"path": f"~/{name}", "type": shape, "here": any(covers(p.name, p.shape, name) for p in here)}
        for name, shape in sorted(Added(sync.store).shapes.items())
    ]


def _name(sync: Sync, typed: str) -> str:
    path = sync.home.environment.absolute(typed)
    if not (name := name_of(sync.home, path)):
        raise MemsyncError(f"{path} is no file or folder inside the home, and only those can be synced")
    return name
