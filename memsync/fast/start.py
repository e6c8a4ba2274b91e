"""A session's start: wait briefly for a pull, then tell the agent what is new."""

import os
import time

from memsync.events import START
from memsync.fast.hook import Hook, answer, wait_for
from memsync.fast.log import Logged, log
from memsync.fast.news import LONGEST, Listener, News, about_handoff, hand_over, size, warning
from memsync.fast.queue import Request
from memsync.fast.snapshot import Snapshot, about_moved, moved
from memsync.system.environment import Environment, Paths

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from memsync.fast.routes import Finder

    # Given a request's folder, agent and `with_default`, and the seconds left of the budget.
    Briefer = Callable[[Paths, str, str, bool, float], str]

BUDGET = 2.0  # seconds that a session's start may wait for the pull
RECENT = 10.0  # seconds for which a sync counts as just done
_GRACE = 0.6  # seconds past the budget, for the briefing
_POLL_SECONDS = 0.005


def start(agent: str, environment: Environment, brief: "Briefer", find: "Finder") -> None:
    began = time.time()
    hook = Hook(START, agent, environment, find)
    if not hook.should_sync():
        return
    paths, request, snapshot = hook.paths, hook.request, hook.snapshot
    with hook.logged():
        if (reply := hook.credit()) is None:
            return
        agent, current = request.agent, is_current(snapshot, request.folder)
        deadline = began + (snapshot.settings.get("budget", BUDGET) if snapshot else BUDGET)
        listener, *others = (Listener(each, request) for each in hook.spaces())
        if not current:
            request.submit(paths, environment)
            if not _served(request, deadline - time.time()):
                log(paths, f"{START} {agent}: the pull goes on in the background")
            snapshot = Snapshot.load(hook.environment)
        briefing = _briefing(brief, paths, request, max(deadline - time.time(), 0) + _GRACE)
        if current:
            request.pull = False
            request.submit(paths, environment)  # only so that the session's start is journalled
        news = News(paths)
        arrivals = listener.hear(news, since=began)
        for other in others:
            arrivals += other.hear(News(paths.of("")), since=began)
        room = LONGEST - size(briefing)
        context = ["" if reply.get("loads_later") else hand_over(arrivals, room), briefing]
        # The snapshot is out of date until the worker has published too.
        attention = news.attention if news.at >= began or not snapshot else snapshot.attention
        # Only the hook knows which folder its agent runs with: a worker may be another session's.
        strange = moved(snapshot.variables, environment, snapshot.accounts) if snapshot else []
        lines = dict.fromkeys([*attention, *(": ".join(about_moved(name)) for name in strange)])
        line = "\n".join(filter(None, (warning(list(lines), snapshot), about_handoff(paths, request.folder))))
        new_skills = any(kind == "skill" for *_, kind, _ in arrivals)
        told = answer(reply.get("start", {}), context, line, new_skills=new_skills)
        hook.say(told or reply.get("other", ""))


def is_current(snapshot: Snapshot | None, folder: str) -> bool:
    """Whether a sync has just run, and nothing has changed on this device since."""
    if not snapshot or not 0 <= time.time() - snapshot.synced_at < RECENT:
        return False
    return snapshot.unchanged(folder, but_for_sessions=True)


def _briefing(brief: "Briefer", paths: Paths, request: Request, seconds: float) -> str:
    texts: list[str] = []
    spare = max(seconds - _GRACE, 0)

    def write() -> None:
        with Logged(paths, "the briefing"):
            texts.append(brief(paths, request.folder, request.agent, request.with_default, spare))

    wait_for(write, seconds)
    if not texts:
        log(paths, f"{START} {request.agent}: the briefing was not ready in time")
    return "".join(texts)


def _served(request: Request, seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while os.path.exists(request.path):
        if time.monotonic() >= deadline:
            return False
        time.sleep(_POLL_SECONDS)
    return True
