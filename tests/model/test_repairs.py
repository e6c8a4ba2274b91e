from itertools import permutations

import pytest

from memsync.formats import front_matter
from memsync.model import choices
from memsync.model.content import Content
from memsync.model.history import History
from memsync.model.keys import Key
from memsync.model.records import Origin
from memsync.sync.repairs.items import repairs
from tests.model.helpers import GUIDE, KEY, travelled
from tests.model.shuffles import Shuffle


def text(lines):
    return lines.replace(";", "\n") + "\n"


def repaired(base, *edits):
    """The history, once two devices have each repaired it."""
    history = History()
    root = history.edit(KEY, (), Content(*front_matter.split(text(base))), Origin("a", "x"), 1)
    for at, edit in enumerate(edits, 2):
        history.edit(KEY, [root.id], Content(*front_matter.split(text(edit))), Origin(str(at), "x"), at)
    other = History(map(travelled, reversed(history.in_order())))
    made = repairs(history, Key.parse(KEY))
    assert made == repairs(other, Key.parse(KEY)) == list(map(travelled, made))
    assert repairs(history, Key.parse(KEY)) == []
    return history


def shown(content):
    return front_matter.join(content.fields, content.text)


RULES = "## Always;- test;- lint;;## Never;- guess"
STEPS = "1. fetch;2. build;3. test;4. ship"
TABLE = "| k | v |;|---|---|;"
ONLY = "<!-- memsync:only codex -->;{}<!-- /memsync:only -->"
BOTH_KEPT = {
    "sort, delete": ("- c;- b;- a;- d", "- a;- b;- c;- d", "- c;- a;- d", "- a;- c;- d"),
    "sort, delete another": ("- c;- b;- a;- d", "- a;- b;- c;- d", "- b;- a;- d", "- a;- b;- d"),
    "sort, reword": ("- use c;- b;- a", "- a;- b;- use c", "- use c now;- b;- a", "- a;- b;- use c now"),
    "sort, replace": ("- c;- b;- a", "- a;- b;- c", "- x;- b;- a", "- a;- b;- x"),
    "sort, append": ("- c;- b;- a;;End", "- a;- b;- c;;End", "- c;- b;- a;- z;;End", "- a;- b;- c;- z;;End"),
    "lines that are all alike": (
        "- allow a;- allow b;- allow c;- allow d;- allow e",
        "- allow a;- allow b;- allow c;- allow e;- allow x",
        "- allow a;- allow c;- allow d;- allow e;- allow x;- allow y",
        "- allow a;- allow c;- allow e;- allow x;- allow y",
    ),
    "item, paragraph": ("- a", "- a;;Note", "- a;- b", "- a;- b;;Note"),
    "both sort": ("- c;- b;- a", "- a;- b;- c", "- a;- b;- c;- d", "- a;- b;- c;- d"),
    "section moves, line added": (
        RULES,
        "## Never;- guess;;## Always;- test;- lint",
        RULES + ";- force-push",
        "## Never;- guess;- force-push;;## Always;- test;- lint",
    ),
    "section moves, line added to the other": (
        RULES,
        "## Never;- guess;;## Always;- test;- lint",
        RULES.replace("lint", "lint;- ask"),
        "## Never;- guess;;## Always;- test;- lint;- ask",
    ),
    "section moves, heading renamed": (
        RULES,
        "## Never;- guess;;## Always;- test;- lint",
        RULES.replace("Never", "Avoid"),
        "## Avoid;- guess;;## Always;- test;- lint",
    ),
    "sub-sections": (
        "## A;a1;a2;a3;a4;a5;## B;### B1;b;### B2;c",
        "## B;### B1;b;### B2;c;## A;a1;a2;a3;a4;a5",
        "## A;a1;a2;a3;a4;a5;## B;### B1;b;x;### B2;c;### B3;y",
        "## B;### B1;b;x;### B2;c;### B3;y;## A;a1;a2;a3;a4;a5",
    ),
    "line moves, is edited": (
        RULES,
        "## Always;- test;;## Never;- guess;- lint",
        RULES.replace("lint", "lint twice"),
        "## Always;- test;;## Never;- guess;- lint twice",
    ),
    "line moves, its neighbour does not follow": (
        RULES,
        "## Always;- test;;## Never;- guess;- lint",
        RULES.replace("lint", "lint;- ask"),
        "## Always;- test;- ask;;## Never;- guess;- lint",
    ),
    "two lines move": (
        "- a;- b;- c;- d;- e",
        "- b;- c;- a;- d;- e",
        "- a;- b;- c;- e;- d",
        "- b;- c;- a;- e;- d",
    ),
    "child, sibling": (
        "- web;- api",
        "- web;- api;- db",
        "- web;- api;  - needs TLS",
        "- web;- api;  - needs TLS;- db",
    ),
    "nested sort": (
        "- b;  - same;- a;  - same",
        "- a;  - same;- b;  - same",
        "- b;  - same;  - more;- a",
        "- a;- b;  - same;  - more",
    ),
    "indent, child": ("- a;- b", "- a;  - b", "- a;- b;  - c", "- a;  - b;    - c"),
    "parent deleted": ("- a;- b;  - x", "- a", "- a;- b;  - x;  - y", "- a;- b;  - y"),
    "section deleted": (
        RULES,
        "## Always;- test;- lint",
        RULES + ";- lie",
        "## Always;- test;- lint;;## Never;- lie",
    ),
    "heading deleted": ("# A;- a;# B;- b", "# A;- a;- b", "# A;- a;# B;- b;- c", "# A;- a;- b;- c"),
    "section split": (
        "# A;- a;- b;- c",
        "# A;- a;# B;- b;- c",
        "# A;- a;- b;- x;- c",
        "# A;- a;# B;- b;- x;- c",
    ),
    "lead-in": (
        "Do:;- a;- b;;Never:;- c",
        "Never:;- c;;Do:;- a;- b",
        "Do:;- a;- b;;Never:;- c;- d",
        "Never:;- c;- d;;Do:;- a;- b",
    ),
    "table sorted": (
        TABLE + "| c | 3 |;| b | 2 |;| a | 1 |",
        TABLE + "| a | 1 |;| b | 2 |;| c | 3 |",
        TABLE + "| c | 9 |;| a | 1 |",
        TABLE + "| a | 1 |;| c | 9 |",
    ),
    "row, paragraph": (
        TABLE + "| a | 1 |",
        TABLE + "| a | 1 |;;Note",
        TABLE + "| a | 1 |;| b | 2 |",
        TABLE + "| a | 1 |;| b | 2 |;;Note",
    ),
    "fence moves": (
        "# A;```;x;y;```;# B;b1;b2;b3;b4;b5",
        "# B;b1;b2;b3;b4;b5;# A;```;x;y;```",
        "# A;```;x;z;y;```;# B;b1;b2;b3;b4;b5",
        "# B;b1;b2;b3;b4;b5;# A;```;x;z;y;```",
    ),
    "an agent's block moves": (
        "# A;" + ONLY.format("- x;") + ";# B;b;c;d",
        "# A;# B;b;c;d;" + ONLY.format("- x;"),
        "# A;" + ONLY.format("- x;- y;") + ";# B;b;c;d",
        "# A;# B;b;c;d;" + ONLY.format("- x;- y;"),
    ),
    "insert, remove step": (
        STEPS,
        "1. fetch;2. lint;3. build;4. test;5. ship",
        "1. fetch;2. build;3. ship",
        "1. fetch;2. lint;3. build;4. ship",
    ),
    "both insert a step": (
        STEPS,
        "1. plan;2. fetch;3. build;4. test;5. ship",
        "1. fetch;2. build;3. test;4. tag;5. ship",
        "1. plan;2. fetch;3. build;4. test;5. tag;6. ship",
    ),
    "both remove a step": (
        STEPS,
        "1. build;2. test;3. ship",
        "1. fetch;2. build;3. ship",
        "1. build;2. ship",
    ),
    "renumber, reword": (
        STEPS,
        "1. build;2. test;3. ship",
        STEPS.replace("test", "test all"),
        "1. build;2. test all;3. ship",
    ),
    "numbered headings": (
        "## Step 1: a;x;## Step 2: b;y",
        "## Step 1: n;z;## Step 2: a;x;## Step 3: b;y",
        "## Step 1: a;x;## Step 2: b;y;## Step 3: c;w",
        "## Step 1: n;z;## Step 2: a;x;## Step 3: b;y;## Step 4: c;w",
    ),
    "all ones": ("1. b;1. a;1. c", "1. a;1. b;1. c", "1. b;1. a;1. c;1. d", "1. a;1. b;1. c;1. d"),
    "step replaced, step removed": ("1. a;2. b;3. c", "1. a;2. x;3. c", "1. a;2. c", "1. a;2. x;3. c"),
    "numbers that are names": (
        "## Issue 1: a;## Issue 2: b;## Issue 3: c",
        "## Issue 1: a;## Issue 3: c",
        "## Issue 1: a;## Issue 2: b;## Issue 3: c;## Issue 4: d",
        "## Issue 1: a;## Issue 3: c;## Issue 4: d",
    ),
    "ports": (
        "## Port 80: a;## Port 81: b",
        "## Port 80: a;## Port 81: b;## Port 82: c",
        "## Port 80: a;## Port 443: d;## Port 81: b",
        "## Port 80: a;## Port 443: d;## Port 81: b;## Port 82: c",
    ),
    "releases": (
        "## Node 18: a;## Node 19: b",
        "## Node 19: b",
        "## Node 18: a;## Node 19: b;## Node 20: c",
        "## Node 19: b;## Node 20: c",
    ),
    "codes": ("200. a;201. b;204. c", "200. a;201. b;202. d;204. c", "200. a;204. c", "200. a;202. d;204. c"),
    "lead-in reworded": (
        "To go:;1. a;2. b",
        "To go, do.;1. a;2. b",
        "To go:;1. a;2. b;3. c",
        "To go, do.;1. a;2. b;3. c",
    ),
    "lead-in added": ("# R;- a;- b", "# R;Always:;- a;- b", "# R;- a;- b;- c", "# R;Always:;- a;- b;- c"),
    "lead-in added, section moves": (
        RULES,
        "## Never;- guess;;## Always;Do:;- test;- lint",
        RULES.replace("lint", "lint;- ask"),
        "## Never;- guess;;## Always;Do:;- test;- lint;- ask",
    ),
    "lead-in reworded, both append": (
        "To go:;- a;- b",
        "To go, do.;- a;- b;;End",
        "To go:;- a;- b;- c",
        "To go, do.;- a;- b;- c;;End",
    ),
    "a table is cut twice": (
        TABLE + "| a |;| b |;| c |",
        TABLE + "x;| a |;| b |;| c |",
        TABLE + "| a |;| b |;y;| c |",
        TABLE + "x;| a |;| b |;y;| c |",
    ),
    "a bracket gains a word": (
        "f {;  g {;    x;  };}",
        "  g {;    x;  };}",
        "f {;  g {;    x;  } y;}",
        "  g {;    x;  } y;}",
    ),
    "a line like the deleted parent": (
        "# Py;- use ruff to lint;- uv;# JS;- pnpm",
        "# Py;- uv;# JS;- pnpm;- use eslint to lint",
        "# Py;- use ruff to lint;  - strictly;- uv;# JS;- pnpm",
        "# Py;- use ruff to lint;  - strictly;- uv;# JS;- pnpm;- use eslint to lint",
    ),
    "parent reworded": ("- api", "- the api of the shop", "- api;  - TLS", "- the api of the shop;  - TLS"),
    "line moves to where it is added": (
        "# A;- t;# B;- x",
        "# A;# B;- x;- t",
        "# A;- t;# B;- x;- t",
        "# A;# B;- x;- t",
    ),
    "paragraph moves, grows": ("a;b;;c;d", "c;d;;a;b", "a;b;x;;c;d;y", "c;d;y;;a;b;x"),
}
HEADS = {
    "keys": (
        "  owner: a;  version: 1",
        "  owner: b;  version: 1",
        "  owner: a;  version: 2",
        "  owner: b;  version: 2",
    ),
    "deep": (
        "  x:;    y:;      a: 1;      b: 1",
        "  x:;    y:;      a: 2;      b: 1",
        "  x:;    y:;      a: 1;  z: 3",
        "  x:;    y:;      a: 2;  z: 3",
    ),
    "list": ("  - a;  - b", "  - n;  - a;  - b", "  - a", "  - n;  - a"),
    "unindented list": ("  t:;  - a;  - b", "  t:;  - n;  - a;  - b", "  t:;  - a", "  t:;  - n;  - a"),
    "flow list": ("  t: [a, b]", "  t: [n, a, b]", "  t: [a]", "  t: [n, a]"),
    "json": (
        '  t: {"a": {"x": 1, "y": 1}}',
        '  t: {"a": {"x": 2, "y": 1}}',
        '  t: {"a": {"x": 1, "y": 3}}',
        '  t: {"a": {"x": 2, "y": 3}}',
    ),
    "tables in a list": (
        "  - id: a;    x: 1;    y: 1",
        "  - id: a;    x: 2;    y: 1",
        "  - id: a;    x: 1;    y: 3",
        "  - id: a;    x: 2;    y: 3",
    ),
}


