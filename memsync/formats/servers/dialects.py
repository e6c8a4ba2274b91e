"""How each agent spells a server."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from memsync.formats.servers.text import NAME, References


class Option(NamedTuple):
    """An entry's key for a timeout or a tool filter."""

    field: str
    unit_ms: int = 1
    idle: list[str] | None = None  # the value that means "no filter"


class Dialect(NamedTuple):
    references: References = References()
    transports: tuple[str, ...] = ("stdio", "http", "sse")
    # Each accepted `type` and its transport; the first for a transport is the one written. "remote"
    # leaves HTTP or SSE for the agent to find out.
    types: Mapping[str, str] = {}
    writes_type: tuple[str, ...] = ()  # the transports for which a new entry gets a `type`
    needs_type: bool = False  # a remote entry without one does not load
    urls: tuple[str, ...] = ("url",)  # the first is written, the last one present counts
    env: str = "env"
    headers: str = "headers"
    cwd: bool = False
    command_in_args: bool = False
    by_name: bool = False  # variables are passed by name, in keys of their own
    switch: tuple[str, bool] | None = None  # a key in the entry, and its value when off
    off_list: tuple[str, ...] | None = None  # a list of names, beside the table of servers
    options: Mapping[str, Option] = {}
    always: tuple[str, ...] = ()  # keys that a new entry gets even when they say nothing
    refused: Mapping[str, tuple[str, ...]] = {}  # by transport, keys that stop the whole config loading
    names: str = r"[^\x00-\x1f\x7f]+"

    def idle(self, transport: str) -> dict[str, Any]:
        """For each key that can be present and say nothing, the value with which it does."""
        idle: dict[str, Any] = {self.env: {}, self.headers: {}}
        if transport == "stdio" and not self.command_in_args:
            idle["args"] = []
        if self.by_name:
            idle |= {"env_vars": [], "env_http_headers": {}}
        if self.switch:
            idle[self.switch[0]] = not self.switch[1]
        idle |= {key: option.idle for key, option in self.options.items() if option.idle is not None}
        return {key: value for key, value in idle.items() if key not in self.refused.get(transport, ())}


_BRACED = rf"\$\{{(?P<name>{NAME})(?::-(?P<default>[^}}]*))?\}}"
_SHELL = References(rf"{_BRACED}|\$(?P<bare>{NAME})", "${%s}")
_ENV = rf"\$\{{env:(?P<name>{NAME})\}}"
_EDITOR = _ENV + r"|\$\{(?P<folder>userHome|workspaceFolder)\}"
_TYPES = {"stdio": "stdio", "http": "http", "sse": "sse", "streamable-http": "http"}
_TYPED = ("stdio", "http", "sse", "ws")
_TIMEOUT = Option("timeout_ms")
_INCLUDE = Option("tools.include")
_EXCLUDE = Option("tools.exclude", idle=[])
_CASCADE = Dialect(
    types=_TYPES, urls=("serverUrl", "url"), switch=("disabled", True), options={"disabledTools": _EXCLUDE}
)

DIALECTS: Mapping[str, Dialect] = {
    "claude": Dialect(
        references=References(_BRACED, "${%s}"),
        transports=_TYPED,
        types={**_TYPES, "ws": "ws"},
        writes_type=_TYPED,
        needs_type=True,
        options={"timeout": _TIMEOUT},
    ),
    "codex": Dialect(
        transports=("stdio", "http"),
        headers="http_headers",
        cwd=True,
        by_name=True,
        switch=("enabled", False),
        options={
            "startup_timeout_sec": Option("startup_timeout_ms", 1000),
            "startup_timeout_ms": Option("startup_timeout_ms"),
            "tool_timeout_sec": Option("timeout_ms", 1000),
            "enabled_tools": _INCLUDE,
            "disabled_tools": _EXCLUDE,
        },
        refused={
            "stdio": (
                "url",
                "bearer_token",
                "bearer_token_env_var",
                "http_headers",
                "env_http_headers",
                "http_headers_helper",
                "auth",
                "oauth",
                "oauth_resource",
            ),
            "http": ("args", "env", "env_vars", "cwd", "bearer_token"),
        },
        names=r"[A-Za-z0-9_:@/.-]+",
    ),
    "gemini": Dialect(
        references=_SHELL,
        types={"stdio": "stdio", "http": "http", "sse": "sse"},
        writes_type=("http", "sse"),
        urls=("url", "httpUrl"),
        cwd=True,
        off_list=("mcp", "excluded"),
        options={"timeout": _TIMEOUT, "includeTools": _INCLUDE, "excludeTools": _EXCLUDE},
    ),
    "opencode": Dialect(
        references=References(rf"\{{env:(?P<name>{NAME})\}}|\{{(?P<own>file:[^}}]+)\}}", "{env:%s}", "{%s}"),
        types={"local": "stdio", "remote": "remote"},
        writes_type=_TYPED,
        needs_type=True,
        env="environment",
        command_in_args=True,
        switch=("enabled", False),
        options={"timeout": _TIMEOUT},
        refused={"stdio": ("url", "headers", "oauth"), "http": ("environment",), "sse": ("environment",)},
    ),
    "copilot": Dialect(
        references=_SHELL,
        types={"local": "stdio", **_TYPES},
        writes_type=_TYPED,
        cwd=True,
        options={"timeout": _TIMEOUT, "tools": Option("tools.include", idle=["*"])},
        always=("args", "tools"),
    ),
    "vscode": Dialect(
        references=References(
            _EDITOR + r"|\$\{input:(?P<input>[^}]+)\}"
            r"|\$\{(?P<own>(?:config|command|workspaceFolder):[^}]+|workspaceFolderBasename|pathSeparator|/)\}",
            "${env:%s}",
        ),
        types=_TYPES,
        writes_type=_TYPED,
        cwd=True,
    ),
    "cursor": Dialect(
        references=References(
            _EDITOR + r"|\$\{(?P<own>workspaceFolderBasename|pathSeparator|/)\}", "${env:%s}"
        ),
        types=_TYPES,
    ),
    "windsurf": _CASCADE._replace(references=References(_ENV + r"|\$\{(?P<own>file:[^}]+)\}", "${env:%s}")),
    "antigravity": _CASCADE,
    "plain": Dialect(types=_TYPES),
}


def likely_transport(url: str) -> str:
    """For an entry that does not say: by convention, an SSE endpoint's path ends in /sse."""
    return "sse" if url.partition("?")[0].rstrip("/").endswith("/sse") else "http"
