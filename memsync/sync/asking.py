"""A sync's answers: those that it was given, its strategy's, and those typed between its passes."""

import contextlib

from memsync.errors import MemsyncError
from memsync.reports import BOTH, CONFLICTS, EDIT, Answers, Pending, Report
from memsync.sync.options import Options
from memsync.system.config import Config, initialised_root


class Asking:
    def __init__(self, config: Config, options: Options) -> None:
        # Where only `init` has run, the checkout's config is the only one.
        with contextlib.suppress(MemsyncError):  # the scan of that checkout reports it
            root = "" if config.remote else initialised_root(options.folder)
            config = (root and Config.of_checkout(root)) or config
        self.strategy: str = options.strategy or config.get("strategy", "merge")
        self._given = dict(options.decisions)
        self._shown: dict[str, str] = {}
        self.answers = Answers(self._given, self.strategy == "lww", self._shown)
        self.prompt = options.prompt if self.strategy == "prompt" or "" in self._given.values() else None

    def ask(self, questions: list[Pending], report: Report) -> bool:
        """Whether any was answered. Another question about the same item waits, since it may now change."""
        answered: set[object] = set()
        for pending in filter(self._is_due, questions):
            subject = pending.id if pending.kind == "conflict" or not pending.key else pending.key
            if not self.prompt or subject in answered:
                continue
            self._shown[pending.id], self._given[pending.id] = pending.detail(False), ""
            choice = self.prompt(pending)
            if choice == EDIT:
                report.to_edit.append(pending.path)
                choice = BOTH if BOTH in pending.options else next(iter(pending.options))
            if choice:
                self._given[pending.id] = choice
                answered.add(subject)
        return bool(answered)

    def _is_due(self, pending: Pending) -> bool:
        if pending.id in self._shown:  # again only if a file was saved while the prompt was open
            return self._shown[pending.id] != pending.detail(False)
        return (self.strategy == "prompt" and pending.kind in CONFLICTS) or self._given.get(pending.id) == ""
