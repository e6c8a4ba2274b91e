"""Settings that block a server's tools, or have the agent ask first."""

from collections.abc import Iterator
from typing import Any

from memsync.formats.restrictions import ASK, EXCLUDE, INCLUDE, MATCHING, OFF, Restriction, matches, plain
from memsync.formats.restrictions.guards import Clause, Rules, Subject, Table
from memsync.formats.restrictions.switches import members
from memsync.formats.spans import is_texts, lookup

Verdicts = list[tuple[str, str]]  # patterns for a server's tools, each with allow, ask or deny; the last wins


def _verdict(verdicts: Verdicts, tool: str) -> str:
    return next((verdict for pattern, verdict in reversed(verdicts) if matches(pattern, tool)), "allow")


def _meaning(verdicts: Verdicts) -> list[Restriction]:
    """An exception that is a pattern has no neutral form, so the result is tighter there."""
    final = {pattern: _verdict(verdicts, pattern) for pattern, _ in verdicts}
    found = [Restriction(ASK, (pattern,)) for pattern, verdict in final.items() if verdict == "ask"]
    if final.get("*") == "deny":
        named = tuple(tool for tool, verdict in final.items() if verdict != "deny" and "*" not in tool)
        return [*found, Restriction(INCLUDE, named) if named else OFF]
    denied = (pattern for pattern, verdict in final.items() if verdict == "deny")
    return found + [Restriction(MATCHING if "*" in each else EXCLUDE, (each,)) for each in denied]


def _prefixes(subject: Subject, form: str) -> list[str]:
    return [form.format(name) for name in (plain(subject.name), *subject.longer)]


def _for_tools(rule: str, prefix: str, *longer: str) -> list[str]:
    """A pattern for whole names, as patterns for what follows a server's prefix."""
    if rule.startswith(longer):
        return []  # `db_prod_drop` is about the server db_prod
    if rule.startswith(prefix):
        return [rule[len(prefix) :]]
    cuts = (cut for cut in range(1, len(rule) + 1) if matches(rule[:cut], prefix)) if "*" in rule else ()
    rests = (rule[cut - (rule[cut - 1] == "*") :] for cut in cuts)
    return [rest for rest in rests if rest and "__" not in rest]


class Prefixed(Rules):
    """A list of tools by their whole names, such as `mcp__db__drop`, that all get one verdict."""

    def __init__(self, *path: str, verdict: str, joint: str) -> None:
        super().__init__(*path)
        self._verdict = verdict
        self._joint = joint
        self._form = f"mcp{joint}{{}}{joint}"

    def read(self, table: Table, subject: Subject) -> list[Restriction]:
        prefix, *longer = _prefixes(subject, self._form)
        rules = (each for each in members(table, self.path) if isinstance(each, str) and "(" not in each)
        whole = (f"{prefix}*" if rule + self._joint == prefix else rule for rule in rules)
        tools = (tool for rule in whole for tool in _for_tools(rule, prefix, *longer))
        return _meaning([(tool, self._verdict) for tool in tools])

    def clauses(self, table: Table, subject: Subject, wanted: Restriction) -> list[Clause]:
        if wanted.kind not in ((ASK,) if self._verdict == "ask" else (EXCLUDE, MATCHING)):
            return []
        rule = self._form.format(plain(subject.name)) + plain(wanted.tools[0])
        return [Clause(self.path, rule, is_member=True)]


class Ordered(Rules):
    """`tools` and then `permission`: tables of patterns like `db_drop`, of which the last match counts."""

    def _verdicts(self, table: Table, subject: Subject) -> Verdicts:
        tools, permission = table.get("tools"), table.get("permission")
        rules = {key: "allow" if on else "deny" for key, on in _pairs(tools)}
        rules |= {"*": permission} if isinstance(permission, str) else dict(_pairs(permission))
        found, prefixes = [], _prefixes(subject, "{}_")
        for key, rule in rules.items():
            verdict = rule.get("*") if isinstance(rule, dict) else rule
            for tool in _for_tools(key.replace("?", "*"), *prefixes):
                is_loose = verdict == "allow" and "?" in key  # read as `*`, it would allow too much
                if verdict in ("allow", "ask", "deny") and not is_loose:
                    found.append((tool, "asks anyway" if (key, verdict) == ("*", "ask") else verdict))
        return found

    def read(self, table: Table, subject: Subject) -> list[Restriction]:
        return _meaning(self._verdicts(table, subject))

    def clauses(self, table: Table, subject: Subject, wanted: Restriction) -> list[Clause]:
        prefix, verdicts = f"{plain(subject.name)}_", self._verdicts(table, subject)
        tools = [plain(tool) for tool in wanted.tools]
        if wanted.kind == INCLUDE:
            # An allowed tool keeps the verdict that it had.
            kept = {tool: _verdict(verdicts, tool).replace("asks anyway", "ask") for tool in tools}
            new = dict.fromkeys(["*", *(pattern for pattern, _ in verdicts)], "deny") | kept
        else:
            new = dict.fromkeys(tools, "ask" if wanted.kind == ASK else "deny")
        if any("*" in tool for tool in new) and any(name.startswith(prefix) for name in subject.longer):
            return []  # the pattern would catch that server's tools too
        paths = {("permission", prefix + tool): verdict for tool, verdict in new.items()}
        return [Clause(path, verdict, old=lookup(table, path, None)) for path, verdict in paths.items()]


