"""Telling an edit from an agent's habit of writing variables' values over their references."""

import re
from collections.abc import Mapping
from typing import Any

from memsync.formats.servers.text import NAME, TOKEN


def only_resolved(before: Any, now: Any, environ: Mapping[str, str]) -> bool:
    """Whether `now` differs from `before`, and only by text in the place of references."""
    if before == now:
        return False
    if isinstance(before, dict) and isinstance(now, dict) and before.keys() == now.keys():
        before, now = list(before.values()), [now[key] for key in before]
    if isinstance(before, list) and isinstance(now, list) and len(before) == len(now):
        pairs = zip(before, now, strict=True)
        return all(old == new or only_resolved(old, new, environ) for old, new in pairs)
    return isinstance(before, str) and isinstance(now, str) and _is_expansion(before, now, environ)


def _is_expansion(before: str, now: str, environ: Mapping[str, str]) -> bool:
    known, references, done = [""], set(), 0  # patterns for the stretches between unknown values
    for match in re.finditer(TOKEN, before):
        if not match["name"]:
            continue
        known[-1] += re.escape(before[done : match.start()])
        done = match.end()
        references.add(match[0])
        if value := environ.get(match["name"]):
            spellings = [match[0], *_readings(value, environ)]
            known[-1] += f"(?:{'|'.join(map(re.escape, spellings))})"
        else:
            known.append("")
    known[-1] += re.escape(before[done:])
    # Atomic groups take the first fit, as a glob does, so a long value cannot make this slow.
    middle = "".join(f"(?>(.*?){stretch})" for stretch in known[1:-1])
    found = re.fullmatch(known[0] + middle + (f"(.*){known[-1]}" if known[1:] else ""), now, re.DOTALL)
    if not found:
        return False
    # One reference put in the place of another is an edit.
    swaps = (re.fullmatch(TOKEN, text) for text in found.groups() if text not in references)
    return not any(swap and swap["name"] for swap in swaps)


def _readings(value: str, environ: Mapping[str, str]) -> list[str]:
    """The neutral forms that a value can have once it has been read back from a config file."""
    readings = [value, re.sub(rf"\$({NAME})", r"${\1}", value)]
    home = environ.get("HOME") or environ.get("USERPROFILE")
    if home and home in value:
        readings += [value.replace(home, "{{home}}"), value.replace(home, "{{home}}").replace("\\", "/")]
    if re.match(r"/|[A-Za-z]:[\\/]", value):
        path = value.replace("\\", "/") + "/"
        readings += ["{{project}}" + path[slash.start() : -1] for slash in re.finditer("(?<=.)/", path)]
    return readings
