"""The files that a workspace starts with. Only the managed block among them is ever rewritten."""

from memsync.formats.managed import has_block, with_block
from memsync.store.backups import Step
from memsync.workspace.folder import FOLDER, TEMPLATE, Workspace

BLOCK = "workspace"
INSTRUCTIONS = f"{FOLDER}/instructions.md"
INDEX = f"{FOLDER}/index.md"
CURRENT = f"{FOLDER}/current.md"
LOG = f"{FOLDER}/log.md"
BRANCH_TEMPLATE = f"{FOLDER}/{TEMPLATE}"

# Other tools that use this layout look for these headings and placeholders.
TITLE = "# Active Work — Branch: "
TASK, TOUCHED, IN_PROGRESS = "Task", "Touched files", "In progress"
NO_TASK, NONE, NONE_YET, NO_ENTRIES = "- _No active task._", "- _none_", "_None yet._", "_No entries yet._"

_METHOD = """\
## Before you start

Read `index.md`, `current.md` and your branch's file in `active-work/`. Open other files when the task
touches their subject. These are notes: where they disagree with the code, the code is right, so correct them.

## What goes where

| File | Holds | Write it when |
|---|---|---|
| `active-work/BRANCH.md` | this branch's task, progress and blockers | you start, get further or get stuck |
| `current.md` | the milestone, what is done and what comes next | one of those changes |
| `decisions.md` | choices and their reasons | you choose between real alternatives |
| `log.md` | what was done, oldest first | you finish a piece of work |
| `vision.md`, `architecture.md`, `patterns.md` | purpose, structure, conventions | you have learned them |
| `mistakes.md`, `known-issues.md` | traps, and faults that are still there | one has cost you time |
| `domains/NAME.md`, `features/NAME.md` | one area or feature | its notes outgrow the files above |

Make a file only when you have something to put in it, and link it from `index.md` as `./NAME.md`.
Say a thing once, briefly. Everything here is committed: write no secret and no path of your machine.

## Checkpoints

`memsync workspace checkpoint` makes your branch's file and fills in what git knows: the plain list under
"Touched files", the branch's line in `current.md`, and the day's files and commits in `log.md`. Hooks may run
it for you. The reasons are yours to add. Without that command, start from `active-work/TEMPLATE.md`.

Once a branch is merged, move what still matters to the lasting files. `memsync workspace lint` then lists
its file as stale, along with broken links and files that nothing links to.

## First fill

1. Read the README, the manifests, the CI configuration, the top folders and the recent commits.
2. Complete `current.md`. Add `vision.md`, `architecture.md` and `patterns.md` if you have their facts.
3. Write only what the repository shows, and name the files that show it. Mark a guess as an open question.
4. Link the new files from `index.md`, run `memsync workspace lint`, and show the user the result.
"""

FILES = {
    INSTRUCTIONS: with_block("# How to use this memory\n", BLOCK, _METHOD),
    INDEX: f"""\
# Index

## Loading policy

Always read the current state and your branch's file. Read the rest when the task calls for it.

## Core files

- [instructions.md](./instructions.md): how this memory is kept
- [current.md](./current.md): where the project stands
- [decisions.md](./decisions.md): what was chosen, and why
- [log.md](./log.md): what was done, by day
- [{TEMPLATE}](./{TEMPLATE}): the start of each branch's file

## Lazy files

{NONE_YET}

## Domains

{NONE_YET}

## Features

{NONE_YET}
""",
    CURRENT: f"""\
# Current state

## Version / milestone

{NONE}

## Done

{NONE}

## {IN_PROGRESS}

{NONE}

## Next steps

{NONE}
""",
    f"{FOLDER}/decisions.md": """\
# Decisions

Add each at the end, under a heading `## [YYYY-MM-DD] Title`, in four short parts: **Context**, **Decision**,
**Why** and **Consequences**. To reverse a decision, add a new one that names it.

_No decisions recorded yet._
""",
    LOG: f"""\
# Log

Oldest first. A heading is `## [YYYY-MM-DD] [branch] [type] summary`, with a type such as feat, fix or chore.

{NO_ENTRIES}
""",
    BRANCH_TEMPLATE: f"""\
{TITLE}`<branch>`

## {TASK}

{NO_TASK}

## Progress

{NONE}

## {TOUCHED}

{NONE}

## Blockers

{NONE}

## Notes

{NONE}
""",
    f"{FOLDER}/.version": "0.0.7\n",  # of the layout
    f"{FOLDER}/.gitignore": ".hook-sync-state\n",
    # Every branch appends to these files at the same place, so git must keep both sides.
    f"{FOLDER}/.gitattributes": "/log.md merge=union\n/decisions.md merge=union\n/current.md merge=union\n",
}


def lay_out(workspace: Workspace) -> list[Step]:
    """Make the files that are missing, and refresh our part of the instructions."""
    return [_file(workspace, name) for name in FILES]


def _refreshed(text: str) -> str:
    """Update our block. A file without one is the user's, and stays as it is."""
    return with_block(text, BLOCK, _METHOD) if has_block(text, BLOCK) else text


def _file(workspace: Workspace, name: str) -> Step:
    if name == INSTRUCTIONS and workspace.has(name):
        return workspace.edit_text(name, _refreshed)
    return workspace.edit(name, lambda old: FILES[name].encode() if old is None else old)
