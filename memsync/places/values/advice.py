"""What to tell a person about a value that is lacking, that stays here, or that is not written."""

import os
import shlex

from memsync import causes
from memsync.git.checkout import could_be_committed
from memsync.model.keys import Key
from memsync.places.base import Place
from memsync.places.bodies import LACKS
from memsync.places.values.variables import other_reader, other_servers, variables_of
from memsync.redact.placeholders import LINE_OF, OWN_LINE, is_kept
from memsync.reports import Report
from memsync.store.marks import TYPED
from memsync.store.slots import Slot
from memsync.store.store import Store
from memsync.wording import first_few


def secrets_command(store: Store, verb: str, key: Key, name: str) -> str:
    """It always names the item, since another may use the same name, now or by the time that it is run."""
    is_unique = key.kind == "server" and all(other.name != key.name for other in other_servers(store, key))
    item = key.name if is_unique and not key.is_of_checkout else str(key)
    return f"memsync secrets {verb} {name} --item {shlex.quote(item)}"


def lacked_by(slot: Slot) -> list[str]:
    return [note.removeprefix(LACKS) for note in slot.notes if note.startswith(LACKS)]


def is_exposed(place: Place, slot: Slot) -> bool:
    """Whether git could pick up its file. No value is written into such a one."""
    return could_be_committed(os.path.realpath(place.file(slot.name)), place.home.environment)


def tell_lacking(store: Store, copies: list[tuple[Place, Slot]], exposed: str, report: Report) -> None:
    """The copies are of one unit. If git could pick them up, `exposed` says where they are."""
    lacking = sorted({(name, slot.key) for _, slot in copies for name in lacked_by(slot)})
    names, (name, key) = [name for name, _ in lacking], lacking[0]
    agents = dict.fromkeys(agent for place, _ in copies for agent in place.agents)
    what = f"{LACKS}{name}" if len(names) == 1 else f"lacks {len(names)} secrets ({first_few(names)})"
    text = f"{key.whole.label} in {', '.join(agents)} {what}"
    variables, why = _variables(store, key, names, [slot for _, slot in copies])
    steps = f"set the variable {' and '.join(variables)}, or " if variables else ""
    if variables and all(map(copies[0][0].home.environment.get, variables)):
        report.fact(f"{key.label} in {', '.join(agents)} reads the variable {' and '.join(variables)}")
    elif exposed:
        text += f". memsync writes none into {exposed}, since git could pick it up"
        report.note(f"{text}; {steps}put it there yourself", standing=True, cause=causes.LACKING)
    else:
        text += f"; {steps}give {'the value' if len(names) == 1 else 'the values, one at a time'}{why}"
        report.note(text, secrets_command(store, "set", key, name), standing=True, cause=causes.LACKING)


def _variables(store: Store, key: Key, names: list[str], slots: list[Slot]) -> tuple[list[str], str]:
    """The variables that would stand in for a server's values. With none, perhaps the reason."""
    if key.kind != "server":
        return [], ""
    variables = {name: variables_of(store, key).get(name, name) for name in names}
    for name, variable in variables.items():
        if other := other_reader(store, key, name):
            return [], f", since {other.label} reads the variable {variable} too"
    # A copy that has no use for the variable reads back without its placeholder.
    copies = [(slot, name) for slot in slots for name in lacked_by(slot)]
    if any(slot.seen is not None and f":{name}}}}}" not in str(slot.seen) for slot, name in copies):
        return [], ""
    return list(variables.values()), ""


def tell_of_values(store: Store, place: Place, report: Report) -> None:
    own: dict[str, list[str]] = {}
    for slot in place.slots.values():
        if slot.values or slot.notes:
            _tell_unsent(store, slot, report)
            _tell_unwritten(store, place, slot, report)
        if names := [name for name, value in slot.values.items() if value.startswith(OWN_LINE)]:
            own.setdefault(place.unit(slot.name), []).extend(names)
    for unit, names in own.items():
        where = place.show(unit)
        if typed := [name for name in names if not name.endswith(LINE_OF)]:
            text = f"{where}: what you wrote in the place of {first_few(typed)} stays on this device"
            report.news(text, standing=True)
        if kept := [name.removesuffix(LINE_OF) for name in names if name.endswith(LINE_OF)]:
            text = f"{where}: another device wrote over the line with {first_few(kept)}"
            report.news(f"{text}. It stays here until you change or delete it", standing=True)


def _tell_unsent(store: Store, slot: Slot, report: Report) -> None:
    for name, value in slot.values.items():
        mark = store.slots.marks.of(slot.key, name, value)
        if mark.how == TYPED and mark.replaces:
            text = f"{name} of {slot.key.label} stays on this device: what replaced the carried value"
            text += " did not look like such a credential. To send it"
            report.note(text, secrets_command(store, "share", slot.key, name), standing=True)


def _tell_unwritten(store: Store, place: Place, slot: Slot, report: Report) -> None:
    names = [
        name
        for name, value in sorted(store.slots.values(slot.key).items())
        if not is_kept(name) and slot.values.get(name, value) != value
    ]
    if names and is_exposed(place, slot):
        text = f"{place.show(slot.name)} is not given this device's latest value for {first_few(names)}"
        report.note(f"{text}, since git could pick the file up; put it there yourself", standing=True)
