"""Which notes have been read or dismissed here. Only hashes are kept, since a note may quote a file."""

from collections.abc import Collection, Iterable

from memsync.model.content import short_hash
from memsync.reports import DISMISSED, FACT, WARNING, Note, Report
from memsync.store.state import State

_SAID, _DISMISSED = "said", "dismissed"  # in the state
_REMEMBERED = 1000


def sort_out(state: State, report: Report, *, is_shown: bool) -> None:
    """Mark the notes that are dismissed, and the standing ones that have been said before."""
    said = state.get(_SAID, [])
    notes = with_dismissals(state, report.notes)
    report.notes = {note: not note.standing or short_hash(note.text) not in said for note in notes}
    if is_shown:
        new = (note for note in notes if note.standing and report.notes[note] and note.level != FACT)
        state.set(_SAID, [*said, *(short_hash(note.text) for note in new)][-_REMEMBERED:])


def with_dismissals(state: State, notes: Collection[Note]) -> list[Note]:
    """A dismissal holds for exactly one text, so a warning that has changed is back."""
    dismissed = set(state.get(_DISMISSED, ()))
    ended = {note for note in notes if note.level == WARNING and short_hash(note.text) in dismissed}
    return [note._replace(level=DISMISSED) if note in ended else note for note in notes]


def id_of(text: str) -> str:
    """Of a warning or a cause, for a person to type."""
    return short_hash(text)[:6]


def dismiss(state: State, notes: Iterable[Note], *, undo: bool) -> None:
    before, named = set(state.get(_DISMISSED, ())), {short_hash(note.text) for note in notes}
    state.set(_DISMISSED, sorted(before - named if undo else before | named))
