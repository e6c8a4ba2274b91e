"""The decision table, row by row, and what must hold whatever the facts."""

import inspect
import itertools
import sys

import pytest

from memsync.sync import decide as table
from memsync.sync.decide import Back, Copy, Do, Edited, Gone, Known, Lacking, Looser, New, decide

ROWS = [
    (Known(), Do.NOTHING),
    (Known(touched=True), Do.READ),
    (Known(there=False, touched=True), Do.MISS),
    (Known(there=False, taken_by_git=True), Do.NOTHING),
    (Known(there=False, wanted=False), Do.LEAVE),
    (Known(rebound=True, touched=True), Do.START_OVER),
    (Known(rebound=True, travels=False, there=False), Do.FORGET),
    (Known(there=False, unlinked=True), Do.SWITCH_OFF),
    (Back(), Do.NOTHING),
    (Back(known=True), Do.NOTHING),  # an undo
    (Back(dated=True), Do.NOTHING),  # something else, out of an archive
    (Back(unmerged=True, known=True, dated=True), Do.LEAVE),
    (Back(known=True, dated=True, several=True), Do.WRITE),
    (Back(joins=True, dated=True), Do.NOTHING),
    (Back(from_older=True, dated=True, loses=True), Do.MERGE),
    (Back(from_older=True), Do.NOTHING),
    (Back(dated=True, loses=True), Do.ASK),
    (Back(dated=True, loses=True, answer="reject"), Do.WRITE),
    (Back(by_git=True, from_older=True, joins=True, answer="reject"), Do.MERGE),
    (Back(joins=True, several=True), Do.NOTHING),
    (Back(known=True, several=True), Do.ASK),
    (Back(known=True, dated=True, by_git=True), Do.ASK),
    (Back(held=True), Do.ASK),
    (Back(held=True, joins=True, answer="approve"), Do.NOTHING),
    (Back(held=True, joins=True, answer="reject"), Do.JOIN),
    (Back(held=True, joins=True, known=True, answer="reject"), Do.WRITE),
    (Edited(), Do.RECORD),
    (Edited(switched=True, shrunk=True), Do.START_OVER),
    (Edited(changes_item=False, shrunk=True), Do.KEEP_BASE),
    (Edited(made_elsewhere=True), Do.ADOPT),
    (Edited(shrunk=True), Do.ASK),
    (Edited(shrunk=True, made_elsewhere=True), Do.ASK),
    (Edited(shrunk=True, meant=True), Do.RECORD),
    (Edited(shrunk=True, answer="approve"), Do.RECORD),
    (Edited(shrunk=True, answer="reject"), Do.WRITE),
    (Gone(1, of=5), Do.DELETE),
    (Gone(2, of=3), Do.DELETE),
    (Gone(3, of=6), Do.DELETE),
    (Gone(3, of=5), Do.ASK),
    (Gone(1, of=1), Do.ASK),
    (Gone(0, of=1), Do.DELETE),  # it was renamed
    (Gone(1, of=9, vital=True), Do.ASK),
    (Gone(1, of=9, held=True), Do.ASK),
    (Gone(9, of=9, expendable=True), Do.DELETE),
    (Gone(9, of=9, live=False, held=True), Do.FORGET),
    (Gone(9, of=9, held=True, answer="approve"), Do.DELETE),
    (Gone(9, of=9, answer="reject"), Do.REFILL),
    (Gone(1, of=1, answer="stop"), Do.STOP_MIRRORING),
    (New(), Do.RECORD),
    (New(live=True, known=True), Do.ADOPT),
    (New(live=False, known=True), Do.ADOPT),  # an old copy of something deleted
    (New(live=True), Do.JOIN),
    (New(live=True, replaces=True), Do.RECORD),
    (New(live=True, disputed=True, clashes=True), Do.ASK),
    (New(live=True, disputed=True, known=True), Do.ASK),  # a skill waits whole
    (New(live=True, disputed=True, clashes=True, answer="mine"), Do.RECORD),
    (New(live=True, disputed=True, clashes=True, answer="theirs"), Do.WRITE),
    (New(live=True, disputed=True, clashes=True, answer="both"), Do.JOIN),
    (New(live=True, disputed=True, read_only=True, answer="theirs"), Do.ADOPT_LATEST),
    (New(live=True, disputed=True, known=True, answer="mine"), Do.RECORD),
    (New(live=True, disputed=True, known=True, latest=True, answer="mine"), Do.ADOPT),
    (Copy(current=True), Do.NOTHING),
    (Copy(), Do.WRITE),
    (Copy(blocked=True), Do.NOTHING),
    (Copy(blocked=True, unwanted=True), Do.REMOVE),
    (Copy(current=True, leaving=True), Do.REMOVE),
    (Copy(live=False), Do.REMOVE),
    (Copy(overwrites=True), Do.ASK),
    (Copy(overwrites=True, answer="approve"), Do.WRITE),
    (Copy(overwrites=True, answer="reject"), Do.REVIVE),
    (Copy(live=False, withholds=True), Do.ASK),
    (Copy(live=False, withholds=True, answer="approve"), Do.REMOVE),
    (Copy(live=False, withholds=True, answer="reject"), Do.REVIVE),
    (Copy(cloned=True), Do.NOTHING),
    (Copy(cloned=True, live=False), Do.NOTHING),
    (Copy(current=True, surplus=True), Do.REMOVE),
    (Lacking(cloned=True), Do.NOTHING),
    (Looser(own=True), Do.NOTHING),
    (Looser(ours=True), Do.REMOVE),
    (Looser(), Do.ASK),
    (Looser(answer="reject"), Do.ALLOW),
    (Looser(answer="approve"), Do.REMOVE),
    (Lacking(loosens=True), Do.NOTHING),
    (Lacking(), Do.WRITE),
    (Lacking(fits=False, deleted_meanwhile=True), Do.NOTHING),
    (Lacking(deleted_meanwhile=True), Do.DELETE),
]


