"""What one record of each agent's transcript says. Records of any other shape say nothing."""

from memsync.memory.capture.loose import at, items, parse, string, texts
from memsync.memory.capture.session import Session
from memsync.memory.capture.transcripts import Record


def _message(session: Session, role: object, content: object) -> None:
    if role == "user":
        session.asked(content)
    elif role == "assistant":
        session.said(content)


def _tool_blocks(session: Session, content: object) -> None:
    for block in items(content):
        if at(block, "type") == "tool_use":
            session.called(string(block, "id"), string(block, "name"), at(block, "input"))
        elif at(block, "type") == "tool_result":
            failed = bool(at(block, "is_error"))
            session.returned(string(block, "tool_use_id"), at(block, "content"), failed=failed)


def claude_code(session: Session, record: Record) -> None:
    role, content = record.get("type"), at(record, "message", "content")
    if role not in ("user", "assistant"):
        return
    session.dated(record.get("timestamp"))
    session.works_in(string(record, "cwd"))
    _tool_blocks(session, content)
    is_aside = any(map(record.get, ("isMeta", "isSidechain", "isCompactSummary")))
    if not is_aside and at(record, "message", "model") != "<synthetic>":
        _message(session, role, content)


def codex(session: Session, record: Record) -> None:
    payload = record.get("payload")
    call = string(payload, "call_id")
    match record.get("type"), at(payload, "type"):
        case "session_meta" | "turn_context", _:
            session.dated(record.get("timestamp"))
            session.works_in(string(payload, "cwd"))
            session.ignored |= bool(at(payload, "source", "subagent"))
        case "response_item", "message":
            _message(session, at(payload, "role"), at(payload, "content"))
        case "response_item", "function_call" | "custom_tool_call":
            session.called(call, string(payload, "name"), at(payload, "arguments") or at(payload, "input"))
        case "response_item", "function_call_output" | "custom_tool_call_output":
            output = at(payload, "output")
            output = at(parse(output), "output") or output  # older versions wrap it
            failed = string(output).startswith("apply_patch verification failed")
            session.returned(call, output, failed=failed)
        case "event_msg", "item_completed":
            _codex_item(session, at(payload, "item"))


def _codex_item(session: Session, item: object) -> None:
    """Where the model calls its tools from a script, only these events say what the script did."""
    call, failed = string(item, "id"), at(item, "status") != "completed"
    if at(item, "type") == "FileChange":
        session.changed(call, [string(path) for path in parse(at(item, "changes"))])
        session.returned(call, "", failed=failed)
    elif at(item, "type") == "CommandExecution":
        session.called(call, "", {"command": at(item, "command")})
        session.returned(call, at(item, "aggregated_output"), failed=failed)


def gemini_cli(session: Session, record: Record) -> None:
    session.named(string(record, "sessionId"))
    session.dated(record.get("startTime"))
    session.ignored |= record.get("kind") == "subagent"
    role = record.get("type")
    _message(session, "assistant" if role == "gemini" else role, record.get("content"))
    # A message is written again each time that one of its calls moves on.
    for call in items(record, "toolCalls"):
        if at(call, "status") in ("success", "error"):
            results = [
                string(each, "functionResponse", "response", "output") for each in items(call, "result")
            ]
            session.called(string(call, "id"), string(call, "name"), at(call, "args"))
            session.returned(string(call, "id"), "\n".join(results), failed=call["status"] == "error")


def copilot(session: Session, record: Record) -> None:
    data = record.get("data")
    call = string(data, "toolCallId")
    match record.get("type"):
        case "session.start" | "session.resume":
            session.dated(record.get("timestamp"))
            session.works_in(string(data, "context", "cwd"))
        case "user.message" if not string(data, "source").startswith("skill"):
            session.asked(at(data, "content"))
        case "assistant.message" if not at(data, "parentToolCallId"):
            session.said(at(data, "content"))
        case "tool.execution_start":
            session.called(call, string(data, "toolName"), at(data, "arguments"))
        case "tool.execution_complete":
            session.returned(call, at(data, "result", "content"), failed=not at(data, "success"))


def opencode(session: Session, record: Record) -> None:
    """A part, with the role and the time of its message."""
    session.dated(record.get("created"))
    if record.get("type") == "text" and not record.get("synthetic"):
        text = string(record, "text")
        # `opencode run` puts quotes around an argument that has spaces.
        is_quoted = record.get("role") == "user" and text.startswith('"') and text.endswith('"')
        _message(session, record.get("role"), text[1:-1].replace('\\"', '"') if is_quoted else text)
    elif record.get("type") == "tool":
        call, state = string(record, "callID"), record.get("state")
        failed = at(state, "status") != "completed" or bool(at(state, "metadata", "exit"))
        session.called(call, string(record, "tool"), at(state, "input"))
        session.returned(call, at(state, "output"), failed=failed)


def cursor(session: Session, record: Record) -> None:
    content = at(record, "message", "content")
    _tool_blocks(session, content)
    _message(session, record.get("role"), content)


def cursor_editor(session: Session, record: Record) -> None:
    """A chat's header, or one of its bubbles."""
    from urllib.request import url2pathname

    session.dated(record.get("createdAt"))
    for address in map(string, items(record, "workspaceUris")):
        if address.startswith("file:///"):
            session.works_in(url2pathname(address.removeprefix("file://")))
    if record.get("type") in (1, 2):
        _message(session, "user" if record["type"] == 1 else "assistant", record.get("text"))
    if tool := record.get("toolFormerData"):
        call, failed = (
            string(tool, "toolCallId") or string(record, "bubbleId"),
            at(tool, "status") != "completed",
        )
        session.called(call, string(tool, "name"), at(tool, "rawArgs") or at(tool, "params"))
        session.returned(call, at(parse(at(tool, "result")), "output"), failed=failed)


def antigravity(session: Session, record: Record) -> None:
    session.dated(record.get("created_at"))
    if record.get("type") == "USER_INPUT":
        session.asked(record.get("content"))
    elif record.get("type") == "PLANNER_RESPONSE":
        session.said(record.get("content"))
        for call in items(record, "tool_calls"):
            session.called("", string(call, "name"), at(call, "args"))


def grok(session: Session, record: Record) -> None:
    _message(session, record.get("type"), record.get("content"))
    for call in items(record, "tool_calls"):
        function = at(call, "function") or call
        session.called(string(call, "id"), string(function, "name"), at(function, "arguments"))
    if record.get("type") == "tool_result":
        session.returned(string(record, "tool_call_id"), record.get("content"))


def lm_studio(session: Session, record: Record) -> None:
    """A whole conversation."""
    session.dated(record.get("createdAt"))
    for message in items(record, "messages"):
        for number, version in enumerate(items(message, "versions")):
            if number == (at(message, "currentlySelected") or 0):
                steps = [step for step in items(version, "steps") if _is_answer(step)]
                parts = [text for part in (version, *steps) for text in texts(at(part, "content"))]
                _message(session, at(version, "role"), "\n".join(parts))


def _is_answer(step: object) -> bool:
    is_thought = at(step, "prefix") or at(step, "style", "type") == "thinking"
    return at(step, "type") == "contentBlock" and not is_thought