def _pairs(table: Any) -> Iterator[tuple[str, Any]]:
    return iter(table.items() if isinstance(table, dict) else ())


class Policies(Rules):
    """`[[rule]]` tables, of which the one with the highest `priority` counts."""

    def read(self, table: Table, subject: Subject) -> list[Restriction]:
        rules = [each for each in members(table, self.path) if isinstance(each, dict)]
        rules.sort(key=lambda rule: (_priority(rule), rule.get("decision") == "deny"))
        return _meaning([each for rule in rules for each in self._verdicts(rule, subject)])

    def _verdicts(self, rule: Table, subject: Subject) -> Verdicts:
        verdict, server = str(rule.get("decision")).removesuffix("_user"), rule.get("mcpName")
        named = rule.get("toolName", "*")
        tools = named if is_texts(named) else [str(named)]
        if rule.keys() & {"modes", "subagent", "interactive"} or server not in (None, "*", subject.name):
            return []
        if server is None:
            prefixes = [f"mcp_{name}_" for name in (subject.name, *subject.longer)]
            tools = [tool for each in tools for tool in _for_tools(each, *prefixes)]
        if rule.keys() & {"argsPattern", "toolAnnotations"}:  # elsewhere, a person has to judge each call
            return [(tool, "ask") for tool in tools if verdict != "allow"]
        is_blanket = server != subject.name and verdict == "ask"
        return [(tool, "asks anyway" if is_blanket and tool == "*" else verdict) for tool in tools]


def _priority(rule: Table) -> float:
    found = rule.get("priority")
    return found if isinstance(found, int | float) else 0


class InEntry(Rules):
    """A list in the server's entry that one of a file's readers knows, and its dialect does not."""

    is_exact = True

    def __init__(self, key: str, kind: str) -> None:
        super().__init__()
        self._key = key
        self._kind = kind

    def read(self, table: Table, subject: Subject) -> list[Restriction]:
        tools = lookup(table, (*subject.entry, self._key), None)
        if not is_texts(tools) or "*" in tools:
            return []
        groups = [tools] if self._kind == INCLUDE else [[tool] for tool in tools]
        return [Restriction(self._kind, tuple(group)) for group in groups]

    def clauses(self, table: Table, subject: Subject, wanted: Restriction) -> list[Clause]:
        path = (*subject.entry, self._key)
        if wanted.kind != self._kind or "*" in "".join(wanted.tools):
            return []
        if wanted.kind == EXCLUDE:
            return [Clause(path, wanted.tools[0], is_member=True)]
        return [Clause(path, list(wanted.tools), old=lookup(table, path, None))]


class Approvals(Rules):
    """The approval mode `prompt` in the server's entry, for all its tools or for one."""

    is_exact = True

    def _path(self, subject: Subject, tool: str) -> tuple[str, ...]:
        keys = ("default_tools_approval_mode",) if "*" in tool else ("tools", tool, "approval_mode")
        return (*subject.entry, *keys)

    def read(self, table: Table, subject: Subject) -> list[Restriction]:
        tools = ["*", *(tool for tool, _ in _pairs(lookup(table, (*subject.entry, "tools"), None)))]
        return [Restriction(ASK, (t,)) for t in tools if lookup(table, self._path(subject, t)) == "prompt"]

    def clauses(self, table: Table, subject: Subject, wanted: Restriction) -> list[Clause]:
        paths = [self._path(subject, tool) for tool in wanted.tools if wanted.kind == ASK]
        return [Clause(path, "prompt", old=lookup(table, path, None)) for path in paths]
