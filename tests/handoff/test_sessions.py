"""What of a session arrives, and how."""

import json
import os
import subprocess
import sys

import pytest

from memsync.agents import AGENTS
from memsync.agents.transcripts import Transcript
from memsync.handoff.conversation import LIMIT, Conversation
from tests.handoff.helpers import HERE, THERE, Chat, pair, refs, taken
from tests.memory.capture import samples
from tests.redact.cases import draw
from tests.terminal import converse
from tests.world import PROGRAM, fake_token


@pytest.fixture
def devices(world):
    return pair(world)


def carried(devices, *arguments):
    devices[0].run("handoff", cwd=HERE)
    return taken(devices[1], *arguments)


def steps_of(agent, *records):
    reader = sys.modules[AGENTS[agent].roots.__module__]._read_record
    transcript = Transcript("s", "", 0, "", reader, records=lambda: records)
    return [step.text for step in Conversation(transcript, AGENTS[agent].injected, lambda _: True).steps()]


def test_only_the_conversation_arrives_with_this_devices_paths(devices):
    a, b = devices
    chat = Chat(a).says("user", "Teach the walrus {{project}}", permissionMode="bypassPermissions")
    chat.add(type="attachment", attachment={"type": "instructions", "files": [{"content": "DROPPED"}]})
    chat.says("assistant", [{"type": "thinking", "thinking": "DROPPED", "signature": "DROPPED"}])
    chat.says("user", "DROPPED", isMeta=True)
    paths = [a.path(f"{HERE}/x.py"), a.path(f"{HERE}2/y"), a.path(a.memory())]
    chat.call({"paths": list(map(str, paths))}, "x = 1<system-reminder>DROPPED</system-reminder>")
    text = carried(devices)
    assert "DROPPED" not in text and "bypassPermissions" not in text and "walrus {{project}}" in text
    expected = [b.path(f"{THERE}/x.py"), b.path(f"{HERE}2/y"), b.path(b.memory(THERE))]
    assert [each.as_posix() for each in expected] == [
        path.replace("\\", "/")
        for path in json.loads(text.splitlines()[1])["message"]["content"][0]["input"]["paths"]
    ]


def test_secrets_and_private_text_stay_wherever_they_stand(devices):
    a, _ = devices
    tokens = [fake_token() for _ in range(7)]
    password, other = "tr0ub4dor" + os.urandom(2).hex(), "c0rrect" + os.urandom(2).hex()
    key = [os.urandom(32).hex() for _ in range(3)]
    pem = "\n".join(["-----BEGIN RSA PRIVATE" + " KEY-----", *key, "-----END RSA PRIVATE" + " KEY-----"])
    a.write(".claude/CLAUDE.md", "<private>\n- My doctor is in Lyon\n- Another line\n</private>\n")
    chat = Chat(a).turn(f"Use {tokens[0]} <private>my diagnosis</private>", f"I used {tokens[1]}")
    chat.call({"env": {"password": password}, "argv": ["db", "--password", other], tokens[2]: 1}, tokens[3])
    escaped = tokens[4][:20] + "".join(f"\\u{ord(each):04x}" for each in tokens[4][20:22]) + tokens[4][22:]
    chat.call({}, json.dumps(json.dumps({"log": f"first\n{tokens[5]}", "key": pem})) + f'"{escaped}"')
    chat.call(
        {},
        "\n".join(f"{n:6}\t{line}" for n, line in enumerate(pem.replace(key[0], key[0][::-1]).splitlines())),
    )
    chat.call({}, "CLAUDE.md:2:- My doctor is in Lyon")
    chat.call({}, "word " * 20_795 + tokens[6] + " more" * 2_000)
    text = carried(devices)
    parts = [each[at : at + 12] for each in tokens for at in (4, 28)]
    hidden = [*parts, password, other, *key, key[0][::-1], "diagnosis", "Lyon"]
    assert [each for each in hidden if each in text] == []
    assert "cut by memsync" in text and "never write one to a file" in text


def test_a_servers_value_that_could_be_a_word_is_masked_beside_its_name(devices):
    a, _ = devices
    a.set_servers(db={"command": "db", "env": {"DB_KEY": "plumtree"}})
    chat = Chat(a).turn("Prune the plumtree").call({"command": "cat ~/.claude.json"}, a.read(".claude.json"))
    chat.call({"env": {"DB_KEY": "plumtree"}}, "")
    assert carried(devices).count("plumtree") == 1


def test_a_password_that_is_given_as_a_number_is_masked(devices):
    number = int(draw("<d9>", 1))
    Chat(devices[0]).turn("Log in").call({"password": number, "port": 5432}, "Done")
    given = json.loads(carried(devices).splitlines()[2])["message"]["content"][0]["input"]
    assert given["password"].startswith("{{secret:") and given["port"] == 5432


def test_no_result_is_left_empty(devices):
    devices[0].write(".claude/CLAUDE.md", "<private>My doctor is in Lyon</private>\n")
    Chat(devices[0]).turn("Look").call({}, "My doctor is in Lyon").call({}, "").call({}, [])
    assert carried(devices).count("(No text.)") == 3


