"""Showing a new recovery key, and asking whether to encrypt."""

from memsync.cli.running import managing, may_offer, show
from memsync.commands import keys
from memsync.home import Home
from memsync.reports import Report
from memsync.terminal import confirm, say, warn, wrapped

_ENCRYPTING = (
    "Encrypting replaces memsync's commits there by a forced push. Trusted devices follow by themselves; "
    "others need the recovery key, or `memsync devices trust`. To do it later: `memsync setup --encrypt`"
)


def say_key(key: str) -> None:
    if not key:
        return
    warn("Store the recovery key in a password manager. New devices join with it, and", "")
    warn("nobody can reset it:", "")
    warn(f"  {key}", "bold")


def offer_encryption(home: Home, report: Report) -> int:
    """The one question about a plain repository on a host."""
    if not (may_offer(report) and keys.may_offer_encryption(home)):
        return 0
    say("The host can read your memory, and any secret in it that masking has missed.", "bold")
    say(wrapped(_ENCRYPTING))
    encrypt = confirm("Encrypt the repository? You are asked only once.", default=False)
    with managing(online=encrypt) as sync:
        keys.decide(sync.remote, encrypt)
    code = show(sync.report)
    if encrypt:
        say_key(keys.current(sync.remote))
        sync.home.config.save({("encrypted",): True})
    return code
