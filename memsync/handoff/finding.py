"""The sessions that agents have had in a project on this device."""

import contextlib
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import islice
from typing import NamedTuple

from memsync.agents.table import Agent
from memsync.agents.transcripts import Transcript
from memsync.errors import UnreadableError
from memsync.handoff.conversation import records
from memsync.home import Home
from memsync.memory.capture.session import Session
from memsync.places.projects import Checkout, Projects
from memsync.store.store import Store
from memsync.system.stamp_log import StampLog

_OPENING = 2_000  # records, among which a session names its folder and its goal


class Found(NamedTuple):
    agent: Agent
    transcript: Transcript
    opening: Session  # not masked
    checkout: Checkout | None

    @property
    def id(self) -> str:
        return self.opening.id or self.transcript.name


def _opening(transcript: Transcript) -> Session:
    session = Session()
    with contextlib.suppress(OSError, UnreadableError):
        session.works_in(transcript.folder())
        for record in islice(records(transcript), _OPENING):
            transcript.reader(session, record)
            if (session.goal or session.outcome) and session.folders:
                break
    return session


def sessions(home: Home, store: Store, agents: Iterable[Agent]) -> Iterator[Found]:
    """Newest first, without subagents'. Each is opened only when it is asked for."""
    listed: list[tuple[Agent, Transcript]] = []
    for agent in agents:
        with contextlib.suppress(UnreadableError):  # a broken database must not hide other agents' sessions
            if agent.transcripts:
                found = agent.transcripts(home.agents.roots[agent.id], home.environment.variables)
                listed += [(agent, each) for each in found]
    look_up = cache(Projects(home, store, StampLog()).look_up)
    for agent, transcript in sorted(listed, key=lambda each: -each[1].written):
        if not (opening := _opening(transcript)).ignored:
            yield Found(agent, transcript, opening, look_up(opening.folders[0]) if opening.folders else None)


def of_project(home: Home, store: Store, agents: Iterable[Agent], checkout: Checkout) -> Iterator[Found]:
    found = (each for each in sessions(home, store, agents) if each.opening.goal or each.opening.outcome)
    return (each for each in found if each.checkout and each.checkout.id == checkout.id)
