"""An item's key, `scope/kind/name`, and the scopes that it can have."""

import re
from functools import cache
from os.path import splitext
from typing import NamedTuple

GLOBAL = "global"
MAIN = "main"
OWN = "own"  # the scope of this device's own versions of global items, after `keep --here`
# Items in these scopes are mirrored between this device's agents and never published.
DEVICE_TIERS = ("checkout", "checkout-local", "kept", "kept-local", OWN)
PROJECT_TIERS = ("project", "project-local", "kept", "kept-local")

_WINDOWS_FORBIDS = r'(?i)[<>:"|?*\x00-\x1f]|[. ](/|$)|(^|/)(con|prn|aux|nul|com\d|lpt\d)(\.|/|$)'
_ESCAPES = (("%", "%25"), (":", "%3A"), ("@", "%40"), ("/", ":"))
# These choices are named by a hash, which tells nothing to whoever has to approve one.
_CHOICES = {
    "looser": "an agent's exemption from a restriction",
    "switch": "a skill's off switch",
    "tools": "the names of a server's tools",
    "twice": "the choice to keep a file that is loaded twice",
}


class Scope(NamedTuple):
    tier: str
    owner: str = ""  # a project id, a provider id or a checkout's path
    place: str = ""  # for an item that is not mirrored: where it stands in the checkout

    def __str__(self) -> str:
        text = f"{self.tier}:{_escape(self.owner)}" if self.owner else self.tier
        return f"{text}@{_escape(self.place)}" if self.place else text

    @classmethod
    def parse(cls, text: str) -> "Scope":
        text, _, place = text.partition("@")
        tier, _, owner = text.partition(":")
        return cls(tier, _unescape(owner), _unescape(place))

    @property
    def project(self) -> str:
        return self.owner if self.tier in PROJECT_TIERS else ""


class Key(NamedTuple):
    scope: str
    kind: str
    name: str

    def __str__(self) -> str:
        return f"{self.scope}/{self.kind}/{self.name}"

    @classmethod
    def parse(cls, text: str) -> "Key":
        parts = text.split("/", 2)
        if len(parts) != 3 or not all(parts):
            raise ValueError("a key is scope/kind/name")
        return cls(*parts)

    @property
    def unit(self) -> str:
        return unit_of(self.kind, self.name)

    @property
    def whole(self) -> "Key":
        """The key of its unit."""
        return Key(self.scope, self.kind, self.unit)

    def is_under(self, other: "Key") -> bool:
        """Whether it is that item, or has its name for a folder or a table of settings."""
        return f"{self}/".startswith(f"{other}/") or (other.is_table and str(self).startswith(f"{other}."))

    def is_called(self, word: str) -> bool:
        """By its name or its unit's, as a label, a key or `ls` spells that, and with or without `.md`."""
        if word == self.label:
            return True
        words = {word, word.removesuffix(f" ({Scope.parse(self.scope).owner})")}
        words |= {each.removeprefix(f"{self.scope}/") for each in words}
        words |= {each.removeprefix(self.kind + mark) for each in words for mark in "/: "}
        names = {self.name, self.unit, self.name.removesuffix(".md")}
        if self.kind in ("subagent", "command", "note"):
            names.add(splitext(self.name)[0])
        if self.kind == "rule":  # its suffix is each agent's own
            names.add(f"{self.name}.md")
        return not words.isdisjoint(names)

    @property
    def is_table(self) -> bool:
        """Whether it may have keys below it, as `claude-code/hooks` has `claude-code/hooks.Stop`."""
        return self.kind == "setting" and self.name.count("/") == 1

    @property
    def is_of_checkout(self) -> bool:
        return self.scope.startswith("checkout")

    @property
    def is_the_teams(self) -> bool:
        """A mirror of what git carries. Any other file that arrives in a checkout is hidden from git."""
        return self.scope.startswith("checkout:")

    @property
    def travels(self) -> bool:
        return self.scope.partition(":")[0] not in DEVICE_TIERS

    @property
    def label(self) -> str:
        """The item as a person would name it."""
        scope = Scope.parse(self.scope)
        what = self.kind if self.name == MAIN else f"{self.kind} {self.name}"
        if self.kind == "choice":
            what = _CHOICES.get(self.name.partition("/")[0], what)
        if is_main_or_nested(self.kind, self.name) and self.name != MAIN:
            what = f"{self.kind} for {self.name.removesuffix(MAIN)}"
        if self.kind == "instructions" and scope.place:
            what = scope.place
        elif self.kind == "instructions" and scope.tier.endswith("-local"):
            what = f"local {what}"
        is_said = self.kind == "setting" and scope.tier == "agent"  # its name starts with the agent
        return f"{what} ({scope.owner})" if scope.owner and not is_said else what


def is_main_or_nested(kind: str, name: str) -> bool:
    """Whether it is the main instructions, or those of a project's subfolder, such as `pkg/api/main`."""
    return kind == "instructions" and name.rpartition("/")[2] == MAIN


def unit_of(kind: str, name: str) -> str:
    """What is copied, counted and held as one: a whole skill, or else the item itself."""
    return name.partition("/")[0] if kind == "skill" else name


def stays_inside(name: str) -> bool:
    """Whether a name, as a relative path, stays below its folder on every system."""
    if "\\" in name or "\0" in name or name[1:2] == ":":
        return False
    # Windows drops trailing dots and spaces, so ".. " and ".git." are as bad as ".." and ".git".
    return all(part.rstrip(". ").lower() not in ("", ".git") for part in name.split("/"))


def windows_forbids(name: str) -> bool:
    return bool(re.search(_WINDOWS_FORBIDS, name))


@cache
def _escape(text: str) -> str:
    for plain, escaped in _ESCAPES:
        text = text.replace(plain, escaped)
    return text


@cache
def _unescape(text: str) -> str:
    for plain, escaped in reversed(_ESCAPES):
        text = text.replace(escaped, plain)
    return text
