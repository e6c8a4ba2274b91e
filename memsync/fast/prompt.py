"""A turn's start: tell the model what has arrived since its last turn."""

from memsync.events import PROMPT
from memsync.fast.hook import Hook, answer
from memsync.fast.news import LONGEST, Listener, News, hand_over
from memsync.fast.turn import is_off
from memsync.system.environment import Environment

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memsync.fast.routes import Finder

_ROOM = LONGEST - 300  # bytes; the rest is for the heading and the last line


def prompt(agent: str, environment: Environment, find: "Finder") -> None:
    hook = Hook(PROMPT, agent, environment, find)
    if not hook.should_sync():
        return
    with hook.logged():
        reply, request = hook.credit() or {}, hook.request
        if reply.get("prompt") is not None and not is_off(hook.snapshot, request):
            arrivals = [
                (at, agents, folders, kind, text)
                for paths in hook.spaces()
                for at, agents, folders, kind, text in Listener(paths, request).hear(News(paths))
                if folders or kind not in reply["rereads"]
            ]
            hook.say(answer(reply["prompt"], [hand_over(arrivals, _ROOM)], "", new_skills=False))
