"""The Markdown in which entries, journal events and session summaries are kept.

    # topic

    ## 2026-05-03T09:41:07.120+02:00 [type=lesson id=3fa94c01be device=laptop source=codex @ example.org/shop]

    Any Markdown.

Each heading is unique, so the lines under it merge as that entry's own.
"""

import os
import re
from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple
from urllib.parse import unquote

from memsync.errors import UsageError
from memsync.model.content import short_hash
from memsync.model.markdown import fence_after, headings, open_fence
from memsync.redact.placeholders import replace_spans

TYPES = ("lesson", "decision", "fact", "feedback", "reference", "user", "project")
PINNED = "<!-- pinned -->"
MAX_TEXT_BYTES = 64 << 10
ID_LENGTH = 12

_HEADER = r"## (\d{4}-\d\d-\d\d[^\[\n]{0,30}?) \[(\w+=.*)\][ \t]*$"
# What would end an entry, or hide the entries after it. In a fence only a whole header does.
_STRUCTURE = r"\\*(?:##?(?:\s|$)|\s*<!--\s*/?memsync:(?:only|hidden))"
_PIN = r"[ \t]*<!-- *pinned *-->[ \t]*"
_EDITED = r" edited=[^\s\]]+"
_NEXT_ENTRY = "\n## 2000-01-01 [id=0]\n"
_MOST_CLOSERS = 8


@dataclass
class Entry:
    id: str
    at: int  # in milliseconds; 0 if the heading has no time
    text: str
    labels: dict[str, str] = field(default_factory=dict)  # type, or phase, task and status; then device
    agent: str = ""
    project: str = ""


class Section(NamedTuple):
    """Where one entry stands in a file's text, up to the next."""

    id: str
    start: int
    end: int


