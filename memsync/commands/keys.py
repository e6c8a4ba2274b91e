"""The recovery key: joining with it, showing it and changing it."""

from typing import NamedTuple

from memsync.errors import MemsyncError
from memsync.exchange.intake import Intake
from memsync.git.failures import RemoteError
from memsync.sync import pipeline
from memsync.sync.options import Options
from memsync.sync.run import Run
from memsync.system.config import Config
from memsync.system.paths import Paths
from memsync.trust import encryption, membership
from memsync.trust.graph import TrustGraph
from memsync.trust.notices import KEY


class Outlook(NamedTuple):
    needs_key: bool = False
    is_empty: bool = False


def look_ahead(paths: Paths, config: Config) -> Outlook:
    """What `setup` has to ask a person before it can start. Nothing is kept."""
    options = Options(dry_run=True, interactive=True)
    try:
        with pipeline.opened(paths, config, options) as run, pipeline.repository_of(run) as repository:
            repository.fetch()
            intake = Intake(run, repository)
            intake.read_notices()
            return Outlook(is_empty=intake.is_empty and not TrustGraph.load(run.state).key)
    except encryption.LockedError:
        return Outlook(needs_key=True)
    except RemoteError:
        return Outlook()  # the sync reports it


def require_key(run: Run) -> str:
    """The id of the current recovery key, which this device must have."""
    key = TrustGraph.load(run.state).key
    if not key:
        raise MemsyncError("the repository is not encrypted; `memsync setup --encrypt` converts it")
    encryption.seal_of(run)
    if key not in run.device.recovery_keys:
        raise MemsyncError("this device joined with an invite, and does not have the recovery key")
    return key


def was_made_here(run: Run) -> bool:
    key = TrustGraph.load(run.state).key
    return any(each.by == run.device.id and key in each.devices for each in run.store.notices.accepted(KEY))


def show(run: Run) -> str:
    return encryption.spelt(run.device.recovery_keys[require_key(run)])


def rotate(run: Run) -> str:
    """The old key vouches for nobody new, and the invites, which carry its data key, end."""
    old = require_key(run)
    membership.require_standing(run, "change the key")
    circle = TrustGraph.load(run.state)
    membership.take(run, encryption.new_key(run))
    if ended := {old, *circle.invites} - circle.retired.keys():
        membership.retire(run, dict.fromkeys(sorted(ended), ""))
    return show(run)
