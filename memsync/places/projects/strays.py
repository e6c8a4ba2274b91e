"""Offering a checkout the memory that may be its own, where nothing proves it."""

import os

from memsync.home import Home
from memsync.places.projects.checkout import Checkout, Known, may_hold_files, memories_of
from memsync.places.projects.lineage import NEW, SAME, Lineage
from memsync.reports import Answers, Pending, Report

_OPTIONS = {SAME: "one project, with one memory", NEW: "two projects"}


class Strays:
    def __init__(self, home: Home, lineage: Lineage, known: dict[str, Known]) -> None:
        self._home = home
        self._lineage = lineage
        self._known = known
        self.missing: list[str] = []  # folders in which agents have worked, and that are not there

    def resembling(self, root: str, now: Known) -> list[str]:
        """For a checkout that is first seen: the projects with no remote that have gone from near it."""
        found = []
        is_blank = self._lineage.project(now["id"]) not in self._lineage.recorded
        for gone in dict.fromkeys(self.missing) if not now["remotes"] else ():
            (parent, name), known = os.path.split(gone), self._known.get(gone)
            if name != os.path.basename(root) and not (is_blank and parent == os.path.dirname(root)):
                continue
            if not known:
                found += [self._id_of(gone)] if self._has_notes(gone) else []
            elif self._is_stray(known) and not (known["commit"] and now["commit"]):  # else the commits tell
                found.append(known["id"])
        return found

    def offer(self, present: list[Checkout], answers: Answers) -> Report:
        report, project = Report(), self._lineage.project
        here = {project(self._known[each.root]["id"]) for each in present}
        gone = [self._known[root] for root in self._known.keys() & self.missing]
        by_commit = {each["commit"]: each["id"] for each in gone if each["commit"] and self._is_stray(each)}
        for root in (each.root for each in present):
            known = self._known[root]
            self._offer_namesakes(root, known, answers, report)
            for old in dict.fromkeys([*known.get("maybe", ()), by_commit.get(known["commit"])]):
                if not old or project(old) in here or old in known.get("not", ()):
                    continue
                summary = f"{self._home.paths.show(root)} may be {old} renamed, and can get its memory"
                choice = report.ask(Pending("project", None, summary, _OPTIONS, (root, old)), answers)
                if choice == SAME:
                    self._attach(root, old)
                    here.add(project(old))
                if choice:
                    known["not"] = [*known.get("not", ()), old]
        return report

    def _offer_namesakes(self, root: str, known: Known, answers: Answers, report: Report) -> None:
        lineage = self._lineage
        for other in known.get("namesakes", ()):
            if lineage.project(other) == lineage.project(known["id"]) or lineage.is_left(other, root, known):
                continue
            shown = self._home.paths.show(root)
            summary = f"{shown} may be a clone of {lineage.latest(other)}, and can get its memory"
            choice = report.ask(Pending("project", None, summary, _OPTIONS, (root, other)), answers)
            if choice == SAME:
                lineage.adopt(root, known, other)
                return
            if choice:
                known["namesakes"] = [each for each in known["namesakes"] if each != other]

    def _attach(self, root: str, old: str) -> None:
        known = self._known[root]
        gone = [each for at, each in self._known.items() if each["id"] == old and at != root]
        paths = [at for at, each in self._known.items() if each in gone]
        unseen = [each for each in self.missing if each not in self._known and self._id_of(each) == old]
        names = [name for each in gone for name in self._lineage.names(each)]
        known["was"] = sorted({*known.get("was", ()), *names, *paths, *unseen, old})
        for folder in unseen:  # as a checkout that has gone, whose memory folder is still read
            self._known[folder] = known | {"identity": "", "folders": [folder], "was": [*known["was"], root]}
        if not unseen:
            self._lineage.join(root, old, known)

    def _is_stray(self, known: Known) -> bool:
        return not known["remotes"] and self._lineage.project(known["id"]) in self._lineage.recorded

    def _id_of(self, folder: str) -> str:
        return self._home.paths.show(folder).replace(os.sep, "/")

    def _has_notes(self, folder: str) -> bool:
        return any(map(may_hold_files, memories_of(self._home, folder)))
