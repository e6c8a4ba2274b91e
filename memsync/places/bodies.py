"""A file's bytes to masked content and back: Markdown by lines and fields, anything else as one value.

Masking loads re2, which takes 7 ms, so it is imported only when a file is read or has a secret to put back.
"""

import contextlib
import re
from functools import partial
from typing import Any

from memsync.agents import RULE_DIALECTS
from memsync.errors import UnreadableError, UnwritableError
from memsync.formats import blocks, front_matter, rules
from memsync.formats.text import decode, encode
from memsync.kinds import KINDS, Layout
from memsync.model.content import DATA, MAX_LINES, Content, blob_of
from memsync.places.base import STYLE, Place, Raw, Reading, Rendering
from memsync.places.values.overwritten import overwritten
from memsync.places.versions import ENDED, key_of, owner_test
from memsync.redact.placeholders import OWN_LINE, is_kept, names_in
from memsync.store.slots import Slot, Values

LACKS = "lacks the secret "
_MAX_KEYS = 1000
_INLINE_BYTES = 256 << 10
_PROSE = (".txt", ".mdx", ".rst")
# Latin-1 reads any 8-bit encoding, and gives the same bytes back.
_OTHER_ENCODINGS = ("utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be", "latin-1")
_MARKS = r"(?i)<private|memsync: ?local|<!-- kept:|\{\{secret:"


def read_markdown(place: Place, name: str, data: bytes, values: Values, before: Content) -> Reading:
    from memsync.redact.mask import mask_text

    text, style = decode(data)
    if text.count("\n") > MAX_LINES:
        raise UnreadableError(f"it has more than {MAX_LINES} lines")
    if text.count("\n") > _MAX_KEYS and len(front_matter.split(text)[0]) > _MAX_KEYS:
        raise UnreadableError(f"its front matter has more than {_MAX_KEYS} keys")
    full = _last_text(place, before)
    agents = place.reach
    last, owns = blocks.hide(full, agents), owner_test(place, name)
    masked, values = mask_text(
        text,
        place.store.finder,
        values,
        last,
        markdown=True,
        owns=owns,
        is_first=_is_first(place, name, last),
    )
    fields, body = _split(place, blocks.reveal(masked, full, agents))
    return Reading(Content(fields | ({STYLE: style} if style else {}), body), values)


def write_markdown(
    place: Place, name: str, content: Content, values: Values, old: Raw | None, was: Content
) -> Rendering:
    full, notes = _join(place, content)
    agents = place.reach
    before = blocks.hide(_last_text(place, was), agents) if values else ""
    lost = overwritten(place, name, values, lambda version: version.text)
    old_text = decode(old.data)[0] if old and (lost or _has_own_lines(values)) else ""
    text, values, lacking = _unmask(blocks.hide(full, agents), values, before, old_text, lost)
    style = str(content.fields.get(STYLE, ""))
    if place.layout is Layout.FOLDERS and not place.home.agents.known[place.provider].takes_bom:
        style = style.replace("bom", "")
    seen = _split(place, full)[0] if place.row.dialect else dict(content.fields)
    ended = bool(old) and content.fields.get(ENDED) not in (None, was.fields.get(ENDED))
    return Rendering(Raw(encode(text, style, old and old.data, ended=ended)), values, seen, notes + lacking)


def fields_as_read(place: Place, content: Content) -> dict[str, Any]:
    return _split(place, _join(place, content)[0])[0]


def read_value(place: Place, name: str, data: bytes, values: Values, before: Content) -> Reading:
    from memsync.formats.syntax import breaks, language  # loads parsers
    from memsync.redact.mask import mask_text, unmask_text

    store = place.store
    text, encoding = _as_text(data)
    if not encoding:
        _check_binary(place, data)
        return Reading(Content({DATA: {"blob": store.put_blob(data)}}), {})
    last = _value_text(place, before)
    if last.startswith("#!") and "\r" not in last:
        text = text.replace("\r\n", "\n")  # saved on Windows, it would no longer start
    suffix, prose, owns = language(name, text), _is_prose(place, name), owner_test(place, name)
    masked, values = mask_text(
        text,
        store.finder,
        values,
        last,
        markdown=prose,
        script=suffix,
        owns=owns,
        is_first=_is_first(place, name, last),
    )
    if any(map(is_kept, values)) and not name.lower().endswith(_PROSE):
        secrets = {each: value for each, value in values.items() if not is_kept(each)}
        if breaks(suffix, text, unmask_text(masked, secrets, "")):
            raise UnreadableError("without its private span it would be broken; mark whole statements")
    is_inline = len(masked) <= _INLINE_BYTES and encoding == "utf-8"
    return Reading(
        Content({DATA: masked if is_inline else {"blob": store.put_blob(masked.encode(encoding))}}), values
    )


