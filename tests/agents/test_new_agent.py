"""The module in docs/providers.md, added to a copy of the package, is a whole agent."""

import json
import re
import shutil
from pathlib import Path

import pytest

import memsync
from tests.agents.test_docs import PAGE
from tests.automate.helpers import context, hook, settle


@pytest.mark.installed
def test_one_module_brings_places_hooks_and_capture(world, tmp_path_factory):
    copy = shutil.copytree(Path(memsync.__file__).parent, tmp_path_factory.mktemp("source") / "memsync")
    (copy / "agents/quill.py").write_text(re.search(r"(?s)```python\n(.*?)```", PAGE.read_text("utf-8"))[1])
    registry = copy / "agents/__init__.py"
    registry.write_text(registry.read_text().replace('_MODULES = "', '_MODULES = "quill '))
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
