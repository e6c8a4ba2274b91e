"""Between claude-mem's projects, which are bare folder names, and the projects of a sync."""

import os
from collections.abc import Iterable
from fnmatch import fnmatchcase
from functools import cache

from memsync.claude_mem.rows import Row
from memsync.git.checkout import find_tree, normalise_url
from memsync.home import Home
from memsync.model.keys import Scope
from memsync.places.projects import Checkout, is_kept
from memsync.places.projects.spaces import space_of_names
from memsync.reports import Project, Report
from memsync.store.choices import Choices

_UNNAMED = "unknown-project"


def folder_of(project: str) -> str:
    """claude-mem calls a linked worktree `repository/worktree`."""
    return project.partition("/")[0] or _UNNAMED


class Folders:
    def __init__(self, home: Home, choices: Choices, checkouts: list[Checkout], only: str) -> None:
        """`only` is a folder of the one project to sync, or ""."""
        self._home = home
        self._choices = choices
        self._checkouts = checkouts
        self._patterns = home.spaces.kept
        self._by_name: dict[str, list[Checkout]] = {}
        for checkout in checkouts:
            self._by_name.setdefault(os.path.basename(checkout.root), []).append(checkout)
        self._identified = cache(self._identify)
        self._doubtful: set[str] = set()
        self._only = os.path.basename(find_tree(os.path.realpath(only)).main_root) if only else ""

    def is_wanted(self, project: str) -> bool:
        is_foreign = self._home.spaces.are_several and self._checkout(project).foreign
        return not is_foreign and (not self._only or folder_of(project) == self._only)

    def _checkout(self, project: str) -> Checkout:
        return self._identified(folder_of(project))

    def _identify(self, name: str) -> Checkout:
        checkouts = self._by_name.get(name, [])
        ids = {checkout.id for checkout in checkouts}
        given = self._home.config.get("projects.names", {}).get(name)
        project = self._choices.project(given or (min(ids) if len(ids) == 1 else name))
        same = [each for each in self._checkouts if each.id == project] if given else []
        kept = is_kept(self._home, name, project) or any(each.kept for each in checkouts + same)
        # All accounts share the database, so only a claim of the project gives its rows to a named space.
        spaces = {each.space for each in checkouts + same} or {space_of_names(self._home, name, project)}
        if spaces != {self._home.spaces.own}:
            return Checkout("", id=project, kept=True, foreign=True)
        if not kept and not given and self._could_be_kept(name, has_checkout=bool(checkouts)):
            self._doubtful.add(name)
            kept = True
        return Checkout(checkouts[0].root if len(ids) == 1 else "", id=project, kept=kept)

    def _could_be_kept(self, name: str, *, has_checkout: bool) -> bool:
        """Rows outlive their checkout, and a bare name does not say which remote or path it had."""
        if not has_checkout:
            return bool(self._patterns or self._home.spaces.accounts)
        inside_kept = (folder for each in self._checkouts if each.kept for folder in each.folders)
        if name in map(os.path.basename, inside_kept):
            return True
        ends = {normalise_url(pattern).rpartition("/")[2].lower() for pattern in self._patterns}
        return any(end.strip("*") and fnmatchcase(name.lower(), end) for end in ends)

    def is_kept(self, project: str) -> bool:
        return self._checkout(project).kept

    def scope(self, project: str) -> str:
        return self._checkout(project).scope("project-local")

    def project_of(self, row: Row) -> str:
        """Merging a kept project into another does not let its rows out."""
        return row.first_project if row.first_project and self.is_kept(row.first_project) else row.project

    def name_here(self, scope: str, project: str) -> str:
        """What claude-mem on this device calls the project of an item."""
        wanted = self._choices.project(Scope.parse(scope).project)
        name = folder_of(project)
        clones = [each for each in self._checkouts if each.id == wanted]
        names = [os.path.basename(each.root) for each in sorted(clones, key=lambda each: not each.trees)]
        if names and name not in names:
            return names[0] + project[len(name) :]
        if not names and wanted not in (name, "") and name in self._by_name:
            return wanted.replace("/", ":") + project[len(name) :]  # another repository has that name here
        return project

    def report(self, projects: Iterable[str]) -> Report:
        """List the projects that only claude-mem knows, so that `setup` shows them and can leave them out."""
        report = Report()
        listed = {checkout.id for checkout in self._checkouts}
        for name in sorted(set(map(folder_of, projects))):
            checkout = self._checkout(name)
            if checkout.id not in listed and not checkout.foreign:
                listed.add(checkout.id)
                report.projects.append(Project(checkout.id, checkout.root or "(claude-mem)", checkout.kept))
            if name in self._doubtful:
                report.fact(
                    f"claude-mem's rows of {name} stay on this device, "
                    "since it may be a project that is kept local",
                    f'to send them, add "{name}" = "{checkout.id}" under [projects.names] in '
                    + self._home.paths.show(self._home.config.path),
                )
        return report