def head(lines):
    return f"---;metadata:;{lines};---;Body"


BOTH_KEPT |= {f"front matter: {name}": tuple(map(head, case)) for name, case in HEADS.items()}
either_order = pytest.mark.parametrize("step", [1, -1])


@either_order
@pytest.mark.parametrize("case", BOTH_KEPT)
def test_both_intents_are_kept(case, step):
    base, *edits, right = BOTH_KEPT[case]
    view = repaired(base, *edits[::step]).view()
    assert (shown(view.content), view.conflicts) == (text(right), ())


def test_steps_that_both_append_are_counted_on():
    view = repaired("1. a", "1. a;2. b", "1. a;2. c").view()
    assert view.content.text == text("1. a;2. b;3. c")


@either_order
def test_a_child_keeps_its_parent_when_another_line_takes_that_place(step):
    view = repaired("- web;- api", *("- web;- db", "- web;- api;  - TLS")[::step]).view()
    assert view.content.text in (text("- web;- api;  - TLS;- db"), text("- web;- db;- api;  - TLS"))


def test_three_sides():
    view = repaired("- c;- b;- a;- d", "- a;- b;- c;- d", "- b;- a;- d", "- c;- b;  - x;- a;- d").view()
    assert view.content.text == text("- a;- b;  - x;- d")


