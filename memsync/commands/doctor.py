"""Checking everything that must be right for memory to flow, and naming the fix for what is not."""

import contextlib
import os
import shlex
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from memsync.automate import schedule, skill
from memsync.automate.hooks import SessionHooks
from memsync.claude_mem.checks import checks as claude_mem_checks
from memsync.commands.setup import is_public
from memsync.errors import explained
from memsync.fast.snapshot import Snapshot
from memsync.home import Home
from memsync.kinds import SETTINGS
from memsync.memory.semantic import installing
from memsync.places.settings.unknown import unknown_keys
from memsync.sources import SOURCES
from memsync.store.device import Device
from memsync.sync import pipeline
from memsync.sync.options import Options
from memsync.system import launcher
from memsync.wording import count, local_time

Finding = tuple[bool, str, str]  # all is well, what was found, and the fix


class Check(NamedTuple):
    topic: str
    ok: bool
    text: str
    fix: str


def checks(home: Home) -> Iterator[Check]:
    """Changes nothing. A check that cannot be made is a finding, and stops no other."""
    doctor = _Doctor(home)
    topics: dict[str, Callable[[], Iterable[Finding]]] = {
        "agents": doctor.agents,
        "hooks": doctor.hooks,
        "settings": doctor.settings,
        "skill": doctor.skill,
        "schedule": doctor.schedule,
        "keys": doctor.keys,
        "state": doctor.state,
        "remote": doctor.remote,
        "memory": lambda: doctor.memory,
        "semantic": lambda: installing.findings(home.paths),
        "claude-mem": lambda: claude_mem_checks(home),
    }
    for topic, findings in topics.items():
        try:
            for finding in findings():
                yield Check(topic, *finding)
        except Exception as error:
            yield Check(topic, False, explained(error), "")


class _Doctor:
    def __init__(self, home: Home) -> None:
        self._home, self._paths = home, home.paths
        self._damaged = False
        self.memory: list[Finding] = []  # what is pending, as the check of the remote found it

    def agents(self) -> Iterator[Finding]:
        agents = self._home.agents
        if not agents.enabled:
            yield False, "no agent was found", f"memsync setup --providers {next(iter(agents.known))}"
        for agent in agents.enabled:
            root = agents.roots[agent.id].get("root")
            yield True, agent.title + (f" in {self._paths.show(root)}" if root else ""), ""

    def hooks(self) -> Iterator[Finding]:
        hooks = SessionHooks(self._home)
        present = {step.path for step in hooks.uninstall(dry_run=True)}
        scheduled = bool(schedule.installed(self._home))
        for step in hooks.install(dry_run=True):
            where = self._paths.show(step.path)
            if step.error:
                yield False, f"{where}: {step.error}", "repair it, then run memsync hooks install"
            elif not step.changed:
                yield True, f"installed in {where}", ""
            elif step.path in present:
                yield False, f"out of date in {where}", "memsync hooks install"
            else:
                yield scheduled, f"none in {where}", "memsync hooks install"
        for line in hooks.advice:
            yield True, line, ""
        for agent in hooks.unapproved():
            yield False, f"{agent.title} is not running memsync's hooks", agent.hooks.approval
        if (present or scheduled) and not launcher.is_linked(self._home.environment):
            fix = "memsync hooks install" if present else "memsync schedule install"
            yield False, f"{launcher.LINK} does not lead to memsync, so nothing starts it", fix

    def settings(self) -> Iterator[Finding]:
        config = self._home.config
        if config.is_unasked(SETTINGS):
            yield True, "not synced; `settings = true` under [resources] starts that", ""
        for path, keys in unknown_keys(self._home) if config.syncs(SETTINGS) else ():
            yield True, f"{self._paths.show(path)}: memsync does not know {', '.join(keys)}, so it stays", ""

    def skill(self) -> Iterator[Finding]:
        if not skill.is_installed(self._home):
            yield True, "not installed", "memsync skill install"
            return
        for step in skill.install(self._home, dry_run=True):
            state = step.error or ("out of date" if step.changed else "installed")
            good = not step.error and not step.changed
            yield good, f"{self._paths.show(step.path)}: {state}", "" if good else "memsync skill install"

    def schedule(self) -> Iterator[Finding]:
        found = schedule.installed(self._home)
        if not found:
            yield True, "none", "memsync schedule install"
        for scheduler in found:
            if scheduler.is_running():
                yield True, f"through {scheduler.name}", scheduler.advice()
            else:
                yield False, f"{scheduler.name} is not running it", "memsync schedule install"

    def keys(self) -> Iterator[Finding]:
        path = self._paths.device_key
        if not os.path.exists(path):
            yield False, f"{self._paths.show(path)} is gone, so this device will take a new id", "memsync"
            return
        yield True, f"this device is {Device(self._paths, '').id}", ""
        if os.name == "posix" and os.stat(path).st_mode & 0o077:
            yield False, f"others may read {self._paths.show(path)}", f"chmod 600 {shlex.quote(path)}"

    def state(self) -> Iterator[Finding]:
        path = self._paths.database
        shown = self._paths.show(path)
        if not os.path.exists(path):
            yield False, f"{shown} is gone; a sync rebuilds it", "memsync"
            return
        try:
            with contextlib.closing(sqlite3.connect(path, timeout=30)) as database:
                sound = database.execute("PRAGMA quick_check(1)").fetchone() == ("ok",)
        except sqlite3.DatabaseError:
            sound = False
        if not sound:
            self._damaged = True
            yield False, f"{shown} is damaged", "remove it and run memsync, which rebuilds it"
            return
        yield True, f"{shown} is sound; hooks log to {self._paths.show(self._paths.log)}", ""

    def remote(self) -> Iterator[Finding]:
        if self._damaged:
            return  # even a dry run would set the state aside
        last = Snapshot.load(self._home.environment)
        folder = self._home.environment.folder
        asked = Options(dry_run=True, survey=True, strategy="merge", folder=folder, sources=SOURCES)
        report = pipeline.sync(self._home, asked)
        self.memory = [(False, each.summary, each.command) for each in report.needs_you]
        self.memory += [(False, note.text, note.command) for note in report.warnings]
        if not self.memory:
            self.memory = [(True, f"{count(report.items or 0, 'item')}; no secret or limit in the way", "")]
        if report.failure:
            yield False, str(report.failure), ""
        elif last and last.failure and not last.offline:
            # Reading works, so it may be the push that fails.
            since = local_time(int(last.failing_since * 1000))
            yield False, f"failing since {since}: {last.failure}", "memsync"
        else:
            ago = f"; last synced {local_time(int(last.synced_at * 1000))}" if last and last.synced_at else ""
            yield True, f"{report.remote} answers{ago}", ""
        may_ask = not (report.failure or self._home.config.get("allow_public"))
        if may_ask and is_public(report.remote, self._home.environment):
            fix = "make the repository private, or run memsync setup --allow-public if you mean this"
            yield False, f"anyone can read {report.remote} without logging in", fix
