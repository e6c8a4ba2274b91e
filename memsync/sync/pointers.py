"""Keeping a project's instructions loaded when a file that we add would switch them off."""

import os

from memsync.agents.lookup import expand
from memsync.errors import UnwritableError, cause
from memsync.git import checkout as git
from memsync.home import Home
from memsync.model.keys import MAIN
from memsync.reports import Report
from memsync.sync.render import Action
from memsync.system.writes import replace_file


def keep_fallbacks_loaded(home: Home, actions: list[Action]) -> Report:
    """Claude Code reads `AGENTS.md` only until a `CLAUDE.local.md` arrives. A pointer keeps it loaded."""
    report = Report()
    arrived = {action.place.path: action.place for action in actions if action.old is None}
    for tree in filter(None, {place.tree for place in arrived.values() if place.kind == "instructions"}):
        folders = {"project": tree.root}
        for agent in home.agents.enabled:
            rows = [row for row in agent.rows if row[:2] == ("instructions", "project") and row.name == MAIN]
            for row in rows[1:] if agent.follows_imports else ():
                main, fallback = expand(rows[0].path, folders), expand(row.path, folders)
                hiding = {path for each in row.unless if os.path.lexists(path := expand(each, folders))}
                if hiding and hiding <= arrived.keys() and main not in hiding and os.path.isfile(fallback):
                    try:
                        if tree.git.git_dir:
                            git.exclude(tree.git, [tree.relative(main)])
                        replace_file(main, None, f"@{tree.relative(fallback)}\n".encode())
                    except (UnwritableError, OSError) as error:
                        report.note(f"{home.paths.show(main)} is not written: {cause(error)}")
    return report
