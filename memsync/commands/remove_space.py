"""Taking a named space off this device."""

import contextlib
import os
import shutil

from memsync.automate.hooks import SessionHooks
from memsync.fast.routes import note_sessions
from memsync.home import Home
from memsync.memory import layout
from memsync.memory.entries import private_spans
from memsync.memory.files import read
from memsync.places.projects.spaces import noted, space_of
from memsync.reports import OUT
from memsync.sources import SOURCES
from memsync.sync import pipeline
from memsync.sync.options import Options
from memsync.system.lock import Lock
from memsync.wording import count, first_few

_WAIT = 30  # seconds, for a sync that is running


def only_here(home: Home) -> list[str]:
    """What its repository lacks, a line each. The remote is not asked: it may be gone for good."""
    paths = home.paths
    options = Options(dry_run=True, fetch=False, write=False, strategy="merge", sources=SOURCES)
    with pipeline.changing(home, options) as sync:
        store = sync.store
        labels = {key.whole.label for key in store.unpublished() if key.kind != "choice"}
        others = [store.device_name(each) for each in store.folders if each != store.device.id]
        has_key, files = bool(store.device.data_keys), []
        for collection in layout.on_disk(paths):
            for path in collection.files():
                if collection.tier == layout.KEPT:
                    files.append(f"{paths.show(path)}, which is kept local")
                elif private_spans(text := read(path)) or store.finder.find(text):
                    files.append(f"the secrets or private text in {paths.show(path)}")
    labels |= {change.key.whole.label for change in sync.report.changes if change.direction == OUT}
    lines = [f"{label}, which is not published" for label in sorted(labels)] + files
    if home.config.remote == paths.local_remote:
        users = f", which is also the remote of {first_few(others)}" if others else ""
        lines.append(f"its whole repository, {paths.show(paths.local_remote)}{users}")
    if has_key:
        option = f" --space {paths.space}" * bool(paths.space)
        lines.append(f"its recovery key, unless you have kept it: `memsync key show{option}`")
    if backups := layout.names_in(paths.backups):
        lines.append(f"{count(len(backups), 'backup')} in {paths.show(paths.backups)}")
    return lines


def projects_of(home: Home) -> list[str]:
    """Its patterns, and its checkouts that no longer match one. A path would hold after joining again."""
    space = home.paths.space
    strays = (root for root, *_ in noted(home, space) if space_of(home, root, names=()) != space)
    return [*home.spaces.projects.get(space, ()), *map(home.paths.show, strays)]


def remove(home: Home) -> None:
    """The agents' notes stay, so its projects are kept local before its claim ends."""
    paths, default = home.paths, home.spaces.configs[""]
    with Lock(os.path.join(paths.state, "lock"), _WAIT):
        if projects := projects_of(home):
            kept = dict.fromkeys([*default.get("projects.keep_local", ()), *projects])
            default.save({("projects", "keep_local"): list(kept)})
        # Or that account's sessions would be taken for the default space's.
        folders = home.spaces.folders(paths.space)
        if agents := [each.id for each in home.agents.known.values() if folders.keys() & set(each.variables)]:
            note_sessions(paths, [(account, "") for account in folders.items()])  # it outlasts the space
            SessionHooks(home, agents).uninstall()
        os.remove(paths.config)
    for folder in (os.path.dirname(paths.config), paths.state, paths.data, paths.cache):
        with contextlib.suppress(FileNotFoundError):  # some systems have one folder for several
            shutil.rmtree(folder)