def new_id() -> str:
    return os.urandom(ID_LENGTH // 2).hex()


def id_from(*parts: str) -> str:
    return short_hash(*parts)[:ID_LENGTH]


def sections(text: str, name: str) -> list[Section]:
    """An entry written by hand has no id, and gets one from its file's name and its heading."""
    starts: list[tuple[str, int]] = []
    seen: Counter[str] = Counter()
    find_id = re.compile(r"[\[ ]id=([\w-]+)[ \]]").search
    for start, line in headings(text, 2, ends_fence=re.compile(_HEADER).match):
        given = find_id(line)
        entry_id = given[1] if given else id_from(name, line.strip())
        seen[entry_id] += 1
        repeats = seen[entry_id]
        starts.append((id_from(entry_id, str(repeats)) if repeats > 1 else entry_id, start))
    title = re.match(rf"(?:(?:# .*|{_PIN}|[ \t]*)\n)*", text)
    if title and title.end() < (starts[0][1] if starts else len(text)):
        starts.insert(0, (id_from(name), title.end()))  # what a person wrote above the first heading
    ends = [start for _, start in starts[1:]] + [len(text)]
    return [Section(*start, end) for start, end in zip(starts, ends, strict=False)]


def versions(text: str) -> dict[tuple[str, str], Section]:
    """The entries whose headings have an id, by that and the mark of their last `edit`."""
    found = {}
    for section in sections(text, ""):
        heading = text[section.start : section.end].partition("\n")[0]
        if "id=" in heading:
            found[section.id, "".join(re.findall(_EDITED, heading))] = section
    return found


def marked_as_edited(section: str, at: int) -> str:
    """A changed heading makes a merge treat the entry as new, so a concurrent edit cannot mix into it."""
    heading, _, body = section.partition("\n")
    unmarked = re.sub(_EDITED, "", heading)
    heading = re.sub(r"\bid=[\w-]+", rf"\g<0> edited={format_time(at)}", unmarked, count=1)
    return f"{heading}\n{body}"


def is_pinned(text: str) -> bool:
    return bool(re.search(rf"(?m)^{_PIN}$", text.partition("\n## ")[0]))


def with_pin(text: str, pinned: bool) -> str:
    if pinned == is_pinned(text):
        return text
    if not pinned:
        top, mark, rest = text.partition("\n## ")
        return re.sub(rf"(?m)^{_PIN}\n", "", top + mark[:1]) + mark[1:] + rest
    title = text.find("\n") + 1 if text.startswith("# ") else 0
    return f"{text[:title]}{PINNED}\n{text[title:]}"


def without(text: str, gone: list[Section]) -> str:
    """`text` less these sections, which are in order."""
    left = replace_spans(text, [(each.start, each.end, "") for each in gone])
    return left.rstrip("\n") + "\n" if gone and gone[-1].end == len(text) and left else left


def parse(entry_id: str, section: str) -> Entry:
    heading, _, body = section.partition("\n")
    body = _escaped(body, undo=True).strip("\n").rstrip()
    header = re.match(_HEADER, heading)
    if not header:
        return Entry(entry_id, 0, f"{heading.removeprefix('## ').strip()}\n{body}".strip())
    pairs = re.findall(r"(\w+)=(\S*)", header[2])
    labels = {name: unquote(value) for name, value in pairs if name not in ("id", "source")}
    source = re.split(r" \w+=", f" {header[2]}".partition(" source=")[2])[0]
    agent, _, project = (unquote(part.strip()) for part in source.partition("@"))
    return Entry(entry_id, parse_time(header[1]), body, labels, agent, "" if project == "-" else project)


def parse_time(text: str) -> int:
    """Milliseconds, or 0. A time with no zone is local."""
    try:
        return max(0, round(datetime.fromisoformat(text.strip()).timestamp() * 1000))
    except (ValueError, OverflowError, OSError):
        return 0


def format_time(at: int) -> str:
    return datetime.fromtimestamp(at / 1000).astimezone().isoformat(timespec="milliseconds")


def render(entry: Entry) -> str:
    labels = {name: word(value) for name, value in {**entry.labels, "id": entry.id}.items()}
    labels["source"] = word(entry.agent) + (f" @ {word(entry.project)}" if entry.project else "")
    # A person's own words come last: after "task=password", a device's name would pass for a secret.
    names = sorted(labels, key=lambda name: (name == "task", name == "status"))
    pairs = " ".join(f"{name}={labels[name]}" for name in names if labels[name])
    heading = f"## {format_time(entry.at)} [{pairs}]\n"
    return f"{heading}\n{_escaped(_closed(entry.text))}\n" if entry.text else heading


def clean(text: str) -> str:
    """Text as an entry can hold it."""
    try:
        size = len(text.encode())
    except UnicodeEncodeError:
        raise UsageError("the text is not UTF-8") from None
    if size > MAX_TEXT_BYTES:
        raise UsageError(f"the text is over the limit of {MAX_TEXT_BYTES >> 10} KiB")
    if "\0" in text:
        raise UsageError("the text holds a NUL byte; only text can be saved")
    return re.sub(r"\r\n?", "\n", text.lstrip("\ufeff")).strip("\n").rstrip()


def _closed(text: str) -> str:
    """Close every fence and private span, since an open one would swallow the entries that follow."""
    text = with_spans_closed(text)
    for _ in range(_MOST_CLOSERS):
        whole = f"{text}\n{fence}" if (fence := open_fence(text)) else text
        if not span_joins(f"{_escaped(whole)}\n", _NEXT_ENTRY):
            return whole
        text += "\n# /memsync:local"  # a mark at a line's end can cover an open one, or a whole table
    raise UsageError("the text leaves a private span open, which would hide later entries; close it")


def span_joins(above: str, below: str) -> bool:
    """Whether a private span would run from one text into the other."""
    return any(start < len(above) < end for start, end in private_spans(above + below))


def private_spans(text: str) -> list[tuple[int, int]]:
    lowered = text.lower()
    if "<private" not in lowered and "memsync:" not in lowered:
        return []  # spares loading the secret finder's libraries
    from memsync.redact.kept import kept_spans

    return kept_spans(text)


def with_spans_closed(text: str) -> str:
    if not private_spans(text):
        return text
    from memsync.redact.kept import all_closed

    return all_closed(text)


def _escaped(text: str, *, undo: bool = False) -> str:
    if "#" not in text and "memsync:" not in text:
        return text
    lines, fence = [], ""
    for line in text.split("\n"):
        if re.match(r"\\*" + _HEADER if fence else _STRUCTURE, line):
            line = line.removeprefix("\\") if undo else "\\" + line
        fence = fence_after(line, fence)
        lines.append(line)
    return "\n".join(lines)


def word(value: str) -> str:
    return re.sub(r"[\s%\]@<=\0]", lambda found: "".join(f"%{byte:02X}" for byte in found[0].encode()), value)
