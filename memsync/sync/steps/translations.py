"""Translations in one pass."""

from memsync.places.base import Place
from memsync.places.filters import Filters
from memsync.places.prompts.find import translated_places
from memsync.places.prompts.names import mark_affected, share_out
from memsync.reports import Answers, Report
from memsync.sync.steps import Step


class Translations(Step):
    def places(self, filters: Filters) -> tuple[list[Place], Report]:
        has_them = any(place.is_translation for place in self.found)
        return [] if has_them else translated_places(self.home, self.store, self.found), Report()

    def mark_dirty(self) -> None:
        mark_affected(self.store, self.found)

    def settle(self, places: list[Place], answers: Answers) -> Report:
        return share_out(self.store, places)
