"""Translating subagents and commands."""

import re
import tomllib

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from memsync.agents import AGENTS
from memsync.errors import UnreadableError
from memsync.formats.prompts import files, limits
from memsync.formats.prompts.translation import Translation

ALL = [(name, each) for name, agent in AGENTS.items() for each in agent.prompt_dialects]
SOURCES = {(name, each.kind): each for name, each in ALL if not each.folders}
TARGETS = {(name, each.kind): each for name, each in ALL if each.written}
EVERYTHING = set(limits.ALL)
READING = {"read", "grep", "glob", "todo"}
# Each line of a header, with what it leaves allowed, worked out by hand.
ALLOWED = {
    "claude-code": {
        "tools: Read, Grep": {"read", "grep"},
        "tools: [Read, Edit, 'Bash(git log:*)', mcp__db__query]": {"read", "edit", "db/query"},
        "tools:\n  - Write\n  - Edit\n  - WebFetch # Bash": {"write", "edit", "fetch"},
        "tools: []": set(),
        "disallowedTools: Write, Bash(rm *)": EVERYTHING - {"write", "shell"},
        "disallowedTools: mcp__db__drop": EVERYTHING - {"other"},
        "permissionMode: plan": READING,
        "permissionMode: bypassPermissions": EVERYTHING,
    },
    "gemini-cli": {
        "tools: [read_file, replace, mcp_db_*]": {"read", "edit", "db/*"},
        "tools: ['*']": EVERYTHING,
    },
    "opencode": {
        "permission:\n  edit: deny\n  bash:\n    '*': ask\n    git *: allow": EVERYTHING
        - {"edit", "write", "shell"},
        "permission: {'*': deny, read: allow}": {"read"},
        "permission: deny": set(),
        "tools:\n  write: false\n  db_*: false": EVERYTHING - {"write", "other"},
    },
    "copilot": {"tools: ['read', 'search', 'db/query']": {"read", "grep", "glob", "db/query"}},
    "codex": {'sandbox_mode = "read-only"': READING, 'sandbox_mode = "danger-full-access"': EVERYTHING},
    "qwen-code": {"tools: [read_file, edit]": {"read", "edit"}, "approvalMode: plan": READING},
    "cursor": {"readonly: true": READING},
}
# What each agent runs or obeys, written apart from its dialect.
RUNS = {"claude-code": "!`|```!", "opencode": "!`", "gemini-cli": r"!\{", "codex": "!`", "copilot": "!`"}
RUNS["qwen-code"] = RUNS["gemini-cli"]
RUNS |= dict.fromkeys(("windsurf", "antigravity"), "// turbo")
PIECES = [
    "!",
    "`",
    "```",
    "{",
    "}",
    "ls",
    " ",
    "\n",
    "$ARGUMENTS",
    "$1",
    "{{args}}",
    "// turbo",
    "'''",
    '"""',
    "\\",
    "---",
]


def text_of(dialect, header="", body="Do it.\n"):
    if dialect.body:
        return files.edit(dialect, f'description = "Does it"\n{header}\n', {}, body)
    return f"---\ndescription: Does it\n{header}\n---\n{body}"


def translation(source, target, kind, header="", body="Do it.\n"):
    return Translation(
        SOURCES[source, kind], TARGETS[target, kind], "x", text_of(SOURCES[source, kind], header, body)
    )


def header_of(dialect, text):
    return tomllib.loads(text) if dialect.body else yaml.safe_load(re.match(r"(?s)---\n(.*?)---", text)[1])


@st.composite
def subagents(draw):
    source = draw(st.sampled_from(sorted(ALLOWED)))
    lines = draw(
        st.lists(st.sampled_from(sorted(ALLOWED[source])), unique_by=lambda line: line[:5], max_size=3)
    )
    return source, lines, draw(st.sampled_from([0, 7]))


@given(subagents(), st.sampled_from([name for name, kind in TARGETS if kind == "subagent"]))
@settings(max_examples=300, deadline=None)
def test_no_translation_widens_what_a_subagent_may_do(subagent, target):
    source, lines, turns = subagent
    keys = SOURCES[source, "subagent"].turns[:1] if turns else ()
    made = translation(source, target, "subagent", "\n".join([*lines, *(f"{key}: {turns}" for key in keys)]))
    copy = made.written()
    dialect = TARGETS[target, "subagent"]
    has = limits.read(dialect, files.parse(dialect, copy))
    is_within = all(
        limits.Limits(frozenset(ALLOWED[source][line])).has(tool) for line in lines for tool in has.tools
    )
    assert made.excess or (is_within and (not keys or has.turns == turns))
    assert (
        not re.search("bypass|danger|: allow", copy) and header_of(dialect, copy)["description"] == "Does it"
    )
    assert made.edited(copy) == made._text


@given(
    st.sampled_from([name for name, kind in SOURCES if kind == "command"]),
    st.sampled_from([name for name, kind in TARGETS if kind == "command"]),
    *[st.lists(st.sampled_from(PIECES), max_size=12).map(lambda pieces: f"{''.join(pieces)}\nGo\n")] * 2,
)
@settings(max_examples=300, deadline=None)
def test_no_text_becomes_a_shell_command_and_no_command_the_models(source, target, body, added):
    made, dialect = translation(source, target, "command", body=body), TARGETS[target, "command"]
    copy = made.written()
    parsed = files.parse(dialect, copy)
    assert not re.search(RUNS.get(target, "^$^"), parsed.body)
    assert made.edited(copy) == made._text
    is_manual = dialect.always_manual or header_of(dialect, copy).get("disable-model-invocation") is True
    assert made.excess or is_manual or not SOURCES[source, "command"].always_manual

    plain = translation(source, target, "command")
    edited = plain.edited(files.edit(dialect, plain.written(), {}, added))
    if SOURCES[source, "command"].written:  # the others are old or an editor's, and run nothing
        assert not re.search(RUNS.get(source, "^$^"), files.parse(SOURCES[source, "command"], edited).body)


