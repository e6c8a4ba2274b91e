"""Files that stay on this device: finding the credentials among a place's files, and telling of them all."""

import contextlib
import os
import shlex

from memsync import causes
from memsync.model.content import DATA, blob_of
from memsync.model.keys import Key
from memsync.places import credentials
from memsync.places.base import Place
from memsync.places.files import FolderPlace
from memsync.reports import URGENT, Report
from memsync.store.store import Store
from memsync.wording import first_few


def keep_credentials(place: Place) -> None:
    """Take them out of a place that has just been listed. A file is opened only if it is new or suspect."""
    if not isinstance(place, FolderPlace):
        return
    for name, stamp in list(place.entries.items()):
        file, slot = (
            name if name.endswith(place.row.suffix) else name + place.row.suffix,
            place.slots.get(name),
        )
        is_new = not (slot and stamp and slot.stamp == stamp) and not place.is_markdown(name)
        if is_new or credentials.is_suggested_by(file):
            with contextlib.suppress(OSError):  # reading it reports that
                if credentials.is_by_content(file, credentials.head_of(place.file(name))):
                    place.keep_here(name, credentials.WHY)


def tell_what_stays(store: Store, place: Place, report: Report) -> None:
    """One line for each skill and cause, and one for what the repository has got already."""
    groups: dict[tuple[str, str], list[str]] = {}
    for name, why in sorted(place.staying.items()):
        groups.setdefault((place.unit(name), why), []).append(name)
    travelling = (
        {place.unit(name) for name, slot in place.slots.items() if slot.key.travels} if groups else ()
    )
    for (unit, why), names in groups.items():
        if place.tree and unit not in travelling and unit not in names:
            continue  # git carries it
        outermost = [name for name in names if not place.is_blocked(name.rpartition("/")[0])]
        if there := [name for name in outermost if os.path.lexists(place.file(name))]:
            report.fact(f"{_listed(place, there)} left out: {why}")
        slots = [place.slots[name] for name in names if name in place.slots]
        published = [slot for slot in slots if store.is_published(slot.key)]
        for slot in published if why == credentials.WHY else ():
            if _has_leaked(store, slot.key, place.file(slot.name)):
                text = f"{place.show(slot.name)} is in the repository. Replace that credential, then run"
                report.note(text, _purging(slot.key), level=URGENT)
        if published and why != credentials.WHY:
            text = f"{_listed(place, [slot.name for slot in published])} in the repository already"
            report.note(
                f"{text}. To remove one", _purging(published[0].key), standing=True, cause=causes.PUBLISHED
            )


def _listed(place: Place, names: list[str]) -> str:
    first, *others = names
    shown = first_few([place.show(first), *(name.partition("/")[2] for name in others)])
    return f"{shown} {'are' if others else 'is'}"


def _purging(key: Key) -> str:
    return f"memsync purge {shlex.quote(str(key))}"


def _has_leaked(store: Store, key: Key, file: str) -> bool:
    """Not if all that was published is a placeholder, or the text that stood there before the value."""
    for record in filter(store.holder, store.history(key).records):
        content = store.content(key, (record,))
        blob = blob_of(content.fields)
        text = str(content.fields.get(DATA) or content.text)
        data = store.blob(blob) if blob and store.has_blob(blob) else text.encode()
        is_whole = bool(data.strip()) and b"{{secret:" not in data
        head, name = data[: credentials.HEAD_BYTES], f"{os.path.dirname(key.name)}/{os.path.basename(file)}"
        if is_whole and (credentials.is_by_name(key.name) or credentials.is_by_content(name, head)):
            return True
    return False
