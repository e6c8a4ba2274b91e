"""Asking a device that was set up before settings could sync whether it wants that."""

from memsync.cli.home import load_home
from memsync.cli.running import may_offer, run_sync, show
from memsync.home import Home
from memsync.kinds import SETTINGS
from memsync.reports import Report
from memsync.terminal import confirm, say


def offer_settings(home: Home, report: Report) -> int:
    if not (may_offer(report) and home.config.is_unasked(SETTINGS)):
        return 0
    say("memsync can sync your agents' settings, permissions, hooks and plugins too.", "bold")
    say("This device keeps its own values until you choose. Credentials and unsafe switches never travel.")
    wanted = confirm("Sync settings? You are asked only once.", default=False)
    home.config.save({("resources", SETTINGS): wanted})
    return show(run_sync(load_home(), strategy="merge")) if wanted else 0
