"""How `ls` looks. What has the same answer is listed together, so each answer stands once."""

import os
import shutil

from memsync.cli.output import NOUNS
from memsync.commands.listing.items import Unit
from memsync.commands.listing.left import Left
from memsync.reports import Note
from memsync.system.environment import Paths
from memsync.terminal import advise, for_space, say
from memsync.wording import count, first_few

_MOST = 40  # names of one group, unless a filter asks for them


def show_units(project: str, units: list[Unit], *, is_whole: bool) -> None:
    groups: dict[tuple[str, ...], list[Unit]] = {}
    for unit in units:
        groups.setdefault((unit.key.kind, _where(unit), *_remarks(unit)), []).append(unit)
    say(project or "Global", "bold")
    for (kind, where, *remarks), its in groups.items():
        _paragraph(f"{count(len(its), NOUNS.get(kind, kind))} {where}".rstrip(), 2, "cyan")
        names = [_name(unit) for unit in its]
        is_cut = not is_whole and len(names) > _MOST
        _columns(names[: _MOST // 4] if is_cut else names)
        if is_cut:
            say(f"    and {len(names) - _MOST // 4} more: {for_space(f'memsync ls {kind}')}", "dim")
        for remark in remarks:
            _paragraph(
                remark.replace("/NAME ", f"/{its[0].key.name} ") if len(its) == 1 else remark, 4, "dim"
            )
        for path in its[0].paths if is_whole and len(units) == 1 else ():
            say(f"    {path}")


def _name(unit: Unit) -> str:
    """The label, without what the headings say. Every command takes it."""
    key = unit.key
    if key.kind == "instructions":
        return key.label
    return key.label.removesuffix(f" ({unit.project})").removeprefix(f"{key.kind} ")


def _where(unit: Unit) -> str:
    agents = f"in {', '.join(unit.agents)}" * bool(unit.agents)
    return "; ".join(filter(None, (agents, f"on {', '.join(unit.devices)}" * bool(unit.devices))))


def _remarks(unit: Unit) -> list[str]:
    """A note's own words stand for a reason that quotes it."""
    told = [note.text for note in unit.notes]
    # Without the unit's name, equal notes read the same.
    lines = [
        str(note).removeprefix(unit.key.label).replace(f"/{unit.key.name} ", "/NAME ") for note in unit.notes
    ]
    lines = [f"({line.lstrip(' :')})" for line in lines]
    for word, lacking in (("in", unit.lacking_agents), ("on", unit.lacking_devices)):
        for why in dict.fromkeys(lacking.values()):
            if why != "; ".join(told):
                names = ", ".join(name for name in lacking if lacking[name] == why)
                lines.append(f"(not {word} {names}: {why})")
    return lines


def show_left(paths: Paths, rows: list[Left]) -> None:
    groups: dict[tuple[str, str], dict[str, list[str]]] = {}
    for path, agent, why in rows:
        folder, name = os.path.split(paths.show(path))
        groups.setdefault((agent, why), {}).setdefault(folder, []).append(name + "/" * os.path.isdir(path))
    last = ""
    for (agent, why), folders in groups.items():
        if agent != last:
            say(last := agent, "bold")
        _paragraph(f"Left, as {why}", 2, "cyan")
        for folder, names in list(folders.items())[: _MOST // 4]:
            _paragraph(f"{folder}/: {first_few(names, _MOST // 4)}", 4)
        if len(folders) > _MOST // 4:
            say(f"    and in {count(len(folders) - _MOST // 4, 'more folder')}, which --json lists", "dim")
    if not rows:
        say("No file is left out.")


def show_notes(facts: list[Note]) -> None:
    if facts:
        say("Also", "bold")
    for note in facts:
        _paragraph(note.text, 2, command=note.command)


def _paragraph(text: str, indent: int, colour: str = "", command: str = "") -> None:
    advise(" " * indent, text, command, colour, warns=False)


def _columns(names: list[str]) -> None:
    step = max(map(len, names)) + 2
    across = max(1, (shutil.get_terminal_size().columns - 3) // step)
    for start in range(0, len(names), across):
        say("    " + "".join(name.ljust(step) for name in names[start : start + across]).rstrip())
