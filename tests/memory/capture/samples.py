"""One small session in each agent's format: a goal, a file written, a commit, and an outcome."""

import contextlib
import json
import sqlite3
import sys
from pathlib import Path
from urllib.parse import quote

ID = "0a1b2c3d-0000-4000-8000-000000000001"
ISO, MS = "2025-03-04T12:00:00.000Z", 1741089600000
GOAL, OUTCOME = "Add a greeting", "It greets now."
COMMIT = "git add -A && git commit -m 'Greet'"
COMMITTED = "[main (root-commit) 30139cf] Greet\n 1 file changed, 1 insertion(+)"
PATCH = "*** Begin Patch\n*** Add File: src/hello.py\n+print()\n*** End Patch\n"


def text(words):
    return [{"type": "text", "text": words}]


def use(call, name, **arguments):
    return [{"type": "tool_use", "id": call, "name": name, "input": arguments}]


def result(call, output, **more):
    return [{"type": "tool_result", "tool_use_id": call, "content": output, **more}]


def claude_line(role, content, folder="", **more):
    return {"type": role, "message": {"content": content}, "cwd": str(folder), "timestamp": ISO, **more}


def claude_code(folder, file):
    return [
        {"type": "queue-operation", "content": "not a message"},
        claude_line("user", "Loaded by the agent", folder, isMeta=True),
        claude_line("user", text("<system-reminder>x</system-reminder>") + text(GOAL), folder),
        claude_line("assistant", use("0", "Read", file_path=f"{folder}/read.py")),
        claude_line("assistant", use("1", "Write", file_path=file)),
        claude_line("assistant", use("2", "Bash", command=COMMIT)),
        claude_line("user", result("2", COMMITTED)),
        claude_line("assistant", text(OUTCOME)),
        claude_line("assistant", text("A subagent's report"), isSidechain=True),
    ]


def codex(folder, file):
    context = "# AGENTS.md instructions for x\n<private>mine</private>"
    payloads = [
        {"type": "message", "role": "user", "content": text(context)},
        {"type": "message", "role": "user", "content": text(GOAL)},
        {"type": "custom_tool_call", "call_id": "1", "name": "apply_patch", "input": PATCH},
        {
            "type": "function_call",
            "call_id": "2",
            "name": "shell",
            "arguments": json.dumps({"command": ["bash", "-lc", COMMIT]}),
        },
        {"type": "function_call_output", "call_id": "2", "output": json.dumps({"output": COMMITTED})},
        {"type": "message", "role": "assistant", "content": text(OUTCOME)},
    ]
    meta = {"type": "session_meta", "timestamp": ISO, "payload": {"cwd": folder}}
    return [meta, *({"type": "response_item", "payload": payload} for payload in payloads)]


def gemini_cli(folder, file):
    write = {"id": "1", "name": "write_file", "args": {"file_path": file}, "status": "success"}
    commit = {"id": "2", "name": "run_shell_command", "args": {"command": COMMIT}, "status": "success"}
    commit["result"] = [{"functionResponse": {"response": {"output": f"Output: {COMMITTED}"}}}]
    return [
        {"sessionId": ID, "startTime": ISO},
        {"type": "user", "content": [{"text": "<session_context>x</session_context>"}]},
        {"type": "user", "content": [{"text": GOAL}]},
        {"type": "gemini", "toolCalls": [write]},
        {"type": "gemini", "toolCalls": [write, commit]},
        {"type": "gemini", "content": [{"text": "Hm.", "thought": True}, {"text": OUTCOME}]},
    ]


def copilot(folder, file):
    events = [
        ("session.start", {"context": {"cwd": folder}}),
        ("user.message", {"content": GOAL}),
        ("tool.execution_start", {"toolCallId": "1", "toolName": "create", "arguments": {"path": file}}),
        ("tool.execution_start", {"toolCallId": "2", "toolName": "bash", "arguments": {"command": COMMIT}}),
        ("tool.execution_complete", {"toolCallId": "2", "success": True, "result": {"content": COMMITTED}}),
        ("assistant.message", {"content": OUTCOME}),
    ]
    return [{"type": kind, "data": data, "timestamp": ISO} for kind, data in events]


def opencode(folder, file):
    done = {"status": "completed"}
    return [
        {"type": "text", "text": f'"{GOAL}"'},
        {"type": "tool", "tool": "write", "callID": "1", "state": done | {"input": {"filePath": file}}},
        {"type": "tool", "callID": "2", "state": done | {"input": {"command": COMMIT}, "output": COMMITTED}},
        {"type": "text", "text": OUTCOME},
    ]


def cursor(folder, file):
    calls = use(None, "Write", path=file) + use(None, "Shell", command=COMMIT)
    return [
        {"role": "user", "message": {"content": text(f"<user_query>\n{GOAL}\n</user_query>")}},
        {"role": "assistant", "message": {"content": calls}},
        {"role": "assistant", "message": {"content": OUTCOME}},
    ]


def cursor_editor(folder, file):
    write = {"name": "edit_file", "status": "completed", "rawArgs": json.dumps({"target_file": file})}
    commit = {"name": "run_terminal_cmd", "status": "completed", "toolCallId": "2"}
    commit |= {"params": json.dumps({"command": COMMIT}), "result": json.dumps({"output": COMMITTED})}
    return [
        {"type": 1, "text": GOAL, "workspaceUris": [Path(folder).as_uri()]},
        {"type": 2, "toolFormerData": write},
        {"type": 2, "toolFormerData": commit},
        {"type": 2, "text": OUTCOME},
    ]