def write_value(
    place: Place, name: str, content: Content, values: Values, old: Raw | None, was: Content
) -> Rendering:
    data = value_bytes(place, content)
    notes: list[str] = []
    masked, encoding = _as_text(data)
    if encoding:
        before = _value_text(place, was) if values else ""
        is_script = not name.lower().endswith(_PROSE)
        # In a script or a data file, a line that is left over could break the rest.
        lost = [] if is_script else overwritten(place, name, values, partial(_value_text, place))
        old_text = _as_text(old.data)[0] if old and (lost or _has_own_lines(values)) and not is_script else ""
        text, values, notes = _unmask(masked, values, before, old_text, lost, is_script=is_script)
        if old and text.startswith("#!") and old.data.replace(b"\r\n", b"\n") == text.encode():
            text = old.data.decode()
        try:
            data = text.encode(encoding)
        except UnicodeEncodeError:
            raise UnwritableError("its encoding cannot hold what is private or secret in it") from None
    elif any(map(is_kept, values)):
        raise UnwritableError("it holds private text here, and the new version is not text")
    return Rendering(Raw(data), values, dict(content.fields), notes)


def values_at_stake(place: Place, slot: Slot) -> list[str]:
    """The values that an update would take out of a script, a data file or front matter, for other text."""
    is_in_config = place.layout in (Layout.SERVERS, Layout.SETTINGS, Layout.TABLE)
    if is_in_config or slot.is_block or slot.name.lower().endswith(_PROSE):
        return []

    def text_of(version: Content) -> str:
        return _value_text(place, version) or _last_text(place, Content(version.fields))

    now = place.store.content(slot.key)
    whole = text_of(now) + now.text
    left = whole + "\n".join(slot.values.get(name, "") for name in names_in(whole))
    # One that the user has taken out of a mirror goes here too.
    values = {name: value for name, value in slot.values.items() if slot.value(name) and value not in left}
    return overwritten(place, slot.name, values, text_of)


def _is_first(place: Place, name: str, last: str) -> bool:
    """Whether nobody can have typed over a placeholder of `last` in this file."""
    if name in place.slots or "{{secret:" not in last or place.store.recovering:
        return False
    key = key_of(place, name)
    return not (key and place.store.slots.values(key))


def _has_own_lines(values: Values) -> bool:
    return any(value.startswith(OWN_LINE) for value in values.values())


def _is_prose(place: Place, name: str) -> bool:
    """In a script, a tag may be code that handles it."""
    return not KINDS[place.kind].any_file or name.lower().endswith(_PROSE)


def _check_binary(place: Place, data: bytes) -> None:
    if place.store.finder.find_in_bytes(data):
        raise UnreadableError("it holds what looks like a secret, and only text can be masked")
    pair = rb"(?i)<private>[^<]*\w[^<]*</private>|/ ?memsync: ?local"
    if re.search(pair, data.replace(b"\0", b"")):
        raise UnreadableError("it holds a private span, and only text can be masked")


def value_bytes(place: Place, content: Content) -> bytes:
    if blob := blob_of(content.fields):
        return place.store.blob(blob)
    if not isinstance(content.fields.get(DATA), str):
        raise UnwritableError("its record has no body")
    return str(content.fields[DATA]).encode()


def _value_text(place: Place, content: Content) -> str:
    try:
        return _as_text(value_bytes(place, content))[0]
    except UnwritableError:
        return ""


def _as_text(data: bytes) -> tuple[str, str]:
    """The text and its encoding, which is "" for a binary. Other than UTF-8, only marked text counts."""
    with contextlib.suppress(UnicodeDecodeError):
        if b"\0" not in data:
            return data.decode(), "utf-8"
    for encoding in _OTHER_ENCODINGS if re.search(_MARKS.encode(), data.replace(b"\0", b"")) else ():
        with contextlib.suppress(UnicodeDecodeError):
            text = data.decode(encoding)
            if re.search(_MARKS, text) and not re.search(r"[\0-\x08\x0e-\x19]", text):
                return text, encoding
    return "", ""


def _unmask(
    masked: str, values: Values, before: str, old_text: str, lost: list[str], *, is_script: bool = False
) -> tuple[str, Values, list[str]]:
    if not values and "{{secret:" not in masked:
        return masked, {}, []
    from memsync.redact.mask import unmask_text
    from memsync.redact.own_lines import lines_of, with_own_lines

    text = unmask_text(masked, values, before, is_script=is_script)
    values = values | lines_of(lost, values, before, text)
    text = with_own_lines(text, values, old_text)
    held = {name: value for name, value in values.items() if value.removeprefix(OWN_LINE) in text}
    return text, held, [lacks(name) for name in dict.fromkeys(names_in(masked)) if name not in values]


def lacks(name: str) -> str:
    return LACKS + name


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
