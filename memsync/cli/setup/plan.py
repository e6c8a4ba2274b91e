"""`setup`'s plan: what the first sync would do, summed up to fit one screen."""

import shutil
import sys
import textwrap
from collections import Counter
from collections.abc import Collection, Iterator
from functools import cached_property

from memsync.automate import skill
from memsync.automate.hooks import SessionHooks
from memsync.cli import claude_mem
from memsync.cli.automate import EVERY
from memsync.cli.files.plugins import described
from memsync.cli.output import NOUNS, by_action
from memsync.cli.setup.choices import Choices
from memsync.commands import plugins, spaces
from memsync.commands.setup import Setup
from memsync.errors import MemsyncError
from memsync.git.urls import is_network
from memsync.kinds import BOOKKEEPING, SETTINGS
from memsync.model.keys import Key, Scope
from memsync.places.added.paths import FILE
from memsync.places.base import Place
from memsync.reports import ADDED, CHANGED, DELETED, IN, MIRROR, OUT, Change, Project, Report
from memsync.store.store import Store
from memsync.system.environment import upwards
from memsync.terminal import say
from memsync.trust.encryption import NEW, OFF, ON, WAITING
from memsync.trust.remote import CONVERTING, Remote
from memsync.wording import count, first_few

Row = tuple[str, str]  # a label and its text
_FIRST = ("skill", "server", "rule", "note", "command", "subagent", "setting")  # the kinds to name first
_PROJECTS = 4  # that are named one by one
_ENCRYPTED: dict[object, str] = {
    ON: "yes",
    NEW: "yes, with a new recovery key",
    WAITING: "yes; nothing comes or goes until another device approves this one",
}


