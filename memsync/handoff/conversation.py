"""A transcript as the steps that its model still sees. However long it is, what is held here is bounded."""

import json
import re
from collections import OrderedDict, deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import re2

from memsync.agents.transcripts import (
    ASSISTANT,
    TOOL,
    USER,
    Listener,
    Record,
    Step,
    Transcript,
    lines,
    parse,
    string,
    texts,
)
from memsync.memory.capture import excerpts
from memsync.memory.capture.session import Session

LIMIT = 1_000_000  # characters of steps. Beyond it the oldest give way to a digest
LONGEST = 100_000  # characters of one text
EDGE = 4_000  # more are kept until masking, since a secret that is cut short might not be found
NOTE_TAG = "memsync-handoff"  # around what `resume` tells the model
_NOTE = f"<{NOTE_TAG}>.*?</{NOTE_TAG}>"
_OVERHEAD = 100  # what a step weighs besides its texts
_NAMES = 50_000  # of the latest records, from which a later one may continue
_EARLIER = 60  # messages that are remembered of those that have given way
_DEPTH = 40
_LEFT_OUT = "(This result stayed on the other device. Make the call again if you need it.)"
# Tags around what is no context, but happened in the conversation.
_EVENTS = r"\s*<(pasted|bash-|user_shell_command|task-notification|subagent_notification)"
_BETWEEN = "\n\x1f\n"


def mapped(value: Any, change: Callable[[str], str], depth: int = _DEPTH) -> Any:
    """A JSON value with each string changed, keys too."""
    if isinstance(value, str):
        return change(value)
    if isinstance(value, list):
        return [mapped(each, change, depth - 1) for each in value if depth]
    if isinstance(value, dict):
        return {change(key): mapped(each, change, depth - 1) for key, each in value.items() if depth}
    return value


def size(step: Step) -> int:
    return _OVERHEAD + len(step.text) + len(json.dumps(step.given, ensure_ascii=False))


def records(transcript: Transcript) -> Iterator[Record]:
    if transcript.records:
        yield from transcript.records()
    else:
        with open(transcript.path, "rb") as file:
            yield from lines(file)


def _within(tag: str, text: str) -> str:
    return text.partition(f"<{tag}>")[2].partition(f"</{tag}>")[0]


def _of_the_user(part: str) -> str:
    """A part of a message, unless it is all the agent's context. What a person types may start with a tag."""
    typed = excerpts.typed([part])
    if typed.strip():
        return part if part.rstrip().endswith(typed.rstrip()) else typed
    name, given = _within("command-name", part), _within("command-args", part)
    # A command that is a prompt opens with its message. Others, such as `/clear`, are the program's own.
    if name and (given or part.lstrip().startswith("<command-message>")):
        return f"{name} {given}"
    return part if re.match(_EVENTS, part) else ""


@dataclass(eq=False, slots=True)
class _Held:
    step: Step
    turn: int
    record: str
    call: str = ""
    size: int = 0
    stays: bool = False  # its result does


