"""Telling what was recorded from a slot, or will be written to one."""

from memsync.model.keys import Key
from memsync.places.base import Place
from memsync.redact.placeholders import is_kept
from memsync.reports import ADDED, HERE, IN, MIRROR, OUT, Change, Report, Version
from memsync.store.slots import Slot, Values
from memsync.wording import count


def report_edit(
    report: Report, place: Place, slot: Slot, action: str, *versions: tuple[str, ...] | None
) -> None:
    """`versions` are the item's records before and after."""
    key = slot.key
    leaves = key.travels and not place.home.config.get("receive_only")
    if leaves or action != ADDED:  # a file that is merely seen for the first time, and stays, is no news
        before, after = (None if each is None else (key, each) for each in versions)
        about = place.store.device.name, place.provider, place.file(slot.name), (*place.agents,)
        report.changes.append(Change(OUT if leaves else HERE, action, key, *about, versions=(before, after)))


def report_masks(report: Report, place: Place, slot: Slot, before: Values) -> None:
    """Name the slot's new secrets, and have them found wherever else they turn up."""
    secrets = {name: value for name, value in slot.values.items() if not is_kept(name)}
    if secrets:
        place.store.finder.learn(list(secrets.values()))
    if names := [name for name in secrets if name not in before]:
        report.masked[place.show(slot.name)] = names
        if slot.key.whole != slot.key:
            report.units[place.show(slot.name)] = slot.key.whole.label


def report_skipped(report: Report, file: str, lines: int) -> None:
    text = f"{file} had {count(lines, 'line')} that had been deleted elsewhere; the backup keeps them"
    report.news(text, "memsync restore --list")


def written(
    place: Place, name: str, key: Key, action: str, before: Version | None, after: Version | None
) -> Change:
    """It is credited to the newest version that the slot lacks, preferring another device's."""
    store, slot = place.store, place.slots.get(name)
    history, me = store.history(key), store.device.id
    news = [head for head in history.heads if not slot or head not in slot.base] or history.heads
    records = (history.records[head] for head in news)
    origin = max(records, key=lambda record: (record.origin.device != me, record.at)).origin
    if slot and slot.base == history.heads:  # only a value changes
        marks = (store.slots.marks.of(key, secret, value) for secret, value in slot.owed.items() if value)
        origin = origin._replace(device=next((mark.by for mark in marks if mark.by), me))
    about = store.device_name(origin.device), origin.provider, place.file(name), (*place.agents,)
    return Change(MIRROR if origin.device == me else IN, action, key, *about, versions=(before, after))


def is_synced(places: dict[str, Place], slot: Slot) -> bool:
    """A slot outlasts its file's exclusion, and its agent's. Its values must not leave then."""
    place, name = places.get(slot.place), slot.name
    if not place or not place.is_usable or place.is_blocked(name) or slot.held:
        return False
    return name in place.entries  # only a scan fills these
