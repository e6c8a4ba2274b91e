"""Whose a row is. claude-mem has one database for all accounts, and says only which session made a row."""

import os
import sys
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from memsync.agents.table import Agent
from memsync.claude_mem.rows import Row
from memsync.fast.routes import FIRST, Account, note_sessions, noted_sessions
from memsync.home import Home


class Accounts:
    def __init__(self, home: Home, *, dry_run: bool) -> None:
        self._home, self._dry_run = home, dry_run

    @cached_property
    def _known(self) -> dict[str, set[Account]]:
        return noted_sessions(self._home.paths)

    @cached_property
    def _seconds(self) -> set[Account]:
        """An account's rows stay in the database, and more may come, when its space has been removed."""
        spaces = self._home.spaces
        noted = set().union(*self._known.values()) - {FIRST, *spaces.usual_variables.items()}
        return noted | {(variable, folder) for variable, folder, space in spaces.accounts if space}

    @cached_property
    def _others(self) -> set[Account]:
        return self._seconds - self._home.spaces.folders(self._home.spaces.own).items()

    @cached_property
    def _doubled(self) -> list[Agent]:
        variables = {variable for variable, _ in self._others}
        return [each for each in self._home.agents.known.values() if variables & set(each.variables)]

    @property
    def are_several(self) -> bool:
        return bool(self._others)

    def is_told(self, session: str) -> bool:
        return bool(session) and session in self._known

    def may_send(self, row: Row) -> bool | None:
        """None if its account cannot be told, as that of a work list never can."""
        if not self.are_several:
            return True
        sessions = filter(None, (row.session, *row.earlier_sessions))
        if accounts := set().union(*(self._learned.get(each, ()) for each in sessions)):
            return accounts.isdisjoint(self._others)
        platform = str(row.details.get("platform_source") or "")
        agents = [each for each in self._home.agents.known.values() if each.id.startswith(platform)]
        return True if agents and not any(each in self._doubled for each in agents) else None

    @cached_property
    def _learned(self) -> dict[str, set[Account]]:
        """With what the agents' folders show now, which is noted before they delete it."""
        found: dict[tuple[str, str], set[Account]] = defaultdict(set)
        for account in (FIRST, *self._seconds):
            for sign in self._signs(account):
                found[sign].add(account)
        new = []
        for (session, _), accounts in found.items():
            # A file that both reach, through a link, tells nothing.
            if accounts <= self._others or accounts.isdisjoint(self._others):
                known = self._known.setdefault(session, set())
                new += [(each, session) for each in accounts - known]
                known |= accounts
        if new and not self._dry_run:
            note_sessions(self._home.paths, new)
        return self._known

    def _signs(self, account: Account) -> Iterator[tuple[str, str]]:
        """Each session that an account's folder names, with the real file that does."""
        home = self._home
        variables = home.spaces.usual_variables if account == FIRST else dict([account])
        for agent in self._doubled:
            if account == FIRST or account[0] in agent.variables:
                roots = agent.roots(home.paths.home, variables, sys.platform)
                for each in agent.transcripts(roots, variables) if agent.transcripts else ():
                    yield each.name, os.path.realpath(each.path)
                yield from agent.past_sessions(roots)
