"""Masking a row's texts together hides all that masking each alone would."""

import pytest

from memsync.claude_mem.masking import Masking
from memsync.claude_mem.rows import fits
from memsync.redact.find import Finder
from memsync.redact.mask import mask_text
from tests.redact import cases
from tests.world import fake_token


def test_a_neighbour_hides_no_secret():
    finder = Finder()
    secrets = [case for case in cases.cases("tuned.txt", 1) if case.value]
    found = [case for case in secrets if not cases.leaks(case, mask_text(case.text, finder, {}, "")[0])]
    assert len(found) > 50
    for before in ("```", 'an `open span and a "quote', "key ="):
        for case in found:
            row = [before, case.text, "the end"]
            masked = Masking(Finder()).mask(row)
            assert not cases.leaks(case, masked[1]), row
            assert fits(masked, row)


def test_a_name_gives_away_a_value_that_ends_with_a_line_break():
    (masked,) = Masking(Finder()).mask([{"api_key": cases.draw("<h32>\n", 1)}])
    assert masked["api_key"].startswith("{{secret:")


def test_ids_and_times_are_left_alone():
    row = ["3f2b8c1e-7a44-4d0b-9c55-e1a2b3c4d5f6", "manual-content-api-claude", "2027-01-02T13:49:24.662Z"]
    row += [{"task": "Rule: pref_1a2b3c4d5e6f", "rule_id": "pref_1a2b3c4d5e6f"}, "g_9f8e7d6c5b4a"]
    assert Masking(Finder()).mask(row) == row


@pytest.mark.parametrize(
    ("masked", "text", "same"),
    [
        ("a {{secret:X}} b {{secret:Y}}", "a 1 b 2", True),
        ("a {{secret:X}} b {{secret:Y}}", "a 1 c 2", False),
        ("ab{{secret:X}}ba", "aba", False),
        ("a", "ab", False),
    ],
)
def test_what_a_mask_fits(masked, text, same):
    assert fits(masked, text) is same


def test_texts_that_are_masked_alike_each_get_their_own_secret_back():
    masking, steps = Masking(Finder()), [f"log in with {fake_token()}" for _ in range(2)]
    _, masked = masking.mask(["id", {"steps": steps}])
    assert masking.unmask({"steps": ["new", *masked["steps"]]}) == {"steps": ["new", *steps]}
