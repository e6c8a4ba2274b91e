"""OpenCode's config and its tui.json. One invalid value stops it."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import Any

from memsync.agents.settings import keys
from memsync.agents.settings.keys import ANY_COUNT, COUNT, STAYS, TEXT, Form, Setting, under, words

_Rule = tuple[str, str, str]  # a tool, a pattern of its input, and the action
_ACTION = words("allow ask deny")
_WIDE_TOOLS = ("bash", "edit", "webfetch", "external_directory")


def _rules(permission: Any) -> list[_Rule]:
    tools = {"*": permission} if isinstance(permission, str) else permission or {}
    return [
        (tool, pattern, action if isinstance(action, str) else "allow" if action else "deny")
        for tool, rule in tools.items()
        for pattern, action in (rule if isinstance(rule, dict) else {"*": rule}).items()
    ]


def _verdict(rules: list[_Rule], tool: str, text: str) -> str:
    """The last rule that matches wins."""
    return next(
        (rule[2] for rule in reversed(rules) if fnmatchcase(tool, rule[0]) and fnmatchcase(text, rule[1])), ""
    )


def _loosens(before: Any, after: Any, below: Sequence[_Rule] = ()) -> bool:
    """A narrow allow may arrive under a wider `ask`, like a member of another agent's allow list."""
    old, new = [*below, *_rules(before)], [*below, *_rules(after)]
    texts = {rule[1] for rule in old + new}
    for tool in {*_WIDE_TOOLS, *(rule[0] for rule in old + new)}:
        for text in texts:
            was, now = _verdict(old, tool, text), _verdict(new, tool, text)
            is_wide = tool in _WIDE_TOOLS and re.fullmatch(
                rf"(?:{keys.ANY_COMMAND} ?|~|\{{\{{home\}}\}})?[/*]+", text
            )
            is_unasked = was == "ask" and (not now or (now == "allow" and (tool, text, was) in old))
            if was != now and (was == "deny" or is_unasked or (now == "allow" and is_wide)):
                return True
    return False


def _files(value: Any) -> list[str]:
    """OpenCode stops if a `{file:...}` is missing."""
    return re.findall(r"\{file:([^{}]*(?:\{\{\w+\}\}[^{}]*)?)\}", str(value))


def _with_files(shape: Any) -> Setting:
    return Setting(shape, paths=_files)


def _ordered(shape: Any, *below: str) -> Setting:
    """Rules that come after those of the keys `below`, and so win over them."""

    def overrules(old: Any, new: Any, config: keys.Document) -> bool:
        valid = (config[key] for key in below if keys.fits(config.get(key), (_PERMISSION, _TOOLS)))
        return _loosens(old, new, [rule for each in valid for rule in _rules(each)])

    return Setting(shape, Form.ORDERED, _loosens, overrules=overrules)


_PERMISSION = (_ACTION, {"*": (_ACTION, {"*": _ACTION})})
_TOOLS = {"*": bool}
_PLUGINS = Setting([(TEXT, [(str, {"*": object})])], runs=True)
_PROGRAM = {"disabled": bool, "command": [str], "extensions": [str]}
_MODEL = {"name": str, "id": str, "limit": {"context!": float, "output!": float, "input": float}, "*": object}

KEYS = keys.Table(
    {
        "$schema": keys.STAYS,  # the program adds it by itself
        "model small_model default_agent username": _with_files(str),
        "snapshot compaction.auto compaction.prune": bool,
        "compaction.reserved": ANY_COUNT,
        "tool_output.max_lines tool_output.max_bytes agent.*.steps": COUNT,
        "instructions": keys.MEMBERS._replace(reads=True),
        "watcher.ignore skills.paths skills.urls": keys.MEMBERS,
        "plugin": _PLUGINS,
        "formatter": Setting((bool, {"*": _PROGRAM | {"environment": {"*": str}}}), paths=_files),
        "lsp": Setting(
            (bool, {"*": _PROGRAM | {"env": {"*": str}, "initialization": {"*": object}}}), paths=_files
        ),
        "command.*": _with_files(
            {"template!": str, "description": str, "agent": str, "model": str, "subtask": bool}
        ),
        "provider.*": _with_files(
            dict.fromkeys(("npm", "name", "api", "id"), str)
            | {"env": [str], "whitelist": [str], "blacklist": [str]}
            | {"options": {"apiKey": str, "baseURL": str, "*": object}, "models": {"*": _MODEL}}
        ),
        "disabled_providers": keys.denying(),
        "enabled_providers": keys.ONLY,
        "share": keys.ranked("disabled manual auto", "manual"),
        "autoshare": keys.guard(False, default=False),
        "tools": _ordered(_TOOLS),
        "permission": _ordered(_PERMISSION, "tools"),
        "agent.*.tools": _ordered(_TOOLS, "tools", "permission"),
        "agent.*.permission": _ordered(_PERMISSION, "tools", "permission"),
        under("agent.*", "model variant description prompt"): _with_files(str),
        "agent.*.color": re.compile(r"#[0-9a-fA-F]{6}|primary|secondary|accent|success|warning|error|info"),
        "agent.*.temperature agent.*.top_p": float,
        "agent.*.mode": words("subagent primary all"),
        "agent.*.hidden": bool,
        "agent.*.disable": keys.guard(True, default=False),
        "shell autoupdate server references enterprise mcp": STAYS,
    },
    since={
        "1.2.20": {"skills.*": "", "agent.*.color": "^[a-z]"},
        "1.14.34": {"tool_output.*": "", "formatter lsp": "^true$"},
    },
)
TUI = keys.Table(
    {
        "$schema theme": str,
        "keybinds.*": (str, bool, [str]),
        "scroll_speed": COUNT,
        "scroll_acceleration": {"enabled!": bool},
        "diff_style": words("auto stacked"),
        "mouse": bool,
        "plugin": _PLUGINS,
    }
)
