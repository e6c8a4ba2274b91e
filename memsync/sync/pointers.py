"""Keeping a project's instructions loaded once, when a file that we add would end or double them."""

import os

from memsync import causes
from memsync.errors import UnwritableError, cause
from memsync.git import checkout as git
from memsync.home import Home
from memsync.model.content import short_hash
from memsync.model.keys import Key
from memsync.places.base import Place
from memsync.places.instructions.files import MainPlace
from memsync.places.nested.fallbacks import existing, fallbacks, paths_in
from memsync.places.work_tree import WorkTree
from memsync.reports import APPROVE, REJECT, Answers, Pending, Report
from memsync.store.choices import CHOICE, KEPT
from memsync.store.slots import BY_US
from memsync.store.store import Store
from memsync.sync.render import Action
from memsync.system.writes import replace_file


def keep_fallbacks_loaded(home: Home, actions: list[Action]) -> Report:
    """Claude Code reads `AGENTS.md` files only until a CLAUDE file arrives. Pointers keep them loaded."""
    report = Report()
    trees: dict[WorkTree, dict[str, Action]] = {}
    for action in actions:
        if action.old is None and action.place.tree and action.place.kind == "instructions":
            trees.setdefault(action.place.tree, {})[action.place.path] = action
    for tree, arrived in trees.items():
        names = {agent for action in arrived.values() for agent in action.place.agents}
        for agent, row in fallbacks(home.agents.known[name] for name in names):
            hiding = {folder: existing(home, agent, folder, row.unless) for folder in tree.folders}
            new = {path for paths in hiding.values() for path in paths if path in arrived}
            for folder, above in hiding.items() if new else ():
                main, fallback = paths_in(folder, (row.unless[0], row.path))
                # A session in a subfolder loses the files above it too. Only `init` lets us mend that.
                is_hidden = above <= new and (above or tree.config)
                if is_hidden and os.path.isfile(fallback) and not os.path.lexists(main):
                    try:
                        if tree.git.git_dir and not any(arrived[path].key.is_the_teams for path in new):
                            git.exclude(tree.git, [tree.relative(main)])
                        replace_file(main, None, f"@{os.path.basename(fallback)}\n".encode())
                    except (UnwritableError, OSError) as error:
                        report.note(
                            f"{home.paths.show(main)} is not written: {cause(error)}", cause=causes.UNWRITTEN
                        )
    return report


def settle_doubles(store: Store, places: list[Place], answers: Answers) -> Report:
    """An agent loads its own file and our mirror of it. Only a person takes theirs away."""
    report, mains = Report(), [each for each in places if isinstance(each, MainPlace) and each.is_writable]
    for place in filter(_is_loaded_besides, mains):
        beside = [each for each in mains if each.group == place.group and each is not place]
        mirror = next((each for each in beside if _stands_in(each, place)), None)
        is_named = any(os.path.basename(place.path).encode() in (each.data or b"") for each in beside)
        kept = Key(KEPT, CHOICE, f"twice/{short_hash(place.path)}")
        if mirror and not is_named and not store.is_live(kept):
            text = f"{', '.join(place.readers)} loads the same text from {place.show()} and {mirror.show()}"
            options = {APPROVE: f"{place.show()} is removed", REJECT: "both stay"}
            question = Pending("twice", place.slots[place.name].key, text, options, place.id)
            if (answer := report.ask(question, answers)) == APPROVE:
                place.surplus.add(place.name)
            elif answer:
                store.choose(kept, True)
    return report


def may_double(places: list[Place], actions: list[Action]) -> bool:
    """Whether another pass must follow, as such a mirror has just been made."""
    groups = {each.place.group for each in actions if each.place.is_main_or_nested and not each.old}
    return any(each.group in groups and _is_loaded_besides(each) for each in places)


def _is_loaded_besides(place: Place) -> bool:
    return bool(place.entries and place.rows) and all(row.besides for row in place.rows.values())


def _stands_in(mirror: MainPlace, place: MainPlace) -> bool:
    ours, theirs = (each.slots.get(each.name) if each.entries else None for each in (mirror, place))
    if not ours or not theirs or mirror.blocked or not place.readers <= mirror.readers:
        return False
    return ours.made == BY_US and ours.key == theirs.key and theirs.values.items() <= ours.values.items()
