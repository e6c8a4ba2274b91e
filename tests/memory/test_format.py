import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memsync.errors import UnreadableError
from memsync.formats.managed import with_block
from memsync.memory import entries
from memsync.memory.entries import Entry
from memsync.memory.places import CollectionPlace
from memsync.model.content import Content
from memsync.model.history import History
from memsync.model.records import Origin
from memsync.redact.find import Finder
from memsync.redact.mask import mask_text, unmask_text
from tests.redact.cases import draw

HEADER = "## 2026-05-03T09:41 [type=fact id=aaaaaaaaaaaa source=codex]"
LINES = [
    "same",
    "- same",
    "",
    "---",
    "```",
    "```py",
    "~~~",
    "  }",
    "# top",
    "## mid",
    "### low",
    "\\## x",
    HEADER,
]
LINES += ["<!-- memsync:only codex -->", "<!-- pinned -->", "日本語"]
bodies = (
    st.lists(st.sampled_from(LINES), min_size=1, max_size=7).map("\n".join).map(entries.clean).filter(bool)
)


def section(number, body):
    return entries.render(Entry(f"{number:012x}", 1_700_000_000_000, body, {"type": "fact"}, "codex"))


def parsed(text):
    found = entries.sections(text, "t.md")
    return {each.id: entries.parse(each.id, text[each.start : each.end]).text for each in found}


@given(st.lists(bodies, max_size=4))
def test_any_text_stays_one_entry_and_reads_back(texts):
    read = parsed("\n".join(["# t\n", *(section(*each) for each in enumerate(texts))]))
    assert len(read) == len(texts)
    for text, back in zip(texts, read.values(), strict=True):
        assert back in (text, f"{text}\n```", f"{text}\n~~~")  # an open fence is closed


@pytest.mark.parametrize("pin", ["<!-- pinned -->  ", " <!--pinned-->"])
def test_a_pin_may_be_typed_loosely(pin):
    text = f"# t\n{pin}\n\n{HEADER}\ntext\n"
    assert entries.is_pinned(text) and list(parsed(text).values()) == ["text"]
    assert entries.with_pin(text, False) == text.replace(f"{pin}\n", "")


@pytest.mark.parametrize(
    "text",
    [
        "Note <!-- memsync:local --> therapist",
        "a # <private> therapist",
        "a -- <private>therapist",
        "<private>therapist <private>Sam</private>",
        "<!-- memsync:local -->therapist <private>Sam</private>",
        "a\n<!-- memsync:local -->\nSam\n<!-- /memsync:local -->\n<private>therapist",
        "a\n// memsync:local\nSam\n// /memsync:local\n<private>therapist",
        "a\n// memsync:local\ntherapist",
        "a\n# memsync:local\ntherapist",
        "# memsync:local\ntherapist: `Sam`",
        "# memsync:local\nSam\n# memsync:local\ntherapist",
        "// memsync:local\nSam\n// memsync:local\nKim\n# memsync:local\ntherapist",
        "# memsync:local\ntherapist\n# /memsync:local",
        "```\n# memsync:local\ntherapist\n```",
        "x # memsync:local\n  # memsync:local\ntherapist",
        "[db] # memsync:local\nname = therapist",
        "```toml\n[db] # memsync:local\nname = therapist\n```",
    ],
)
def test_a_private_span_stays_private_and_within_its_entry(text):
    whole = "\n".join(["# t\n", section(1, text), section(2, "later")])
    masked, values = mask_text(whole, Finder(), {}, "", markdown=True)
    assert "therapist" not in masked and masked.endswith(section(2, "later"))
    assert len(parsed(masked)) == 2 and unmask_text(masked, values, masked) == whole
    assert entries.with_spans_closed(whole) == whole


@pytest.mark.parametrize(
    ("above", "shape"), [("## Stripe API key\n", "<h32>"), ("# Passwords\n- nas: Bluefish", "<d4>")]
)
def test_an_escaped_heading_still_gives_away_the_secret_below_it(above, shape):
    text = above + draw(shape, 1)
    assert Finder().find(f"\n{text}") and Finder().find(section(1, text))


def test_labels_hold_any_text():
    labels = {"phase": "fail", "task": "a] b=c source=x @ 100% <private>", "device": "my mac"}
    entry = Entry("abc123", 1_700_000_000_123, "text", labels, "an agent", "~/my code/a@b")
    assert entries.parse("abc123", entries.render(entry)) == entry


