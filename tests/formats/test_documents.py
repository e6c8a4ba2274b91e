import codecs
import json
import subprocess
import sys
import tomllib

import pytest
import tomlkit
from hypothesis import given, settings
from hypothesis import strategies as st

from memsync.errors import UnreadableError, UnwritableError
from memsync.formats import jsonc
from memsync.formats.documents import apply, edit, parse
from memsync.formats.spans import same


@pytest.mark.parametrize(
    ("data", "syntax", "cause"),
    [
        (b"", "json", "empty"),
        (b" // private\n", "jsonc", "empty"),
        (b'{\n"private": {"a": 1', "json", "line 2, column 19"),
        (b'{"private": 1} /* open', "jsonc", "line 1, column 16"),
        (b'{"private": [,]}', "jsonc", "line 1"),
        (b'["private"]', "json", "top level"),
        (b'{\n"private": "\xe9"}', "json", r"UTF-8 text \(line 2"),
        ('{"private": 1}'.encode("utf-16"), "json", "UTF-8"),
        (b'{"private":' + b"[" * 100_000, "json", "nested"),
        (b'{"private":' + b"1" * 5000 + b"}", "json", "too long"),
        (b"private = " + b"[" * 100_000, "toml", "nested"),
        (b"[private]\n[private]\n", "toml", "line 2"),
        (b'private = "half', "toml", "end of document"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unreadable_files_name_the_cause_and_not_the_text(data, syntax, cause):
    with pytest.raises(UnreadableError, match=cause) as caught:
        parse(data, syntax)
    assert "private" not in str(caught.value)
    with pytest.raises(UnreadableError):
        edit(data, syntax, {("a",): 1})


def test_reading_is_lenient():
    text = '\ufeff// c\r\n{"u": "https://h/*x*/,]", /* "q */ "n": [12345678901234567890123,],}'
    assert parse(text.encode(), "json") == {"u": "https://h/*x*/,]", "n": [12345678901234567890123]}
    assert parse(b"", "toml") == {}


JSON_EDITS = [
    ('{"a":1.10,"b":1E5}', {"c": [1, 2]}, '{"a":1.10,"b":1E5,"c":[1,2]}'),
    ('{"a": NaN, "b": 1}', {"b": True}, '{"a": NaN, "b": true}'),
    ('{"a": "\\ud83d", "b": 1}', {"b": None}, '{"a": "\\ud83d"}'),
    ('{"a": 1, "b": 2, "a": 3}', {"a": None}, '{"b": 2}'),
    ('{"a": 1, "a": 3}', {"a": 4}, '{"a": 1, "a": 4}'),
    ('{"a": null}', {"a/b": 1}, '{"a": {"b": 1}}'),
    ('{"a": 1}', {"x/y": None}, '{"a": 1}'),
    ('{\n\t"a": 1 // one\n}\n', {"b/c": 2}, '{\n\t"a": 1, // one\n\t"b": {\n\t\t"c": 2\n\t}\n}\n'),
    ('{\n  "a": 1,\n}\n', {"b": "é"}, '{\n  "a": 1,\n  "b": "é",\n}\n'),
    ('{\n  "a": 1,\n  // next\n  "b": 2 // b\n}', {"b": None}, '{\n  "a": 1\n  // next\n}'),
    ('{\n  "a": 1, /* x\n y */\n  "b": 2\n}', {"a": None}, '{\n  /* x\n y */\n  "b": 2\n}'),
    ('{\n  "s": {\n    "a": 1\n  }\n}', {"s/a": None}, '{\n  "s": {}\n}'),
    ('{\n  "s": { // none\n  }\n}', {"s/a": 1}, '{\n  "s": { // none\n    "a": 1\n  }\n}'),
    ('{\n "l": [1.0, "\\u0061" /* a */]\n}', {"l": [1.0, "a", 3]}, '{\n "l": [1.0, "\\u0061", 3 /* a */]\n}'),
    ('{\n "l": [\n  1, // one\n  2\n ]\n}', {"l": [0, 1]}, '{\n "l": [\n  0,\n  1 // one\n ]\n}'),
    ('{\n "l": [\n  1, // one\n  2\n ]\n}', {"l": [0, 1, 2]}, '{\n "l": [\n  0,\n  1, // one\n  2\n ]\n}'),
    ('{\n "s": {"a": /* c */ 1, "b": 2}\n}', {"s": {"b": 3, "a": 1}}, '{\n "s": {"a": /* c */ 1, "b": 3}\n}'),
]
TOML_EDITS = [
    ('s.a.c = "x"\nm = 1\n', {"s/b/e/K": "v"}, 's.a.c = "x"\ns.b = { e = { K = "v" } }\nm = 1\n'),
    ('[s]\na.c = "x"\na.d = 1\n', {"s/a/e/K": "v"}, '[s]\na.c = "x"\na.d = 1\na.e = { K = "v" }\n'),
    ('[s]\na = {c = "x"} # a\n', {"s/a/d": 1}, '[s]\na = {c = "x", d = 1} # a\n'),
    ("[s]\na = { e.K = 1, c = 2 }\n", {"s/a/e/K": None}, "[s]\na = { c = 2, e = {} }\n"),
    ("[s.a]\nc = 1\n\n# b\n[s.b]\nc = 2\n", {"s/a": None}, "# b\n[s.b]\nc = 2\n"),
    ("[s.a]\nc = 1\n# t\n[t]\n", {"s/b/c": 2}, "[s.a]\nc = 1\n\n[s.b]\nc = 2\n# t\n[t]\n"),
    ("[s.a]\nc = 1\n# d = 1\n\n[t]\n", {"s/b/c": 2}, "[s.a]\nc = 1\n# d = 1\n\n[s.b]\nc = 2\n\n[t]\n"),
    ("[s.a]\nc = 1\n[t]\n[s.a.e]\nK = 1\n[s.b]\n", {"s/a": None}, "[t]\n[s.b]\n"),
    ("m = 1\n\n[s.a]\nc = 1\n", {"s/a": None}, "m = 1\n\n[s]\n"),
    ("[s.a]\n  c = 0x10 # hex\n", {"s/a": {"c": 16, "d": 1}}, "[s.a]\n  c = 0x10 # hex\n  d = 1\n"),
    ("l = [\n  'a', # a\n]\n", {"l": ["a", "b"]}, "l = [\n  'a', # a\n  \"b\",\n]\n"),
    ('t = """\n[s.a]\n# no"""\n', {"s/a/c": 1}, 't = """\n[s.a]\n# no"""\n\n[s.a]\nc = 1\n'),
    ("[[h]]\na = 1\n[t]\n", {"h": [{"a": 1}, {"a": 2}]}, "[[h]]\na = 1\n\n[[h]]\na = 2\n[t]\n"),
    ("#:schema x\n\n[t]\n", {"m": 1}, "#:schema x\nm = 1\n\n[t]\n"),
    ("m = 1\n", {"s/a.b/c": r"C:\Users\me\x.exe"}, "m = 1\n\n[s.\"a.b\"]\nc = 'C:\\Users\\me\\x.exe'\n"),
]


@pytest.mark.parametrize("style", ["plain", "windows", "unfinished"])
@pytest.mark.parametrize(
    ("syntax", "before", "changes", "after"),
    [("jsonc", *case) for case in JSON_EDITS] + [("toml", *case) for case in TOML_EDITS],
)
def test_only_what_differs_changes(syntax, before, changes, after, style):
    def saved(text):
        if style == "windows":
            return codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode()
        return (
            text.removesuffix("\n") if style == "unfinished" and before.count("\n") > 1 else text
        ).encode()

    paths = {tuple(path.split("/")): value for path, value in changes.items()}
    assert edit(saved(before), syntax, paths) == saved(after)


def test_new_files():
    changes = {("s", "a"): {"c": "x", "e": {"K": "v"}}}
    assert (
        edit(None, "json", changes).decode() == json.dumps({"s": {"a": changes["s", "a"]}}, indent=2) + "\n"
    )
    assert edit(None, "toml", changes) == b'[s.a]\nc = "x"\n\n[s.a.e]\nK = "v"\n'


@pytest.mark.parametrize(
    ("data", "syntax", "value"),
    [
        (b'{"s": []}', "json", 1),
        (None, "json", float("nan")),
        (None, "json", "\ud800"),
        (None, "toml", [None]),
    ],
)
def test_what_cannot_be_written_is_refused(data, syntax, value):
    with pytest.raises(UnwritableError):
        edit(data, syntax, {("s", "a"): value})


def test_a_wrong_result_is_never_returned(monkeypatch):
    monkeypatch.setattr(jsonc, "rewrite", lambda *_: '{"a": 1}')
    with pytest.raises(UnwritableError):
        edit(b"{}", "json", {("a",): True})


def test_apply_leaves_earlier_changes_alone():
    document, entry = {}, {"c": 1}
    apply(document, {("a",): entry, ("a", "d"): 2})
    assert (document, entry) == ({"a": {"c": 1, "d": 2}}, {"c": 1})


def test_reading_toml_does_not_import_tomlkit():
    code = (
        "import sys, memsync.formats.documents as d; d.parse(b'a=1', 'toml'); print('tomlkit' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


TEXT = st.text("a \"'\\/#*,=[]{}\n\r\t\x1b\x7f\u2028é", max_size=5)
KEYS = st.sampled_from(["a", "b", "c", "a.b", "", 'é "#='])
VALUES = st.recursive(
    st.booleans() | st.integers(-2, 2) | st.just(1.5) | TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=8,
)
TABLES = st.dictionaries(
    KEYS, VALUES | st.lists(st.dictionaries(KEYS, VALUES, max_size=2), max_size=3), max_size=4
)


def messy_json(value, random):
    def gap():
        return random.choice(["", "", " ", "\n  ", "\n", ' // ",}\n', "/* ],\n */", " /**/ "])

    if isinstance(value, dict):
        parts = [
            f"{json.dumps(key)}{gap()}:{gap()}{messy_json(child, random)}" for key, child in value.items()
        ]
    elif isinstance(value, list):
        parts = [messy_json(child, random) for child in value]
    else:
        return json.dumps(value)
    body = (
        ",".join(gap() + part + gap() for part in parts) + (random.choice(["", ","]) if parts else "") + gap()
    )
    return f"{{{body}}}" if isinstance(value, dict) else f"[{body}]"


def messy_toml(table, random, path=()):
    def key(keys):
        return random.choice([".", " . "]).join(k if k in ("a", "b") else json.dumps(k) for k in keys)

    def pairs(keys, value):
        if isinstance(value, dict) and value and random.random() < 0.5:
            return [pair for name, child in value.items() for pair in pairs((*keys, name), child)]
        return [f"{key(keys)} = {inline(value)}"]

    def inline(value):
        if isinstance(value, dict):
            return "{" + ", ".join(pair for name in value for pair in pairs((name,), value[name])) + "}"
        if isinstance(value, list):
            gap = random.choice(["", " ", "\n  ", " # ],\n"])
            comma = random.choice(["", ","]) if value else ""
            return "[" + ",".join(gap + inline(child) for child in value) + comma + gap + "]"
        return json.dumps(value)

    text = below = ""
    for name, value in table.items():
        here, headed = (*path, name), random.random() < 0.6
        if headed and isinstance(value, dict):
            body = messy_toml(value, random, here)
            below += body if body.startswith("[") else f"[{key(here)}] # [x]\n{body}"
        elif headed and isinstance(value, list) and value and all(isinstance(child, dict) for child in value):
            below += "".join(f"[[{key(here)}]]\n{messy_toml(child, random, here)}" for child in value)
        else:
            text += "".join(
                pair + random.choice(["\n", " # '\n", "\n\n# c\n"]) for pair in pairs((name,), value)
            )
    return text + below


def mutated(value, data):
    action = data.draw(st.integers(0, 5))
    if action == 0:
        return data.draw(VALUES)
    if isinstance(value, dict):
        kept = {key: mutated(child, data) for key, child in value.items() if data.draw(st.integers(0, 3))}
        return kept | (data.draw(TABLES) if action < 3 else {})
    if isinstance(value, list):
        kept = [mutated(child, data) for child in value if data.draw(st.integers(0, 3))]
        if action < 3:
            kept.insert(data.draw(st.integers(0, len(kept))), data.draw(TABLES | VALUES))
        return kept
    return value


@pytest.mark.parametrize("syntax", ["jsonc", "toml"])
@settings(max_examples=150, deadline=None, derandomize=True, database=None)
@given(
    old=TABLES,
    random=st.randoms(use_true_random=True),
    newline=st.sampled_from(["\n", "\r\n"]),
    data=st.data(),
)
def test_any_edit_of_any_layout(syntax, old, random, newline, data):
    if syntax == "toml":
        top, text = "# top\n", messy_toml(old, random)
    else:
        top, text = "// top\n", messy_json(old, random)
    before = (top + text).replace("\n", newline).encode()
    assert same(parse(before, syntax), old)
    new = {key: mutated(value, data) for key, value in old.items() if data.draw(st.integers(0, 3))}
    new |= data.draw(st.dictionaries(KEYS, VALUES, max_size=1))

    after = edit(before, syntax, {(key,): new.get(key) for key in old | new})
    assert same(parse(after, syntax), new)
    assert top.strip().encode() in after
    assert after.count(b"\r") == (after.count(b"\n") if newline == "\r\n" else 0)

    # Adding a key only inserts bytes.
    remaining = iter(edit(before, syntax, {("new", "key"): 1}).translate(None, b" \r\n"))
    assert all(byte in remaining for byte in before.translate(None, b" \r\n"))


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(TABLES, TABLES)
def test_other_parsers_agree(old, new):
    changes = {(key,): new.get(key) for key in old | new}
    assert json.loads(edit(json.dumps(old, indent=2).encode(), "json", changes)) == new
    text = edit(edit(None, "toml", {(key,): value for key, value in old.items()}), "toml", changes).decode()
    assert tomllib.loads(text) == tomlkit.parse(text).unwrap() == new
