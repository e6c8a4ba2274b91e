"""`memsync capture` on transcripts that the real programs have just written."""

import json

import pytest

from tests.conformance.harness import AGENTS

GOAL, OUTCOME = "Add a greeting to the project", "The greeting is in place."
COMMIT = "git add -A && git commit -m 'Add the greeting'"
PATCH = "*** Begin Patch\n*** Add File: greeting.txt\n+hello\n*** End Patch\n"
RESUME = {"codex": ["resume", "--last"], "gemini-cli": ["--resume", "latest"]}


def work(agent, path):
    """The options that let an agent use its tools, and the calls that write a file and commit it."""
    return {
        "claude-code": (
            ["--allowedTools", "Write,Bash"],
            ["Write", {"file_path": path, "content": "hello\n"}],
            ["Bash", {"command": COMMIT}],
        ),
        "codex": (
            ["--sandbox", "danger-full-access"],
            ["exec_command", {"cmd": f"apply_patch <<'END'\n{PATCH}END\n"}],
            ["exec_command", {"cmd": COMMIT}],
        ),
        "gemini-cli": (
            ["--yolo"],
            ["write_file", {"file_path": path, "content": "hello\n"}],
            ["run_shell_command", {"command": COMMIT}],
        ),
        "opencode": ([], ["write", {"filePath": path, "content": "hello\n"}], ["bash", {"command": COMMIT}]),
        "copilot": (
            ["--allow-all-tools"],
            ["create", {"path": path, "file_text": "hello\n"}],
            ["bash", {"command": COMMIT, "description": "Commit"}],
        ),
    }[agent]


def working_device(world, agent):
    (a,) = world.devices("a")
    a.project()
    a.write("code/api/AGENTS.md", "- Be brief.\n")
    a.setup(providers=agent)
    return a


def captured(device):
    report = device.json("capture", "--idle", "0")
    assert report["warnings"] == []
    return report["captured"]


def work_done(device):
    commit = device.git("code/api", "log", "--format=%h %s").strip()
    return f"- Files: greeting.txt\n- Commits: {commit}"


@pytest.mark.parametrize("agent", AGENTS)
def test_a_session_and_its_resumption(world, sandbox, agent):
    a = working_device(world, agent)
    options, *calls = work(agent, str(a.path("code/api/greeting.txt")))
    sandbox.turn(a, agent, GOAL, options, cwd="code/api", script=[*calls, OUTCOME])
    (first,) = captured(a)
    assert first["text"] == f"- Goal: {GOAL}\n{work_done(a)}\n- Outcome: {OUTCOME}"
    assert first["folder"] == str(a.path("code/api"))

    resume = RESUME.get(agent, ["--continue"])
    sandbox.turn(a, agent, "Is it polite?", resume, cwd="code/api", script=["Very."])
    text = f"- Goal: {GOAL}\n- Last request: Is it polite?\n{work_done(a)}\n- Outcome: Very."
    assert captured(a) == [first | {"text": text}]
    (log,) = a.path(".local/share/memsync").rglob("????-??-??.md")
    assert log.read_text().count(GOAL) == 1


def test_codex_calling_its_tools_from_a_script(world, sandbox):
    """Its own models do so, which leaves other records."""
    a = working_device(world, "codex")
    options, *calls = work("codex", "")
    code = "".join(f"await tools.{name}({json.dumps(given)});" for name, given in calls)
    options += ["--enable", "code_mode"]
    sandbox.turn(a, "codex", GOAL, options, cwd="code/api", script=[["exec", code], OUTCOME])
    assert [each["text"] for each in captured(a)] == [f"- Goal: {GOAL}\n{work_done(a)}\n- Outcome: {OUTCOME}"]


def test_an_agent_as_the_command_sets_off_no_further_capture(world, sandbox):
    a = working_device(world, "claude-code")
    a.configure('[capture]\ncommand = ["claude", "-p"]')
    sandbox.turn(a, "claude-code", GOAL, cwd="code/api")
    command = ["memsync", "capture", "--idle", "0", "--json"]
    done = sandbox.run(a, *command, script=["Greeted, in short."], env={"MEMSYNC_BACKGROUND": "0"})
    assert GOAL in done.prompt
    assert [each["text"] for each in json.loads(done.stdout)["captured"]] == ["Greeted, in short."]
    assert len(list(a.path(".claude/projects").glob("*/*.jsonl"))) == 2
    assert captured(a) == []
