"""Claude Code's settings. One invalid value makes it drop the whole file."""

import re
from typing import Any

from memsync.agents.settings import keys
from memsync.agents.settings.keys import COUNT, STAYS, TEXT, Form, Setting, guard, under, words

_RULE = re.compile(r"(?s)[^\s()]+(?:\(.*\))?")
_BLANKET = (
    r"\*.*|mcp__\*.*"
    rf"|WebFetch(?:\((?:domain:)?{keys.ANY_HOST}\))?"
    rf"|(?:Bash|PowerShell|Monitor)(?:\((?:{keys.ANY_COMMAND}[ :]?\*+|\*.*|[ :*]*)\))?"
    r"|(?:Read|Edit|Write|MultiEdit|NotebookEdit)(?:\((?:~|\.|/?\{\{home\}\}|//home|//Users)?[/*]*\))?"
)
_EVENTS = """PreToolUse PostToolUse PostToolUseFailure PostToolBatch PermissionRequest PermissionDenied
    Notification UserPromptSubmit UserPromptExpansion Stop StopFailure SubagentStart SubagentStop PreCompact
    PostCompact Elicitation ElicitationResult TeammateIdle TaskCreated TaskCompleted Setup InstructionsLoaded
    CwdChanged FileChanged ConfigChange WorktreeCreate WorktreeRemove SessionStart SessionEnd MessageDisplay
    DirectoryAdded"""
_ANY_HOOK = {"timeout": COUNT, "if": str, "statusMessage": str, "once": bool, "description": str}
_HOOK = tuple(
    _ANY_HOOK | each
    for each in (
        {"type!": {"command"}, "command!": TEXT, "args": [str], "shell": words("bash powershell")}
        | {"async": bool, "asyncRewake": bool},
        {"type!": words("prompt agent"), "prompt!": TEXT, "model": str, "continueOnBlock": bool},
        {
            "type!": {"http"},
            "url!": re.compile(r"https?://\S+"),
            "headers": {"*": str},
            "allowedEnvVars": [TEXT],
        },
        {"type!": {"mcp_tool"}, "server!": TEXT, "tool!": TEXT, "input": {"*": object}},
    )
)
_COMMAND = {"type!": {"command"}, "command!": str}
_IN_GIT = {"ref": str, "path": str, "sparsePaths": [str], "skipLfs": bool}
_SOURCE = (
    {"source!": {"github"}, "repo!": TEXT} | _IN_GIT,
    {"source!": {"git"}, "url!": TEXT} | _IN_GIT,
    {"source!": {"url"}, "url!": re.compile(r"\w+://\S+"), "headers": {"*": str}},
    {"source!": {"npm"}, "package!": TEXT},
    {"source!": words("directory file"), "path!": TEXT},
)
MARKETPLACE = Setting(
    {"source!": _SOURCE, "autoUpdate": bool},
    paths=lambda value: (
        [value["source"]["path"]] if value["source"]["source"] in ("directory", "file") else []
    ),
)
# Variables that tell of this machine, its account or its network, or that switch a check off.
_BOUND = """*PATH HOME SHELL *_SHELL TMPDIR *_TMPDIR *_DIR *_HOME *_PROXY *_proxy *_BASE_URL *_CERT* *_TLS_*
    *_SOCK AWS_* GOOGLE_* CLOUD_ML_* VERTEX_* ANTHROPIC_API_KEY ANTHROPIC_AUTH_TOKEN
    ANTHROPIC_CUSTOM_HEADERS ANTHROPIC_VERTEX_* ANTHROPIC_FOUNDRY_* CLAUDE_CODE_OAUTH_* CLAUDE_CODE_CLIENT_*
    CLAUDE_CODE_USE_BEDROCK CLAUDE_CODE_USE_VERTEX CLAUDE_CODE_USE_FOUNDRY CLAUDE_CODE_SKIP_*_AUTH
    *_ENDPOINT *_HOST OTEL_* LD_* DYLD_* NODE_OPTIONS BASH_ENV *_ENV_FILE *_SHELL_PREFIX
    IS_SANDBOX *_SANDBOXED *_BUBBLEWRAP *DANGEROUS* *BYPASS* *_INJECTION_CHECK CLAUDE_CODE_SAFE_MODE
    CLAUDE_CODE_SIMPLE"""
