"""Making text from git fit for a file that will be committed."""

import re

from memsync.home import Home
from memsync.redact.kept import kept_spans
from memsync.redact.placeholders import replace_spans
from memsync.store.store import opened
from memsync.workspace.folder import Workspace

HIDDEN = "(hidden)"


class Cleaner:
    def __init__(self, workspace: Workspace) -> None:
        with opened(Home.load(workspace.environment, workspace.paths)) as store:
            self._finder = store.finder
        places = dict.fromkeys((workspace.tree.main_root, workspace.root), ".")
        places |= dict.fromkeys((workspace.paths.home, workspace.environment.home), "~")
        spellings = {each: places[path] for path in places for each in (path, path.replace("\\", "/"))}
        self._places = sorted(spellings.items(), key=lambda place: -len(place[0]))

    def __call__(self, text: str) -> str:
        """One line, with no secret, no private span and no path of this machine."""
        text = replace_spans(text, [(start, end, HIDDEN) for start, end in kept_spans(text)])
        text = re.sub(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]", " ", text)
        text = replace_spans(text, [(found.start, found.end, HIDDEN) for found in self._finder.find(text)])
        for path, short in self._places:
            text = re.sub(rf"(?<![\w.-]){re.escape(path)}(?![\w-]|\.\w)", short, text)
        return text.strip()
