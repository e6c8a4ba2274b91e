"""`memsync hook EVENT --agent ID`: what agents run. It never prompts, never fails and barely waits."""

import os
import sys
import time

from memsync.errors import explained
from memsync.fast.log import Logged, log
from memsync.fast.patience import wait_for
from memsync.fast.payload import answer, read_request
from memsync.fast.queue import END, IN_WORKER, START, TURN, WORK, Request
from memsync.fast.snapshot import Snapshot
from memsync.system.environment import Environment
from memsync.system.paths import Paths

TIMER = "timer"
BUDGET = 2.0  # seconds that a session's start may wait for the pull
RECENT = 10.0  # seconds for which a sync counts as just done
_GRACE = 0.6  # seconds past the budget, for the briefing
_POLL_SECONDS = 0.005


def run(arguments: list[str]) -> int:
    words = [part for argument in arguments for part in argument.split("=", 1)]
    event = next((word for word in words if word in (START, END, TURN, WORK, TIMER)), "")
    agent = words[words.index("--agent") + 1] if "--agent" in words[:-1] else ""
    if words[:1] == ["checkpoint"]:
        from memsync.workspace.hook import fire

        return fire(agent)
    if event == TIMER:
        from memsync.automate.timer import tick

        return tick()
    try:
        if event == WORK:
            from memsync.automate.worker import work

            work()
        elif not event:
            print(f"memsync: a hook is {START}, {END} or {TURN}", file=sys.stderr)
        elif not os.environ.get(IN_WORKER):
            _fire(event, agent)
    except KeyboardInterrupt:
        pass  # the request is on disk, and an agent shows any other exit as a hook's error
    except Exception as error:
        print(f"memsync: {explained(error)}", file=sys.stderr)
    return 0


def is_current(snapshot: Snapshot | None, folder: str) -> bool:
    if not snapshot or not 0 <= time.time() - snapshot.synced_at < RECENT:
        return False
    from memsync.memory.layout import spool

    # That another session has started is no reason to sync for this one.
    snapshot.stamps.pop(spool(snapshot.paths), None)
    return snapshot.unchanged(folder)


def _fire(event: str, agent: str) -> None:
    began = time.time()
    snapshot = Snapshot.load(Environment.current())
    paths = snapshot.paths if snapshot else Paths.find()
    request = read_request(event, agent)
    if not os.path.exists(paths.config):
        return
    with Logged(paths, f"{event} {agent}"):
        if event == START:
            text = _start(paths, snapshot, request, began)
        else:
            request.submit(paths)
            text = "{}" if agent == "antigravity" else ""  # it reads every hook's output as JSON
        if text:
            sys.stdout.buffer.write(text.encode(errors="replace") + b"\n")
            sys.stdout.flush()


def _start(paths: Paths, snapshot: Snapshot | None, request: Request, began: float) -> str:
    from memsync.fast.news import LONGEST, News, hand_over, warning

    current = is_current(snapshot, request.folder)
    deadline = began + (snapshot.settings.get("budget", BUDGET) if snapshot else BUDGET)
    if not current:
        request.submit(paths)
        if not _served(request, deadline - time.time()):
            log(paths, f"{START} {request.agent}: the pull goes on in the background")
        snapshot = Snapshot.load(Environment.current())
    briefing = _briefing(paths, request, max(deadline - time.time(), 0) + _GRACE)
    if current:
        request.pull = False
        request.submit(paths)  # only so that the session's start is journalled
    news = News(paths)
    arrivals = news.for_session(request.agent, request.folder, began)
    context = [hand_over(request.agent, arrivals, max(LONGEST - len(briefing), LONGEST // 4)), briefing]
    # The snapshot is out of date until the worker has published too.
    line = warning(news.attention if news.at >= began or not snapshot else snapshot.attention, snapshot)
    new_skills = any(kind == "skill" for *_, kind, _ in arrivals)
    return answer(request.agent, "\n\n".join(filter(None, context)), line, new_skills=new_skills)


def _briefing(paths: Paths, request: Request, seconds: float) -> str:
    texts: list[str] = []

    def write() -> None:
        with Logged(paths, "the briefing"):
            from memsync.memory.briefing import for_hook

            texts.append(for_hook(paths, request.folder, request.agent))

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
