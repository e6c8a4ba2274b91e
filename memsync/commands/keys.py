"""The recovery key: joining with it, showing it and changing it."""

from typing import NamedTuple

from memsync.errors import MemsyncError
from memsync.exchange.connection import repository_of
from memsync.exchange.receive import Intake
from memsync.git.failures import RemoteError
from memsync.home import Home
from memsync.reports import Report
from memsync.store.notices import KEY
from memsync.sync import pipeline
from memsync.sync.options import Options
from memsync.trust import encryption, membership
from memsync.trust.remote import Remote


class Outlook(NamedTuple):
    needs_key: bool = False
    is_empty: bool = False


def look_ahead(home: Home) -> Outlook:
    """What `setup` has to ask a person before it can start. Nothing is kept."""
    try:
        with pipeline.locked(home, Options(dry_run=True)) as store:
            remote = Remote(home.config, store)
            with repository_of(remote, home.environment, interactive=True) as repository:
                repository.fetch()
                intake = Intake(remote, repository, Report())
                intake.read_notices()
                return Outlook(is_empty=intake.is_empty and not remote.graph.key)
    except encryption.LockedError:
        return Outlook(needs_key=True)
    except RemoteError:
        return Outlook()  # the sync reports it


def require_key(remote: Remote) -> str:
    """The id of the current recovery key, which this device must have."""
    key = remote.graph.key
    if not key:
        raise MemsyncError("the repository is not encrypted; `memsync setup --encrypt` converts it")
    encryption.seal_of(remote)
    if key not in remote.device.recovery_keys:
        raise MemsyncError("this device joined with an invite, and does not have the recovery key")
    return key


def was_made_here(remote: Remote) -> bool:
    made = [each for each in remote.notices.accepted(KEY) if each.by == remote.device.id]
    return any(remote.graph.key in each.devices for each in made)


def show(remote: Remote) -> str:
    return encryption.spelt(remote.device.recovery_keys[require_key(remote)])


def rotate(remote: Remote) -> str:
    """The old key vouches for nobody new, and the invites, which carry its data key, end."""
    old = require_key(remote)
    membership.require_trusted(remote, "change the key")
    ended = {old, *remote.graph.invites} - remote.graph.retired.keys()
    membership.take(remote, encryption.new_key(remote))
    if ended:
        membership.retire(remote, dict.fromkeys(sorted(ended), ""))
    return show(remote)