def antigravity(folder, file):
    calls = [
        {"name": "write_to_file", "args": {"TargetFile": json.dumps(file)}},
        {"name": "run_command", "args": {"CommandLine": COMMIT, "Cwd": folder}},
    ]
    request = f"<USER_REQUEST>\n{GOAL}\n</USER_REQUEST>\n<ADDITIONAL_METADATA>x</ADDITIONAL_METADATA>"
    return [
        {"type": "USER_INPUT", "created_at": ISO, "content": request},
        {"type": "PLANNER_RESPONSE", "tool_calls": calls},
        {"type": "PLANNER_RESPONSE", "content": OUTCOME},
        {"type": "CHECKPOINT", "content": "not a message"},
    ]


def grok(folder, file):
    calls = [
        {"id": "1", "name": "search_replace", "arguments": json.dumps({"file_path": file})},
        {"id": "2", "name": "run_terminal_command", "arguments": json.dumps({"command": COMMIT})},
    ]
    return [
        {"type": "user", "content": text("<user_info>x</user_info>")},
        {"type": "user", "content": text(f"<user_query>{GOAL}</user_query>")},
        {"type": "assistant", "content": "", "tool_calls": calls},
        {"type": "tool_result", "tool_call_id": "2", "content": COMMITTED},
        {"type": "assistant", "content": OUTCOME},
    ]


def lm_studio(folder, file):
    steps = [
        {"type": "contentBlock", "content": text("Hm."), "style": {"type": "thinking"}},
        {"type": "contentBlock", "content": text(OUTCOME)},
    ]
    answers = [{"role": "assistant", "steps": steps}, {"role": "assistant", "content": text("Discarded.")}]
    messages = [{"versions": [{"role": "user", "content": text(GOAL)}]}, {"versions": answers}]
    return [{"createdAt": MS, "messages": [message | {"currentlySelected": 0} for message in messages]}]


RECORDS = {
    "claude-code": claude_code,
    "codex": codex,
    "gemini-cli": gemini_cli,
    "copilot": copilot,
    "opencode": opencode,
    "cursor": cursor,
    "cursor editor": cursor_editor,
    "antigravity": antigravity,
    "grok": grok,
    "lm-studio": lm_studio,
}


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def store(home, form, folder, records):
    """Put a session where that agent would. Returns the file."""
    slug = "".join(letter if letter.isalnum() else "-" for letter in str(folder)).strip("-")
    editor = {"darwin": "Library/Application Support", "win32": "AppData/Roaming"}.get(
        sys.platform, ".config"
    )
    path = (
        home
        / {
            "claude-code": f".claude/projects/key/{ID}.jsonl",
            "codex": f".codex/sessions/2025/03/04/rollout-2025-03-04T12-00-00-{ID}.jsonl",
            "gemini-cli": ".gemini/tmp/api/chats/session-2025-03-04T12-00-0a1b2c3d.jsonl",
            "copilot": f".copilot/session-state/{ID}/events.jsonl",
            "opencode": ".local/share/opencode/opencode.db",
            "cursor": f".cursor/projects/{slug}/agent-transcripts/{ID}/{ID}.jsonl",
            "cursor editor": f"{editor}/Cursor/User/globalStorage/state.vscdb",
            "antigravity": f".gemini/antigravity-cli/brain/{ID}/.system_generated/logs/transcript.jsonl",
            "grok": f".grok/sessions/{quote(str(folder), safe='')}/{ID}/chat_history.jsonl",
            "lm-studio": f".lmstudio/conversations/work/{ID}.conversation.json",
        }[form]
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    if form == "gemini-cli":
        (path.parents[1] / ".project_root").write_text(str(folder))
    if form in ("opencode", "cursor editor"):
        with contextlib.closing(sqlite3.connect(path)) as db, db:
            (_opencode_rows if form == "opencode" else _cursor_rows)(db, str(folder), records)
    else:
        path.write_text(lines(records))
    return path


def _opencode_rows(db, folder, records):
    db.executescript(
        "PRAGMA synchronous = OFF; CREATE TABLE session (id, parent_id, directory, time_updated);"
        "CREATE TABLE message (id, session_id, time_created, data);"
        "CREATE TABLE part (id, message_id, session_id, time_updated, data);"
    )
    db.execute("INSERT INTO session VALUES (?, NULL, ?, ?)", (ID, folder, MS))
    for number, record in enumerate(records):
        role = json.dumps({"role": "assistant" if number else "user"})
        db.execute("INSERT INTO message VALUES (?, ?, ?, ?)", (number, ID, MS + number, role))
        db.execute("INSERT INTO part VALUES (?1, ?1, ?2, ?3, ?4)", (number, ID, MS, json.dumps(record)))


def _cursor_rows(db, folder, records):
    db.executescript("PRAGMA synchronous = OFF; CREATE TABLE cursorDiskKV (key TEXT UNIQUE, value BLOB)")
    order = [{"bubbleId": str(number)} for number in range(len(records))]
    rows = {f"bubbleId:{ID}:{number}": record for number, record in enumerate(records)}
    rows[f"composerData:{ID}"] = {"createdAt": MS, "fullConversationHeadersOnly": order}
    db.executemany("INSERT INTO cursorDiskKV VALUES (?, ?)", [(k, json.dumps(v)) for k, v in rows.items()])
