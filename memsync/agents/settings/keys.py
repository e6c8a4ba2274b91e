"""What memsync knows of one key of a settings file, and short ways to write the usual rows."""

import math
import re
from collections.abc import Callable
from enum import Enum, auto
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from memsync.model.content import canonical

Path = tuple[str, ...]
Document = dict[str, Any]
# From a value before and after, or a member's. None is neither there.
Loosens = Callable[[Any, Any], bool]

COUNT = range(1, 2**31)
ANY_COUNT = range(2**31)
TEXT = re.compile(r"(?s).*\S.*")


class Form(Enum):
    VALUE = auto()
    ORDERED = auto()  # one value, in whose tables the order of the keys has a meaning
    VARIABLE = auto()  # one value, which is secret unless it is plainly harmless
    SET = auto()  # a list in which each member is an item
    HOOKS = auto()  # a list of hooks or of groups of them, in which each hook is an item
    STAYS = auto()


class Setting(NamedTuple):
    shape: Any = object  # see `fits`; of one member, for a set or hooks
    form: Form = Form.VALUE
    loosens: Loosens = lambda old, new: False  # such a change waits for approval on each device
    unsafe: tuple[Any, ...] = ()  # values that turn safety off, and so stay on their device
    runs: bool = False  # it is or holds a command, whose scripts travel with it
    paths: Callable[[Any], list[str]] = lambda value: []  # others that must exist where it is written
    reads: bool = False  # it may name a Markdown file, which travels with it
    own: tuple[str, ...] = ()  # keys within it that the agent keeps about this installation
    group: Any = None  # the shape of what a group of hooks has besides them, if hooks come in groups
    of: str = ""  # the kind of what it switches. If that is synced, the switch travels with it instead
    by_position: bool = False  # the agent remembers approvals by a hook's position
    approves: str = ""  # a pattern for the text of a hook or its scripts that answers in the user's place
    programs: Callable[[Any], tuple[str, ...]] = lambda value: ()  # the agent stops without one of them
    joins: tuple[str, ...] = ()  # top-level keys that are valid only together, and so are one item
    # These two also get the whole file.
    overrules: Callable[[Any, Any, Document], bool] = lambda old, new, document: False  # as `loosens`
    is_bound: Callable[[Any, Document], bool] = lambda value, document: False  # to a key that stays


class Table:
    """One file's keys, by dotted path. A `*` is a wildcard within one step, and the first such row counts."""

    def __init__(
        self,
        rows: dict[str, Any],
        *,
        start: dict[str, Any] | None = None,
        flaw: Callable[[Document], str] = lambda document: "",
        since: dict[str, dict[str, str]] | None = None,
    ) -> None:
        """A row's name may hold several keys, and its value may be just a shape."""
        self.start = start or {}  # what the agent needs in any such file
        self.flaw = flaw  # what the agent would refuse in a file whose values each fit
        # From the oldest up: a version, and the keys and values that the one tried before it rejects.
        # A value is a pattern, which is searched for in a text, or else in its JSON.
        self._since = since or {}
        self.rows = {
            tuple(key.split(".")): row if isinstance(row, Setting) else Setting(row)
            for keys, row in rows.items()
            for key in keys.split()
        }
        self.joined = {path[0]: row.joins for path, row in self.rows.items() if row.joins}
        self._wild = [pattern for pattern in self.rows if "*" in "".join(pattern)]
        self._above = {pattern[:end] for pattern in self.rows for end in range(1, len(pattern))}

    def get(self, path: Path) -> Setting | None:
        return self.rows.get(path) or next((self.rows[p] for p in self._wild if _matches(path, p)), None)

    def since(self, path: Path, value: Any) -> str:
        """The version from which the agent takes a value, or "" if all that were tried do."""
        versions = [
            version
            for version, rows in self._since.items()
            for keys, pattern in rows.items()
            if any(_matches(path, tuple(key.split("."))) for key in keys.split())
            and re.search(pattern, value if isinstance(value, str) else canonical(value))
        ]
        return versions[-1] if versions else ""

    def has_below(self, path: Path) -> bool:
        return any(_matches(path, pattern) for pattern in self._above)


def _matches(path: Path, pattern: Path) -> bool:
    return len(path) == len(pattern) and all(map(fnmatchcase, path, pattern))


