import itertools
import sys

import pytest

from tests.reliability import limits
from tests.trust.helpers import key_of, made_up, stranger

ODD_VALUES = [1, True, "text", [1, {}], {"lines": [1]}, {"gap": 2**62}]
ODD_NAMES = ["../../../escaped.md", "a/../../../../escaped.md", "..\\escaped.md", "C:escaped.md", "a\0b.md"]
ODD_NAMES += [".", "a//b.md", ".git/config", "x" * 300 + ".md", "a\nb.md", "a/" * 40 + "b.md", "a.md/b.md"]
SERVER = {"transport": "stdio", "command": "run"}
HEADER = {"head.name": "name: a\n", "_order": ["name"]}
# A key with a place for a number, what a sound item has, and the fields to spoil.
SHAPES = {
    "rule": (
        "global/rule/r{}",
        {"mode": "paths", "globs": ["*.py"]},
        "_style _claude _cursor only.cursor.a description globs mode",
    ),
    "note": ("project:git.example.invalid:team:api/note/n{}.md", HEADER, "_style _order _fences head.name"),
    "skill": ("global/skill/s{}/SKILL.md", HEADER, "_order _fences head.name head.description executable"),
    "file": ("global/skill/s/f{}.sh", {"data": "echo\n"}, "data executable _style"),
    "server": (
        "global/server/m{}",
        SERVER,
        "transport command args url env.A enabled _shape.codex only.codex.a",
    ),
    "entry": ("global/entry/e{}.md", HEADER, "_style _order head.name"),
    "choice": ("global/choice/alias/p{}", {}, "value"),
    "allow": ("global/choice/allow/p{}", {}, "value"),
    "keep": ("global/keep/k{}", {}, "value"),
    "mapping": ("global/mapping/k{}", {}, "value"),
    "profile": ("global/profile/k{}", {}, "value"),
}
KINDS = (
    "rule",
    "note",
    "skill",
    "import",
    "instructions",
    "subagent",
    "command",
    "entry",
    "journal",
    "server",
)
SCOPES = ("global", "agent:claude-code", "agent:..", "project:..:..", "project:git.example.invalid:team:api")


def odd_fields():
    for key, sound, names in SHAPES.values():
        for number, (name, value) in enumerate(itertools.product(names.split(), ODD_VALUES)):
            yield made_up(key.format(number), sound | {name: value}, "- text\n")


def odd_keys():
    for scope, kind, name in itertools.product(SCOPES, KINDS, [*ODD_NAMES, "{root}/escaped.md"]):
        yield made_up(f"{scope}/{kind}/{name}", SERVER if kind == "server" else {}, "- text\n")


@pytest.mark.parametrize("records", [odd_fields, odd_keys])
def test_odd_records_from_a_trusted_device_stop_nothing_and_escape_nowhere(world, records):
    here, there = world.devices(["here", "there"])
    here.project()
    here.setup(providers="claude-code,codex,cursor")
    there.setup()
    root = world.root.as_posix().encode()
    lines = [line.replace(b"{root}", root) for line in records()]
    stranger(world, [*lines, made_up("global/rule/sound", {}, "- sound\n")], key=key_of(there))
    here.write(".claude/CLAUDE.md", "- gets through\n")
    for command in ("sync", "sync", "status", "log", "list"):
        here.run(command, "--debug")
    assert "- sound\n" in here.read(".claude/rules/sound.md")
    assert b"- gets through" in world.everything()
    assert not list(world.root.rglob("*escaped*"))


@pytest.mark.skipif(sys.platform != "linux", reason="the memory cap is Linux's")
@pytest.mark.parametrize("name", limits.PAST)
def test_past_a_limit_one_item_is_refused_and_the_rest_syncs(world, name):
    assert limits.attempt(world, *limits.PAST[name])
