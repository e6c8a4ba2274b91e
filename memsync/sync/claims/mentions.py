"""A global setting or server that points into another space's project would tell its name, so it stays."""

import os
import re

from memsync.model.keys import Key, Scope
from memsync.places.base import Place
from memsync.places.projects import Checkout, matches_project
from memsync.reports import Report
from memsync.store.backups import Backup
from memsync.sync.options import Source

_KINDS = "setting", "server"
_HOME = r"(?:~|\{\{home\}\}|\$HOME|\$\{HOME\})\"?"


class Mentions(Source):
    _paths = ""  # a pattern for the other spaces' checkouts

    def places(self, checkouts: list[Checkout]) -> tuple[list[Place], Report]:
        home = self.home
        roots = {each.root for each in checkouts if each.kept and self._is_claimed(each)} - {home.paths.home}
        forms = [re.escape(root) for root in roots]
        shown = (home.paths.show(root).replace(os.sep, "/") for root in roots)
        forms += [_HOME + re.escape(each[1:]) for each in shown if each.startswith("~")]
        self._paths = "|".join(rf"{form}(?![\w.-])" for form in forms)
        return [], Report()

    def _is_claimed(self, checkout: Checkout) -> bool:
        """On this device, or on another."""
        held = (pattern for pattern, space in self.home.spaces.held.items() if space)
        names = checkout.id, checkout.root
        return checkout.foreign or any(matches_project(self.home, each, *names) for each in held)

    def apply(self, places: list[Place], checkouts: list[Checkout], backup: Backup, done: Report) -> Report:
        report = Report()
        for key, ids in self.store.unpublished().items() if self._paths else ():
            if self.withholds(key, ids) and self.store.is_live(key):
                text = f"{key.label} stays on this device, since it points into a project of another space"
                report.fact(text)
        return report

    def withholds(self, key: Key, ids: list[str]) -> bool:
        if not self._paths or key.kind not in _KINDS or Scope.parse(key.scope).project:
            return False
        texts = [text for record in self.store.own(key, ids) for text in record.texts()]
        texts += [key.name] * self.store.is_unseen(key)
        return any(re.search(self._paths, text) for text in texts)
