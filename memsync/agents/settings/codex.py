"""Codex's config, which each profile shares, and its hooks. One invalid value stops it."""

import re
from typing import Any

from memsync.agents.settings import keys
from memsync.agents.settings.keys import ANY_COUNT, COUNT, STAYS, TEXT, Form, Setting, guard, under, words

_EVENTS = """PreToolUse PermissionRequest PostToolUse PreCompact PostCompact SessionStart SessionEnd
    UserPromptSubmit SubagentStart SubagentStop Stop"""
_HOOK = {"type!": {"command"}, "command!": TEXT, "commandWindows": str, "timeout": ANY_COUNT}
_HOOK |= {"statusMessage": str, "async": bool}
_HOOKS = keys.hooks(_EVENTS, _HOOK, {"matcher": str}, by_position=True)
_BUILT_IN = ("openai", "ollama", "lmstudio", "amazon-bedrock")
_PROVIDER = {
    "name!": TEXT,
    "wire_api": {"responses"},
    **dict.fromkeys(("base_url", "env_key", "env_key_instructions", "experimental_bearer_token"), str),
    **{key: {"*": str} for key in ("query_params", "http_headers", "env_http_headers")},
    **dict.fromkeys(("request_max_retries", "stream_max_retries", "stream_idle_timeout_ms"), ANY_COUNT),
    **dict.fromkeys(("requires_openai_auth", "supports_websockets"), bool),
}
_KEY = r"\S|f\d\d?|enter|return|tab|backspace|esc|escape|del|delete|(?:page-?)?(?:up|down)|left|right"
_KEYS = re.compile(rf"(?i)(?:(?:(?:ctrl|control|alt|option|shift)-)*(?:{_KEY}|home|end|space|minus)(?: |$))+")
_ACCESS = words("read write deny none")
_PERMISSIONS = {
    "description": str,
    "extends": TEXT,
    "workspace_roots": {"*": bool},
    "filesystem": {"glob_scan_max_depth": COUNT, "*": (_ACCESS, {"*": _ACCESS})},
    "network": {"enabled": bool, "allow_local_binding": bool, "mode": words("limited full")}
    | {"domains": {"*": words("allow deny")}},
}
_DEFAULT = "default_permissions"
_SANDBOXES = (":read-only", ":workspace")


def _grants(profile: dict[str, Any]) -> bool:
    """More than the sandbox gives by default."""
    files, own = profile.get("filesystem", {}), (":workspace_roots", ":tmpdir", ":slash_tmp")
    writes = any("write" in str(access) for path, access in files.items() if path not in own)
    return writes or bool(profile.get("workspace_roots") or profile.get("network", {}).get("enabled"))


def _permissions_loosen(old: Any, new: Any) -> bool:
    return old is not None or any(map(_grants, new.get("permissions", {}).values()))


def _table(config: keys.Document, key: str) -> dict[str, Any]:
    return config[key] if isinstance(config.get(key), dict) else {}


def _flaw(config: keys.Document) -> str:
    variables, profiles = _table(config, "shell_environment_policy"), _table(config, "permissions")
    if config.get("model_provider", _BUILT_IN[0]) not in (*_BUILT_IN, *_table(config, "model_providers")):
        return "`model_provider` would name a provider that this file lacks"
    if "filters" in variables and variables.keys() & {"exclude", "include_only"}:
        return "Codex does not take it beside `shell_environment_policy.filters`"
    names = (
        config.get(_DEFAULT),
        *(_table(profiles, name).get("extends") for name in profiles),
    )
    if any(name not in (None, *_SANDBOXES, *profiles) for name in names):
        return "it would name a permission profile that this file lacks"
    return ""