@pytest.mark.parametrize("edits", list(permutations(["- b;- a;- c", "- a;- c", "- b;- c"])))
def test_a_deleted_line_stays_deleted_when_the_line_that_it_passed_is_gone(edits):
    assert repaired("- a;- b;- c", *edits).view().content.text == text("- c")


def test_a_deleted_line_stays_deleted_when_it_was_moved_there_and_back():
    history = repaired("- a;- b;- c", "- b;- a;- c")
    root = history.in_order()[0].id
    for at, (base, lines) in enumerate([(history.heads, "- a;- b;- c"), ([root], "- c")], 5):
        history.edit(KEY, base, Content({}, text(lines)), Origin(str(at), "x"), at)
    repairs(history, Key.parse(KEY))
    assert history.view().content.text == text("- c")


def test_a_move_is_repaired_when_its_file_was_deleted_and_survives():
    history = repaired("- a;- b;- c", "- b;- c;- a")
    root = history.in_order()[0].id
    history.delete(KEY, history.heads, Origin("2", "x"), 5)
    history.edit(KEY, [root], Content({}, text("- b;- c")), Origin("3", "x"), 6)
    assert repairs(history, Key.parse(KEY)) and not repairs(history, Key.parse(KEY))
    assert (history.view().content.text, history.view().survived) == (text("- b;- c"), True)