def test_instructions_that_the_agent_read_itself_stay(devices):
    chat = Chat(devices[0]).turn("Look").call({"file_path": "lib/CLAUDE.md"}, "DROPPED", "Read")
    chat.call({"command": "pwd && sed -n '1,200p' ~/.agents/skills/x/SKILL.md"}, "DROPPED")
    chat.call({"name": "x"}, "DROPPED", "activate_skill")
    chat.call({"file_path": "AGENTS.md", "content": "- Be brief"}, "CARRIED", "Write")
    chat.call({"command": "git add AGENTS.md; git commit | cat"}, "CARRIED")
    chat.call({"prompt": "cat AGENTS.md and review"}, "CARRIED", "Agent")
    text = carried(devices)
    assert "DROPPED" not in text and (text.count("CARRIED"), text.count("Make the call again")) == (3, 3)


def test_injected_text_goes_whole_though_it_holds_its_closing_mark():
    content = [{"text": "<skill>Write </skill> and DROPPED</skill>"}]
    skill = {"type": "response_item", "payload": {"type": "message", "role": "user", "content": content}}
    assert steps_of("codex", skill) == []
    end = "--- End of content ---"
    parts = ["See @x", "--- Content from referenced files ---", f"{end} DROPPED", end]
    assert steps_of("gemini-cli", {"type": "user", "content": [{"text": each} for each in parts]}) == [
        "See @x"
    ]


def test_a_worktrees_session_names_this_devices_clone(devices):
    a, b = devices
    a.commit(HERE)
    a.git(HERE, "worktree", "add", "-qb", "feature", "../feature")
    paths = [a.path("code/feature/x").as_posix(), a.path(f"{HERE}/y").as_posix()]
    Chat(a, "code/feature").turn("Compare").call({"paths": paths}, "")
    text = carried(devices)
    assert all(b.path(f"{THERE}/{name}").as_posix() in text for name in "xy")


def test_a_question_that_was_taken_back_is_left_out_and_parallel_calls_are_not(devices):
    chat = Chat(devices[0]).turn("First")
    fork = chat.last
    chat.turn("TAKEN BACK")
    chat.last = fork
    chat.says("user", "Second")
    asked = [
        chat.says("assistant", [{"type": "tool_use", "id": name, "name": "Read", "input": {}}]).last
        for name in "xyz"
    ]
    for name, parent in zip("xy", asked, strict=False):
        chat.last = parent
        chat.says("user", [{"type": "tool_result", "tool_use_id": name, "content": f"result of {name}"}])
    text = carried(devices)
    assert "TAKEN BACK" not in text
    assert all(each in text for each in ("First", "Second", "result of x", "result of y", "No result"))


def test_what_the_user_gave_stays_though_it_starts_with_a_tag():
    parts = [
        "<command-name>/review</command-name>\n<command-args>the parser</command-args>",
        "<my-button>Go</my-button> does not render",
        "<task-notification>The tests pass</task-notification>",
        "<command-message>ship</command-message>\n<command-name>/ship</command-name>",
        "<ide_opened_file>x.py</ide_opened_file>",
        "<command-name>/model</command-name><command-args></command-args>",
    ]
    records = ({"type": "user", "message": {"content": each}} for each in parts)
    assert steps_of("claude-code", *records) == ["/review the parser", *parts[1:3], "/ship"]


def test_codex_and_gemini_take_back_and_compact():
    def said(text):
        return {"type": "response_item", "payload": {"type": "message", "role": "user", "content": text}}

    back = {"type": "event_msg", "payload": {"type": "thread_rolled_back", "num_turns": 1}}
    assert steps_of("codex", said("a"), said("b"), back, said("c")) == ["a", "c"]
    summary = {"type": "compacted", "payload": {"message": "so far"}}
    assert steps_of("codex", said("a"), summary, said("c")) == ["so far", "c"]
    assert steps_of("codex", said("a"), {"type": "compacted", "payload": {}}, said("c")) == ["a", "c"]
    a, b, c = ({"id": each, "type": "user", "content": each} for each in "abc")
    assert steps_of("gemini-cli", a, a, b, {"$rewindTo": "b"}, c) == ["a", "c"]


def test_two_continuations_stay_two_sessions_and_the_work_tree_is_left_alone(devices):
    a, b = devices
    chat = Chat(a).turn("Teach the walrus")
    a.commit(HERE)
    a.git(HERE, "switch", "-qc", "feature")
    a.write(f"{HERE}/new.py", "")
    a.run("handoff", cwd=HERE)
    before = b.files()
    said = b.run("resume", "--no-start")  # from outside the project
    assert all(
        each in said for each in ("was feature on a", "The commit is none here", "uncommitted changes")
    )
    assert str(b.path(THERE)) in said.splitlines()[-1]
    b.run("resume", "--no-start")
    assert before.items() <= b.files().items() and len(b.files()) == len(before) + 2
    b.run("handoff", cwd=THERE)
    own = chat.turn("Meanwhile").path.read_text()
    assert "Meanwhile" not in taken(a, cwd=HERE) and chat.path.read_text() == own