_ROWS = {
    """model review_model service_tier model_reasoning_effort plan_mode_reasoning_effort model_provider
        developer_instructions compact_prompt tui.theme agents.default_subagent_model
        agents.default_subagent_reasoning_effort""": TEXT,
    "model_reasoning_summary": words("auto concise detailed none"),
    "model_verbosity": words("low medium high"),
    "personality": words("none friendly pragmatic"),
    "file_opener": words("vscode vscode-insiders windsurf cursor none"),
    "history.persistence": words("save-all none"),
    "model_context_window model_auto_compact_token_limit tool_output_token_limit": COUNT,
    "project_doc_max_bytes agents.max_threads agents.max_depth": COUNT,
    "project_doc_fallback_filenames project_root_markers tui.status_line tui.terminal_title": [str],
    """hide_agent_reasoning show_raw_agent_reasoning model_supports_reasoning_summaries
        disable_paste_burst check_for_update_on_startup suppress_unstable_features_warning analytics.enabled
        feedback.enabled memories.generate_memories memories.use_memories tui.animations tui.show_tooltips
        tui.vim_mode_default tui.status_line_use_colors plugins.*.enabled
        memories.disable_on_external_context""": bool,
    "tui.notifications": (bool, [str]),
    "tui.notification_method": words("auto osc9 osc777 bel"),
    "tui.notification_condition": words("unfocused always"),
    "tui.alternate_screen": words("auto always never"),
    "tui.keymap": {"*": {"*": (_KEYS, [_KEYS])}},
    under("features", "*sandbox* *landlock* *approval* guardian* exec_policy"): STAYS,
    "features.hooks features.codex_hooks": Setting(bool, unsafe=(False,)),
    under("features", "shell_tool apps browser_use computer_use"): guard(False, default=True),
    "features.network_proxy": Setting(
        (bool, {"enabled!": bool, "domains": {"*": words("allow deny")}}),
        loosens=lambda old, new: bool(old),
    ),
    "features.untrusted_as_tool_output": guard(True, default=True),
    "features.*": bool,
    under("model_providers", " ".join(_BUILT_IN)): STAYS,
    "model_providers.*": Setting(
        _PROVIDER, loosens=lambda old, new: bool(new and new.get("requires_openai_auth"))
    ),
    "notify": Setting([str], runs=True),
    **_HOOKS,
    "marketplaces.*": Setting(
        {"source_type!": words("git local"), "source!": TEXT, "ref": str, "sparse_paths": [str]},
        paths=lambda value: [value["source"]] if value["source_type"] == "local" else [],
        own=("last_updated", "last_revision"),
    ),
    "approval_policy": keys.ranked("on-request on-failure", "on-request", "never"),
    "approvals_reviewer": keys.ranked("user auto_review guardian_subagent", "user"),
    # While it is there, Codex ignores the permission profiles.
    "sandbox_mode": keys.ranked(
        "read-only workspace-write", "workspace-write", "danger-full-access"
    )._replace(overrules=lambda old, new, config: (old is None or new is None) and _DEFAULT in config),
    "permissions": Setting(
        {"default_permissions!": ({*_SANDBOXES}, re.compile(r"[^:].*")), "permissions": {"*": _PERMISSIONS}},
        loosens=_permissions_loosen,
        unsafe=({_DEFAULT: ":danger-full-access"},),
        joins=(_DEFAULT, "permissions"),
    ),
    "web_search": keys.ranked("disabled cached indexed live", "cached"),
    "sandbox_workspace_write.network_access": guard(False, default=False),
    under("sandbox_workspace_write", "exclude_slash_tmp exclude_tmpdir_env_var"): guard(True, default=False),
    "allow_login_shell shell_environment_policy.ignore_default_excludes": guard(False, default=True),
    "shell_environment_policy.inherit": keys.ranked("none core all", "all"),
    "shell_environment_policy.exclude": keys.denying(),
    "shell_environment_policy.include_only": keys.ONLY,
    under("shell_environment_policy.set", "*PATH HOME *_HOME *_DIR *_PROXY *_proxy"): STAYS,
    "shell_environment_policy.set.*": Setting(str, Form.VARIABLE),
    """projects hooks.state notice windows desktop audio log_dir sqlite_home *_file model_catalog_json
        skills *_credentials_store forced_* *_base_url otel profile profiles
        apps sandbox_workspace_write.writable_roots tui.model_availability_nux mcp_servers""": STAYS,
}
_SINCE = {
    "0.107.0": {"personality": "none"},
    "0.129.0": {
        "model_provider": "^amazon-bedrock$",
        "approvals_reviewer": "auto_review",
        "permissions": '"default_permissions":":',
    },
    "0.136.0": {"service_tier": "^(?!(?:fast|flex)$)", "permissions": '"filesystem":.*"deny"'},
    "0.142.5": {
        "*_reasoning_effort": "^(?!(?:none|minimal|low|medium|high|xhigh)$)",
        "web_search": "indexed",
        "tui.keymap": r"(?i)\bf(?:1[3-9]|[2-9]\d)\b",
    },
    "0.152.0": {"tui.keymap": " "},  # one key after another
    "0.177.4": {
        "tui.notification_method": "osc777",
        "features.network_proxy": r"^\{",
        "agents.default_subagent_*": "",
    },
}
KEYS = keys.Table(_ROWS, flaw=_flaw, since=_SINCE)
PROFILE = keys.Table(_ROWS, since=_SINCE)  # it may name a provider of the main config
HOOKS = keys.Table(_HOOKS)
