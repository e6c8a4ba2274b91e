"""The examples in docs/internals/architecture.md, put into a copy of the package and run."""

import os
import re
import shutil
from contextlib import closing
from pathlib import Path

import pytest

from tests.released.fleet import Member, Version

ROOT = Path(__file__).parents[1]
pytestmark = pytest.mark.skipif(os.name == "nt", reason="needs fork and a shell")


def example(heading):
    page = (ROOT / "docs/internals/architecture.md").read_text("utf-8")
    return re.search(rf"(?s)## {heading}\n.*?```\w+\n(.*?)```", page)[1]


def insert(path, after, line):
    text = path.read_text("utf-8")
    assert after in text
    path.write_text(text.replace(after, f"{after}    {line}\n", 1), "utf-8")


@pytest.fixture(scope="module")
def extended(tmp_path_factory):
    folder = tmp_path_factory.mktemp("extended").resolve()
    package = shutil.copytree(ROOT / "memsync", folder / "memsync")
    (package / "agents/builtin/acme.py").write_text(example("Adding an agent"))
    kind, row = example("Adding a kind").splitlines()
    row = re.sub(r"\{root\}/[\w-]+", "{root}/examples", row)  # a folder that no real kind will come to have
    insert(package / "kinds.py", "KINDS = {\n", kind)
    insert(package / "agents/builtin/claude_code.py", "ROWS = (\n", row)
    with closing(Version(folder, tmp_path_factory.mktemp("home"))) as version:
        yield version


def test_an_agent_is_one_file(world, extended):
    a = Member(world, "a", extended)
    a.write(".claude/CLAUDE.md", "- Be brief.\n")
    a.skill("tool")
    a.set_servers(db={"command": "db"})
    a.setup(providers="claude-code,acme")
    assert a.read(".acme/AGENTS.md").startswith("- Be brief.\n\n<!-- memsync:from memsync/recall ")
    assert a.has(".acme/skills/tool/SKILL.md")
    assert '"db"' in a.read(".acme/mcp.json")


def test_a_kind_is_two_rows(world, extended):
    a, b = (Member(world, name, extended) for name in "ab")
    a.setup()
    b.write(".claude/examples/terse.md", "Say little, walrus.\n")
    b.setup(trusted=False)
    a.sync()
    assert [each["kind"] for each in a.pending()] == ["held"] and not a.has(".claude/examples")
    a.run("devices", "trust", b.id)
    assert a.read(".claude/examples/terse.md") == "Say little, walrus.\n"
    assert "terse" in a.run("search", "walrus")
    assert re.search(r'Kind\("(\w+)"', example("Adding a kind"))[1].encode() in world.git(
        "ls-tree", f"main:devices/{b.id}"
    )
