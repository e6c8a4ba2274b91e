"""Masking the texts inside a row or a ledger entry."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from memsync.claude_mem.rows import Row
from memsync.model.content import short_hash
from memsync.redact.find import Finder
from memsync.redact.kept import kept_spans
from memsync.redact.mask import mask_text, unmask_text
from memsync.redact.placeholders import is_kept, placeholder
from memsync.redact.words import Cue, name_cue


def _mapped(value: Any, change: Callable[[str, str], str], label: str = "") -> Any:
    """`change` gets each string, and the name that it stands under. A credential may be a number too."""
    if isinstance(value, str):
        return change(value, label)
    if type(value) is int and label and name_cue(label) > Cue.NONE:
        return value if (changed := change(str(value), label)) == str(value) else changed
    if isinstance(value, list):
        return [_mapped(inner, change) for inner in value]
    if isinstance(value, dict):
        return {change(name, ""): _mapped(inner, change, name) for name, inner in value.items()}
    return value


def _labelled(value: Any) -> list[tuple[str, str]]:
    """Each string with the name that it stands under, in order."""
    found = []

    def note(text: str, label: str) -> str:
        found.append((text, label))
        return text

    _mapped(value, note)
    return found


class Masking:
    """The masks of one row or entry, and what they hide."""

    def __init__(self, finder: Finder) -> None:
        self._finder = finder
        self._originals: dict[str, str] = {}  # by masked text
        self._values: dict[str, set[str]] = {}  # by placeholder
        self._last: tuple[Any, Any] = (None, None)  # what was masked, and the result

    @property
    def secrets(self) -> dict[str, set[str]]:
        return {name: values for name, values in self._values.items() if not is_kept(name)}

    def _text(self, text: str, label: str) -> str:
        # In a JSON object the name is often all that gives a password away.
        lead = f"{label}: " if label and "\n" not in text.rstrip() else ""
        masked, values = mask_text(lead + text, self._finder, {}, "", markdown=True)
        if not masked.startswith(lead):
            return self._text(text, "")
        masked = masked[len(lead) :]
        for name, value in values.items():
            self._values.setdefault(name, set()).add(value)
        if values:
            self._originals[masked] = self._originals.get(text, text)
        return masked

    def _is_clean(self, value: Any) -> bool:
        """Most rows hold nothing to hide, and one search of all their texts is much the quicker."""
        texts = [""]
        for text, label in _labelled(value):
            texts.extend((text, f"{label}: {text}") if label else (text,))
        page = "\n\n".join(texts)
        return not (kept_spans(page) or self._finder.find(page))

    def mask(self, value: Any) -> Any:
        if self._is_clean(value):
            return value
        masked = _mapped(value, self._text)
        if self.secrets:
            # A secret found by its label in one text may appear without one in another.
            self._finder.learn(secret for values in self.secrets.values() for secret in values)
            masked = _mapped(masked, self._text)
        self._last = value, masked
        return masked

    def _session(self, text: str) -> str:
        """A random-looking id is masked without being reported, and each session gets its own mask."""
        first, at, projects = text.partition("@")
        if {found.rule for found in self._finder.find(first)} == {"random"}:
            first = placeholder(f"SESSION_{short_hash(first)[:12].upper()}")
        return first + at + projects

    def row(self, row: Row) -> Row:
        if self._is_clean([*row.says.values(), *row.details.values()]):
            return replace(row)
        parts = [dict(row.says), dict(row.details)]
        for part, name in zip(parts, ("session", "memory_session_id"), strict=True):
            if name in part:
                part[name] = self._session(part[name])
        masked = self.mask([list(part.values()) for part in parts])
        says, details = (dict(zip(*each, strict=True)) for each in zip(parts, masked, strict=True))
        return replace(row, says=says, details=details)

    def unmask(self, value: Any) -> Any:
        """Another device's version, with what was masked here put back."""
        known = {name: min(values) for name, values in self._values.items() if len(values) == 1}
        # Texts that differ only in their secrets are masked alike, so their order tells them apart.
        alike: dict[tuple[str, str], list[str]] = {}
        plain, masked = map(_labelled, self._last)
        if len(plain) == len(masked):  # not if two names in an object have become one
            for (original, _), each in zip(plain, masked, strict=True):
                alike.setdefault(each, []).append(original)

        def restore(text: str, label: str) -> str:
            if originals := alike.get((text, label)):
                return originals.pop(0)
            present = {name: each for name, each in known.items() if placeholder(name) in text}
            return self._originals.get(text) or unmask_text(text, present, text)

        return _mapped(value, restore)
