"""The comment by which a translation is known, on any device and with no state."""

import os
import re
from typing import NamedTuple

from memsync.errors import UnreadableError
from memsync.formats import front_matter
from memsync.model.content import DATA, Content
from memsync.model.keys import Key
from memsync.places.base import Place
from memsync.places.folders.roots import SKILL_FILE
from memsync.store.store import Store

_LINE = "# memsync: translated for {} from {}'s {}. Without this line it is a separate one.\n"
_SIGN = "# memsync: translated for"
_PATTERN = rf"(?m)^{_SIGN} (\S+) from (\S+)'s (.+)\. Without this line.*\n"
_HEAD_BYTES = 8192
_SUFFIX = r"(\.agent|\.prompt)?\.(md|toml)$"


class Mark(NamedTuple):
    target: str
    source: str
    name: str

    def is_of(self, kind: str, unit: str) -> bool:
        """Else the copy has been given another name."""
        kind = "subagent" if kind == "subagent" else "command"
        return label(kind, self.name) == label(kind, unit)

    def put_in(self, text: str) -> str:
        fence = text[: text.index("\n") + 1] if text.startswith("---") else ""
        return fence + _LINE.format(*self) + text.removeprefix(fence)


def unmarked(text: str) -> str:
    return re.sub(_PATTERN, "", text, count=1)


def mark_of(path: str) -> Mark | None:
    """Raises OSError."""
    if not os.path.isfile(path):
        return None
    with open(path, "rb") as file:
        return _mark_in(file.read(_HEAD_BYTES).decode("utf-8-sig", "replace"))


def _mark_in(text: str) -> Mark | None:
    found = re.search(_PATTERN, text[:_HEAD_BYTES]) if _SIGN in text else None
    return Mark(*found.groups()) if found else None


def stem(name: str) -> str:
    return re.sub(_SUFFIX, "", name)


def label(kind: str, name: str) -> str:
    """What a file is called by, in the letters that every agent takes. Only a command's folder counts."""
    called = stem(name) if kind == "command" else stem(name).rpartition("/")[2]
    return re.sub(r"[^\w]+", "-", called.lower()).strip("-")


def leave_translations(place: Place) -> None:
    """Take them out of a place that has just been listed. One that was copied or renamed is its own."""
    for name in sorted(place.entries.keys() - place.slots.keys()):
        unit = place.unit(name)
        try:
            mark = mark_of(place.file(name)) if name in (unit, f"{unit}/{SKILL_FILE}") else None
        except OSError:
            continue  # reading it reports that
        if mark and mark.target in place.agents and mark.is_of(place.kind, unit):
            place.blocked.add(unit)
            place.entries = {each: at for each, at in place.entries.items() if place.unit(each) != unit}


def is_echo(store: Store, key: Key) -> bool:
    """Whether an item is a translation that version 0.1 has published, as it came there with dotfiles."""
    main = key._replace(name=f"{key.unit}/{SKILL_FILE}") if key.kind == "skill" else key
    if not store.is_live(main):
        return False
    try:
        mark = _mark_in(text_of(store.content(main)))
    except UnreadableError:
        return False
    if not (mark and mark.is_of(key.kind, key.unit)):
        return False
    return any(
        not each.parents and each.origin.provider == mark.target for each in store.history(main).in_order()
    )


def text_of(content: Content) -> str:
    """A file that is too large to be stored as text gives none."""
    data = content.fields.get(DATA, "")
    try:
        return front_matter.join(content.fields, content.text) or (data if isinstance(data, str) else "")
    except (TypeError, AttributeError, ValueError):  # any device that can push chooses these fields
        raise UnreadableError("its record has a malformed field") from None
