"""Having each agent install the plugins that are declared for it. Only a typed command comes here."""

import contextlib
from typing import Any, NamedTuple

from memsync.agents.plugins import INSTALLERS, Missing
from memsync.agents.table import Agent
from memsync.errors import UnreadableError, cause
from memsync.formats import documents
from memsync.home import Home
from memsync.kinds import SETTINGS
from memsync.model.content import DATA
from memsync.model.keys import Key, Scope
from memsync.store.store import Store
from memsync.system.search_path import find_program

_KIND = "extension"
_SECONDS = 600


class Plugin(NamedTuple):
    agent: Agent
    missing: Missing
    by_itself: bool


def missing(home: Home, store: Store) -> tuple[list[Plugin], list[str]]:
    """Also gives a line for each agent whose files could not be read."""
    found: list[Plugin] = []
    problems = []
    for agent in home.agents.enabled:
        if installer := INSTALLERS.get(agent.id):
            try:
                lacking = installer.missing(home.agents.roots[agent.id], _extensions(home, store, agent.id))
                shown = (each._replace(source=masked(store, each.source)) for each in lacking)
                found += [Plugin(agent, each, installer.by_itself) for each in shown]
            except (UnreadableError, OSError) as error:
                problems.append(f"The plugins of {agent.title} are not checked: {cause(error)}")
    return found, problems


def masked(store: Store, text: str) -> str:
    """An address may hold a token."""
    from memsync.redact.mask import mask_text  # loads re2

    return mask_text(text, store.finder, {}, "")[0]


def _extensions(home: Home, store: Store, agent: str) -> dict[str, dict[str, Any]]:
    """Of the devices' lists, the latest word on each counts. What was removed here is not put back."""
    scopes = [scope for scope in store.scopes() if Scope.parse(scope)[:2] == ("agent", agent)]
    keys = [Key(scope, _KIND, name) for scope in scopes for name in store.collection(scope, _KIND)]
    keys = [key for key in keys if key in store.items and home.config.syncs(SETTINGS)]
    own = {
        key.name
        for key in keys
        if Scope.parse(key.scope).place == store.device.name and not store.is_live(key)
    }
    found = {}
    for name, key in {key.name: key for key in sorted(keys, key=store.changed_at)}.items():
        if store.is_live(key) and name not in own and store.choices.agents_for(_KIND, name, [agent], None):
            with contextlib.suppress(UnreadableError):
                found[name] = documents.parse(str(store.fields(key).get(DATA)).encode(), "json")
    return found


def install(home: Home, plugin: Plugin) -> str:
    """Gives "" if the agent has it now, and else why not."""
    import subprocess  # slow to load

    agent, path = plugin.agent, home.environment.get("PATH")
    program = next(filter(None, (find_program(each, path) for each in agent.programs)), "")
    if not plugin.missing.arguments:
        return "its name or source is not one to pass to a program, or holds a masked secret"
    if not program:
        return f"`{agent.programs[0]}` is not on the PATH"
    variables = home.environment.variables | home.agents.as_set_up()
    try:
        done = subprocess.run(
            [program, *plugin.missing.arguments],
            cwd=home.paths.home,  # so that no project's settings have a say
            env={name: value for name, value in variables.items() if value},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            timeout=_SECONDS,
            check=False,
        )
    except subprocess.TimeoutExpired:
        return f"it took more than {_SECONDS // 60} minutes"
    except OSError as error:
        return cause(error)
    said = done.stdout.decode(errors="replace").strip().splitlines()
    return (said or [f"exit code {done.returncode}"])[-1] if done.returncode else ""
