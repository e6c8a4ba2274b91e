"""Which item a slot stands for."""

import os
import re
from fnmatch import fnmatchcase
from typing import NamedTuple

from memsync.git import checkout as git
from memsync.home import Home
from memsync.kinds import KINDS, PROMPTS, Layout
from memsync.model.keys import GLOBAL, OWN, Key, Scope, is_main_or_nested, unit_of
from memsync.places.base import Place
from memsync.places.left_out import is_left_out
from memsync.places.work_tree import WorkTree
from memsync.store.store import OURSELVES, Store
from memsync.system.config import KEEP_HERE, Config

_MIRRORED_HERE = ("instructions", "rule", "skill", "server")


class Binding(NamedTuple):
    """A main instruction file may stand for either key. Every other slot has just one."""

    shared: Key | None = None  # mirrored between agents
    own: Key | None = None

    @property
    def key(self) -> Key | None:
        return self.shared or self.own


def bind(place: Place, name: str) -> Binding:
    """No key at all for what is excluded, kept to others or here alone, undone, or git's to carry."""
    shared, own = binding = _bind(place, name)
    if is_kept_here(place.home, shared, own):
        is_apart = own and place.store.is_live(own)
        binding = Binding(own_version(shared) if shared and not is_apart else None)
    return Binding() if is_left_out(place, *binding) else binding


def own_version(key: Key) -> Key | None:
    """The item that this device's agents share in place of one that is kept here."""
    return key._replace(scope=OWN) if key.scope == GLOBAL and key.kind in _MIRRORED_HERE else None


def shared_version(key: Key) -> Key:
    return key._replace(scope=GLOBAL) if key.scope == OWN else key


def in_use(store: Store, key: Key) -> Key:
    """Of an item and this device's own version of it, the one that the files here hold."""
    own = own_version(shared := shared_version(key))
    # The own version outlasts a keep that was taken out of the config by hand.
    is_kept = own and any(map(shared.is_under, _kept_in(store.config)))
    items = store.collection(OWN, key.kind).items() if is_kept else ()
    is_there = any(item.heads and unit_of(key.kind, name) == key.unit for name, item in items)
    return own if own and is_there else shared


def kept_here(home: Home) -> list[Key]:
    return _kept_in(home.config)


def _kept_in(config: Config) -> list[Key]:
    parts = (each.split("/", 2) for each in config.table.get(KEEP_HERE, ()))
    return [Key(*each) for each in parts if len(each) == len(Key._fields)]


def is_kept_here(home: Home, *keys: Key | None) -> bool:
    if KEEP_HERE not in home.config.table:
        return False
    return any(key.is_under(each) for each in kept_here(home) for key in keys if key)


def _bind(place: Place, name: str) -> Binding:
    if place.layout is Layout.TABLE:
        return Binding(Key(place.shared, place.kind, name))
    choices, checkout = place.store.choices, place.settings
    has_mapping = choices.table("mapping", checkout)
    item = choices.mapped(place.kind, name, place.file(name), checkout) if has_mapping else name
    if is_excluded(place, name) or not is_wanted(place, item):
        return Binding()
    if place.is_translation:
        return _translated(place, name)
    mirrored = not KINDS[place.kind].native and choices.is_mirrored(place.kind, place.agents, checkout)
    tree = place.tree
    shared, own = _in_tree(place, tree, name, item, mirrored) if tree else (place.shared, place.own)
    if shared and mirrored:
        apart = Key(own, place.kind, item) if is_main_or_nested(place.kind, item) else None
        return Binding(Key(shared, place.kind, item), apart)
    return Binding(None, Key(own, place.kind, name)) if own else Binding()


def _translated(place: Place, name: str) -> Binding:
    """It stands for an original that is known. What git ignores is never written into what git carries."""
    key, tree = Key(place.own, place.kind, name), place.tree
    if tree and (tree.escapes(place.file(name)) or (not key.is_of_checkout and in_git(place, tree, name))):
        return Binding()
    return Binding(None, key) if key in place.store.items else Binding()


def is_read(place: Place, name: str) -> bool:
    """A slot outlasts its file's exclusion. This says whether the file would be read today."""
    return (
        not (place.unknown or place.is_blocked(name)) and place.accepts(name) and bool(bind(place, name).key)
    )


def scopes_of(place: Place) -> list[str]:
    """Every scope from which a place can get items, the mirrored ones first."""
    if not place.tree or place.is_translation:
        has_own = place.shared == GLOBAL and place.kind in _MIRRORED_HERE and kept_here(place.home)
        return [scope for scope in (place.shared, place.own, OWN if has_own else "") if scope]
    tiers = ("project", "project-local") if place.layout is Layout.NAMED else (place.row.tier,)
    pairs = [_tree_scopes(place, place.tree, tier, local) for tier in tiers for local in (True, False)]
    return [shared for shared, _ in pairs] + [own for _, own in pairs]


