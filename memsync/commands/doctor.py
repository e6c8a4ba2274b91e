"""Checking everything that must be right for memory to flow, and naming the fix for what is not."""

import contextlib
import os
import shlex
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from memsync import causes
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
from memsync.reports import DISMISSED, OR, URGENT, WARNING, Note, Pending, Report
from memsync.sources import SOURCES
from memsync.store import told
from memsync.store.device import Device
from memsync.store.store import opened
from memsync.sync import pipeline
from memsync.sync.options import Options
from memsync.system import launcher
from memsync.wording import count, local_time

Finding = tuple[bool, str, str]  # all is well, what was found, and the fix
# A person may well do without these, so a problem with one is a warning that can be dismissed.
_OPTIONAL = ("hooks", "skill", "schedule", "semantic", "claude-mem")


class Check(NamedTuple):
    topic: str
    ok: bool
    text: str
    fix: str
    level: str = URGENT  # of a problem
    cause: str = ""

    @property
    def note(self) -> Note:
        return Note(self.text, self.fix, level=self.level, cause=self.cause)


def checks(home: Home) -> Iterator[Check]:
    """Changes nothing. A check that cannot be made is a finding, and stops no other."""
    doctor = _Doctor(home)
    for topic in doctor.topics:
        for check in doctor.check(topic):
            is_dismissed = check.level == DISMISSED
            yield check._replace(ok=True, text=f"dismissed: {check.text}", fix="") if is_dismissed else check


def troubles(home: Home) -> tuple[list[Note], list[Pending]]:
    """The warnings of `status` and `doctor`, dismissed or not, and what needs an answer."""
    doctor = _Doctor(home)
    report = doctor.survey()
    notes = _problems_in(report)
    for topic in _OPTIONAL if home.config.remote else ():
        notes += [check.note for check in doctor.check(topic) if not check.ok]
    return notes, report.needs_you


def _problems_in(report: Report) -> list[Note]:
    return [note for note in report.notes if note.is_warning or note.level == DISMISSED]


class _Doctor:
    def __init__(self, home: Home) -> None:
        self._home, self._paths = home, home.paths
        self._damaged = False
        self._surveyed: Report | None = None  # by the check of the remote
        # The state comes early: it says what is dismissed, and opening a damaged one would set it aside.
        self.topics: dict[str, Callable[[], Iterable[Finding | Check]]] = {
            "agents": self.agents,
            "keys": self.keys,
            "state": self.state,
            "hooks": self.hooks,
            "settings": self.settings,
            "skill": self.skill,
            "schedule": self.schedule,
            "remote": self.remote,
            "memory": self.memory,
            "semantic": lambda: installing.findings(home.paths),
            "claude-mem": lambda: claude_mem_checks(home),
        }

    def check(self, topic: str) -> Iterator[Check]:
        try:
            for finding in self.topics[topic]():
                check = finding if isinstance(finding, Check) else Check(topic, *finding)
                yield self._as_warning(check) if topic in _OPTIONAL and not check.ok else check
        except Exception as error:
            yield Check(topic, False, explained(error), "")

    def _as_warning(self, check: Check) -> Check:
        check = check._replace(level=WARNING, cause=causes.HOOKS if check.topic == "hooks" else "")
        if self._damaged or not os.path.exists(self._paths.database):
            return check
        with opened(self._home, dry_run=True) as store:
            return check._replace(level=told.with_dismissals(store.state, [check.note])[0].level)

    def survey(self) -> Report:
        folder = self._home.environment.folder
        asked = Options(dry_run=True, survey=True, strategy="merge", folder=folder, sources=SOURCES)
        return pipeline.sync(self._home, asked)

    def memory(self) -> Iterator[Check]:
        if not (report := self._surveyed):
            return
        notes = _problems_in(report)
        for summary, commands in report.questions:
            yield Check("memory", False, summary, OR.join(commands))
        for note in notes:
            yield Check("memory", False, note.text, note.command, note.level, note.cause)
        if not (notes or report.needs_you):
            items = count(report.items or 0, "item")
            yield Check("memory", True, f"{items}; no secret or limit in the way", "")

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
            fix = "memsync hooks install" if present else schedule.command(self._home)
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
        is_live = schedule.is_live(self._home)
        for scheduler in found:
            if schedule.is_running(self._home, scheduler):
                yield True, f"{'live, ' * is_live}through {scheduler.name}", scheduler.advice()
            else:
                yield False, f"{scheduler.name} is not running it", schedule.command(self._home)

    def keys(self) -> Iterator[Finding]:
        path = self._paths.device_key
        if not os.path.exists(path):
            text = f"{self._paths.show(path)} is gone, so this device will take a new id"
            yield False, text, "memsync"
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
        report = self._surveyed = self.survey()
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