class Plan:
    """Made while the sync waits for a yes, so that its places are as they were found."""

    def __init__(
        self, setup: Setup, choices: Choices, report: Report, store: Store, places: list[Place]
    ) -> None:
        self.setup, self.choices, self.report = setup, choices, report
        self.home = home = setup.home
        self.encryption = report.more["encryption"]
        self.sends = not (setup.is_local or setup.config.get("receive_only"))
        self.is_first_device = setup.is_first and store.folders.keys() <= {store.device.id}
        self.projects = report.projects + report.gone_projects
        self._changes = [each for each in report.changes if each.key.kind not in BOOKKEEPING]
        self._writes = [each for each in self._changes if each.direction in (IN, MIRROR)]
        self._outgoing = {each.key.whole for each in self._changes if each.direction == OUT}
        self._by_project = Counter(Scope.parse(key.scope).project for key in self._outgoing)
        # An added file that is imported can come as a block of one of these.
        self._mains = {place.path for place in places if place.is_main_or_nested}
        self._has: dict[str, set[Key]] = {}
        for place in places:
            for name, slot in place.slots.items():
                for agent in place.agents if name in place.entries and place.kind != FILE else ():
                    self._has.setdefault(agent, set()).add(slot.key.whole)
        self._is_converted = Remote(setup.config, store).rewrite == CONVERTING
        missing = plugins.missing(home, store)[0]
        self.plugins = [described(each) for each in missing if not each.by_itself]
        self.claude_mem = claude_mem.offers_for(home)
        self.rows = [*self._head(), *self._agents(), *self._elsewhere(), *self._leaving(), *self._extras()]

    def show(self) -> None:
        indent = max(len(label) for label, _ in self.rows) + 2
        width = shutil.get_terminal_size().columns if sys.stdout.isatty() else sys.maxsize
        for label, text in self.rows:
            lines = textwrap.wrap(
                text, max(width - indent, 20), break_long_words=False, break_on_hyphens=False
            )
            for number, line in enumerate(lines):
                say(f"{'' if number else label:{indent}}{line}")

    def goes_beyond(self, agreed: "Plan") -> bool:
        """Whether it concerns more than a person agreed to. A note that was saved meanwhile does not."""
        return not self._reach <= agreed._reach or self.encryption != agreed.encryption

    @property
    def _reach(self) -> set[str]:
        return {*(each.id for each in self.leaving), *self._checkouts, *self.report.providers}

    @cached_property
    def _checkouts(self) -> list[str]:
        """Those that are written in."""
        around = {folder for path in {each.path for each in self._writes} for folder in upwards(path)}
        return [each.path for each in self.report.projects if each.path in around]

    @property
    def leaving(self) -> list[Project]:
        return [each for each in self.projects if not each.kept and not self.setup.config.get("receive_only")]

    def items_of(self, project: Project) -> str:
        return count(self._by_project[project.id], "item")

    def gets(self, agent: str) -> dict[Key, Change]:
        """The units that are new to an agent."""
        has = self._has.get(agent, ())
        return {
            each.key.whole: each
            for each in self._writes_for(agent)
            if each.action == ADDED and each.key.whole not in has
        }

    def _writes_for(self, agent: str) -> list[Change]:
        return [each for each in self._writes if agent in each.agents and each.key.kind != FILE]

    def _head(self) -> Iterator[Row]:
        setup, space = self.setup, self.setup.paths.space
        yield "Device", self.report.device
        if space:
            yield "Space", f"{space}, for {', '.join(spaces.claimed_by(self.home, space))}"
        yield "Remote", "none, so your memory stays on this machine" if setup.is_local else setup.remote
        if self.encryption != OFF:
            converts = "; a forced push replaces memsync's commits there" if self._is_converted else ""
            yield "Encrypted", _ENCRYPTED[self.encryption] + converts
        elif not setup.is_local:
            reader = "the host" if is_network(setup.remote) else "whoever has that folder"
            yield "Encrypted", f"no, so {reader} can read your memory"
        if setup.taken_over:
            yield "Excluded", f"what {setup.taken_over} excludes or has off, but for its agents"

    def _agents(self) -> Iterator[Row]:
        for agent in self.home.agents.enabled:
            yield agent.title, self._about(agent.id)

    def _about(self, agent: str) -> str:
        gets, has = self.gets(agent), self._has.get(agent, set())
        if gets:
            sources = first_few([self._source(each) for each in gets.values()], 2)
            text = f"gets {_counts(gets, has)} from {sources}"
        else:
            text = f"has {_counts(has)}; gets nothing new" if has else "has nothing, and gets nothing"
        units = by_action([each for each in self._writes_for(agent) if each.key.whole not in gets])
        # What is added, and not new to it, is another agent's copy in a folder that both read.
        for verb, keys in (("updates", units[CHANGED]), ("loses", units[DELETED])):
            if keys:
                names = [key.kind if key.kind == "instructions" else key.label for key in keys]
                text += f"; {verb} {first_few(sorted(names, key=lambda name: name != 'instructions'), 1)}"
        return text

    def _source(self, change: Change) -> str:
        agent = self.home.agents.known.get(change.provider)
        return agent.title if agent and change.direction == MIRROR else change.device

    def _elsewhere(self) -> Iterator[Row]:
        """What is written, and is no agent's or is outside their folders."""
        show, agents = self.home.paths.show, set(self.report.providers)
        files = [each for each in self._writes if each.key.kind == FILE and each.path not in self._mains]
        if files:
            yield "Files", f"writes {first_few([show(each.path) for each in files], 2)}"
        if checkouts := self._checkouts:
            yield "Checkouts", f"writes agents' files in {first_few([*map(show, checkouts)], _PROJECTS)}"
        rest = {
            each.key.whole
            for each in self._writes
            if each.key.kind != FILE and agents.isdisjoint(each.agents)
        }
        if rest:
            yield "Memory", f"gets {_counts(rest)}"

    def _leaving(self) -> Iterator[Row]:
        config, outgoing = self.setup.config, self._outgoing
        if config.get("receive_only"):
            yield "Sends", "nothing: this device only receives"
        elif self.sends:
            yield "Sends", _counts(outgoing) if outgoing else "nothing new"
        names = [f"{each.id} ({self.items_of(each)})" for each in self.leaving]
        if len(names) > _PROJECTS:  # no owner goes unnamed, since that is what tells work from private
            owners = Counter(each.id.rpartition("/")[0] or "others" for each in self.leaving)
            names = [f"{number} of {owner}" for owner, number in owners.most_common()]
        if names:
            verb = "leave this device" if self.sends else "are synced"
            yield "Projects", f"that {verb}: {', '.join(names)}"
        if kept := [each.id for each in self.projects if each.kept]:
            yield "Projects", f"that stay on this device: {first_few(kept)}"
        if masked := self.report.masked:
            where = first_few([self.report.units.get(each, each) for each in masked], 2)
            yield "Masked", f"{count(sum(map(len, masked.values())), 'secret')}, in {where}"
        if self.sends and (carry := config.get("secrets.carry")) is not None:
            yield "Secrets", "go to your trusted devices, sealed" if carry else "stay on this device"

    def _extras(self) -> Iterator[Row]:
        choices = self.choices
        syncs = self.setup.config.syncs(SETTINGS)
        yield "Settings", "sync too, with permissions and hooks" if syncs else "do not sync"
        yield "Hooks", self._hooks() if choices.hooks else "none are added"
        if choices.skill and any(step.changed for step in skill.install(self.home, dry_run=True)):
            yield "Skill", "`memsync` is added, for agents to save and search memory"
        if choices.schedule:
            yield "Schedule", f"your system's scheduler syncs every {EVERY}"
        if self.plugins:
            verb = "runs the agent's installer for" if choices.plugins else "does not install"
            yield (
                "Plugins",
                f"{verb} {'; '.join(self.plugins) if choices.plugins else first_few(self.plugins, 1)}",
            )
        if self.claude_mem:
            yield (
                "claude-mem",
                "; ".join(self.claude_mem.values()) if choices.claude_mem else "is left as it is",
            )
        if waiting := len(self.report.needs_you):
            yield "Left for you", f"{count(waiting, 'thing')} to decide later, with `memsync resolve`"

    def _hooks(self) -> str:
        try:
            steps = SessionHooks(self.home).install(dry_run=True)
        except (MemsyncError, OSError):
            return "cannot be added"  # the ending says why
        if files := [self.home.paths.show(step.path) for step in steps if step.changed]:
            return f"sync around each session and turn; added to {first_few(files, 2)}"
        return "are in place" if any(not step.error for step in steps) else "none can be added"


def _counts(keys: Collection[Key], has: Collection[Key] | None = None) -> str:
    """The main kinds by name, and the rest as one number."""
    numbers, held = Counter(key.kind for key in keys), Counter(key.kind for key in has or ())
    kinds = sorted(numbers, key=lambda kind: (*_FIRST, kind).index(kind))
    named = kinds if len(kinds) <= 3 else kinds[:3]
    parts = [
        count(numbers[kind], NOUNS.get(kind, kind)) + ("" if has is None else f" (has {held[kind]})")
        for kind in named
    ]
    if others := len(keys) - sum(numbers[kind] for kind in named):
        parts.append(count(others, "other item"))
    return " and ".join(filter(None, (", ".join(parts[:-1]), parts[-1])))
