"""A file's bytes to masked content and back: Markdown by lines and fields, anything else as one value.

Masking loads re2, which takes 7 ms, so it is imported only when a file is read or has a secret to put back.
"""

from typing import Any

from memsync.agents import RULE_DIALECTS
from memsync.errors import UnreadableError, UnwritableError
from memsync.formats import blocks, front_matter, rules
from memsync.formats.text import decode, encode
from memsync.kinds import Layout
from memsync.model.content import DATA, MAX_LINES, Content, blob_of
from memsync.places.base import STYLE, Place, Raw, Reading, Rendering
from memsync.redact.placeholders import names_in
from memsync.store.slots import Values

LACKS = "lacks the secret "
_MAX_KEYS = 1000
_INLINE_BYTES = 256 << 10


def read_markdown(place: Place, data: bytes, values: Values, before: Content) -> Reading:
    from memsync.redact.mask import mask_text

    text, style = decode(data)
    if text.count("\n") > MAX_LINES:
        raise UnreadableError(f"it has more than {MAX_LINES} lines")
    if text.count("\n") > _MAX_KEYS and len(front_matter.split(text)[0]) > _MAX_KEYS:
        raise UnreadableError(f"its front matter has more than {_MAX_KEYS} keys")
    full = _last_text(place, before)
    agents = _audience(place)
    masked, values = mask_text(text, place.store.finder, values, blocks.hide(full, agents), markdown=True)
    fields, body = _split(place, blocks.reveal(masked, full, agents))
    return Reading(Content(fields | ({STYLE: style} if style else {}), body), values)


def write_markdown(
    place: Place, content: Content, values: Values, old: Raw | None, was: Content
) -> Rendering:
    full, notes = _join(place, content)
    agents = _audience(place)
    before = blocks.hide(_last_text(place, was), agents) if values else ""
    text, values, lacking = _unmask(blocks.hide(full, agents), values, before)
    style = str(content.fields.get(STYLE, ""))
    if place.layout is Layout.FOLDERS and not place.home.agents.known[place.provider].takes_bom:
        style = style.replace("bom", "")
    seen = _split(place, full)[0] if place.row.dialect else dict(content.fields)
    return Rendering(Raw(encode(text, style, old and old.data)), values, seen, notes + lacking)


def fields_as_read(place: Place, content: Content) -> dict[str, Any]:
    return _split(place, _join(place, content)[0])[0]


def read_value(place: Place, data: bytes, values: Values, before: Content, *, prose: bool) -> Reading:
    from memsync.redact.mask import mask_text

    store = place.store
    text = _as_text(data)
    if text is None:
        if store.finder.find_in_bytes(data):
            raise UnreadableError("it holds what looks like a secret, and only text can be masked")
        return Reading(Content({DATA: {"blob": store.put_blob(data)}}), {})
    last = _value_text(place, before)
    if last.startswith("#!") and "\r" not in last:
        text = text.replace("\r\n", "\n")  # saved on Windows, it would no longer start
    masked, values = mask_text(text, store.finder, values, last, markdown=prose)
    value = masked if len(masked) <= _INLINE_BYTES else {"blob": store.put_blob(masked.encode())}
    return Reading(Content({DATA: value}), values)


def write_value(place: Place, content: Content, values: Values, old: Raw | None, was: Content) -> Rendering:
    data = _value_bytes(place, content)
    notes: list[str] = []
    if (masked := _as_text(data)) is not None:
        text, values, notes = _unmask(masked, values, _value_text(place, was) if values else "")
        if old and text.startswith("#!") and old.data.replace(b"\r\n", b"\n") == text.encode():
            text = old.data.decode()
        data = text.encode()
    return Rendering(Raw(data), values, dict(content.fields), notes)


def _value_bytes(place: Place, content: Content) -> bytes:
    if blob := blob_of(content.fields):
        return place.store.blob(blob)
    if not isinstance(content.fields.get(DATA), str):
        raise UnwritableError("its record has no body")
    return str(content.fields[DATA]).encode()


def _value_text(place: Place, content: Content) -> str:
    try:
        return _as_text(_value_bytes(place, content)) or ""
    except UnwritableError:
        return ""


def _as_text(data: bytes) -> str | None:
    try:
        return None if b"\0" in data else data.decode()
    except UnicodeDecodeError:
        return None


def _unmask(masked: str, values: Values, before: str) -> tuple[str, Values, list[str]]:
    if not values and "{{secret:" not in masked:
        return masked, {}, []
    from memsync.redact.mask import unmask_text

    text = unmask_text(masked, values, before)
    held = {name: value for name, value in values.items() if value in text}
    return text, held, [lacks(name) for name in dict.fromkeys(names_in(masked)) if name not in values]


def lacks(name: str) -> str:
    return LACKS + name


def _audience(place: Place) -> set[str]:
    return place.readers or set(place.agents)


def _split(place: Place, text: str) -> tuple[dict[str, Any], str]:
    if not place.row.dialect:
        return front_matter.split(text)
    return rules.read(RULE_DIALECTS[place.row.dialect], text)


def _join(place: Place, content: Content) -> tuple[str, list[str]]:
    try:
        if not place.row.dialect:
            return front_matter.join(content.fields, content.text), []
        return rules.write(RULE_DIALECTS[place.row.dialect], content.fields, content.text)
    except (TypeError, AttributeError, ValueError):  # any device that can push chooses these fields
        raise UnwritableError("its record has a malformed field") from None


def _last_text(place: Place, content: Content) -> str:
    if not content.fields:
        return content.text
    try:
        return _join(place, content)[0]
    except UnwritableError:
        return content.text
