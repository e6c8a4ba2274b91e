"""The worker's job under `handoff.auto`. A transcript may be long, and no sync should wait for that."""

from memsync.automate.unattended import sync_unattended
from memsync.fast.log import Logged, log
from memsync.fast.queue import Request
from memsync.fast.snapshot import IdleCheck, Snapshot
from memsync.handoff.sending import after_turn
from memsync.home import Home
from memsync.system.environment import UNATTENDED, Environment, Paths


def serve(paths: Paths, environment: Environment, requests: list[Request]) -> None:
    environment = environment.with_variables({UNATTENDED: "1"})
    for folder in dict.fromkeys(each.folder for each in requests if each.folder):
        with Logged(paths, "handing off the session"):
            # Trust, claims and purges have to be the latest, and the turn's own sync may be another worker's.
            with IdleCheck(environment, Snapshot.load(environment)) as idle:
                if not idle.passes() and (failure := sync_unattended(environment, paths, idle).failure):
                    raise failure
            if sent := after_turn(Home.load(environment, paths), folder):
                log(paths, f"handed off {sent.handoff.name.id}")
    for request in requests:
        request.close()
