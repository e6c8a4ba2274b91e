"""docs/guide/providers.md says what the tables say. `python -m tests.agents.test_docs` prints its tables."""

import re
import tomllib
from pathlib import Path

from memsync.agents import AGENTS
from memsync.agents.custom import KEYS, custom_provider
from memsync.kinds import KINDS

PAGE = Path(__file__).parents[2] / "docs" / "guide" / "providers.md"
HOME = "/a-home-that-is-not-there"
CELLS = [
    (kind, tier)
    for kind in KINDS
    for tier in ("global", "project", "project-local", "agent")
    if any(row[:2] == (kind, tier) for provider in AGENTS.values() for row in provider.rows)
]


def table(header, lines):
    return "".join(f"| {' | '.join(line)} |\n" for line in [header, ["---"] * len(header), *lines])


def rows_of(provider, cell):
    return [row for row in provider.rows if row[:2] == cell]


def matrix():
    def mark(provider, cell):
        rows, mains = rows_of(provider, cell), rows_of(provider, ("instructions", cell[1]))
        if cell[0] == "rule" and not rows and mains:
            return f"{mains[0].evidence}, in blocks"
        folders = {path for each in provider.prompt_dialects for path in each.folders}
        if cell[0] == "command" and any(("{project}" in path) == (cell[1] == "project") for path in folders):
            return "run, as a skill"
        return "-" if not rows else rows[0].evidence if any(row.loads for row in rows) else "kept"

    lines = [[", ".join(cell), *(mark(each, cell) for each in AGENTS.values())] for cell in CELLS]
    return table(["Kind, tier", *AGENTS], lines)


def places():
    def show(provider, row):
        path = row.path.format(**provider.roots(HOME, {}, "linux"), project=".", memory="MEMORY")
        path = path.replace(HOME, "~").removeprefix("./") or "autoMemoryDirectory"
        remarks = [row.app, "read only" if row.read_only else "" if row.create else "if it exists"]
        return f"`{path}`" + (f" ({', '.join(filter(None, remarks))})" if any(remarks) else "")

    lines = [
        [id, ", ".join(cell), ", ".join(show(provider, row) for row in rows)]
        for id, provider in AGENTS.items()
        for cell in CELLS
        if (rows := rows_of(provider, cell))
    ]
    return table(["Provider", "Kind, tier", "Places"], lines)


def test_the_page_equals_the_tables():
    page = PAGE.read_text(encoding="utf-8")
    assert f"\n\n{matrix()}\n" in page
    assert page.endswith(f"\n\n{places()}")


def test_the_page_names_every_variable_and_custom_key():
    names = {*KEYS, *(name for provider in AGENTS.values() for name in provider.variables)}
    assert names <= set(re.findall(r"`(\w+)`", PAGE.read_text(encoding="utf-8")))


def test_the_example_is_a_provider():
    example = re.search(r"(?s)```toml\n(.*?)```", PAGE.read_text(encoding="utf-8"))[1]
    [(id, settings)] = tomllib.loads(example)["providers"].items()
    assert {row.kind for row in custom_provider(id, settings).rows} == {
        "instructions",
        "rule",
        "skill",
        "server",
    }


if __name__ == "__main__":
    print(matrix(), places(), sep="\n")