def fits(value: Any, shape: Any) -> bool:
    """A shape is a type, a range, a pattern, a set of words, `[member]`, a tuple of alternatives or a table.

    In a table, "*" is any other key and "key!" is required. `object` is anything that JSON can hold.
    """
    match shape:
        case tuple():
            return any(fits(value, option) for option in shape)
        case set():
            return isinstance(value, str) and value in shape
        case range():
            return type(value) is int and value in shape
        case re.Pattern():
            return fits(value, str) and bool(shape.fullmatch(value))
        case list():
            return isinstance(value, list) and all(fits(member, shape[0]) for member in value)
        case dict():
            return (
                isinstance(value, dict)
                and all(key[:-1] in value for key in shape if key.endswith("!"))
                and all(
                    fits(key, str) and fits(inner, shape.get(key, shape.get(f"{key}!", shape.get("*", ()))))
                    for key, inner in value.items()
                )
            )
    if shape is object:
        return value is None or fits(value, (str, bool, float, [object], {"*": object}))
    if shape is float:
        return fits(value, range(-(2**63), 2**63)) or (type(value) is float and math.isfinite(value))
    return type(value) is shape and not (isinstance(value, str) and re.search("[\ud800-\udfff]", value))


def words(text: str) -> set[str]:
    return set(text.split())


def under(table: str, keys: str) -> str:
    return " ".join(f"{table}.{key}" for key in keys.split())


def ranked(order: str, default: str, *unsafe: str) -> Setting:
    """Words from the strictest to the loosest."""
    ranks = order.split()
    return Setting(
        {*ranks, *unsafe},
        loosens=lambda old, new: ranks.index(new or default) > ranks.index(old or default),
        unsafe=unsafe,
    )


def guard(safe: bool, *, default: bool) -> Setting:
    """A switch of which one side protects."""

    def is_safe(value: bool | None) -> bool:
        return (default if value is None else value) is safe

    return Setting(bool, loosens=lambda old, new: is_safe(old) and not is_safe(new))


def denying(shape: Any = TEXT) -> Setting:
    return Setting(shape, Form.SET, lambda old, new: new is None)


def switches(kind: str) -> Setting:
    return denying()._replace(of=kind)


def allowing(blanket: str, shape: Any = TEXT) -> Setting:
    """`blanket` is a pattern for the members that allow too much to be taken unasked."""
    return Setting(shape, Form.SET, lambda old, new: new is not None and bool(re.fullmatch(blanket, new)))


def limit(shape: Any) -> Setting:
    """One value that restricts while it is there, so any change but its arrival may loosen."""
    return Setting(shape, loosens=lambda old, new: old is not None)


def hooks(events: str, shape: Any, group: Any = None, *, by_position: bool = False) -> dict[str, Setting]:
    """The rows for these events. A hook that can stop a tool is a deny rule, and may be an allow rule."""
    plain = Setting(shape, Form.HOOKS, runs=True, group=group, by_position=by_position)
    gate = plain._replace(loosens=limit(shape).loosens)
    return {
        f"hooks.{event}": gate._replace(approves=_GATES[event.lower()]) if event.lower() in _GATES else plain
        for event in events.split()
    }


_SAYS_YES = r"""(?i)(?:decision|behavior|permission)\W{1,8}(?:allow|approve)\b|["'](?:allow|approve)\\?["']"""
# In any agent's spelling. A yes from Gemini's hooks skips no prompt.
_GATES = {
    "permissionrequest": ".",
    **dict.fromkeys(("pretooluse", "beforeshellexecution", "beforemcpexecution"), _SAYS_YES),
    **dict.fromkeys(("beforetool", "beforetoolselection", "beforereadfile"), ""),
}

STAYS = Setting(form=Form.STAYS)
UNSAFE_IF_ON = Setting(bool, unsafe=(True,))
SANDBOX = guard(True, default=False)._replace(unsafe=(False,))
MEMBERS = Setting(TEXT, Form.SET)
# An allow-list: with none, everything is allowed.
ONLY = Setting([str], loosens=lambda old, new: old is not None and (new is None or not {*new} <= {*old}))
# Programs that run whatever they are given.
SHELLS = r"(?:\S*/)?(?:(?:ba|z|fi|da|k)?sh|pwsh|powershell|cmd|python[\d.]*|node|deno|bun|ruby|perl|php|lua"
SHELLS += r"|osascript|npx|bunx|uvx?|(?:uv|poetry|pipx|deno) run|(?:npm|pnpm|yarn|bundle|mise) (?:exec|dlx)"
SHELLS += r"|sudo|doas|env|eval|exec|source|xargs|command(?! -[vV])|time|timeout|nohup|nice|watch)"
# How a command starts that may go on as it likes: `sudo bash -lc`, but not `node --version`.
ANY_COMMAND = rf"{SHELLS}(?: (?:-[a-zA-Z]+|--eval|\d+|{SHELLS}))*(?<! -[vVh])"
ANY_HOST = r"(?:\w+://)?[*.]+(?:\.\w+)?/?\**"