@pytest.mark.parametrize("name", ["password", "token", "bearer", "api key"])
def test_no_name_makes_a_heading_look_like_a_secret(name):
    device = {"device": "DESKTOP-4F7K2QX"}
    event = Entry(
        "3a7b349c01be", 1, "", {"phase": "step", "task": name, "status": "blocked"} | device, "codex"
    )
    fact = Entry("3a7b349c01bf", 1, "text", {"type": "fact"} | device, "codex", f"example.org/{name}")
    assert Finder().find(f"# {name}\n\n" + "\n".join(map(entries.render, (event, fact, event)))) == []


edits = st.tuples(st.sets(st.integers(0, 2)), st.lists(bodies, max_size=2))


@settings(deadline=None, max_examples=300)
@given(st.lists(bodies, max_size=3), st.lists(edits, min_size=2, max_size=3))
def test_concurrent_saves_and_forgets_merge_into_whole_entries(first, devices):
    text = "\n".join(["# t\n", *(section(*each) for each in enumerate(first))])
    start = [History([]).edit("global/entry/t.md", (), Content({}, text), Origin("z", "memsync"), 0)] * bool(
        first
    )
    records, expected, forgotten = list(start), parsed(text), set()
    for device, (gone, new) in enumerate(devices, 1):
        ids = {f"{number:012x}" for number in gone}
        mine = entries.without(text, [each for each in entries.sections(text, "") if each.id in ids])
        mine = "\n".join([mine, *(section(10 * device + n, body) for n, body in enumerate(new))])
        history = History(start)
        for step in CollectionPlace.steps(None, Content({}, text), Content({}, mine)):
            records.append(
                history.edit("global/entry/t.md", history.heads, step, Origin(str(device), "m"), 1)
            )
        expected |= parsed(mine)
        forgotten |= ids
    view = History(records).view()
    assert parsed(view.content.text) == {
        name: body for name, body in expected.items() if name not in forgotten
    }
    assert not view.conflicts


@settings(deadline=None)
@given(
    st.lists(bodies, min_size=3, max_size=3),
    st.lists(st.lists(st.none() | st.just("") | bodies, min_size=3, max_size=3), min_size=2, max_size=2),
)
def test_concurrent_edits_and_forgets_mix_no_entries(first, devices):
    """For each entry, a device does nothing (None), forgets it ("") or edits it."""

    def whole(parts):
        return "\n".join(["# t\n", *filter(None, parts)])

    old = [section(*each) for each in enumerate(first)]
    start = History([]).edit("global/entry/t.md", (), Content({}, whole(old)), Origin("z", "memsync"), 0)
    records = [start]
    expected = [each for n, each in enumerate(old) if all(changes[n] is None for changes in devices)]
    for device, changes in enumerate(devices, 1):
        new = [
            body and entries.marked_as_edited(section(n, body), 10**12 + device)
            for n, body in enumerate(changes)
        ]
        mine = whole(was if now is None else now for was, now in zip(old, new, strict=True))
        history = History([start])
        for step in CollectionPlace.steps(None, Content({}, whole(old)), Content({}, mine)):
            records.append(history.edit(start.key, history.heads, step, Origin(str(device), "m"), 1))
        expected += new
    merged = parsed(History(records).view().content.text)
    assert sorted(merged.values()) == sorted(parsed(whole(expected)).values())


def test_a_managed_block_is_added_once_and_refreshed_in_place():
    other = "# Rules\n\n<!-- memctl:start version=1 -->\ntheirs\n<!-- memctl:end -->\n"
    first = with_block(other, "memory", "one")
    assert first == other + "\n<!-- memsync:begin memory -->\none\n<!-- memsync:end memory -->\n"
    assert with_block(first + "after\n", "memory", "two") == first.replace("one", "two") + "after\n"
    assert with_block(first, "other", "x").startswith(first)


def test_a_managed_block_in_a_fence_is_only_text():
    quoted = f"```\n{with_block('', 'memory', 'old')}```\n"
    assert with_block(quoted, "memory", "new") == f"{quoted}\n{with_block('', 'memory', 'new')}"


def test_a_managed_block_with_no_end_takes_none_of_the_users_text():
    with pytest.raises(UnreadableError, match="has no"):
        with_block("<!-- memsync:begin memory -->\nmine\n", "memory", "new")
