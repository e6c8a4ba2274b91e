"""The recovery key: choosing to have one, joining with it, showing it and changing it."""

from memsync.errors import MemsyncError
from memsync.exchange import waiting
from memsync.exchange.connection import repository_of
from memsync.exchange.receive import Intake
from memsync.git.failures import RemoteError
from memsync.home import Home
from memsync.reports import Report
from memsync.store.notices import PLAIN
from memsync.store.store import opened
from memsync.sync import pipeline
from memsync.sync.options import Options
from memsync.trust import encryption, membership
from memsync.trust.remote import Joining, Remote


def is_locked(home: Home, key: str = "") -> bool:
    """Whether `setup` has to ask a person for the key. A wrong one is an error. Nothing is kept."""
    try:
        with pipeline.locked(home, Options(dry_run=True)) as store:
            remote = Remote(home.config, store, Joining(key))
            with repository_of(remote, home.environment, interactive=True) as repository:
                repository.fetch()
                Intake(remote, repository, Report()).read_notices()
    except RemoteError as error:  # the sync reports any other
        return isinstance(error, encryption.LockedError)
    return False


def ask_for_approval(home: Home, interactive: bool) -> bool:
    """Make this device known to the others, which can then send it the key. False if that cannot help."""
    with pipeline.locked(home, Options()) as store:
        remote = Remote(home.config, store)
        if remote.can_be_approved:
            with repository_of(remote, home.environment, interactive) as repository:
                waiting.announce(remote, repository)
        return remote.can_be_approved


def may_offer_encryption(home: Home) -> bool:
    with opened(home) as store:
        remote = Remote(home.config, store)
        return remote.is_undecided and remote.graph.vouched_for and not remote.receive_only


def decide(remote: Remote, encrypt: bool) -> None:
    """Settle it for every device."""
    if remote.graph.key:  # on another device, meanwhile
        return
    if encrypt:
        membership.convert(remote)
    else:
        membership.issue(remote, PLAIN)


def current(remote: Remote) -> str:
    """The recovery key, if this device has it. After a sync, that may not be the one that it made."""
    recovery = remote.device.recovery_keys.get(remote.graph.key)
    return encryption.spelt(recovery) if recovery else ""


def require_key(remote: Remote) -> str:
    """The id of the current recovery key, which this device must have."""
    key = remote.graph.key
    if not key:
        raise MemsyncError("the repository is not encrypted; `memsync setup --encrypt` converts it")
    encryption.seal_of(remote)
    if key not in remote.device.recovery_keys:
        raise MemsyncError("this device joined with an invite, and does not have the recovery key")
    return key


def show(remote: Remote) -> str:
    return encryption.spelt(remote.device.recovery_keys[require_key(remote)])


def rotate(remote: Remote) -> None:
    """The old key vouches for nobody new, and the invites, which carry its data key, end."""
    old = require_key(remote)
    membership.require_trusted(remote, "change the key")
    ended = {old, *remote.graph.invites} - remote.graph.retired.keys()
    membership.take(remote, encryption.new_key(remote))
    if ended:
        membership.retire(remote, dict.fromkeys(sorted(ended), ""))
