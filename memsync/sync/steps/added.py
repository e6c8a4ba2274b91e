"""Added paths in one pass."""

from memsync.places.added.find import ask, find
from memsync.places.base import Place
from memsync.places.filters import Filters
from memsync.reports import Answers, Report
from memsync.sync.steps import Step


class AddedPaths(Step):
    def places(self, filters: Filters) -> tuple[list[Place], Report]:
        places, report = find(self.home, self.store, self.found, filters)
        known = {place.id for place in self.found}
        return [place for place in places if place.id not in known], report

    def settle(self, places: list[Place], answers: Answers) -> Report:
        report, self.unfinished = ask(self.store, places, answers)
        return report