def test_a_merge_that_lost_nothing_is_not_recorded():
    assert len(repaired(RULES, RULES + ";- lie", RULES.replace("test", "test all")).heads) == 2


@either_order
def test_two_wordings_of_a_moved_line_are_a_conflict_in_its_new_place(step):
    edits = "# A;- x;# B;- y;- run the tests now", "# A;- run the tests twice;- x;# B;- y"
    view = repaired("# A;- run the tests;- x;# B;- y", *edits[::step]).view()
    wordings = ["- run the tests now\n", "- run the tests twice\n"][::step]
    assert view.content.text == text("# A;- x;# B;- y") + "".join(wordings)
    assert [[side.value for side in each.sides] for each in view.conflicts] == [wordings]


@either_order
@pytest.mark.parametrize(
    "texts",
    [
        ("# A;- x;- y;# B;- b;# C;- c", "# A;- y;# B;- b;- x;# C;- c", "# A;- y;# B;- b;# C;- c;- x"),
        ("- a;- b;- c;- d;- e", "- c;- a;- b;- d;- e", "- a;- b;- d;- e;- c"),
    ],
)
def test_two_places_for_one_line_are_a_conflict(texts, step):
    earlier, later = texts[1:][::step]
    view = repaired(texts[0], earlier, later).view()
    assert view.content.text == text(later) and len(view.conflicts) == 1
    assert choices.listed(view.content)[1].files["style"].text == text(earlier)


