"""dismiss: ending a warning on this device, and bringing it back."""

from typing import Annotated

from typer import Argument, Option, Typer

from memsync.cli.home import set_up
from memsync.cli.running import options
from memsync.commands.doctor import troubles
from memsync.errors import MemsyncError, UsageError
from memsync.reports import DISMISSED, URGENT, WARNING, Note, Pending, by_cause
from memsync.store import told
from memsync.sync import pipeline
from memsync.terminal import advise, emit, for_space, say
from memsync.wording import count

app = Typer()
_TITLES = {
    WARNING: "Warnings",
    URGENT: "These cannot be dismissed, since something may be lost or leak",
    DISMISSED: "Dismissed on this device",
}


@app.command()
def dismiss(
    ids: Annotated[
        list[str] | None, Argument(metavar="[ID]...", help="With none, list the warnings and their ids.")
    ] = None,
    everything: Annotated[bool, Option("--all", help="Every warning that there is now.")] = False,
    undo: Annotated[bool, Option("--undo", help="Bring dismissed warnings back.")] = False,
) -> None:
    """End a warning on this device. It comes back if it changes."""
    home = set_up()
    notes, pending = troubles(home)
    if not (ids or everything):
        if undo:
            raise UsageError("give an id from `memsync dismiss`, or --all")
        _list(notes)
        return
    named = [note for id in ids for note in _named(id, notes, pending)] if ids else notes
    chosen = [note for note in dict.fromkeys(named) if note.level == (DISMISSED if undo else WARNING)]
    with pipeline.locked(home, options(home)) as store:
        told.dismiss(store.state, chosen, undo=undo)
        store.commit()
    emit({"restored" if undo else "dismissed": [_as_json(note) for note in chosen]})
    say(f"{'Brought back' if undo else 'Dismissed'} {count(len(chosen), 'warning')}.")
    if everything and not undo and (left := len(pending) + sum(note.level == URGENT for note in notes)):
        say(f"{count(left, 'thing')} cannot be dismissed: {for_space('memsync doctor')}")


def _named(id: str, notes: list[Note], pending: list[Pending]) -> list[Note]:
    """An id is one warning's, or its cause's."""
    for each in pending:
        if each.id == id:
            raise MemsyncError(f"{id} needs an answer, and cannot be dismissed; use {each.command}")
    found = [note for note in notes if id in (told.id_of(note.text), note.cause and told.id_of(note.cause))]
    if not (id and found):
        raise MemsyncError(f"no warning has the id `{id}`; `memsync dismiss` lists them")
    if all(note.level == URGENT for note in found):
        raise MemsyncError(f"{id} cannot be dismissed, since something may be lost or leak: {found[0]}")
    return found


def _as_json(note: Note) -> dict[str, str]:
    return {"id": told.id_of(note.text), "text": note.text, "command": note.command, "level": note.level}


def _list(notes: list[Note]) -> None:
    emit({"warnings": [_as_json(note) for note in notes]})
    for level, title in _TITLES.items():
        if groups := by_cause(note for note in notes if note.level == level):
            say(title, "bold")
        for group in groups:
            indent = "  "
            if len(group) > 1:
                advise(f"  {told.id_of(group[0].cause)}  ", group[0].cause, colour="", warns=False)
                indent = "    "
            for note in group:
                advise(f"{indent}{told.id_of(note.text)}  ", note.text, note.command, "", warns=False)
    levels = {note.level for note in notes}
    if WARNING in levels:
        say(f"To end one: {for_space('memsync dismiss ID')}")
    if DISMISSED in levels:
        say(f"To bring one back: {for_space('memsync dismiss --undo ID')}")
    if not notes:
        say("There are no warnings.")
