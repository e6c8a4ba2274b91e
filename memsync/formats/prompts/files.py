"""A subagent's or command's file as keys and a body, in Markdown or in TOML."""

import json
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from memsync.formats import documents, front_matter
from memsync.formats.front_matter import HEAD, ORDER
from memsync.formats.prompts import Dialect

_PLAIN = r"(?i)(?!(?:y|n|yes|no|on|off|null)$)[a-z][\w,.'()/ -]*(?<! )"
_BODY = "memsync puts the body here"


class File(NamedTuple):
    head: dict[str, str]  # each key's value, as YAML
    body: str
    is_sound: bool = True  # else its header may hold keys that are not in `head`

    def text(self, key: str) -> str:
        return front_matter.value({HEAD + key: f"{key}:{self.head.get(key, '')}"}, key) or ""

    @property
    def description(self) -> str:
        """Claude Code takes a `#` in an unquoted one for text, as in `PR #12`."""
        line = self.head.get("description", "").strip()
        return line if re.fullmatch(r"""[^"'|>#\n].* #.*""", line) else self.text("description")

    def is_broken(self, key: str) -> bool:
        """Whether a key's value starts a quotation that YAML refuses."""
        return self.head.get(key, "").lstrip().startswith('"') and self.value(key) == self.head[key]

    def value(self, key: str) -> Any:
        """Texts, lists and tables. What YAML refuses is a text, as it is to the agents."""
        import yaml

        try:
            # The space may be missing, as in `tools:Read`.
            return yaml.load(f"key: {self.head[key]}", yaml.BaseLoader)["key"]
        except (yaml.YAMLError, RecursionError, ValueError, OverflowError):  # these two for a `\U` escape
            return self.head[key]


def parse(dialect: Dialect, text: str) -> File:
    """Raises UnreadableError."""
    if dialect.body:
        table = documents.parse(text.encode(), "toml")
        body = str(table.pop(dialect.body, ""))
        head = {key: " " + json.dumps(value, ensure_ascii=False, default=str) for key, value in table.items()}
        return File(head, body if body.endswith("\n") or not body else body + "\n")
    fields, body = front_matter.split(text)
    head = {key: front_matter.written(fields, key) for key in fields.get(ORDER, ()) if "#" not in key}
    is_unread = not fields and re.match(r"(?s)\s*---\s*\n(?!---).*?:.*?\n\s*---", text)
    return File(head, body, not is_unread and not any("\n<!-- kept:" in each for each in head.values()))


def edit(dialect: Dialect, text: str, changes: Mapping[str, Any], body: str) -> str:
    """The file with these keys and this body, and all else as it was. None removes a key."""
    if dialect.body:
        is_new = body != parse(dialect, text).body
        keys: documents.Changes = {
            (key,): value for key, value in {**changes, **({dialect.body: _BODY} if is_new else {})}.items()
        }
        lines = _as_lines(body).replace("\n", "\r\n" if "\r\n" in text else "\n")
        return documents.edit(text.encode(), "toml", keys).decode().replace(f'"{_BODY}"', lines, 1)
    fields = front_matter.split(text)[0]
    order = list(dict.fromkeys([*fields.get(ORDER, ()), *changes]))
    for key, value in changes.items():
        repeats = [name for name in fields if name.partition("#")[0] == HEAD + key]
        comments = re.findall(r"(?m)^#.*\n", "".join(map(fields.pop, repeats)))
        if value is not None:
            fields[HEAD + key] = "".join(comments) + f"{key}:{_as_yaml(value)}\n"
    return front_matter.join(fields | {ORDER: order}, body)


def _as_lines(text: str) -> str:
    """TOML skips a newline after the opening quotes."""
    if not re.search(r"'''|[\0-\x08\x0b-\x1f\x7f]", text):
        return f"'''\n{text}'''"
    lines = (json.dumps(line, ensure_ascii=False)[1:-1] for line in text.split("\n"))
    return '"""\n' + "\n".join(lines).replace("\x7f", "\\u007f") + '"""'


def _as_yaml(value: Any, indent: str = "\n  ") -> str:
    if isinstance(value, dict) and value:
        return "".join(f"{indent}{_scalar(k)}:{_as_yaml(v, indent + '  ')}" for k, v in value.items())
    if isinstance(value, list) and value:
        return "".join(f"{indent}- {_scalar(each)}" for each in value)
    return f" {_scalar(value)}"


def _scalar(value: Any) -> str:
    if isinstance(value, str) and re.fullmatch(_PLAIN, value) and "---" not in value:
        return value
    # Some agents end a header at any `---`, and would miss the keys after it.
    unsafe = r"-(?=--)|[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]"
    return re.sub(unsafe, lambda found: f"\\u{ord(found[0]):04x}", json.dumps(value, ensure_ascii=False))
