"""A new owner's project is named before anything of it leaves. That takes no answer."""

from collections.abc import Sequence
from dataclasses import dataclass

from memsync.model.keys import Key, Scope
from memsync.places.base import Place
from memsync.places.projects import Checkout
from memsync.places.projects.newcomers import GRACE, UNREAD, VARIABLE, Newcomers, note_about
from memsync.reports import URGENT, Answers, Report
from memsync.store.backups import Backup
from memsync.store.choices import names_no_item
from memsync.sync.options import Source
from memsync.system.environment import is_within

NEW_PROJECTS = "new_projects"  # in the report
_NAMED = "with the next sync that you run, or an hour after it was first named"
_UNNAMED = "only after a session's start, or a sync that you run, has named it"
NO_PROJECTS = (
    "`[keep]` is for items, not projects. To give projects a repository of their own, make a space with "
    "`memsync setup URL --space NAME --projects PATTERN`. `keep_local` under `[projects]` keeps them here"
)


@dataclass(eq=False, repr=False)
class NewProjects(Source):
    def __post_init__(self) -> None:
        self._newcomers = Newcomers(self.store)
        self._newcomers.begin()
        self._held: dict[str, list[str]] = {}  # the projects that wait, and their checkouts' roots

    def places(self, checkouts: list[Checkout]) -> tuple[list[Place], Report]:
        newcomers, options, home, now = self._newcomers, self.options, self.home, self.store.now
        newcomers.meet(each.id for each in checkouts)
        if waiting := newcomers.waiting:
            if home.config.get("receive_only") or home.environment.get(VARIABLE) == "publish":
                newcomers.release(waiting)
            newcomers.release(
                each.id for each in checkouts if each.kept or each.space
            )  # or was claimed by name
            if not self.store.state.get(UNREAD):
                named = {each: at for each, at in waiting.items() if 0 < at < now}
                is_read = bool(named) and options.is_read()
                newcomers.release(each for each, at in named.items() if is_read or now - at > GRACE)
                newcomers.release(named.keys() & projects_at(checkouts, options.ended))
                newcomers.release(waiting if options.joining is not None else ())  # the plan names them
        waiting = newcomers.waiting
        self._held = {project: [each.root for each in checkouts if each.id == project] for project in waiting}
        return [], Report()

    def record(self, checkouts: list[Checkout], answers: Answers) -> Report:
        report = Report()
        for pattern in self.store.choices.table("keep"):
            if names_no_item(self.store, pattern, [each.id for each in checkouts]):
                report.note(f"`{pattern}` does nothing: {NO_PROJECTS}", standing=True, level=URGENT)
        return report

    def apply(self, places: list[Place], checkouts: list[Checkout], backup: Backup, done: Report) -> Report:
        report = Report()
        if not self._held:
            return report
        waiting = self.store.unpublished().items()
        due = {each for each in self._held if any(self._tells_of(each, *item) for item in waiting)}
        report.unsent_projects = dict.fromkeys(sorted(due))
        if projects := sorted(due | (self._held.keys() & projects_at(checkouts, [self.options.folder]))):
            if self.store.state.get(UNREAD):
                text = f"The memory of {', '.join(projects)} waits until your devices' claims reach this one"
                command = f"memsync devices trust {self.store.device.id}"
                report.note(f"{text}. Sync an upgraded, trusted one, after running there", command)
                return report
            if self.options.is_read():
                self._newcomers.name(projects)
            is_named = all(map(self._newcomers.waiting.get, projects))
            when = _NAMED if is_named else _UNNAMED
            text, command = note_about(projects, when, self.home.paths.space)[:2]
            if self.options.survey:  # `doctor` gives a note's command as its fix
                how = "run" if is_named else "run this twice"
                text, command = f"{text}, run `{command}`. To publish it now, {how}", "memsync sync"
            report.note(text, command, level=URGENT)
            report.more[NEW_PROJECTS] = projects
        return report

    def withholds(self, key: Key, ids: list[str]) -> bool:
        return any(self._tells_of(project, key, ids) for project in self._held)

    def _tells_of(self, project: str, key: Key, ids: list[str]) -> bool:
        """Its own items, and those outside it that name it: entries, and what agents write about all."""
        scope = Scope.parse(key.scope)
        if scope.project:
            return scope.project == project
        if key.kind == "claude-mem" or project in key.name:  # claude-mem's work view mixes all projects
            return True
        roots = self._held[project] if scope.tier == "agent" else []
        names = [project, *roots, *map(self.home.paths.show, roots)]
        records = (self.store.record(each) for each in self.store.unshared(key).intersection(ids))
        return any(name in text for record in records for text in record.texts() for name in names)


def projects_at(checkouts: list[Checkout], folders: Sequence[str]) -> set[str]:
    roots = ((each.id, tree.root) for each in checkouts for tree in each.trees)
    return {project for project, root in roots if any(is_within(each, root) for each in folders if each)}
