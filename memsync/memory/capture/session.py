"""What is known of one session. Its size is bounded, however much of a transcript is read into it."""

import os
from dataclasses import dataclass, field

from memsync.agents.transcripts import Listener, milliseconds, parse, texts
from memsync.memory.capture import excerpts, tools
from memsync.redact.find import Finder
from memsync.redact.placeholders import names_in

# Opens each digest, so that a session in which an agent summarises another is not captured in turn.
DIGEST_MARK = "[memsync session digest]"
USER, AGENT = "User", "Agent"
_MESSAGES = 12
_LISTED = 500
_LONGEST = 1_000  # characters of a path, an id or a masked message


@dataclass
class Session(Listener):
    id: str = ""
    started: int = 0
    ignored: bool = False
    folders: list[str] = field(default_factory=list)  # the first is the one that it began in
    goal: str = ""
    request: str = ""  # the latest
    outcome: str = ""
    messages: list[list[str]] = field(default_factory=list)  # the last few, each a speaker and a text
    files: dict[str, str] = field(default_factory=dict)  # each with the call that first changed it
    commits: dict[str, list[str]] = field(default_factory=dict)  # by call
    entered: list[str] = field(default_factory=list)  # the folders that committing commands went to

    def named(self, name: str) -> None:
        if 0 < len(name) <= _LONGEST:
            self.id = name

    def dated(self, time: object) -> None:
        self.started = self.started or milliseconds(time)

    def works_in(self, folder: str) -> None:
        is_new = folder not in self.folders and len(self.folders) < _LISTED
        if is_new and _is_path(folder) and os.path.isabs(folder):
            self.folders.append(folder)

    def spoke(self, role: object, content: object) -> None:
        if role == "user":
            self._asked(content)
        elif role == "assistant" and (text := excerpts.window("\n".join(texts(content)))):
            self.outcome = text
            self._note(AGENT, text)

    def _asked(self, content: object) -> None:
        parts = texts(content)
        if not self.goal and any(DIGEST_MARK in part for part in parts):
            self.ignored = True
        if text := excerpts.window(excerpts.typed(parts)):
            self.goal, self.request = self.goal or text, text
            self._note(USER, text)

    def _note(self, speaker: str, text: str) -> None:
        if [speaker, text] not in self.messages[-1:]:
            self.messages = [*self.messages[1 - _MESSAGES :], [speaker, text]]

    def called(self, call: str, name: str, given: object) -> None:
        """A call counts as done until it is known to have failed, since some agents record no results."""
        call = call[:_LONGEST] or f"#{len(self.commits)}"
        arguments = parse(given) or {"input": given}
        self.works_in(tools.argument(arguments, "workdir", "Cwd"))
        self.changed(call, tools.files_changed(name, arguments))
        subjects = tools.commits_asked(arguments)
        if subjects is not None and len(self.commits) < _LISTED:
            self._committed(call, subjects)
            entered = filter(_is_path, tools.folders_entered(arguments))
            self.entered = list(dict.fromkeys([*self.entered, *entered]))[:_LISTED]

    def changed(self, call: str, paths: list[str]) -> None:
        for path in filter(_is_path, paths):
            if len(self.files) < _LISTED:
                self.files.setdefault(os.path.normpath(os.path.join(*self.folders[:1], path)), call)

    def returned(self, call: str, output: object, *, failed: bool = False) -> None:
        if failed:
            self.files = {path: first for path, first in self.files.items() if first != call}
        if call in self.commits:
            text = "\n".join(texts(output))
            # A failed command may still have committed, for example before a failed push.
            if (made := tools.commits_made(text)) or failed or tools.has_failed(text):
                self._committed(call, made)

    def _committed(self, call: str, subjects: list[str]) -> None:
        self.commits[call] = [excerpts.window(each) for each in subjects[:_MESSAGES] if len(each) <= _LONGEST]

    def mask(self, finder: Finder) -> None:
        """Mask the texts, and only then cut them short. Nothing is shown or stored before this."""
        said = [self.goal, *(text for _, text in self.messages), self.request, self.outcome]
        said += [subject for subjects in self.commits.values() for subject in subjects]
        whole = {text: excerpts.masked(text, finder) for text in dict.fromkeys(said)}
        if any(map(names_in, whole.values())):  # a later message may show that a word of an earlier is secret
            whole = {text: excerpts.masked(text, finder) for text in whole}
        safe = {text: excerpts.cut(masked, _LONGEST) for text, masked in whole.items()}
        self.goal, self.request, self.outcome = safe[self.goal], safe[self.request], safe[self.outcome]
        self.messages = [[speaker, safe[text]] for speaker, text in self.messages]
        self.commits = {call: [safe[each] for each in subjects] for call, subjects in self.commits.items()}

    @property
    def is_worth_telling(self) -> bool:
        return not self.ignored and bool(self.goal or self.files or any(self.commits.values()))


def _is_path(text: str) -> bool:
    return 0 < len(text) <= _LONGEST and text.isprintable()