class Conversation(Listener):
    """Turns form a tree, since the user may go back and ask something else. The last one's branch counts."""

    def __init__(self, transcript: Transcript, injected: str, on_call: Callable[[Step], bool]) -> None:
        """`on_call` sees every call, and says whether its result may travel."""
        self.session = Session()  # the goal, files and commits of all of it
        self.skipped = 0  # records that are broken or too long
        self.is_cut = False  # steps have given way
        self.earlier: list[Step] = []  # the last messages among those
        self._injected = re2.compile("(?s)" + "|".join(filter(None, (_NOTE, injected))))
        self._on_call = on_call
        self._held: deque[_Held] = deque()
        self._gone: deque[_Held] = deque(maxlen=_EARLIER)
        self._calls: dict[str, _Held] = {}
        self._size = 0
        self._parents = [0]  # by turn. Turn 0 is the start
        self._turn = 0
        self._turns: OrderedDict[str, int] = OrderedDict()  # by record
        self._summaries = 0
        self._record, self._is_aside, self._is_repeat = "", False, False
        self.ignored = False
        self.session.works_in(transcript.folder())
        for record in records(transcript):
            self.skipped += not record
            transcript.reader(self, record)
        self.session.id = self.session.id or transcript.name

    def steps(self) -> list[Step]:
        live, turn = {0}, self._turn
        while turn:
            live.add(turn)
            turn = self._parents[turn]
        self.earlier = [each.step for each in self._gone if each.turn in live]
        return [each.step for each in self._held if each.turn in live]

    def named(self, name: str) -> None:
        self.session.named(name)

    def dated(self, time: object) -> None:
        self.session.dated(time)

    def works_in(self, folder: str) -> None:
        self.session.works_in(folder)

    def changed(self, call: str, paths: list[str]) -> None:
        self.session.changed(call, paths)

    def begins(self, name: str, *, parent: str | None = None, aside: bool = False) -> None:
        self._record, self._is_aside, self._is_repeat = name[:100], aside, name in self._turns
        if aside or self._is_repeat:
            return
        if parent is not None:
            self._turn = self._turns.get(parent, self._turn) if parent else 0
        self._place_record()

    def _place_record(self) -> None:
        if self._record:
            self._turns[self._record] = self._turn
            if len(self._turns) > _NAMES:
                self._turns.popitem(last=False)

    def rewound(self, *, to: str = "", turns: int = 0) -> None:
        if to in self._turns:
            self._turn = self._parents[self._turns[to]]
        for _ in range(min(turns, len(self._parents))):
            self._turn = self._parents[self._turn]

    def compacted(self, keeps: list[str]) -> None:
        if self._is_aside or self._is_repeat:
            return
        self._held = deque(each for each in self._held if each.record in keeps)
        self._calls = {each.call: each for each in self._held if each.call}
        self._size = sum(each.size for each in self._held)
        self._turn, self._summaries, self.is_cut = 0, 0, False
        self._gone.clear()
        for each in self._held:
            each.turn = 0
        self._turns.update(dict.fromkeys(self._turns, 0))
        self._place_record()

    def summarised(self, content: object) -> None:
        if not (self._is_aside or self._is_repeat) and (text := self._typed(content)):
            self._add(Step(USER, text), at=self._summaries)
            self._summaries += 1

    def _typed(self, content: object) -> str:
        whole = self._injected.sub("", excerpts.without_private(_BETWEEN.join(texts(content))))
        return self._window("\n".join(map(_of_the_user, whole.split(_BETWEEN)))).strip()

    def _window(self, text: str) -> str:
        return excerpts.without_private(string(text))[: LONGEST + EDGE]

    def spoke(self, role: object, content: object) -> None:
        if self._is_aside or self._is_repeat:
            return
        if role == USER and (text := self._typed(content)):
            self.session.goal = self.session.goal or text
            self._parents.append(self._turn)
            self._turn = len(self._parents) - 1
            self._place_record()
            self._add(Step(USER, text))
        elif role == ASSISTANT and (text := self._window("\n".join(texts(content))).strip()):
            self._add(Step(ASSISTANT, text))

    def called(self, call: str, name: str, given: object) -> None:
        self.session.called(call, name, given)
        arguments = parse(given) or (given if isinstance(given, str) and given.strip() != "{}" else {})
        step = Step(TOOL, "(No result was recorded.)", name[:200], mapped(arguments, self._window), True)
        travels = self._on_call(step)
        if name and not self._is_aside and call not in self._calls:
            self._add(step, call=call).stays = not travels

    def returned(self, call: str, output: object, *, failed: bool = False) -> None:
        self.session.returned(call, output, failed=failed)
        if held := self._calls.get(call):
            text = _LEFT_OUT if held.stays else self._window(self._injected.sub("", "\n".join(texts(output))))
            held.step = held.step._replace(text=text, failed=failed)
            self._weigh(held)

    def _add(self, step: Step, *, call: str = "", at: int | None = None) -> _Held:
        held = _Held(step, self._turn, self._record, call)
        self._held.insert(len(self._held) if at is None else at, held)
        if call:
            self._calls[call] = held
        self._weigh(held)
        return held

    def _weigh(self, held: _Held) -> None:
        before, held.size = held.size, size(held.step)
        self._size += held.size - before
        while self._size > LIMIT:
            oldest, self.is_cut = self._held.popleft(), True
            self._size -= oldest.size
            self._calls.pop(oldest.call, None)
            if oldest.step.role == ASSISTANT and self._gone and self._gone[-1].step.role == ASSISTANT:
                self._gone.pop()  # a turn's last message says what came of it
            if oldest.step.role != TOOL:
                oldest.step = oldest.step._replace(text=excerpts.window(oldest.step.text))
                self._gone.append(oldest)
