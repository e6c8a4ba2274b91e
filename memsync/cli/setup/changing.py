"""Changing `setup`'s plan: a menu, and lists to pick from."""

import shutil
from collections.abc import Callable, Collection
from fnmatch import fnmatchcase
from functools import partial
from pathlib import PurePosixPath

from memsync.cli.output import NOUNS
from memsync.cli.setup.plan import Plan
from memsync.errors import UsageError
from memsync.kinds import KINDS, SETTINGS
from memsync.model.keys import Key, Scope
from memsync.terminal import ask, say
from memsync.trust.encryption import NEW, OFF
from memsync.wording import count

CARRY = "secrets", "carry"
Entry = tuple[str, Callable[[], None]]  # what it does, and the doing


def change(plan: Plan) -> None:
    """Alter `plan.choices`, from which the plan is made again."""
    menu = _menu(plan)
    say()
    width = max(map(len, menu))
    for number, (word, (effect, _)) in enumerate(menu.items(), 1):
        say(f"{number:3}. {word:{width}}  {effect}")
    for word in _pick("Change which? Give numbers or words, or Enter for nothing:", list(menu), ()):
        menu[word][1]()


def _menu(plan: Plan) -> dict[str, Entry]:
    choices, config = plan.choices, plan.setup.config
    menu: dict[str, Entry] = {}
    for agent in plan.home.agents.enabled:
        if _offered(plan, agent.id):
            menu[agent.id] = f"pick what {agent.title} gets", partial(_pick_items, plan, agent.id)
    menu["agents"] = "pick the agents that take part", partial(_pick_agents, plan)
    if plan.leaving or choices.projects:
        menu["projects"] = "pick the projects that stay on this device", partial(_pick_projects, plan)

    def switch(word: str, what: str, is_on: bool, key: str | tuple[str, ...]) -> None:
        """`key` names a field of the choices, or a setting of the config."""
        if isinstance(key, str):
            flip = partial(setattr, choices, key, not is_on)
        else:
            flip = partial(choices.request.changes.update, {key: not is_on})
        menu[word] = f"turn {'off' if is_on else 'on'}: {what}", flip

    switch(
        "settings", "syncing settings, permissions and hooks", config.syncs(SETTINGS), ("resources", SETTINGS)
    )
    switch("hooks", "adding hooks that sync around each session", choices.hooks, "hooks")
    switch("skill", "adding the memsync skill", choices.skill, "skill")
    switch("schedule", "adding a sync at intervals", choices.schedule, "schedule")
    if plan.sends:
        if plan.encryption in (NEW, OFF):  # an encrypted repository cannot go back
            switch("encryption", "encrypting the repository", plan.encryption == NEW, "encrypt")
        switch(
            "secrets", "sending secrets, sealed, to trusted devices", bool(config.get("secrets.carry")), CARRY
        )
    if plan.plugins:
        switch("plugins", f"installing {count(len(plan.plugins), 'plugin')}", choices.plugins, "plugins")
    if plan.claude_mem:
        switch("claude-mem", "the changes to claude-mem", choices.claude_mem, "claude_mem")
    return menu


def _offered(plan: Plan, agent: str) -> set[Key]:
    """What an agent can go without.

    A project's items go with their project, and an imported file with the instructions that name it.
    """
    gets = {
        key
        for key in plan.gets(agent)
        if KINDS[key.kind].mirror and key.kind != "import" and not Scope.parse(key.scope).project
    }
    return gets | plan.choices.declined.get(agent, set())


def _pick_items(plan: Plan, agent: str) -> None:
    offered, title = _offered(plan, agent), plan.home.agents.known[agent].title
    declined = plan.choices.declined.setdefault(agent, set())
    # `[keep]` is shared, and would take the copies that other devices have out of that agent.
    plan.choices.everywhere = plan.is_first_device
    for kind in sorted({key.kind for key in offered}, key=lambda kind: (kind != "skill", kind)):
        keys = sorted((key for key in offered if key.kind == kind), key=lambda key: key.name)
        names = sorted({key.name for key in keys})
        now = {key.name for key in keys if key not in declined}
        wanted = _pick_from(f"Which {NOUNS.get(kind, kind)}s does {title} get?", names, now)
        declined.difference_update(keys)
        declined.update(key for key in keys if key.name not in wanted)


def _pick_agents(plan: Plan) -> None:
    agents, changes = plan.home.agents, plan.choices.request.changes
    now = [agent.id for agent in agents.enabled]
    # An agent that the config itself defines has a table there, which `false` would replace.
    own = [
        name for name, setting in plan.setup.config.get("providers", {}).items() if isinstance(setting, dict)
    ]
    found = [name for name, agent in agents.known.items() if agents.is_installed(agent)]
    names = [
        name
        for name in agents.known
        if name not in own and (name in now or name in found or ("providers", name) in changes)
    ]
    while not (wanted := _pick_from("Which agents take part?", names, now)) and not own:
        say("At least one must.")
    for name in names:
        if (name in wanted) != (name in now):
            changes["providers", name] = name in wanted
            plan.choices.declined.pop(name, None)


def _pick_projects(plan: Plan) -> None:
    choices = plan.choices
    names = sorted({each.id for each in plan.leaving} | choices.projects)
    choices.projects = set(_pick_from("Which projects stay on this device?", names, choices.projects))


def _pick_from(question: str, names: list[str], now: Collection[str]) -> list[str]:
    say()
    say(question, "bold")
    cells = [f"{number:3}. [{'x' if name in now else ' '}] {name}" for number, name in enumerate(names, 1)]
    width = max(map(len, cells), default=0) + 1
    across = max(shutil.get_terminal_size().columns // width, 1)
    for start in range(0, len(cells), across):
        say("".join(cell.ljust(width) for cell in cells[start : start + across]).rstrip())
    say("Give numbers (1 4-7), names (git-*), all or none. -3 takes one out.", "dim")
    return _pick("Pick, or Enter to leave it so:", names, now)


def _pick(question: str, names: list[str], now: Collection[str]) -> list[str]:
    while True:
        try:
            return picked(ask(question), names, now)
        except UsageError as error:
            say(str(error))


def picked(answer: str, names: list[str], now: Collection[str]) -> list[str]:
    """An answer that starts by taking something out changes the picks. Any other replaces them."""
    words = answer.replace(",", " ").split()
    found = set(now) if not words or words[0].startswith("-") else set()
    for word in words:
        if word.startswith("-"):
            found -= _meant(word[1:], names)
        else:
            found |= _meant(word, names)
    return [name for name in names if name in found]


def _meant(word: str, names: list[str]) -> set[str]:
    if word.lower() in ("all", "none"):
        return set(names) if word.lower() == "all" else set()
    first, dash, last = word.partition("-")
    last = last if dash else first
    if first.isdecimal() and last.isdecimal() and 1 <= int(first) <= int(last) <= len(names):
        return set(names[int(first) - 1 : int(last)])
    if word in names:
        return {word}
    # A project also goes by the last part of its id, and a file by its name without the suffix.
    paths = {name: PurePosixPath(name) for name in names}
    found = {
        name for name, path in paths.items() if fnmatchcase(name, word) or word in (path.name, path.stem)
    }
    if found:
        return found
    raise UsageError(f"`{word}` is not in the list.")
