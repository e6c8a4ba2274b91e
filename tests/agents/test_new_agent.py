"""The module in docs/internals/agents.md, added to a copy of the package, is a whole agent."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import memsync
from memsync.agents import AGENTS
from tests.automate.helpers import context, hook, settle

PAGE = Path(__file__).parents[2] / "docs" / "internals" / "agents.md"


@pytest.mark.installed
def test_one_module_brings_places_hooks_and_capture(world, tmp_path_factory):
    copy = shutil.copytree(Path(memsync.__file__).parent, tmp_path_factory.mktemp("source") / "memsync")
    module = re.search(r"(?s)```python\n(.*?)```", PAGE.read_text("utf-8"))[1]
    (copy / "agents/builtin/quill.py").write_text(module)
    (a,) = world.devices("a")
    a.environment["PYTHONPATH"] = str(copy.parent)
    a.write(".claude/CLAUDE.md", "- first\n")
    a.setup(providers="claude-code,quill", extras=True)
    assert a.read(".quill/AGENTS.md") == "- first\n"
    assert "hook session-end --agent quill" in a.read(".quill/settings.json")

    a.project()
    a.run("workspace", "init", "quill", "--hooks", cwd="code/api")
    assert "hook checkpoint --agent quill" in a.read("code/api/.quill/settings.json")

    said = {"role": "user", "text": "Speed up the quince importer", "cwd": str(a.path("code/api"))}
    a.write(".quill/chats/s1.jsonl", json.dumps(said) + "\n")
    assert "Goal: Speed up the quince importer" in a.run("capture", "--idle", "0")

    a.run("save", "--type", "decision", "--topic", "storage", "Backups go to the medlar bucket.")
    a.configure("[hooks]\nbudget = 90")
    a.sync()
    assert "medlar" in context(hook(a, "session-start", "quill"))
    settle(a)


def test_a_new_agent_comes_after_those_that_own_the_shared_places(tmp_path):
    copy = shutil.copytree(Path(memsync.__file__).parent, tmp_path / "memsync")
    module = "from memsync.agents.builtin import grok\nAGENT = grok.AGENT._replace(id='aaa')\n"
    (copy / "agents/builtin/aaa.py").write_text(module)
    (copy / "agents/builtin/helper.py").write_text("")
    program = [sys.executable, "-c", "from memsync.agents import AGENTS; print(*AGENTS)"]
    found = subprocess.check_output(program, cwd=tmp_path, text=True).split()
    first = "claude-code codex gemini-cli antigravity cursor windsurf opencode copilot grok openclaw"
    assert found[:12] == [*first.split(), "lm-studio", "aaa"]
    assert set(found) == {*AGENTS, "aaa"}
