"""A forced push that the host has refused: the new folders go in an ordinary commit, and only the past waits.

A notice tells every device, since the one that asked may be a container that never syncs again.
"""

from typing import TYPE_CHECKING

from memsync.git.failures import MovedError, RemoteError
from memsync.reports import URGENT, Note, Report
from memsync.store.notices import HISTORY, Notice
from memsync.trust import membership
from memsync.trust.manifest import Files
from memsync.trust.remote import CONVERTING, Remote

if TYPE_CHECKING:
    from memsync.git.repository import Repository

_TRIED = "rewrite tried"  # in the state: when this device was last refused, and why
_RETRY_AFTER = 86_400_000  # unattended, since each try fetches the whole history


def waiting(remote: Remote) -> list[Notice]:
    """The notices of commits that still have to go."""
    notices = remote.notices.accepted(HISTORY)
    ended = {each.body["commit"] for each in notices if not each.body["holds"]}
    return [each for each in notices if each.body["commit"] not in ended]


def end(remote: Remote) -> None:
    for commit in sorted({each.body["commit"] for each in waiting(remote)}):
        membership.issue(remote, HISTORY, commit=commit, holds="")
    remote.store.state.unset(_TRIED)


def _holds(remote: Remote) -> list[str]:
    return sorted({each.body["holds"] for each in waiting(remote)})


def push(remote: Remote, repository: "Repository", folders: dict[str, Files], message: str) -> None:
    last = repository.tip
    try:
        repository.push(folders, message, rewrite=True)
    except RemoteError as error:
        if error.offline or not last:
            raise
        repository.push(folders, message)
        holds = "the unencrypted records" if remote.rewrite == CONVERTING else "what was purged"
        membership.issue(remote, HISTORY, commit=last, holds=holds)
        remote.store.state.set(_TRIED, {"at": remote.store.now, "why": str(error)})
        repository.repack()
    else:
        end(remote)


def _tried_at(remote: Remote) -> int:
    """0 if this device has nothing to try."""
    notices = waiting(remote)
    if not notices or remote.receive_only or not remote.graph.vouched_for:
        return 0
    return int(remote.store.state.get(_TRIED, notices[-1].body)["at"])


def retry_at(remote: Remote) -> float:
    """When an unattended sync tries again, in seconds. 0 for never."""
    return (tried := _tried_at(remote)) and (tried + _RETRY_AFTER) / 1000


def is_to_retry(remote: Remote, *, is_typed: bool) -> bool:
    tried = _tried_at(remote)
    return bool(tried) and abs(remote.store.now - tried) > (0 if is_typed else _RETRY_AFTER)


def retry(remote: Remote, repository: "Repository", report: Report) -> None:
    """The latest commit is clean already, so its tree stays as it is."""
    try:
        # Somebody else's forced push, or a move to another repository, may have settled it.
        if repository.tip and repository.leads_to({each.body["commit"] for each in waiting(remote)}):
            repository.push({}, "Drop the earlier commits", rewrite=True)
    except MovedError:
        return  # the next sync tries again
    except RemoteError as error:
        if error.offline:
            raise
        remote.store.state.set(_TRIED, {"at": remote.store.now, "why": str(error)})
        return
    text = f"memsync's history on branch main no longer holds {' or '.join(_holds(remote))}"
    report.news(f"{text}. Other branches and tags are as they were")
    end(remote)


def tell(remote: Remote, report: Report) -> Note | None:
    if not (holds := _holds(remote)):
        return None
    report.more["rewrite_waits"] = True
    why = remote.store.state.get(_TRIED, {}).get("why", "The host has refused to replace it.")
    note = Note(
        f"The repository's history still holds {' and '.join(holds)}. {why} It takes one forced push "
        "to main, which a trusted device's sync tries (`memsync purge --keep-history` gives that up)",
        "memsync sync",
        level=URGENT,
    )
    report.notes[note] = True
    return note