def every(facts, answers=("",)):
    values = {bool: (False, True), int: (0, 1, 3, 7), str: answers}
    return itertools.starmap(
        facts, itertools.product(*(values[each] for each in facts.__annotations__.values()))
    )


@pytest.mark.parametrize(("facts", "expected"), ROWS, ids=str)
def test_a_row(facts, expected):
    assert decide(facts) is expected


def test_every_row_of_the_table_decides_a_case_here():
    lines, first = inspect.getsourcelines(decide)
    rows = {first + number for number, line in enumerate(lines) if " return Do." in line}
    reached = set()

    def note(frame, event, _):
        if event == "return" and frame.f_code is table.decide.__code__:
            reached.add(frame.f_lineno)

    sys.setprofile(note)
    try:
        for facts, _ in ROWS:
            decide(facts)
    finally:
        sys.setprofile(None)
    assert reached == rows


@pytest.mark.parametrize(
    ("facts", "answers"),
    [
        (Back, ("approve", "reject")),
        (Edited, ("approve", "reject")),
        (Gone, ("approve", "reject", "stop")),
        (New, ("mine", "theirs", "both")),
        (Copy, ("approve", "reject")),
        (Looser, ("approve", "reject")),
    ],
)
def test_every_answer_ends_its_question(facts, answers):
    assert Do.ASK not in set(map(decide, every(facts, answers)))


def test_nothing_is_lost_unasked():
    assert Do.WRITE not in {*map(decide, every(Edited)), *map(decide, every(New))}
    wipes = [each for each in every(Gone) if 0 < each.lost == each.of and not each.expendable]
    assert set(map(decide, wipes)) == {Do.ASK, Do.FORGET}
    private = [each for each in every(Copy) if each.withholds and not (each.leaving or each.unwanted)]
    private = [each for each in private if not each.surplus]  # the same bytes stay beside it
    assert Do.REMOVE not in set(map(decide, private))
