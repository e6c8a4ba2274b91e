"""Long histories with few distinct lines and values, so that ids and changes collide all the time."""

import random
from dataclasses import replace

import pytest

from memsync.model.changes import END, REPLACES, START, Add, Write
from memsync.model.content import Content, split_lines
from memsync.model.past import Ids
from memsync.model.records import Record
from tests.model.helpers import GUIDE, KEY, ORIGIN, Twins

LINES = ["\n", "# A\n", "## B\n", "```\n", "  - inner\n", *(f"- line {n}\n" for n in range(8))]


def edited(rng, content):
    lines, fields = split_lines(content.text), dict(content.fields)
    if rng.random() < 0.8:
        start = rng.choice([0, len(lines), *(rng.randint(0, len(lines)) for _ in range(3))])
        lines[start : start + rng.randint(0, 1 + len(lines) // 8)] = rng.choices(LINES, k=rng.randint(0, 2))
    if rng.random() < 0.4:
        fields[rng.choice(["a", "_hint"])] = rng.choice([1, 2, 3, None])
    return Content({name: value for name, value in fields.items() if value}, "".join(lines))


def forged(rng, history, base, at):
    """Well-formed, but not what any edit would give."""
    records = list(history.records.values())
    ids = [add.id for record in records for run in record.added for add in run][-30:]
    ids.append("f" * 12)
    add = Add(rng.choice([*ids, f"{at:012}"]), "- forged\n", rng.choice([*ids, START, END]))
    run = (add._replace(rank=rng.choice([REPLACES, 0, 1, 2, 99])),)
    write = Write(rng.randint(1, 3), (rng.choice(records[-12:]).id,), (rng.choice(records).id,))
    record = Record(f"{at:020}", KEY, base, ORIGIN, at, writes={"a": write}, runs=(run,))
    return replace(record, kept=(rng.choice(ids),)) if rng.random() < 0.3 else record


def play(seed, steps=120):
    rng = random.Random(seed)
    history = Twins(lag=rng.choice([1, 3, 6]))
    history.edit(KEY, [], Content({}, "# A\n\n- line 0\n- line 1\n"), ORIGIN, 0)
    bases = [history.heads]
    for step in range(1, steps):
        base, at = rng.choice(bases[-rng.choice([1, 1, 3, 5]) :]), step + rng.choice([0, 0, 0, 4])
        luck = rng.random()
        if luck < 0.03:
            history.delete(KEY, base, ORIGIN, at)
        elif luck < 0.035:
            history.edit(KEY, [], edited(rng, Content({})), ORIGIN, at)
        elif luck < 0.05:
            history.first_sight(KEY, edited(rng, history.view(rng.choice(bases)).content), ORIGIN, at)
        elif luck < 0.15 and (conflicts := history.view().conflicts):
            history.settle(KEY, {conflicts[0].id: rng.choice([None, 0, 1])}, ORIGIN, at)
        elif luck < 0.2 and seed % 3 == 0:
            history.add(forged(rng, history, base, step))
        else:
            content = edited(rng, history.view(base).content)
            if known := history.match(content.digest):
                history.descends(base, known[0])
            history.edit(KEY, base, content, ORIGIN, at)
        history.view()
        bases.append(history.heads)
        if rng.random() < 0.5:
            history.shorten()
            history.view()
    return history


@pytest.mark.parametrize("first", [0, 5, 10])
def test_a_checkpoint_changes_no_answer(first):
    assert sum(play(seed).from_checkpoint for seed in range(first, first + 5)) > 100


def test_a_checkpoint_holds_little_of_what_is_gone():
    history = Twins(lag=4)
    for number in range(200):
        text = GUIDE.replace("The end.", f"Version {number}.\n- more {number}")
        history.edit(KEY, history.heads, Content({"n": number}, text), ORIGIN, number)
        if number % 10 == 0:
            history.shorten()
    past = history.short.records.past
    assert sum(map(len, past.lines.children.values())) < len(split_lines(GUIDE)) + 10
    assert len(past.fields["n"].writes) < 5
    assert "Version 100." not in str(past.to_json())


@pytest.mark.parametrize("naming", ["a line", "a write"])
def test_a_record_that_names_what_was_dropped_is_read_with_the_whole_history(naming):
    history = Twins()
    records = [
        history.edit(KEY, history.heads, Content({"n": n}, f"- version {n}\n- last\n"), ORIGIN, n)
        for n in range(10)
    ]
    history.shorten()
    late = Record("f" * 20, KEY, history.heads, ORIGIN, 10)
    if naming == "a line":
        history.add(replace(late, runs=((Add("f" * 12, "- late\n", records[3].runs[0][0].id, 1),),)))
        assert history.view().content.text == "- version 9\n- late\n- last\n"
    else:
        history.add(replace(late, writes=records[3].writes))  # the same change, long since replaced
        assert (history.view().content.fields, history.view().conflicts) == ({"n": 9}, ())


def test_ids():
    ids = Ids().union(["b" * 12, "start"]).union(["a" * 12, "b" * 12])
    assert ids.packed == "a" * 12 + "b" * 12 + "start".ljust(12)
    assert [name in ids for name in ("a" * 12, "start", "a" * 6 + "b" * 6, "z" * 12)] == [1, 1, 0, 0]