def test_a_copy_that_became_a_first_version_of_its_own_keeps_its_lines_under_their_headings():
    history, moved = History(), "## B;- b;- c;- d;## A;- a"
    history.edit(KEY, (), Content({}, text("## A;- a;## B;- b;- c;- d")), Origin("a", "x"), 1)
    history.edit(KEY, history.heads, Content({}, text(moved)), Origin("a", "x"), 2)
    history.edit(KEY, (), Content({}, text(moved + ";- ask")), Origin("b", "x"), 3)
    repairs(history, Key.parse(KEY))
    assert history.view().content.text == text(moved + ";- ask")


@either_order
def test_a_line_that_both_sides_wrote_is_there_once_though_it_took_a_place_on_one(step):
    edits = "- x;- b;- c;- d", "- a;- d;- b;- c;- x"
    assert repaired("- a;- b;- c;- d", *edits[::step]).view().content.text.count("- x") == 1


def test_a_line_that_both_sides_had_stays_deleted_though_one_side_sorts():
    history = History()
    root = history.edit(KEY, (), Content({}, text("- c;- b;- a")), Origin("a", "x"), 1)
    history.edit(KEY, [root.id], Content({}, text("- a;- b;- c;- x")), Origin("a", "x"), 2)
    had = history.edit(KEY, [root.id], Content({}, text("- c;- b;- a;- x")), Origin("b", "x"), 3)
    history.edit(KEY, [had.id], Content({}, text("- c;- a")), Origin("b", "x"), 4)
    repairs(history, Key.parse(KEY))
    assert history.view().content.text == text("- a;- c")


def test_a_clash_in_front_matter_leaves_only_that_value_to_choose():
    texts = "  a: 0;  b: 0;  c: 0", "  a: 1;  b: 1;  c: 0", "  a: 2;  b: 0;  c: 2"
    (conflict,) = repaired(*map(head, texts)).view().conflicts
    assert [side.value for side in conflict.sides] == [
        text(f"metadata:;  a: {n};  b: 1;  c: 2") for n in "21"
    ]


def test_the_lines_of_a_long_value_are_not_blended():
    texts = "  d: |;    a: 0;    b: 0", "  d: |;    a: 1;    b: 0", "  d: |;    a: 0;    b: 2"
    view = repaired(*map(head, texts)).view()
    assert shown(view.content) == text(head(texts[2])) and len(view.conflicts) == 1


@pytest.mark.parametrize("hint", [1, [], ["x", 1], ["x", ["a", "b", 1, {"f": [1, 2]}]], {"a": 1}])
def test_a_malformed_list_of_versions_is_no_conflict(hint):
    assert choices.listed(Content({choices.VERSIONS: hint})) == []


def test_random_moves_on_several_devices_lose_nothing():
    lists = "".join(f"\n## List {n}\n\n1. one {n}\n2. two {n}\n3. three {n}\n" for n in "abc")
    for seed in range(40):
        Shuffle(GUIDE + lists, seed).play()
