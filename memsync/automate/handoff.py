"""The worker's job under `handoff.auto`. It comes after the sync, which has brought trust up to date."""

from memsync.fast.log import Logged, log
from memsync.fast.queue import Request
from memsync.handoff.sending import after_turn
from memsync.home import Home
from memsync.system.environment import UNATTENDED, Environment, Paths


def serve(paths: Paths, environment: Environment, requests: list[Request]) -> None:
    for folder in dict.fromkeys(each.folder for each in requests if each.folder):
        with Logged(paths, "handing off the session"):
            if sent := after_turn(Home.load(environment.with_variables({UNATTENDED: "1"}), paths), folder):
                log(paths, f"handed off {sent.handoff.name.id}")
    for request in requests:
        request.close()
