"""What git has done to a file in any work tree, such as that of a dotfiles repository."""

import os
import re
from collections.abc import Collection
from functools import cache, cached_property
from glob import escape, glob

from memsync import causes
from memsync.errors import UnreadableError
from memsync.git import checkout as git
from memsync.home import Home
from memsync.model.content import DATA, Content, short_hash
from memsync.places.base import Place, Raw
from memsync.places.files import WholeFiles
from memsync.reports import Note
from memsync.store.slots import Slot
from memsync.sync.old_copies.times import is_saved_in_place, last_change, status_or_none
from memsync.system.environment import is_within
from memsync.system.real_paths import RealPaths

_UNDER_WAY = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply")
_HEADS = ("HEAD", "ORIG_HEAD")  # a checkout, stash or reset writes one of them; `status` and `commit` do not
# A bare repository has an index only if it is used with a work tree: by hand, by yadm or by vcsh.
_BARE = (".*", "*.git", "dotfiles", ".local/share/yadm/repo.git", ".config/vcsh/repo.d/*")
_MARKER = r"(?m)^(?:<{7}|>{7}) .*"
_CONFLICT = r"(?ms)^<{7} .*^={7}\r?$.*^>{7} "
_FENCED = r"(?ms)^ *(`{3,}|~{3,}).*?^ *\1"
_COMMITS_READ = "--max-count=200"
_WHOLE_FOLDERS = ("--directory", "--no-empty-directory")
_ONE_COMMAND_NS = 2_000_000_000