@pytest.mark.parametrize(
    ("source", "header", "target", "expected"),
    [
        ("claude-code", "tools: Read, Bash, mcp__db__query", "gemini-cli",
         {"tools": ["read_file", "run_shell_command", "mcp_db_query"]}),
        ("claude-code", "tools: Read, Grep, Glob\ncolor: blue", "copilot", {"tools": ["search", "read"]}),
        ("claude-code", "disallowedTools: Bash\nmaxTurns: 3", "opencode",
         {"mode": "subagent", "permission": {"bash": "deny"}, "steps": 3}),
        ("opencode", "permission: {edit: deny}", "claude-code",
         {"disallowedTools": "Edit, Write, MultiEdit, NotebookEdit"}),
        ("opencode", "mode: primary", "copilot", {"disable-model-invocation": True}),
        ("claude-code", "name: Code Reviewer!\nhooks: {Stop: []}", "gemini-cli", {"name": "code-reviewer"}),
    ],
)  # fmt: skip
def test_a_restriction_is_translated_and_no_other_key_is(source, header, target, expected):
    made = translation(source, target, "subagent", header)
    assert made.excess == []
    assert (
        header_of(TARGETS[target, "subagent"], made.written())
        == {"name": "x", "description": "Does it"} | expected
    )


@pytest.mark.parametrize(
    ("source", "kind", "header", "target", "excess"),
    [
        ("claude-code", "subagent", "disallowedTools: Bash", "codex", "the tools shell"),
        ("claude-code", "subagent", "maxTurns: 3", "copilot", "more than 3 turns"),
        ("claude-code", "subagent", "hooks:\n  PreToolUse: []", "opencode",
         "what `hooks: PreToolUse: []` forbids"),
        ("claude-code", "subagent", "<!-- kept:span-1 -->", "opencode", "what its unreadable header forbids"),
        ("opencode", "subagent", "mode: primary", "claude-code", "the model to start it"),
        ("opencode", "subagent", "disable: true", "claude-code", "what `disable: true` forbids"),
        ("opencode", "command", "agent: plan", "gemini-cli", "what `agent: plan` forbids"),
        ("gemini-cli", "command", "", "antigravity", "the model to start it"),
    ],
)  # fmt: skip
def test_what_cannot_be_expressed_is_named(source, kind, header, target, excess):
    assert translation(source, target, kind, header).excess == [excess]


@pytest.mark.parametrize(
    ("target", "expected"),
    [
        ("opencode", "$ARGUMENTS, $1, $2 for $5.50: [run `ls $1` and use its output], !{ls}, `a! `\n"),
        ("gemini-cli", "{{args}}, [argument 1], [argument 2] for $5.50: "
         "[run `ls [argument 1]` and use its output], ! {ls}, `a!`\n"),
    ],
)  # fmt: skip
def test_a_line_keeps_its_shell_command_through_an_edit(target, expected):
    body = "$ARGUMENTS, $0, $1 for $5.50: !`ls $0`, !{ls}, `a!`\n"
    made = translation("claude-code", target, "command", body=body)
    assert files.parse(TARGETS[target, "command"], made.written()).body == expected
    edited = made.edited(made.written().replace(" for ", " at "))
    assert edited.endswith("\n$ARGUMENTS, $0, $1 at $5.50: !`ls $0`, !{ls}, `a!`\n")


def test_an_edit_cannot_change_a_block_that_the_original_runs():
    made = translation("claude-code", "opencode", "command", body="```!\nls\n```\n")
    with pytest.raises(UnreadableError, match="shell command"):
        made.edited(made.written().replace("ls", "pwd"))


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("Use when: PR #12 is open", "Use when: PR #12 is open"),
        ("'Ships' # mine", "Ships"),
        ("word " * 300, "word " * 204 + "word"),  # Copilot loads no skill with a longer one
    ],
)
def test_a_description_is_as_whole_as_the_agent_takes_it(written, expected):
    source, target = SOURCES["claude-code", "command"], TARGETS["copilot", "command"]
    made = Translation(source, target, "x", text := f"---\ndescription: {written}\n---\nGo.\n")
    assert header_of(target, made.written())["description"] == expected
    assert made.edited(made.written()) == text


def test_private_text_may_not_break_the_header_that_holds_the_limits():
    made = translation("claude-code", "opencode", "subagent", "tools: Read")
    made.check(made.written().replace("Does it", '"For <private>Ann</private>"'), "")
    with pytest.raises(UnreadableError, match="break the header"):
        made.check(made.written().replace("Does it", '"For <private>"Ann"</private>"'), "")


@pytest.mark.parametrize("header", ["tools:Read", "tools:[Read]", r'tools: "\UFFFFFFFF"'])
def test_a_limit_that_yaml_misreads_is_still_a_limit(header):
    copy = translation("claude-code", "gemini-cli", "subagent", header).written()
    assert set(header_of(TARGETS["gemini-cli", "subagent"], copy)["tools"]) <= {"read_file"}
