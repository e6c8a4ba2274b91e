"""A conversation in short, for another agent or in place of its oldest turns. No model is asked."""

import json

from memsync.agents.transcripts import ASSISTANT, TOOL, USER, Step
from memsync.handoff.content import About, turns
from memsync.handoff.conversation import size
from memsync.memory.capture.excerpts import cut

_TURNS = 3  # the last, which are given in full
_ROOM = 120_000  # characters for those
_LINE = 600
_LINES = 60
_SUMMARY = 20_000
_SPEAKERS = {USER: "User", ASSISTANT: "Agent"}


def line(step: Step) -> str:
    """Of a masked message."""
    return f"{_SPEAKERS[step.role]}: {cut(' '.join(step.text.split()), _LINE)}"


def _decided(steps: list[Step]) -> list[str]:
    """What the user asked for in each turn, and how the agent closed it."""
    found = []
    for turn in turns(steps):
        replies = [step for step in turn if step.role == ASSISTANT]
        found += [line(step) for step in turn[:1] + replies[-1:] if step is not turn[0] or step.role == USER]
    return found


def _in_full(step: Step) -> str:
    if step.role != TOOL:
        return f"{_SPEAKERS[step.role]}: {step.text}"
    given = step.given if isinstance(step.given, str) else json.dumps(step.given, ensure_ascii=False)
    return f"Agent called {step.tool}: {given}\n{'It failed' if step.failed else 'Result'}: {step.text}"


def _outline(about: About, opening: str, decided: list[str]) -> str:
    sections = {
        "Goal": [about.goal] if about.goal else [],
        "What was asked and decided": [f"- {each}" for each in (about.earlier + decided)[-_LINES:]],
        "Files touched": [f"- {each}" for each in about.files],
        "Commits": [f"- {each}" for each in about.commits],
    }
    parts = (f"## {title}\n" + "\n".join(lines) for title, lines in sections.items() if lines)
    return "\n\n".join([opening, *parts])


def of_earlier(about: About) -> Step:
    why = " was too long to carry over" if about.is_cut else ""
    return Step(USER, _outline(about, f"The start of our conversation{why}. In short:", []))


def of_all(about: About, steps: list[Step], agent: str) -> Step:
    start, room = len(steps) - sum(map(len, turns(steps)[-_TURNS:])), _ROOM
    for index in reversed(range(start, len(steps))):
        if (room := room - size(steps[index])) < 0:
            start = index + 1
            break
    opening = f"We began this work in {agent}, and go on here. This is a digest of that conversation."
    parts = [_outline(about, opening, _decided(steps[:start]))]
    if start and steps[0].role == USER and not steps[0].text.startswith(about.goal.rstrip("…")):
        parts.append(f"## How it stood before that\n{cut(steps[0].text, _SUMMARY)}")  # the agent's summary
    if steps[start:]:
        parts.append("## The last turns\n" + "\n\n".join(map(_in_full, steps[start:])))
    return Step(USER, "\n\n".join(parts))