class Trees:
    """The work trees around the files of one pass. Git runs only for a file that gives cause."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._found: dict[str, list[git.Tree]] = {}
        self._real = RealPaths()
        self._nearest = cache(self._find_nearest)
        self._busy: dict[git.Tree, bool] = {}
        self._once = cache(lambda tree, *command: self.run(tree, *command).strip())

    @cached_property
    def _bare(self) -> list[git.Tree]:
        home = os.path.realpath(self._home.paths.home)
        indexes = (path for each in _BARE for path in glob(os.path.join(escape(home), each, "index")))
        folders = [os.path.dirname(path) for path in indexes]
        return [git.Tree(home, each, each) for each in folders if os.path.isfile(os.path.join(each, "HEAD"))]

    def around(self, path: str) -> list[git.Tree]:
        folder = os.path.dirname(os.path.realpath(path) if os.path.islink(path) else path)
        if folder not in self._found:
            real = self._real[folder]
            trees = dict.fromkeys([self._nearest(real), *self._bare])
            self._found[folder] = [each for each in trees if each.git_dir and is_within(real, each.root)]
        return self._found[folder]

    def _find_nearest(self, folder: str) -> git.Tree:
        parent = os.path.dirname(folder)
        is_top = parent == folder or os.path.lexists(os.path.join(folder, ".git"))
        return git.find_tree(folder) if is_top else self._nearest(parent)

    def _ask(self, tree: git.Tree, path: str, *command: str) -> str:
        """Git's answer about one file. Without git, or without a commit, there is none."""
        return self.run(tree, "--literal-pathspecs", *command, "--", os.path.realpath(path))

    def run(self, tree: git.Tree, *command: str) -> str:
        where = f"--git-dir={tree.git_dir}", f"--work-tree={tree.root}"
        try:
            return git.run(tree, self._home.environment, *where, *command)
        except UnreadableError:
            return ""

    def _is_busy(self, tree: git.Tree) -> bool:
        if tree not in self._busy:
            self._busy[tree] = any(os.path.exists(os.path.join(tree.git_dir, name)) for name in _UNDER_WAY)
        return self._busy[tree]

    def upstream_with(self, tree: git.Tree, path: str) -> tuple[str, str]:
        """A hash of the remote branch, and the commit last pulled or pushed, if that has this very file."""
        if not (commit := self._once(tree, "merge-base", "HEAD", "@{upstream}")):
            return "", ""
        remote, _, branch = self._once(tree, "rev-parse", "--abbrev-ref", "@{upstream}").partition("/")
        url = git.normalise_url(self._once(tree, "remote", "get-url", "--", remote))
        tracked, changed = (
            f"\0{path}\0" in "\0" + self._once(tree, command, "-r", "-z", "--name-only", commit)
            for command in ("ls-tree", "diff-index")
        )
        is_same = url and not changed and tracked == os.path.lexists(os.path.join(tree.root, path))
        return (short_hash(url, branch), commit) if is_same else ("", "")

    def has_pulled(self, tree: git.Tree, commit: str) -> bool:
        return self._once(tree, "merge-base", "HEAD", commit) == commit

    def is_being_merged(self, path: str) -> bool:
        """Whether git tracks it, and has a merge to finish. A write would stop that, or be committed."""
        return any(self._is_busy(tree) and self._ask(tree, path, "ls-files") for tree in self.around(path))

    def is_unmerged(self, place: Place, name: str, raw: Raw | None, before: Content) -> bool:
        """Whether a merge has yet to be finished in a file that differs. `before` is what it held."""
        path = place.file(name)
        data = raw.data if raw else b""
        text = data.decode(errors="replace") if b"<<<<<<< " in data or b">>>>>>> " in data else ""
        is_prose = isinstance(place, WholeFiles) and place.is_markdown(name)
        # In a code block, or where they have been before, markers are an example.
        markers = re.findall(_MARKER, re.sub(_FENCED, "", text) if is_prose else text)
        body = str(before.fields.get(DATA, before.text))
        is_marked = any(each.strip() not in body for each in markers)
        if is_marked and (is_prose or ("\0" not in text and re.search(_CONFLICT, text))):
            return True
        for tree in self.around(path):
            if self._is_busy(tree) and not raw:
                waits = self._ask(tree, path, "rev-list", "-1", "--all")
            elif self._is_busy(tree) or (is_marked and body):
                waits = self._ask(tree, path, "ls-files")
            else:
                waits = text and self._ask(tree, path, "ls-files", "--unmerged")
            if waits:
                return True
        return False

    def took_back(self, place: Place, slot: Slot, texts: Collection[str], *, is_known: bool) -> bool:
        """Whether git wrote this file, and so undid texts that no commit of its branch has removed."""
        path = place.file(slot.name)
        for tree in self.around(path):
            if is_saved_in_place(place, slot):
                break
            if self._has_stashed(tree, path, texts, last_change(place, slot)):
                return True
            # The index has the times of a file that git wrote. Another's it learns only at a `git status`.
            if not self._ask(tree, path, "ls-files") or self._ask(tree, path, "diff-files", "--name-only"):
                continue
            if not is_known and self._was_added_by_hand(tree, path):
                continue
            removed = _lines_with("-", self._log(tree, path))
            if any(text not in removed for text in texts):
                return True
        return False

    def has_committed(self, path: str, texts: Collection[str]) -> bool:
        """Whether the file has had all these texts in its branch."""
        added = "\n".join(_lines_with("+", self._log(tree, path)) for tree in self.around(path))
        return all(text in added for text in texts)

    def _log(self, tree: git.Tree, path: str) -> str:
        return self._ask(tree, path, "log", _COMMITS_READ, "-m", "-p", "--format=", "--no-color")

    def _has_stashed(self, tree: git.Tree, path: str, texts: Collection[str], since: int) -> bool:
        """A stash shows what it took, whatever has been done to the file afterwards."""
        stashes = status_or_none(os.path.join(tree.common_dir, "logs", "refs", "stash"))
        if not stashes or stashes.st_mtime_ns < since:
            return False
        stashed = _lines_with("+", self._ask(tree, path, "diff-tree", "-p", "refs/stash^", "refs/stash"))
        return any(text in stashed for text in texts)

    def _was_added_by_hand(self, tree: git.Tree, path: str) -> bool:
        if self._ask(tree, path, "diff-index", "--cached", "--name-only", "HEAD"):
            return True
        commit = self._ask(tree, path, "rev-list", "-1", "HEAD").strip()
        log = os.path.join(tree.git_dir, "logs", "HEAD")
        logged, saved = status_or_none(log), status_or_none(path)
        if not (commit and logged and saved):
            return False
        with open(log, encoding="utf-8", errors="replace") as file:
            made = re.search(rf"(?m)^\w+ {commit} .* (\d+) \S+\tcommit.*\n", file.read())
        if made and made.end() == len(made.string):  # the log has only seconds, but this is its last line
            return logged.st_mtime_ns >= saved.st_mtime_ns
        return bool(made and int(made[1]) > saved.st_mtime)

    def took_away(self, path: str, folder: str) -> bool:
        """Whether a file that its branch never had went from this folder as git checked out or reset."""
        if not (emptied := status_or_none(folder)):
            return False
        for tree in self.around(path):
            heads = filter(None, (status_or_none(os.path.join(tree.git_dir, name)) for name in _HEADS))
            with_git = any(0 <= each.st_mtime_ns - emptied.st_mtime_ns < _ONE_COMMAND_NS for each in heads)
            if with_git and not self._ask(tree, path, "rev-list", "-1", "HEAD"):
                return True
        return False

    def cleaned(self, paths: list[str]) -> set[str]:
        """Those of these vanished files that git never had, in a work tree left with nothing untracked."""
        found = set()
        for tree in {tree for path in paths for tree in self.around(path)}:
            if not self.run(tree, "ls-files", "--others", "--exclude-standard", *_WHOLE_FOLDERS):
                mine = [path for path in paths if tree in self.around(path)]
                found |= {path for path in mine if self._was_untracked(tree, path)}
        return found

    def _was_untracked(self, tree: git.Tree, path: str) -> bool:
        if self._ask(tree, path, "ls-files") or self._ask(tree, path, "ls-tree", "HEAD"):
            return False
        is_ignored = self.run(tree, "check-ignore", "--", os.path.realpath(path))
        return not (is_ignored and self.run(tree, "ls-files", "--others", *_WHOLE_FOLDERS))


def _lines_with(sign: str, patch: str) -> str:
    lines = (line for line in patch.split("\n") if not line.startswith(("--- a/", "+++ b/")))
    return "\n".join(line[1:] for line in lines if line.startswith(sign))


def wait_for_merge(place: Place, name: str) -> None:
    place.blocked.add(name)
    place.problems.append(Note(why_it_waits(place, name), cause=causes.MERGING))


def why_it_waits(place: Place, name: str) -> str:
    return f"{place.show(name)} waits: it has conflict markers, or git has a merge or rebase to finish there"
