"""A key that was made here is not the repository's until it has reached it. Until then it can be given up."""

from collections.abc import Collection
from dataclasses import replace

from memsync.reports import URGENT, Report
from memsync.store.notices import KEY, PURGE, REJECT, RELEASE, RETIRE, Notice
from memsync.trust import encryption
from memsync.trust.notices import signed
from memsync.trust.remote import CONVERTING, Remote

_TO_RESEAL = "to reseal"  # in the state: what notices said that were sealed with a key that has gone
_UNTOLD = "key given up"  # in the state, until a person has been told


def unsent(remote: Remote, arrived: Collection[Notice] = ()) -> list[Notice]:
    """The notices that bring in such keys. `arrived` are in the repository, though a push seemed to fail."""
    notices = [each for each in remote.notices.never_published() if each not in arrived]
    keys = {each.devices[0] for each in notices if each.type == KEY}
    if keys:
        keys -= {each.devices[0] for each in remote.notices.all() if each.type == KEY and each not in notices}
    made = [each for each in notices if each.type == KEY and each.devices[0] in keys]
    vouching = [each for each in notices if each.by in keys]
    moments = {each.body["at"] for each in vouching}  # a rotation retires the old key in the same moment
    return made + vouching + [each for each in notices if each.type == RETIRE and each.body["at"] in moments]


def is_first(remote: Remote, notices: list[Notice]) -> bool:
    """Whether the repository would be plain without these."""
    return bool(notices) and all(each in notices for each in remote.notices.accepted(KEY))


def _retired_without(remote: Remote, notices: list[Notice]) -> dict[str, dict[str, object]]:
    ended = {device for each in notices if each.type == RETIRE for device in each.devices}
    return {device: about for device, about in remote.graph.retired.items() if device not in ended}


def give_way(remote: Remote, arrived: list[Notice], *, others_began: bool) -> None:
    """To a trusted device's key that got there first, or to whoever has started the repository meanwhile."""
    if not (mine := unsent(remote, arrived)):
        return
    graph, me = remote.graph, remote.device.id
    without = replace(graph, retired=_retired_without(remote, mine))
    valid = without.update(me, [each for each in remote.notices.all() if each not in mine])
    number = min(each.body["number"] for each in mine if each.type == KEY)
    is_overtaken = any(each.type == KEY and each.body["number"] >= number for each in valid)
    is_late = others_began and is_first(remote, mine) and remote.rewrite != CONVERTING
    if not (is_overtaken or is_late):
        return
    if is_late and without.members == [me]:
        graph.roots = []  # trust starts with the others
    give_up(remote, mine)
    remote.store.state.set(_UNTOLD, True)


def give_up(remote: Remote, notices: list[Notice]) -> None:
    """No record has been sealed with these keys, since that happens as it leaves."""
    state, device = remote.store.state, remote.device
    sealed = [each for each in remote.notices.never_published() if each.type in (PURGE, RELEASE, REJECT)]
    bodies = [each.body | {"content": encryption.unsealed(remote, [each])} for each in sealed]
    state.set(_TO_RESEAL, state.get(_TO_RESEAL, []) + bodies)
    for notice in notices + sealed:
        remote.notices.drop(notice)
        if notice.type == KEY:
            device.recovery_keys.pop(notice.devices[0], None)
            device.data_keys.pop(notice.devices[0], None)
    if remote.rewrite == CONVERTING:
        remote.rewrite = PURGE if any(each.type == PURGE for each in sealed) else ""
    remote.graph.retired = _retired_without(remote, notices)
    remote.update_graph()


def resealed(remote: Remote) -> list[Notice]:
    """The notices that were sealed with a key that has been given up, under the one that holds now."""
    if not (bodies := remote.store.state.get(_TO_RESEAL)):
        return []
    seal = encryption.seal_of(remote)
    remote.store.state.unset(_TO_RESEAL)
    return [signed(remote.device.key, body | {"content": seal.value(body["content"])}) for body in bodies]


def tell(remote: Remote, report: Report, *, is_seen: bool) -> None:
    """A person has stored that key, so this is repeated until one has seen it."""
    state = remote.store.state
    if state.get(_UNTOLD):
        text = "Another device was first, so the recovery key that was made here is void"
        if not remote.graph.key:
            report.note(text, level=URGENT)
        else:
            report.note(f"{text}. Store the one from `memsync key show` in its place", level=URGENT)
        if encryption.is_known_to_retired(remote):
            report.note(
                "A retired device has been sent the repository's key", "memsync key rotate", level=URGENT
            )
        if is_seen:
            state.unset(_UNTOLD)
    if report.failure and (notices := unsent(remote)):
        text = "The new recovery key has not reached the repository, and nothing is published until it does"
        if is_first(remote, notices):
            report.note(f"{text}. To do without encryption", "memsync setup --plain", level=URGENT)
        else:
            report.note(f"{text}. Keep the old one too", level=URGENT)
