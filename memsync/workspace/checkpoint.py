"""Recording from git where the work on a branch stands."""

import contextlib
import json
import os
import time
from collections.abc import Callable
from typing import NamedTuple

from memsync.errors import MemsyncError, UnwritableError
from memsync.events import CHECKPOINT
from memsync.fast.hook import Hook
from memsync.store.backups import Step
from memsync.system.environment import Environment
from memsync.system.stamps import stamp_of
from memsync.system.writes import STAGED_PREFIX, read_if_there, replace_file
from memsync.workspace import history, pages
from memsync.workspace.branch_files import file_of, stem_for
from memsync.workspace.folder import FOLDER, Workspace, digest
from memsync.workspace.markdown import code
from memsync.workspace.skeleton import BRANCH_TEMPLATE, CURRENT, FILES, LOG, TITLE

MOST_LISTED = 100
_HOOK_WAIT = 2.0  # seconds for the lock; after that the work is left to the next hook


class Seen(NamedTuple):
    """What the last checkpoint of a branch saw. Without it, the day's work counts as new."""

    head: str
    stamps: dict[str, str]  # of the files that were not committed
    committed: list[str]  # the files of the last commits made here
    page: str  # the branch's file, if it has one
    page_stamp: str


def checkpoint(workspace: Workspace, wait: float = 30) -> tuple[list[Step], str]:
    """What was written, or why no checkpoint was taken."""
    workspace.require()
    if not workspace.tree.git_dir:
        raise MemsyncError("a checkpoint reads from git, and this folder is in no repository")
    if history.is_between_commits(workspace.tree):
        return [], "a merge, rebase or the like is under way"
    with workspace.locked(wait):
        return _Checkpoint(workspace).take(), ""


def fire(agent: str, environment: Environment) -> None:
    """`memsync hook checkpoint`: silent, and never a reason for an agent or a commit to stop."""
    with contextlib.suppress(Exception):
        hook = Hook(CHECKPOINT, agent, environment)
        with hook.logged():
            folder = hook.request.folder
            if folder and (workspace := Workspace(hook.paths, environment, folder)).exists:
                for step in checkpoint(workspace, _HOOK_WAIT)[0]:
                    if step.error:
                        raise UnwritableError(f"{os.path.join(workspace.root, step.path)}: {step.error}")
        hook.say(hook.reply().get("other", ""))


class _Checkpoint:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._own = workspace.name_of(workspace.path(FOLDER)) + "/"
        self._now = history.status(workspace)

    def take(self) -> list[Step]:
        workspace, now = self._workspace, self._now
        path = os.path.join(workspace.state, f"{digest(now.branch)}.json")
        saved = read_if_there(path)
        try:
            last = Seen(*json.loads(saved or b""))
        except (ValueError, TypeError):
            last = Seen("", {}, [], "", "")
        stamps = {name: self._stamp(name) for name in self._work(now.changed)}
        if (now.head, stamps, self._stamp(last.page)) == (last.head, last.stamps, last.page_stamp):
            return []
        made = history.commits_made(workspace, now, last.head)
        # Skip commits of the memory alone: logging one would change the memory again, without end.
        commits = [commit for commit in made if self._work(commit.files)]
        committed = self._work([file for commit in commits for file in commit.files])
        fresh = {name for name, stamp in stamps.items() if last.stamps.get(name) != stamp}
        fresh.update(name for name in committed if last.stamps.get(name) != self._stamp(name))
        committed = committed or last.committed
        touched = {*stamps, *(self._work(history.branch_files(workspace, now)) or committed)}
        listed = sorted(touched) if touched or last.stamps else None
        page, steps = self._write(listed, sorted(fresh), [commit.subject for commit in commits])
        if not any(step.error for step in steps):  # else the next checkpoint tries again
            seen = Seen(now.head, stamps, committed, page, self._stamp(page))
            replace_file(path, saved, json.dumps(seen).encode(), private=True)
        return steps

    def _work(self, names: list[str]) -> list[str]:
        outside = (name for name in dict.fromkeys(names) if not name.startswith(self._own))
        return [name for name in outside if not os.path.basename(name).startswith(STAGED_PREFIX)]

    def _stamp(self, name: str) -> str:
        path = os.path.join(self._workspace.root, os.fsdecode(name.encode()))  # git's names are UTF-8
        return name and stamp_of(path, settled=False)

    def _write(
        self, touched: list[str] | None, fresh: list[str], subjects: list[str]
    ) -> tuple[str, list[Step]]:
        """`touched` is None where this clone knows of no work, and so cannot correct the list."""
        # The store and the secret scanner would double the time of a hook that finds nothing new.
        from memsync.workspace.cleaning import Cleaner

        workspace, clean = self._workspace, Cleaner(self._workspace)
        branch = self._now.branch or history.DETACHED
        shown = clean(branch)
        stem = stem_for(workspace, branch, shown)
        page = file_of(stem)
        guess, kind = pages.about(shown)
        task = guess

        def branch_page(text: str) -> str:
            nonlocal task
            if touched is not None:
                text = pages.with_task(text or self._template(shown), guess)
                text = pages.with_touched(text, *_some(touched, clean))
            task = clean(pages.task_in(text)) or guess
            return text

        def edit(name: str, change: Callable[[str], str]) -> Step:
            return workspace.edit_text(name, lambda text: change(text or FILES[name]))

        if touched is None and not workspace.has(page):
            return page, []
        steps = [workspace.edit_text(page, branch_page)]
        if not steps[0].error:
            steps.append(edit(CURRENT, lambda text: pages.with_progress(text, stem, task)))
        if fresh or subjects:
            day, commits = time.strftime("%Y-%m-%d"), _cleaned(subjects, clean)
            entry = pages.Entry(day, stem, f"[{kind}] {task}", commits, *_some(fresh, clean))
            steps.append(edit(LOG, lambda text: pages.with_entry(text, entry)))
        return page, steps

    def _template(self, shown: str) -> str:
        text = self._workspace.read(BRANCH_TEMPLATE) or FILES[BRANCH_TEMPLATE]
        if "`<branch>`" not in text and not text.startswith("# "):
            text = f"{TITLE}`<branch>`\n\n{text}"
        return text.replace("`<branch>`", code(shown)).replace("<branch>", shown)


def _cleaned(texts: list[str], clean: Callable[[str], str]) -> list[str]:
    return list(dict.fromkeys(filter(None, map(clean, texts))))


def _some(files: list[str], clean: Callable[[str], str]) -> tuple[list[str], int]:
    """The files that can be listed, and how many more there are."""
    return _cleaned(files[:MOST_LISTED], clean), len(files[MOST_LISTED:])
