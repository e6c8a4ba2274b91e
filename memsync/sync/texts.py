"""Items as text for people."""

from difflib import unified_diff

import orjson

from memsync.formats import front_matter
from memsync.model.content import Content, is_hint
from memsync.model.keys import Key
from memsync.places.base import Place
from memsync.places.bodies import DATA, blob_of
from memsync.reports.report import ADDED, HERE, OUT, Change
from memsync.store.slots import Slot
from memsync.sync.run import Run


def text_of(run: Run, key: Key, content: Content | None) -> str:
    if content is None:
        return ""
    fields = {name: value for name, value in content.fields.items() if not is_hint(name)}
    body = fields.pop(DATA, content.text)
    if blob := blob_of(content.fields):
        body = f"(a binary or large file, sha256 {blob[:16]})\n"
    others = [name for name in sorted(fields) if not name.startswith("head.")]
    listed = "".join(f"{name} = {orjson.dumps(fields[name]).decode()}\n" for name in others)
    text = listed + front_matter.join(content.fields, str(body))
    if run.options.show_secrets:
        from memsync.redact.mask import unmask_text

        return unmask_text(text, run.slots.values(key), "")
    return text


def difference(
    before: str, after: str, names: tuple[str, str] = ("before", "after"), context: int = 3
) -> str:
    lines = unified_diff(before.splitlines(), after.splitlines(), *names, n=context, lineterm="")
    return "".join(line + "\n" for line in lines)


def texts_if_asked(
    run: Run, key: Key, before: Content | None, after: Content | None
) -> tuple[str, str] | None:
    return (text_of(run, key, before), text_of(run, key, after)) if run.options.texts else None


def report_edit(
    run: Run, place: Place, slot: Slot, action: str, before: Content | None, after: Content | None
) -> None:
    path = run.edited[slot.key] = place.file(slot.name)
    leaves = slot.key.travels and not run.config.get("receive_only")
    if leaves or action != ADDED:  # a file that is merely seen for the first time, and stays, is no news
        texts = texts_if_asked(run, slot.key, before, after)
        way = OUT if leaves else HERE
        run.report.changes.append(
            Change(way, action, slot.key, run.device.name, place.provider, path, (*place.agents,), texts)
        )
