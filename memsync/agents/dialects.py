"""Rules and servers in the dialect that a row names. An agent may use a dialect that another defines."""

from collections.abc import Mapping
from typing import Any

from memsync.agents import AGENTS
from memsync.formats import rules, servers
from memsync.formats.servers import Site

RULES = {each.name: each for agent in AGENTS.values() for each in agent.rule_dialects} | {
    "plain": rules.PLAIN
}
SERVERS = {each.name: each for agent in AGENTS.values() for each in agent.server_dialects}
SERVERS["plain"] = servers.PLAIN

Table = dict[str, Any]


def read_rule(dialect: str, text: str) -> tuple[Table, str]:
    return rules.read(RULES[dialect], text)


def write_rule(dialect: str, fields: Mapping[str, Any], body: str) -> tuple[str, list[str]]:
    return rules.write(RULES[dialect], fields, body)


def read_server(dialect: str, name: str, document: Table, pointer: tuple[str, ...], site: Site) -> Table:
    return servers.read(SERVERS[dialect], name, document, pointer, site)


def write_server(
    dialect: str, name: str, fields: Table | None, document: Table, pointer: tuple[str, ...], site: Site
) -> tuple[dict[tuple[str, ...], Any], list[str]]:
    return servers.write(SERVERS[dialect], name, fields, document, pointer, site)
