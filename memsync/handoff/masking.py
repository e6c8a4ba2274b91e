"""The gate for a session's texts: secrets, purged values, and what private spans hold."""

import contextlib
import json
import re
from collections.abc import Iterable

from memsync.agents.transcripts import TOOL, Step, string
from memsync.handoff.conversation import EDGE, LONGEST, mapped
from memsync.memory.capture.excerpts import cut, without_private
from memsync.redact.mask import mask_text
from memsync.redact.placeholders import is_kept, names_in
from memsync.redact.shapes import is_distinctive
from memsync.store.store import Store
from memsync.trust.encryption import spelt

_ESCAPES = r'(?:\\["\\/nrt]|\\u[0-9a-fA-F]{4})+'
_NESTING = 3
# What a tool that reads or searches a file puts before each line, and what a diff does.
_GUTTER = r"(?m)^(?:[ \t]*(?:\S{1,200}?[:-])?[0-9]{1,7}(?:[\t→-]|[:|.] ?)|[+-](?!-[^-]|---[^-]))"
_SHORTEST_PRIVATE = 12  # a shorter line of a private span could be anyone's words
_MARKS = r"(?i)</?private[^<>]*>|<!--[^<>]*memsync:[^<>]*-->"


def _unescaped(text: str) -> str:
    def decoded(escapes: re.Match[str]) -> str:
        with contextlib.suppress(ValueError):
            return string(json.loads(f'"{escapes[0]}"'))
        return escapes[0]

    return re.sub(_ESCAPES, decoded, text)


def _variable(placeholder: str) -> str:
    """The name that its value stood under, in capitals."""
    return re.sub(r"_[0-9A-F]{4}(_\d+)?$|^.*[./]", "", placeholder).upper().replace("-", "_")


class Masking:
    """`learn` sees every step before any is masked, since a later one may show that a word is secret."""

    def __init__(self, stores: list[Store]) -> None:
        """Takes this space's store, and then the others', whose values are no less secret."""
        values = [each for store in stores for each in store.slots.all_values()]
        secrets = [(name, value) for name, value in values if not is_kept(name)]
        self._finder = stores[0].finder
        self._finder.learn(value for _, value in secrets)
        self._finder.learn(spelt(key) for store in stores for key in store.device.recovery_keys.values())
        # The finder passes over a value that could be a word. Here it counts beside its variable's name.
        self._plain = {(_variable(name), value) for name, value in secrets if not is_distinctive(value)}
        self.names: set[str] = set()  # of the placeholders that were put in
        # A tool may print some lines of a private span without its tags.
        spans = (re.sub(_MARKS, "\n", value) for name, value in values if is_kept(name))
        found = {line.strip().lstrip("-*#> ") for span in spans for line in span.splitlines()}
        self._private = sorted((each for each in found if len(each) >= _SHORTEST_PRIVATE), key=len)[::-1]

    def _secrets(self, text: str) -> set[str]:
        text = "\n" + text
        return {text[each.start : each.end] for each in self._finder.find(text)}

    def _behind_gutter(self, text: str) -> set[str]:
        """Each line of the secrets that line numbers break up, such as a private key's."""
        plain = re.sub(_GUTTER, "", text) if "\n" in text else text
        found = self._secrets(plain) if plain != text else ()
        return {line.strip() for each in found for line in each.splitlines() if len(line.strip()) > 3}

    def _beside_name(self, text: str) -> set[str]:
        found = ((label, value) for label, value in self._plain if value in text)
        return {
            value
            for label, value in found
            if any(value in line and label in line.upper().replace("-", "_") for line in text.splitlines())
        }

    def _readable(self, text: str) -> str:
        """The text with its JSON escapes decoded, if they hide a secret or a private line."""
        reading = text
        for _ in range(_NESTING):
            if reading == (reading := _unescaped(reading)):
                break
            hidden = {each for each in self._private if each in reading and each not in text}
            if hidden or ((found := self._secrets(reading)) and found - self._secrets(text)):
                text = reading
        return text

    def learn(self, texts: Iterable[str]) -> None:
        found = [self._secrets(self._readable(each)) for each in texts]
        self._finder.learn(value for values in found for value in values)

    def text(self, text: str, known: Iterable[str] = ()) -> str:
        is_long = len(text) > LONGEST
        text = without_private(self._readable(text))
        for line in self._private:
            text = text.replace(line, "")
        known = sorted({*known, *self._behind_gutter(text), *self._beside_name(text)})
        text, values = mask_text(
            text, self._finder, {f"SECRET_{n}": each for n, each in enumerate(known)}, ""
        )
        self.names.update(values.keys() & names_in(text))
        return cut(text, max(len(text) - EDGE, 0)) + " [cut by memsync]" if is_long else text

    def step(self, step: Step) -> Step:
        # A key or a neighbouring word may be all that shows an argument to be a secret.
        written = context(step)
        known = self._secrets(written) | self._beside_name(written) if written else set()
        given = step.given
        if any(map(str.isdigit, known)):  # only a string can hold a placeholder
            given = json.loads(json.dumps(given), parse_int=lambda each: each if each in known else int(each))
        given = mapped(given, lambda text: self.text(text, known))
        text = self.text(step.text, known)
        if step.role == TOOL and not text.strip():
            text = "(No text.)"  # a model's API may refuse an empty result
        return step._replace(text=text, given=given)


def context(step: Step) -> str:
    """A call's arguments as a person would write them down: `key: value`, and a list as a command line."""

    def written(value: object) -> str:
        if isinstance(value, dict):
            return "\n".join(f"{key}: {written(each)}" for key, each in value.items())
        return " ".join(map(written, value)) if isinstance(value, list) else str(value)

    return written(step.given)
