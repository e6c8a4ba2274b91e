"""Each short history passes, and fails once the product is broken on purpose."""

import pytest

from memsync.commands import added, keep
from memsync.commands.undoing import undo, uninstall
from memsync.commands.undoing.versions import Merged
from memsync.memory.notes import editing
from memsync.places.settings import scripts
from memsync.sync import deletes
from tests.simulation.story import EVERY_STEP, Story


def nothing(*_, **__):
    return ""


NO_TOMBSTONE = (deletes, "_delete", nothing)
FORGETTING = "reset lose_state converge converge"
# The steps, what is broken, and the words of the check that notices.
CASES = {
    "a delete after a reset": (f"{FORGETTING} delete", NO_TOMBSTONE, "was deleted and is back"),
    "a hook": ("hook", (scripts, "scripts_in", lambda *_: []), "a hook lacks"),
    "a deny rule": ("permit permit converge revoke", NO_TOMBSTONE, "should be gone"),
    "drop": ("add_file drop_file", (added, "drop", nothing), "still syncs"),
    "keep --here": ("keep_here", (keep, "keep_here", nothing), "kept here has left"),
    "keep --devices": ("keep_to", (keep, "keep_to", nothing), "is not kept to"),
    "undo": ("undo " * 4, (undo, "taken_back", lambda earlier, *_: Merged(earlier, False)), "be undone"),
    "uninstall": ("uninstall " * 3, (uninstall, "must_stay", lambda *_: {}), "has lost its edit"),
    "edit": ("edit_note", (editing, "edit", nothing), "should be edited"),
    "forget": ("forget_note", (editing, "forget", nothing), "should be forgotten"),
}
SEED = EVERY_STEP + 7  # two devices, both with Claude Code


@pytest.mark.parametrize("case", CASES)
def test_a_check_can_fail(tmp_path, monkeypatch, case):
    steps, fault, words = CASES[case]
    Story(SEED, tmp_path / "whole").play(steps.split())
    monkeypatch.setattr(*fault)
    with pytest.raises(AssertionError, match=words):
        Story(SEED, tmp_path / "broken").play(steps.split())
