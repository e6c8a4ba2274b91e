"""Finding the items that a person has named, and suggesting some when there are none."""

from collections.abc import Iterable
from difflib import get_close_matches

from memsync.errors import MemsyncError
from memsync.model.keys import MAIN, Key
from memsync.reports import Name
from memsync.store.store import Store

_SUGGESTED = 3


def keys_named(store: Store, word: Name) -> set[Key]:
    paths: dict[Key, list[str]] = {}
    for slot in (slot for slot in store.slots.all() if not slot.is_block):
        paths.setdefault(slot.key, []).append(slot.path)
    return {key for key in store.items if word.fits(key, paths.get(key, ()))}


def short_names(keys: Iterable[Key]) -> set[str]:
    """Each unit by its name, and by its kind and name."""
    units = {(key.kind, key.unit) for key in keys if key.kind != "choice"}
    names = {kind if unit == MAIN else unit for kind, unit in units}
    return names | {f"{kind}/{unit}" for kind, unit in units}


def suggestion(word: object, names: Iterable[str]) -> str:
    """The end of an error's sentence, or "" if no name is near."""
    by_stem = {each.casefold().removesuffix(".md"): each for each in sorted(names)}
    stem = str(word).casefold().removesuffix(".md").replace(" ", "/", 1)
    near = get_close_matches(stem, by_stem, _SUGGESTED, 0.7)
    near += sorted((each for each in by_stem if len(stem) > 2 and stem in each), key=len)
    # `deploy` and `skill/deploy` are one suggestion.
    distinct = [each for each in dict.fromkeys(near) if each.partition("/")[2] not in near]
    listed = " or ".join(f"`{by_stem[each]}`" for each in distinct[:_SUGGESTED])
    return f"; did you mean {listed}?" if listed else ""


def no_such_item(store: Store, word: object) -> MemsyncError:
    if any(Key.parse(key).is_called(str(word)) for _, key, _ in store.held.waiting()):
        return MemsyncError(f"`{word}` has not come in yet, since it waits for you; see `memsync status`")
    ending = suggestion(word, short_names(store.items)) or "; `memsync ls` lists them"
    return MemsyncError(f"no item is called `{word}`{ending}")
