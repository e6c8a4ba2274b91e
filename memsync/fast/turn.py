"""The hooks around each turn. They ask for a sync only if it has something to do, and never wait for it."""

import time

from memsync.events import PROMPT
from memsync.fast.queue import Request
from memsync.fast.snapshot import Snapshot
from memsync.system.stamps import stamp_of

PULL_EVERY = 300.0  # seconds
MOST_PATHS = 5000  # that a hook compares itself, in about 15 ms. With more, it leaves that to the worker


def is_off(snapshot: Snapshot | None, request: Request) -> bool:
    """The setting counts at once, also while the hooks are still installed."""
    if not snapshot or snapshot.settings.get("publish_each_turn", True):
        return False
    if snapshot.config and snapshot.config != stamp_of(snapshot.paths.config):
        return False  # it may have been turned on again
    tells_end = snapshot.replies.get(request.agent, {}).get("tells_end")
    return request.event == PROMPT or bool(tells_end and not snapshot.hands_off)


def is_due(snapshot: Snapshot | None, request: Request, *, is_awaited: bool = True) -> bool:
    """Whether the request needs a sync. What the last sync could not do is tried again with the next pull."""
    if request.event == PROMPT:  # that sync would publish what the agent is only beginning to edit
        return False
    if not snapshot:
        return True
    if is_off(snapshot, request):
        return False
    age = time.time() - max(snapshot.synced_at, snapshot.tried_at)
    if not 0 <= age < snapshot.settings.get("pull_every", PULL_EVERY):
        return True
    if not snapshot.database:  # the last sync broke down, or else one is under way
        return not snapshot.tried_at
    if (snapshot.hands_off and request.folder) or (is_awaited and snapshot.size > MOST_PATHS):
        return True
    return not snapshot.is_whole or snapshot.has_edits(request.folder)
