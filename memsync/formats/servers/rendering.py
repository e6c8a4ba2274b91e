"""From neutral fields to a whole entry in one dialect."""

import re
from typing import Any

from memsync.errors import UnwritableError
from memsync.formats.servers import commands
from memsync.formats.servers.dialects import Dialect, likely_transport
from memsync.formats.servers.reading import INPUTS
from memsync.formats.servers.text import NAME, TOKEN, Site, Text
from memsync.model.content import map_text

_OPTIONS = {
    "timeout_ms": "the tool timeout",
    "startup_timeout_ms": "the start-up timeout",
    "tools.include": "the list of allowed tools",
    "tools.exclude": "the list of blocked tools",
    "tools.matching": "the list of blocked patterns",
}


class Renderer:
    """Spells `fields` as `shape` says, where that is possible. What it leaves out goes into `notes`."""

    def __init__(self, dialect: Dialect, fields: dict[str, Any], shape: dict[str, Any], site: Site) -> None:
        self.dialect = dialect
        self.text = Text(dialect.name, dialect.references, site)
        self.fields = fields
        self.shape = shape
        self.transport: str = fields["transport"]
        self.entry: dict[str, Any] = {}
        self.notes: list[str] = []

    def render(self) -> dict[str, Any]:
        dialect, entry = self.dialect, self.entry
        if self.transport not in dialect.transports:
            raise UnwritableError(f"this agent has no {self.transport.upper()} transport")
        if self.transport == "stdio":
            self._type()
            self._command()
        else:
            self._url()
        order = {field: place for place, field in enumerate(self.shape.get("order", ()))}
        for field in sorted(self.fields, key=lambda field: order.get(field, len(order))):
            try:
                self._optional(field)
            except UnwritableError as error:
                self.notes.append(f"{error}, so it is left out")
        if dialect.switch and self.fields.get("enabled") is False:
            entry[dialect.switch[0]] = dialect.switch[1]
        for key, value in dialect.idle(self.transport).items():
            if key in self.shape.get("idle", dialect.always):
                entry.setdefault(key, value)
        return {key: entry[key] for key in (*self.shape.get("keys", ()), *entry) if key in entry}

    def loses(self, field: str) -> bool:
        """Whether an `env` value or header would be left out, whole or in part."""
        kind, _, name = field.partition(".")
        self.notes = []
        try:
            if not (self.dialect.by_name and self._by_name(field, kind == "env", name)):
                self.native(field)
        except UnwritableError:
            return True
        return bool(self.notes)

    def native(self, field: str) -> Any:
        spelling = self.shape.get("spelling", {}).get(field, ())
        notes: list[str] = []
        try:
            neutral = self._with_variables(field, notes)
            value = map_text(neutral, lambda text: self.text.of(field).write(text, spelling, notes))
        except UnwritableError as error:
            raise UnwritableError(f"{field} holds {error}") from None
        self.notes += notes
        return value

    def _with_variables(self, field: str, notes: list[str]) -> Any:
        """The field's value, with a variable in the place of each value that VS Code would ask for."""

        def stand_in(match: re.Match[str]) -> str:
            if match["owner"] != "input":
                return match[0]
            name = field.removeprefix("env.")
            if not (field.startswith("env.") and match[0] == match.string and re.fullmatch(NAME, name)):
                name = re.sub(r"[^A-Z0-9]|^(?=\d|$)", "_", match["own"].upper())
            notes.append(f"the prompt for {match['own']} is left out: set {name} instead")
            return f"${{{name}}}"

        if self.dialect.references.has("input"):
            return self.fields[field]
        return map_text(self.fields[field], lambda text: re.sub(TOKEN, stand_in, text))

    def _type(self, implied: str = "stdio") -> None:
        """`implied` is the transport that the entry would have without a type."""
        dialect, transport = self.dialect, self.transport
        meanings = (transport,) if transport == "stdio" else (transport, "remote")
        fitting = [spelt for spelt, meaning in dialect.types.items() if meaning in meanings]
        required = dialect.needs_type and (transport != "stdio" or dialect.command_in_args)
        was_untyped = "keys" in self.shape and "type" not in self.shape
        was_remote = "url" in self.shape
        stays_untyped = was_untyped and was_remote == (transport != "stdio") and implied == transport
        if self.shape.get("type") in fitting:
            self.entry["type"] = self.shape["type"]
        elif "type" in self.shape or (transport in dialect.writes_type and (required or not stays_untyped)):
            self.entry["type"] = fitting[0]
        if implied != transport and dialect.types.get(self.entry.get("type", "")) != transport:
            self.notes.append(f"the transport is left out: the agent has to detect {transport.upper()}")

    def _url(self) -> None:
        key = self.shape.get("url")
        if key not in self.dialect.urls or (key == "httpUrl" and self.transport != "http"):
            key = self.dialect.urls[0]
        if self.dialect.untyped and self.transport == "http" and "httpUrl" in self.dialect.urls:
            key = "httpUrl"
        always_http = key == "httpUrl" or "sse" not in self.dialect.transports
        self._type("http" if always_http else self.dialect.untyped or likely_transport(self.fields["url"]))
        self.entry[key] = self.native("url")

    def _command(self) -> None:
        line = [self.native("command"), *(self.native("args") if "args" in self.fields else ())]
        if self.text.site.windows and commands.can_wrap(line):
            line = [*self.shape.get("wrapper", commands.WRAPPER), *line]
        elif self.text.site.windows and commands.is_script(line[0]):
            self.notes.append("the cmd /c wrapper is left out: cmd would interpret an argument")
        if self.dialect.command_in_args:
            self.entry["command"] = line
        else:
            self.entry["command"] = line[0]
            if line[1:]:
                self.entry["args"] = line[1:]
        if "cwd" in self.fields and self.dialect.cwd:
            self.entry["cwd"] = self.native("cwd")
        elif "cwd" in self.fields:
            self.notes.append("the working folder is left out")

    def _optional(self, field: str) -> None:
        kind, _, name = field.partition(".")
        if kind in ("env", "header"):
            self._variable_or_header(field, kind == "env", name)
        elif field in _OPTIONS:
            self._option(field)
        elif field.startswith(f"only.{self.dialect.name}.") and field != INPUTS:
            self._particular(field, name.partition(".")[2])

    def _variable_or_header(self, field: str, is_env: bool, name: str) -> None:
        key = self.dialect.env if is_env else self.dialect.headers
        stray = is_env != (self.transport == "stdio") and field not in self.shape.get("order", ())
        if stray or key in self.dialect.refused.get(self.transport, ()):
            raise UnwritableError(f"{field} has no use in {self.transport} servers")
        if not (self.dialect.by_name and self._by_name(field, is_env, name)):
            value = self.native(field)
            self.entry.setdefault(key, {})[name] = value

    def _by_name(self, field: str, is_env: bool, name: str) -> bool:
        notes: list[str] = []
        value = self._with_variables(field, notes)
        match = re.fullmatch(rf"(?P<bearer>Bearer )?(?:{TOKEN})", value)
        if not match or not (variable := match["name"]):
            return False
        if is_env and variable == name and not match["bearer"]:
            self.entry.setdefault("env_vars", []).append(name)
        elif not is_env and not match["bearer"]:
            self.entry.setdefault("env_http_headers", {})[name] = variable
        elif not is_env and name.lower() == "authorization":
            self.entry["bearer_token_env_var"] = variable
        else:
            return False
        self.notes += notes
        if match["default"] is not None:
            self.notes.append(f"the default for {variable} is left out")
        return True

    def _option(self, field: str) -> None:
        options, value = self.dialect.options, self.fields[field]
        keys = [key for key, option in options.items() if option.field == field]
        if not keys:
            self.notes.append(f"{_OPTIONS[field]} is left out")
            return
        key = next((key for key in keys if key in self.shape.get("keys", ())), keys[0])
        if (unit := options[key].unit_ms) > 1:
            value = value / unit if value % unit else value // unit
        self.entry[key] = value

    def _particular(self, field: str, key: str) -> None:
        if key in self.dialect.refused.get(self.transport, ()):
            raise UnwritableError(f"{field} has no use in {self.transport} servers")
        value, written = self.native(field), self.entry.get(key)
        if key == "env_vars" and isinstance(value, list):
            value = [*(written or ()), *value]
        elif key == "env_http_headers" and isinstance(value, dict):
            value = {**value, **(written or {})}
        elif written is not None:
            return
        self.entry[key] = value
