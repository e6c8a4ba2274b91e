import json

import pytest

from memsync.agents import AGENTS
from memsync.agents.builtin.claude_code import folder_key
from memsync.agents.table import Memory
from memsync.errors import UnreadableError
from memsync.system.environment import Environment

LISTS = {
    "claude-code": (".claude.json", '{"projects": {"/w/api": {}}}'),
    "codex": (".codex/config.toml", '[projects."/w/api"]\ntrust_level = "trusted"'),
    "gemini-cli": (".gemini/projects.json", '{"projects": {"/w/api": "api"}}'),
    "copilot": (".copilot/config.json", '// managed\n{"trustedFolders": ["/w/api"]}'),
}


def put(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text if isinstance(text, str) else json.dumps(text))


def ask(agent, home, question, *arguments):
    provider = AGENTS[agent]
    return getattr(provider, question)(provider.roots(str(home), {}, "linux"), *arguments)


@pytest.mark.parametrize("agent", LISTS)
def test_projects_come_from_the_agents_list(agent, tmp_path):
    file, text = LISTS[agent]
    assert ask(agent, tmp_path, "projects") == []
    put(tmp_path / file, text)
    assert ask(agent, tmp_path, "projects") == ["/w/api"]
    assert str(tmp_path / file) in ask(agent, tmp_path, "project_lists")
    put(tmp_path / file, text[:-3])
    with pytest.raises(UnreadableError, match=file):
        ask(agent, tmp_path, "projects")


@pytest.mark.parametrize(
    ("path", "platform", "key"),
    [
        ("/a.b_c d", "linux", "-a-b-c-d"),
        ("né한😀x", "linux", "n----x"),
        ("ne\u0301", "linux", "ne-"),
        ("ne\u0301", "darwin", "n-"),
        ("C:\\a", "win32", "C--a"),
        ("/" + "a" * 199, "linux", "-" + "a" * 199),
        ("/" + "a" * 200 + "😀", "linux", "-" + "a" * 199 + "-v5ieum"),
    ],
)
def test_claudes_folder_key(path, platform, key):
    assert folder_key(path, platform) == key


def test_claude_finds_an_unlisted_project_by_its_transcript(tmp_path):
    folders = tmp_path / ".claude/projects"
    put(folders / "-w-my-app/memory/MEMORY.md", "")
    put(
        folders / "-w-my-app/s.jsonl", '{"type": "x"}\n{"cwd" broken\n{"cwd": "/tmp"}\n{"cwd": "/w/my.app"}\n'
    )
    put(folders / "-w-other/s.jsonl", {"cwd": "/w/other"})
    assert ask("claude-code", tmp_path, "projects") == ["/w/my.app"]


@pytest.mark.parametrize(
    ("chosen", "honoured"),
    [("~/notes", True), ("~", False), ("~/../x", False), ("~/.claude", False), (1, False)],
)
def test_a_project_can_move_claudes_notes_only_within_the_home(chosen, honoured, tmp_path):
    checkout = str(tmp_path / "api")
    put(tmp_path / "api/.claude/settings.local.json", {"autoMemoryDirectory": chosen})
    folder = "notes" if honoured else f".claude/projects/{folder_key(checkout)}/memory"
    found = ask(
        "claude-code", tmp_path, "memory_folders", {checkout: [checkout + "/web"]}, Environment.current()
    )
    assert found == {checkout: [Memory(str(tmp_path / folder))]}


def test_one_folder_for_all_projects_belongs_to_none(tmp_path):
    put(tmp_path / ".claude/settings.json", {"autoMemoryDirectory": "~/notes"})
    assert ask("claude-code", tmp_path, "memory_folders", {"/w/api": []}, Environment.current()) == {
        "/w/api": []
    }
    assert AGENTS["claude-code"].roots(str(tmp_path), {}, "linux")["notes"] == str(tmp_path / "notes")


def test_geminis_slugs(tmp_path):
    tmp = tmp_path / ".gemini/tmp"
    registry = {"/w/api": "api", "/w/api/web": "web", "/w/stale": "mine", "/w/bad": "../../x"}
    put(tmp_path / ".gemini/projects.json", {"projects": registry})
    put(tmp / "mine/.project_root", "/w/marked\n")
    put(tmp_path / ".gemini/history/api-1/.project_root", "/gone/api")

    def known(slug):
        return Memory(str(tmp / slug / "memory"))

    def claimed(slug, path):
        return known(slug)._replace(claim=(str(tmp / slug / ".project_root"), path.encode()))

    fresh = {"/a/api": "api-2", "/b/API": "api-3", "/w/My_App.v2 é": "my-app-v2", "/w/한": "project"}
    fresh |= {"/w/stale": "stale", "/w/bad": "bad"}
    checkouts = {"/w/api": ["/w/api/web", "/w/api/unseen"], "/w/marked": []} | dict.fromkeys(fresh, ())
    assert ask("gemini-cli", tmp_path, "memory_folders", checkouts, Environment.current()) == {
        "/w/api": [known("api"), known("web")],
        "/w/marked": [known("mine")],
        **{path: [claimed(slug, path)] for path, slug in fresh.items()},
    }
