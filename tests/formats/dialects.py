"""Rules and servers, read and written in a dialect that is given by name."""

from memsync.agents import RULE_DIALECTS, SERVER_DIALECTS
from memsync.formats import rules, servers


def read_rule(dialect, text):
    return rules.read(RULE_DIALECTS[dialect], text)


def write_rule(dialect, fields, body):
    return rules.write(RULE_DIALECTS[dialect], fields, body)


def read_server(dialect, *arguments):
    return servers.read(SERVER_DIALECTS[dialect], *arguments)


def write_server(dialect, *arguments):
    return servers.write(SERVER_DIALECTS[dialect], *arguments)
