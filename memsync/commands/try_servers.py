"""Starting the servers that this device's agents would start, to see that they answer."""

import os
import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from memsync.agents import SERVER_DIALECTS
from memsync.commands.doctor import Check
from memsync.commands.handshake import Launch, shake_hands
from memsync.errors import UnreadableError, UnwritableError, cause
from memsync.formats.servers.counterparts import working_folder
from memsync.formats.servers.scripts import missing_script
from memsync.formats.servers.text import TOKEN, References, Site, Text
from memsync.home import Home
from memsync.model.keys import Key
from memsync.places.entries import ServersPlace
from memsync.places.filters import Filters
from memsync.places.find import PlaceFinder
from memsync.places.projects import Projects
from memsync.places.restrictions import tool_names
from memsync.places.versions import key_of
from memsync.reports import NO_ANSWERS
from memsync.sync import pipeline, scan
from memsync.sync.options import Options
from memsync.system.stamp_log import StampLog

_TOPIC = "servers"
_AT_ONCE = 16
_SECONDS, _MOST_SECONDS = 20, 60


class _UntriedError(Exception):
    def __init__(self, text: str, ok: bool = True) -> None:
        self.outcome = ok, text


def try_servers(home: Home) -> Iterator[Check]:
    """Each server is started once, however many agents have it."""
    found: dict[tuple[str, Launch | tuple[bool, str]], list[str]] = {}
    servers = _servers(home)
    for name, place, _, launch in servers:
        where = f" in {home.paths.show(place.checkout.root)}" if place.checkout else ""
        found.setdefault((name + where, launch), []).extend(place.agents)
    tools = {launch: set[str]() for _, launch in found if isinstance(launch, Launch)}
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        outcomes = dict(zip(tools, pool.map(shake_hands, tools, tools.values()), strict=True))
    listed = [
        (key, names)
        for _, _, key, launch in servers
        if key and isinstance(launch, Launch) and (names := tool_names.respelt(list(tools[launch])))
    ]
    if listed:
        with pipeline.locked(home, Options()) as store:
            for key, names in listed:
                tool_names.learn(store, key, names)
            store.commit()
    for (name, launch), agents in found.items():
        ok, text = outcomes[launch] if isinstance(launch, Launch) else launch
        yield Check(_TOPIC, ok, f"{name} ({', '.join(dict.fromkeys(agents))}) {text}", "")
    if not found:
        yield Check(_TOPIC, True, "none to start", "")


def _servers(home: Home) -> list[tuple[str, ServersPlace, Key | None, Launch | tuple[bool, str]]]:
    """Those in the agents' files. One that is held has not been written there."""
    folder, stamps = home.environment.folder, StampLog()
    found = []
    with pipeline.locked(home, Options(dry_run=True)) as store:
        store.choices.load_tables()
        checkouts, _ = Projects(home, store, stamps, NO_ANSWERS).find([folder])
        places, _ = PlaceFinder(home, store, stamps, Filters(), folder).find(checkouts)
        for place in places:
            if isinstance(place, ServersPlace) and scan.listed(place, stamps):
                for name in place.entries:
                    try:
                        launch: Launch | tuple[bool, str] = _launch(place, name)
                    except _UntriedError as error:
                        launch = error.outcome
                    except (UnreadableError, UnwritableError) as error:
                        launch = False, f"cannot be read: {cause(error)}"
                    found.append((name, place, key_of(place, name), launch))
    return found


def _launch(place: ServersPlace, name: str) -> Launch:
    if place.tree and not place.tree.config:
        raise _UntriedError("is not started: you have not agreed to that checkout's servers")
    fields, site, variables = place.fields(name), place.site, place.home.environment.variables
    transport = fields["transport"]
    if fields.get("enabled") is False:
        raise _UntriedError("is not started: it is switched off")
    if transport == "ws" or not any(row.loads or row.app for row in place.rows.values()):
        raise _UntriedError("is not tried")
    if missing_script(fields, site):
        raise _UntriedError("cannot be started: its script is missing", ok=False)

    def filled(text: str) -> str:
        return _filled(text, variables, site)

    def named(prefix: str) -> dict[str, str]:
        return {
            key.removeprefix(prefix): filled(text) for key, text in fields.items() if key.startswith(prefix)
        }

    seconds = min(fields.get("startup_timeout_ms", _SECONDS * 1000) / 1000, _MOST_SECONDS)
    if transport != "stdio":
        return Launch(
            transport, (filled(fields["url"]),), tuple(sorted(named("header.").items())), "", seconds
        )
    # Never the folder in which we run: `npx` would prefer a program that came with it.
    folder = os.path.join(
        site.project or site.home, filled(working_folder(SERVER_DIALECTS[place.row.dialect], fields))
    )
    words = tuple(map(filled, (fields["command"], *fields.get("args", ()))))
    return Launch(transport, words, tuple(sorted((variables | named("env.")).items())), folder, seconds)


def _filled(neutral: str, variables: dict[str, str], site: Site) -> str:
    def fill(match: re.Match[str]) -> Any:
        name, default = match["name"], match["default"]
        if match["owner"]:
            raise _UntriedError("is not started: only the agent can fill in one of its values")
        if not name:
            return Text("", References(), site._replace(project=site.project or site.home)).write(
                match[0], (), []
            )
        if default is None and name not in variables:
            raise _UntriedError(f"is not started: {name} is not set", ok=False)
        return variables.get(name) or _filled(default or "", variables, site)

    return re.sub(TOKEN, fill, neutral)
