import contextlib

import pytest

from memsync.fast import index
from memsync.memory.documents import Doc, Writer
from memsync.memory.entries import parse_time
from memsync.memory.search import Filter, ranking
from memsync.memory.search.query import cleaned, period_of, terms_of
from memsync.memory.search.snippets import snippet
from memsync.system.environment import Paths

DAY = 86_400_000
OTHERS = [f"other {number}" for number in range(20)]
TEXTS = [
    "foo-bar in a.b",
    "東京都に行きます",
    "한국어를 배운다",
    "Caf\u00e9 deploys",
    "use -> here",
    "C++ AND NOT",
]
TEXTS += ["deploy deploy", "a long text that mentions the deploy only once among many other words"]
TEXTS += ["plain C", "C# and c++17"]


def found(docs, query, project="", step=1):
    """The documents are oldest first, `step` milliseconds apart."""
    docs = [doc if isinstance(doc, Doc) else Doc("entry", "global", "", text=doc) for doc in docs]
    with contextlib.closing(index.connect(Paths.find(), 0)) as db:
        db.execute("BEGIN")
        writer = Writer(db)
        writer.update("file", "", range(len(docs)), lambda marks: [(n, n * step, docs[n]) for n in marks])
        writer.flush()
        return ranking.results(db, ranking.ranked(db, cleaned(query), Filter(), 10, project), 10)


def searched(docs, query, **options):
    return [each.found.doc.text for each in found(docs, query, **options)]


@pytest.mark.parametrize(
    ("query", "numbers"),
    [
        ("foo-bar", [0]),
        ("a.b", [0]),
        ("京都", [1]),
        ("京", [1]),
        ("京東", []),
        ("한국어", [2]),
        ("CAFE", [3]),
        ("->", [4]),
        ("NOT AND", [5, 9]),
        ("c++", [5, 9]),
        ("C#", [9]),
        ("c", [8]),
        ("deploying", [6, 3, 7]),
        ('"deploy only"', [7]),
        ("where is foo", [0]),
        ("bar/foo?", [0]),
        ("foo deploys", [0, 6, 3, 7]),
        ("京都へ行きたい", [1]),
        ('"only deploy"', []),
        ("\u201conly deploy\u201d", []),
        ("\u201edeploy only\u201c", [7]),
        ('body:" NEAR( * ^ \0 \ud800', []),
        ("'; DROP TABLE docs; --", []),
    ],
)
def test_any_text_is_a_query(query, numbers):
    assert searched(TEXTS, query) == [TEXTS[number] for number in numbers]


@pytest.mark.parametrize(
    ("best", "filler"),
    [("deploy failed", 20), ("deploy " * 3 + "word " * 20, 20), ("deploy and deploy again", 2)],
)
def test_an_old_and_far_better_match_comes_first(best, filler):
    newer = [f"deploy {number}" + " word" * filler for number in range(7000)]
    assert searched([best, *newer], "deploying")[0] == best


@pytest.mark.parametrize(
    ("query", "terms"),
    [
        ("What did Sam's team use?", ["sam", "team", "use"]),
        ("who is in IT", ["it"]),
        ("to be or not", ["to", "be", "or", "not"]),
        ('src/a_db.py "the end"', ["src/a_db.py", "src", "db", "py", "the end"]),
        ("(C++) C#,", ["c++", "c#"]),
        ("किताब", ["किताब"]),
        ("-> ?", []),
    ],
)
def test_the_terms_of_a_query(query, terms):
    assert terms_of(query) == terms


def test_a_whole_identifier_comes_before_its_parts():
    texts = ["call get_user_name here", "name a user, get one", "a name"]
    assert searched(texts + OTHERS, "get_user_name") == texts


def test_a_word_that_starts_alike_counts_in_a_result_but_makes_none():
    texts = ["the lock in the configuration", "the lock in the garden", "a configuration"]
    assert searched(texts + OTHERS, "lock config") == texts[:2]


@pytest.mark.parametrize(
    ("text", "query"),
    [("chose", "choose"), ("deployments", "deploying"), ("deployed", "deployment"), ("paid", "paying")],
)
def test_another_form_matches(text, query):
    assert searched([text, *OTHERS], query) == [text]


def test_this_project_comes_first_however_many_are_newer_unless_another_matches_far_better():
    texts = [("api", "deploy a"), ("web", "deploy rollback"), *(("web", f"deploy {n}") for n in range(300))]
    docs = [Doc("entry", "global", project, text=text) for project, text in texts] + OTHERS * 20
    assert searched(docs, "deploy", project="api")[0] == "deploy a"
    assert searched(docs, "deploy")[0] == "deploy 299"
    assert searched(docs, "deploy rollback", project="api")[:2] == ["deploy rollback", "deploy a"]


@pytest.mark.parametrize(("step", "second"), [(1000, "deploy next"), (DAY, "deploy later")])
def test_an_entry_gains_from_its_neighbour_in_one_sitting(step, second):
    texts = ["deploy rollback", "deploy next", *OTHERS, "deploy later"]
    docs = [Doc("entry", "global", "", entry=str(number), text=text) for number, text in enumerate(texts)]
    assert searched(docs, "deploy rollback", step=step)[:2] == ["deploy rollback", second]


def test_what_is_from_the_date_in_the_query_comes_first():
    texts = ["deploy a", "deploy b", "deploy c", *OTHERS]
    assert searched(texts, "deploy in March 1970", step=70 * DAY)[0] == "deploy b"


@pytest.mark.parametrize("date", ["2026-05-03", "3 May, 2026", "may 3rd 2026", "May 3,2026"])
def test_a_day_in_a_query(date):
    assert period_of(f"on {date}?") == (parse_time("2026-05-03"), parse_time("2026-05-03") + 8 * DAY)
    assert period_of("2026-13-45 31 February 2026 may 0000") == (0, 0)


def test_words_in_one_passage_count_for_more_and_make_the_snippet():
    filler = "Nothing of note is in this line.\n" * 40
    together = f"{filler}{filler}The lock fails. It is a timeout.\n{filler}"
    apart = f"The lock fails.\n{filler}{filler}{filler}It is a timeout.\n"
    first, second = found([together, apart, *OTHERS], "lock timeout")
    assert (first.found.doc.text, second.found.doc.text) == (together, apart)
    assert "The lock fails. It is a timeout." in snippet(first.passage, "lock timeout")


@pytest.mark.parametrize(
    ("match", "query"), [("the deployment failed", "deploying"), ("a -> b", "->"), ("東京都", "京都")]
)
def test_a_snippet_shows_the_match(match, query):
    shown = snippet("before " * 100 + f"{match} " + "after " * 100, query)
    assert shown.startswith("…before") and match in shown and len(shown) < 210