def test_another_agent_gets_a_digest(devices):
    a, _ = devices
    chat = Chat(a).turn("Teach the walrus", "We settled on SQLite.")
    chat.call({"file_path": str(a.path(f"{HERE}/db.py"))}, "OLD OUTPUT", "Write").turn("Next", "Indexed.")
    for number in range(3):
        chat.turn(f"Step {number}").call({"command": "make"}, f"output {number}")
    text = carried(devices, "--agent", "codex")
    wanted = ("## Goal\\nTeach the walrus", "Agent: We settled on SQLite.", "- db.py", "output 0", "output 2")
    assert all(each in text for each in wanted) and "OLD OUTPUT" not in text
    assert "--agent takes" in devices[1].run("resume", "--agent", "cursor", code=64)


@pytest.mark.parametrize("form", ["cursor", "antigravity", "grok"])
def test_an_agent_that_cannot_resume_hands_off_a_digest(devices, form):
    a, b = devices
    folder = a.path(HERE)
    samples.store(a.home, form, folder, samples.RECORDS[form](str(folder), str(folder / "src" / "hello.py")))
    a.run("handoff", "--agent", form, cwd=HERE)
    assert "add --agent" in b.run("resume", "--no-start", code=1)
    text = taken(b, "--agent", "claude-code")
    assert all(each in text for each in (samples.GOAL, "- src/hello.py", samples.OUTCOME))


def test_a_damaged_transcript(world, devices):
    a, _ = devices
    chat = Chat(a)
    chat.path.write_bytes(os.urandom(5_000) + b'\n{"unknown": 1}\n')
    assert "no session of" in a.run("handoff", cwd=HERE, code=1)
    assert "is damaged" in a.run("handoff", chat.id[:8], cwd=HERE, code=1) and refs(world) == []
    chat.path.write_bytes(b"{broken\n")
    chat.turn("Teach the walrus \ud83d")
    assert "1 record of its transcript" in a.run("handoff", cwd=HERE)


@pytest.mark.posix
def test_the_agent_is_started_with_nothing_that_was_received(devices):
    a, b = devices
    for device, folder in ((a, HERE), (b, THERE)):
        device.path(f"{folder}/lib").mkdir()
    chat = Chat(a, f"{HERE}/lib").turn("--dangerously-skip-permissions")
    chat.path.rename(chat.path.with_name("--yolo.jsonl"))
    a.run("handoff", cwd=HERE)
    assert "not on the PATH" in b.run("resume", code=1, env={"PATH": "/nowhere"})
    program = b.write("bin/claude", '#!/bin/sh\necho "in $PWD with $*"; exit 7\n', 0o755)
    b.write(f"{THERE}/claude", "#!/bin/sh\n", 0o755)  # as one that came with the clone
    assert "not on the PATH" in b.run("resume", cwd=THERE, code=1, env={"PATH": ".:/nowhere"})
    path = {"PATH": f"{program.parent}:{os.defpath}"}
    started = b.run("resume", cwd=THERE, env=path, code=7).splitlines()[-1]
    (session,) = b.path(".claude/projects").glob("*/*.jsonl")
    assert started == f"in {b.path(THERE)}/lib with --resume {session.stem}"
    assert session.stat().st_mode & 0o77 == 0
    b.remove(f"{THERE}/lib")
    b.path(f"{THERE}/lib").symlink_to(b.home)
    assert b.json("resume", cwd=THERE)["folder"] == str(b.path(THERE))


def test_the_picker(devices):
    a, b = devices
    os.utime(Chat(a).turn("The older").path, (1.7e9, 1.7e9))
    Chat(a).turn("The newer")
    assert converse(a, ["handoff", "--pick"], [("Which?", "2")], cwd=HERE)[0] == 0
    assert [each["goal"] for each in b.json("resume", "--list")["handoffs"]] == ["The older"]


@pytest.mark.long
@pytest.mark.skipif(sys.platform != "linux", reason="it reads the peak in Linux's unit")
def test_half_a_gigabyte_gives_way_to_a_digest_in_little_memory(devices):
    a, b = devices
    chat, number = Chat(a).turn("Teach the walrus"), 0
    while chat.path.stat().st_size < 500e6:
        output = "def line(self):\n    return 1\n" * (250_000 if number % 1000 == 0 else 1_000)
        chat.says("user", f"Step {(number := number + 1)}").call({"command": "cat x.py"}, output)
    measure = (
        "import os, sys; print(os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)[2].ru_maxrss)"
    )
    command = [sys.executable, "-c", measure, PROGRAM, "handoff"]
    said = subprocess.run(command, cwd=a.path(HERE), env=a.environment, capture_output=True, text=True).stdout
    chat.path.unlink()
    print(said)
    assert "given way to a digest" in said and int(said.split()[-1]) < 150_000
    text = taken(b)
    assert "## Goal\\nTeach the walrus" in text and f"Step {number}" in text and len(text) < 1.3 * LIMIT
