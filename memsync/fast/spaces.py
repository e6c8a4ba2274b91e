"""Serving every space of a device, so that a remote which does not answer delays no other."""

import _thread
import time

from memsync.fast.snapshot import IdleCheck, Snapshot
from memsync.system.environment import Environment, Paths
from memsync.system.stamps import stamp_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

_TURN_SECONDS = 0.2  # for which one remote's answer is awaited before the next is looked at


def served(paths: Paths, environment: Environment, has_default: bool = False) -> list[str]:
    """The named spaces and, unless the device does without it, the default one."""
    if not has_default:
        from memsync.system.config import Config, initialised_root

        has_default = bool(Config.load(paths.of("").config).remote or initialised_root(environment.folder))
    return [""] * has_default + paths.spaces()


class _Task:
    """Work in a thread, which does not keep the process from ending."""

    def __init__(self, work: "Callable[[], object]") -> None:
        self.error: BaseException | None = None
        self.done = _thread.allocate_lock()
        self.done.acquire()
        _thread.start_new_thread(self._run, (work,))

    def _run(self, work: "Callable[[], object]") -> None:
        try:
            work()
        except BaseException as error:
            self.error = error
        self.done.release()


def _as_finished(names: list[str], work: "Callable[[str], object]") -> "Iterator[tuple[str, _Task]]":
    tasks = {name: _Task(lambda name=name: work(name)) for name in names}  # type: ignore[misc]
    while tasks:
        for name in list(tasks):
            if tasks[name].done.acquire(timeout=_TURN_SECONDS):
                yield name, tasks.pop(name)


def side_by_side(names: list[str], work: "Callable[[str], object]") -> None:
    """Do the work for all spaces at once. The first error is raised when all have finished."""
    for error in [task.error for _, task in _as_finished(names, work) if task.error]:
        raise error


def in_turn(environment: Environment, names: list[str], publishes: bool) -> "Iterator[IdleCheck]":
    """For work that may ask a person. All remotes are asked at once, and those that fail come last."""
    checks: dict[str, IdleCheck] = {}

    def ask(name: str) -> None:
        inside = environment.in_space(name)
        checks[name] = IdleCheck(inside, last := Snapshot.load(inside), publishes)
        if not last or last.config != stamp_of(last.paths.config):
            time.sleep(2 * _TURN_SECONDS)  # which remote it has is not known, so the others go first
        if last:
            last.forget_changes()  # its turn may come much later
        if tip := checks[name].tip:
            tip.tip()

    failed = []
    for name, task in _as_finished(names, ask):
        if task.error:
            failed.append(name)
        else:
            yield checks[name]
    for name in failed:
        yield checks.get(name) or IdleCheck(environment.in_space(name), None)
