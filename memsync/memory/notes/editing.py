"""Changing a note in the store, inside a sync. That writes its files, with backups, wherever it has any."""

import json
import re

from memsync.errors import MemsyncError, UsageError
from memsync.formats import front_matter
from memsync.formats.text import decode
from memsync.memory.entries import MAX_TEXT_BYTES
from memsync.memory.notes import pointers
from memsync.model.content import Content
from memsync.model.graph import Base
from memsync.model.keys import Key
from memsync.redact.placeholders import is_kept, placeholder, placeholders_in, replace_spans
from memsync.store.store import Store


def whole(content: Content) -> str:
    return front_matter.join(content.fields, content.text)


def rewritten(old: Content, text: str, its_type: str, description: str) -> str:
    """The note's whole text. A text with no header of its own keeps the old one."""
    if len(data := text.encode(errors="surrogateescape")) > MAX_TEXT_BYTES:
        raise UsageError(f"a text may have up to {MAX_TEXT_BYTES >> 10} KiB; use the editor for more")
    text = decode(data)[0].rstrip("\n") + "\n"
    fields, body = front_matter.split(text) if text.strip() else ({}, old.text)
    fields = fields or dict(old.fields)
    if description:
        quoted = json.dumps(" ".join(description.split()), ensure_ascii=False)
        field = f"{front_matter.HEAD}description"
        comments = re.findall(r"(?m)^#.*\n", fields.get(field, ""))
        fields[field] = "".join([*comments, f"description: {quoted}\n"])
    if its_type:
        # Claude Code has it at the top, or under `metadata`.
        lines = {name: fields.get(front_matter.HEAD + name, "") for name in ("type", "metadata")}
        typed = {name: found for name in lines if (found := re.search(r"(?m)^ *type:(.*)", lines[name]))}
        for name, found in typed.items():
            fields[front_matter.HEAD + name] = replace_spans(lines[name], [(*found.span(1), f" {its_type}")])
        if not typed:
            fields[f"{front_matter.HEAD}type"] = f"type: {its_type}\n"
    return front_matter.join(fields, body)


def edit(store: Store, key: Key, base: Base, text: str) -> None:
    """`base` is the version that the text was made from, so whatever has changed since is merged."""
    from memsync.redact.mask import mask_text  # loads re2

    old, held = store.content(key, base), store.slots.values(key)
    masked, values = mask_text(text, store.finder, held, whole(old), markdown=True)
    if values and not store.slots.holding(key):
        raise MemsyncError("the text holds a secret or a private span, and no file here could keep that")
    fields, body = front_matter.split(masked)
    # A private span comes back where it was, and on a line of its own it would break the header.
    spans = [name for *_, name in placeholders_in(front_matter.join(old.fields, "")) if is_kept(name)]
    body = "".join(f"{mark}\n" for mark in map(placeholder, spans) if mark not in masked) + body
    header = (front_matter.HEAD, front_matter.ORDER, front_matter.FENCES)
    new = Content(
        {name: each for name, each in old.fields.items() if not name.startswith(header)} | fields, body
    )
    if new != old:
        pointers.follow(store, key, new)
        store.add(store.history(key).edit(str(key), base, new, store.origin(), store.now))
    store.slots.supply(key, values)


def forget(store: Store, key: Key) -> None:
    pointers.follow(store, key, None)
    store.delete(key)