_PROVIDERS = "ANTHROPIC_BASE_URL CLAUDE_CODE_USE_BEDROCK CLAUDE_CODE_USE_VERTEX CLAUDE_CODE_USE_FOUNDRY"


def _is_a_providers(model: Any, settings: keys.Document) -> bool:
    """The choice of another provider stays, and without it nobody would answer to its models' names."""
    variables = settings.get("env")
    is_elsewhere = isinstance(variables, dict) and any(map(variables.get, _PROVIDERS.split()))
    return is_elsewhere and not re.fullmatch(
        r"(?:default|best|opus|opusplan|sonnet|haiku|fable|claude-[\w-]+)(?:\[\w+\])?", str(model)
    )


_RULES = under("permissions", "allow deny ask")
# Later versions skip such a rule, and keep the file.
_MALFORMED = (
    r"^(?!mcp__)[a-z]|^mcp__.*\(|\(\)$|^Bash\((?::\*|.*:\*..)|^WebFetch\((?!domain:|\*\))|^WebSearch\(.*[*?]"
    r"|^(?:Read|Edit|Write|Glob|Notebook\w+)\((?:.*:\*|(?!\*|.*(?:\*[*.)]|/\*)).*\*)"
)
_ODD_QUOTES = "|".join(rf"^Bash(?:[^{q}]*{q}[^{q}]*{q})*[^{q}]*{q}[^{q}]*$" for q in "'\"")
_SINCE = {
    "2.1.30": {"hooks.Setup": "", _RULES: rf"^(?:Bash|WebFetch)\(\*\)$|{_ODD_QUOTES}"},
    "2.1.64": {
        under(
            "hooks", "Elicitation* TeammateIdle TaskCompleted InstructionsLoaded ConfigChange Worktree*"
        ): "",
        "hooks.*": '"type":"http"',
        _RULES: _MALFORMED,
    },
    "2.1.90": {
        under("hooks", "PermissionDenied StopFailure PostCompact TaskCreated CwdChanged FileChanged"): "",
        "permissions.defaultMode": "auto",
        "extraKnownMarketplaces.*": r'"source":"git",.*"url":"[^"]*(?<!\.git)"',
    },
    "2.1.128": {
        under("hooks", "PostToolBatch UserPromptExpansion MessageDisplay DirectoryAdded"): "",
        "hooks.*": '"type":"mcp_tool"',
    },
    "2.1.198": {"$schema": r"^(?!https://json\.schemastore\.org/claude-code-settings\.json$)"},
    "2.1.221": {"permissions.defaultMode": "manual"},
}
_VARIABLE = Setting((str, float, bool), Form.VARIABLE)
KEYS = keys.Table(
    {
        "model": Setting(str, is_bound=_is_a_providers),
        "$schema advisorModel language outputStyle agent prUrlTemplate": str,
        "attribution.commit attribution.pr": str,
        """alwaysThinkingEnabled autoCompactEnabled autoDreamEnabled autoMemoryEnabled autoScrollEnabled
        agentPushNotifEnabled attribution.sessionUrl awaySummaryEnabled axScreenReader disableAgentView
        disableBundledSkills emojiCompletionEnabled fastMode fastModePerSessionOptIn fileCheckpointingEnabled
        includeCoAuthoredBy includeGitInstructions inputNeededNotifEnabled prefersReducedMotion
        promptSuggestionEnabled respectGitignore respondToBashCommands showClearContextOnPlanAccept
        showThinkingSummaries showTurnDuration spinnerTipsEnabled syntaxHighlightingDisabled
        terminalProgressBarEnabled verbose voice.enabled voice.autoSubmit voiceEnabled
        wheelScrollAccelerationEnabled workflowKeywordTriggerEnabled""": bool,
        "fallbackModel companyAnnouncements": [str],
        "effortLevel": words("low medium high xhigh"),
        "theme": re.compile(r"auto|(?:dark|light)(?:-daltonized|-ansi)?|custom:.+"),
        "editorMode": words("normal vim"),
        "viewMode": words("default verbose focus"),
        "tui": words("default fullscreen"),
        "autoUpdatesChannel": words("stable latest"),
        "voice.mode": words("hold tap"),
        "worktree.baseRef": words("fresh head"),
        "worktree.sparsePaths worktree.symlinkDirectories": [str],
        "feedbackSurveyRate": range(2),
        "skillListingMaxDescChars": COUNT,
        "spinnerVerbs": {"mode!": words("append replace"), "verbs!": [str]},
        "spinnerTipsOverride": {"excludeDefault": bool, "tips!": [str]},
        "plansDirectory": re.compile(r"(?:\.|\w[^:]).*"),  # within the project
        "claudeMdExcludes": keys.MEMBERS,
        "skillOverrides.*": keys.ranked("off user-invocable-only name-only on", "on")._replace(of="skill"),
        under("env", _BOUND): STAYS,
        "env.ANTHROPIC_*MODEL env.CLAUDE_CODE_*MODEL": _VARIABLE._replace(is_bound=_is_a_providers),
        "env.CLAUDE_CODE_SUBPROCESS_ENV_SCRUB": _VARIABLE._replace(
            loosens=lambda old, new: old is not None,
            unsafe=("0", "false", "", False),
            programs=lambda value: ("sandbox-exec", "bwrap"),
        ),
        "env.CLAUDE_BASH_MAINTAIN_PROJECT_WORKING_DIR env.*": _VARIABLE,  # that one is a switch
        **keys.hooks(_EVENTS, _HOOK, {"matcher": str, "description": str}),
        "statusLine": Setting(
            _COMMAND | {"padding": float, "refreshInterval": COUNT, "hideVimModeIndicator": bool}, runs=True
        ),
        "subagentStatusLine fileSuggestion": Setting(_COMMAND, runs=True),
        "enabledPlugins.*": (bool, [str]),
        "extraKnownMarketplaces.* additionalMarketplaces.*": MARKETPLACE,
        "permissions.allow": keys.allowing(_BLANKET, _RULE),
        "permissions.deny permissions.ask": keys.denying(_RULE),
        "permissions.defaultMode": keys.ranked(
            "plan dontAsk manual default acceptEdits auto", "default", "bypassPermissions"
        ),
        "permissions.disableBypassPermissionsMode permissions.disableAutoMode disableAutoMode": keys.limit(
            {"disable"}
        ),
        "autoMode.soft_deny autoMode.hard_deny autoMode.allow autoMode.environment": Setting(
            [str], loosens=lambda old, new: True
        ),
        "availableModels allowedHttpHookUrls httpHookAllowedEnvVars": keys.ONLY,
        "disabledMcpjsonServers": keys.denying(),
        "deniedMcpServers allowedMcpServers": keys.limit(
            [({"serverName!": re.compile(r"[\w-]+")}, {"serverCommand!": [str]}, {"serverUrl!": str})]
        ),
        """disableSkillShellExecution disableRemoteControl disableClaudeAiConnectors disableWorkflows
        sandbox.failIfUnavailable""": guard(True, default=False),
        "remoteControlAtStartup autoUploadSessions sandbox.network.allowLocalBinding": guard(
            False, default=False
        ),
        "sandbox.autoAllowBashIfSandboxed sandbox.allowUnsandboxedCommands": guard(False, default=True),
        "sandbox.network.deniedDomains": keys.denying(),
        "sandbox.filesystem.denyRead sandbox.filesystem.denyWrite": keys.denying(),
        "sandbox.credentials.files": keys.limit([{"path!": TEXT, "mode!": {"deny"}}]),
        "sandbox.credentials.envVars": keys.limit([{"name!": re.compile(r"(?!\d)\w+"), "mode!": {"deny"}}]),
        "sandbox.enabled": keys.SANDBOX,
        "sandbox.network.allowedDomains": keys.allowing(keys.ANY_HOST),
        "sandbox.excludedCommands": keys.allowing("(?s).*"),
        """skipDangerousModePermissionPrompt skipAutoPermissionPrompt skipWebFetchPreflight disableAllHooks
        enableAllProjectMcpServers sandbox.enableWeakerNestedSandbox sandbox.enableWeakerNetworkIsolation
        sandbox.network.allowAllUnixSockets sandbox.filesystem.disabled""": keys.UNSAFE_IF_ON,
        """*Helper awsAuthRefresh awsCredentialExport gcpAuthRefresh processWrapper pluginConfigs forceLogin*
        enabledMcpjsonServers permissions.additionalDirectories sandbox.filesystem.allowWrite
        sandbox.filesystem.allowRead sandbox.network.allowUnixSockets autoMemoryDirectory cleanupPeriodDays
        defaultShell sshConfigs preferredNotifChannel teammateMode modelOverrides remote minimumVersion
        mcpServers""": STAYS,
    },
    since=_SINCE,
)