def _tree_scopes(place: Place, tree: WorkTree, tier: str, of_checkout: bool) -> tuple[str, str]:
    spot = tree.relative(place.path)
    if of_checkout:
        tier = tier.replace("project", "checkout")
        root = place.home.paths.show(tree.root)
        return str(Scope(tier, root)), str(Scope(tier, root, spot))
    assert place.checkout
    return place.checkout.scope(tier), place.checkout.scope(tier, spot)


def _in_tree(place: Place, tree: WorkTree, name: str, item: str, mirrored: bool) -> tuple[str, str]:
    if tree.escapes(place.file(name)):
        return "", ""
    personal = is_personal(place, name)
    tier = "project-local" if personal else "project"
    listed = tree.config.get("providers", place.agents) if tree.config else ()
    initialised = mirrored and any(agent in listed for agent in place.agents)
    if initialised and (place.kind, personal, place.unit(item)) in tree.own_units:
        return _tree_scopes(place, tree, tier, True)
    gone = place.slots.get(name) if name not in place.entries else None
    is_translated = tree.config and place.kind in PROMPTS
    if is_translated and (in_git(place, tree, name) or (gone and gone.key.is_of_checkout)):
        return _tree_scopes(place, tree, tier, True)
    if in_git(place, tree, name):
        return "", ""
    shared, own = _tree_scopes(place, tree, tier, False)
    # Once `init` has joined an ignored item on one device, it is joined on all.
    joined = (initialised or not tree.config) and Key(shared, place.kind, item) in place.store.items
    # What comes from a device without `init` is written as it is there. The next pass joins it.
    is_new = initialised and not (joined or place.is_main_or_nested or name in place.entries or gone)
    if is_new and place.store.is_live(Key(own, place.kind, name)):
        return "", own
    return shared if initialised or joined else "", own


def is_yet_to_join(place: Place, key: Key) -> bool:
    """Whether a new copy of this item may stand for a mirrored one as soon as it is there."""
    is_mirrored = place.tree and place.tree.config and not KINDS[place.kind].native
    return bool(is_mirrored and Scope.parse(key.scope).place)


def is_personal(place: Place, name: str) -> bool:
    return place.row.tier == "project-local" or (place.layout is Layout.NAMED and name.endswith(".local"))


def in_git(place: Place, tree: WorkTree, name: str) -> bool:
    """Tracked, or on its way there. One such file makes a whole skill git's."""
    if (place.id, place.unit(name)) in tree.folders_in_git:
        return True
    state = tree.state(place.file(name))
    return state != git.IGNORED and not (state == git.LOOSE and is_personal(place, name))


def share_out(tree: WorkTree, places: list[Place]) -> None:
    """Work out which items belong to this one checkout, with all their mirrors."""
    for place in places:
        names = [name for name in place.entries if in_git(place, tree, name)]
        if place.layout is Layout.FOLDERS:
            tree.folders_in_git.update((place.id, place.unit(name)) for name in names)
        names += [n for n, slot in place.slots.items() if n not in place.entries and slot.key.is_of_checkout]
        for name in names:
            item = place.store.choices.mapped(place.kind, name, place.file(name), tree.config)
            tree.own_units.add((place.kind, is_personal(place, name), place.unit(item)))


def is_wanted(place: Place, item: str) -> bool:
    choices, checkout = place.store.choices, place.settings
    if not choices.keeps_any(checkout):
        return True
    return bool(choices.agents_for(place.kind, place.unit(item), place.agents, checkout))


def is_excluded(place: Place, name: str) -> bool:
    if place.layout is Layout.FOLDERS and place.unit(name) == OURSELVES:
        return True  # each device installs the one that fits its own release
    for config in filter(None, (place.home.config, place.settings)):
        if place.layout is Layout.FOLDERS and (skills := config.table.get("skills")):
            skill = place.unit(name)
            included = any(fnmatchcase(skill, pattern) for pattern in skills.get("include") or ["*"])
            if not included or any(fnmatchcase(skill, pattern) for pattern in skills.get("exclude", ())):
                return True
        if "exclude" in config.table and is_excluded_path(place.home, config, place.file(name)):
            return True
    return False


def is_excluded_path(home: Home, config: Config, path: str) -> bool:
    return any(_path_matches(path, home.environment.expand(each)) for each in config.table.get("exclude", ()))


def _path_matches(path: str, pattern: str) -> bool:
    """A pattern matches a file or a folder above it; one that is not absolute matches at any depth."""
    # With every slash doubled, `/*/` stands for any number of folders, none included.
    path = path.replace(os.sep, "/").replace("/", "//")
    pattern = pattern.replace(os.sep, "/").removeprefix("./").rstrip("/")
    start = "" if os.path.isabs(pattern) else "*/"
    form = re.sub(r"/(?:/\*\*/)+/", "/*/", (start + pattern).replace("/", "//"))
    forms = {form, form.replace("[", "[[]")}  # a name may have brackets, as in `app/[id]`
    return any(fnmatchcase(path, each + end) for each in forms for end in ("", "/*"))
