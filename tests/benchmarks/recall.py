"""How much a search brings back: python -m tests.benchmarks.recall --locomo PATH --notes PATH

docs/internals/measurements.md has the method, and where the data comes from.
"""

import argparse
import contextlib
import json
import os
import re
import sqlite3
import subprocess
import tempfile
import zipfile
from datetime import datetime
from difflib import SequenceMatcher
from functools import partial
from pathlib import Path
from statistics import mean
from typing import NamedTuple
from unittest.mock import patch

from memsync.home import Home
from memsync.memory import entries, files, here, recall
from memsync.memory.layout import Collection
from memsync.memory.search import Filter
from memsync.system.environment import Environment, Paths
from tests.memory.helpers import TOPICS
from tests.world import PROGRAM, World

TOP = 5
TUNING = ("50", "49", "48", "47", "44")  # the first five conversations in locomo10.zip
UNANSWERABLE = 5  # a category of LoCoMo's questions


class Text(NamedTuple):
    """A note in the project `group`, or an entry in that topic."""

    group: str
    name: str
    text: str
    at: float


class Question(NamedTuple):
    text: str
    half: str
    answers: dict  # for each (group, name) that answers it, the lines that do, where they are known


class Data(NamedTuple):
    name: str
    are_notes: bool
    texts: list
    questions: list


def conversations(path):
    if not zipfile.is_zipfile(path):
        samples = json.loads(path.read_bytes())
        return {each["sample_id"].removeprefix("conv-"): each | each["conversation"] for each in samples}
    with zipfile.ZipFile(path) as archive:
        names = sorted(name for name in archive.namelist() if name.endswith(".json"))
        return {Path(name).stem: json.loads(archive.read(name)) for name in names}


def locomo(path):
    sessions, turns = Data("LoCoMo sessions", True, [], []), Data("LoCoMo turns", False, [], [])
    for number, conversation in conversations(path).items():
        group, said = f"c{number}", {}
        for session in (int(key[8:]) for key in conversation if re.fullmatch(r"session_\d+", key)):
            date = conversation[f"session_{session}_date_time"]
            at = datetime.strptime(date, "%I:%M %p on %d %B, %Y").timestamp()
            lines = [
                f"{turn['speaker']}: {turn['text']} {turn.get('blip_caption', '')}".strip()
                for turn in conversation[f"session_{session}"]
            ]
            sessions.texts.append(Text(group, f"s{session}.md", "\n".join([date, *lines, ""]), at))
            for turn, line in enumerate(lines, 1):
                said[session, turn] = line
                turns.texts.append(Text(group, f"{group}s{session}t{turn}", f"{date} {line}", at + turn))
        for asked in conversation["qa"]:
            if asked["category"] != UNANSWERABLE and asked["evidence"]:
                in_sessions, in_turns = {}, {}
                for pair in re.findall(r"D:?(\d+):(\d+)", " ".join(asked["evidence"])):
                    session, turn = map(int, pair)
                    in_sessions.setdefault((group, f"s{session}.md"), []).append(
                        said.get((session, turn), "")
                    )
                    in_turns[group, f"{group}s{session}t{turn}"] = []
                half = "tune" if number in TUNING else "report"
                sessions.questions.append(Question(asked["question"], half, in_sessions))
                turns.questions.append(Question(asked["question"], half, in_turns))
    return [sessions, turns]


def real_notes(path):
    listed = json.loads(Path(__file__).with_name("recall_questions.json").read_bytes())
    data, groups = Data("Real notes", True, [], []), {}
    for number, folder in enumerate(listed["folders"]):
        groups[folder["repo"]] = group = f"r{number}"
        found = sorted((path / folder["repo"].replace("/", "+") / folder["folder"]).glob("*.md"))
        found = [each for each in found if each.name != "MEMORY.md"]
        if len(found) != folder["notes"]:
            raise SystemExit(f"{path} has {len(found)} of the {folder['notes']} notes of {folder['repo']}")
        data.texts.extend(Text(group, each.name, each.read_text("utf-8"), 1_700_000_000) for each in found)
    for asked in listed["questions"]:
        answer = groups[asked["repo"]], Path(asked["path"]).name
        data.questions.append(Question(asked["question"], asked["half"], {answer: []}))
    return [data]


def filled(root, data):
    """A device that has synced all the texts."""
    (device,) = World(root, installed=True).devices("a")
    device.environment["MEMSYNC_BACKGROUND"] = "0"
    device.setup()
    for group in dict.fromkeys(each.group for each in data.texts):
        texts = [each for each in data.texts if each.group == group]
        if data.are_notes:
            folder = device.project(f"code/{group}", f"git@git.example.invalid:team/{group}.git")
            for each in texts:
                os.utime(device.write(f"{folder}/{each.name}", each.text), (each.at, each.at))
        else:
            made = (
                entries.Entry(each.name, int(each.at * 1000), each.text, {"type": "fact"}) for each in texts
            )
            collection = Collection(str(device.path(TOPICS)), "entry", "global")
            files.append(collection, group, map(entries.render, made), lambda key: False)
    device.sync()
    return device


@contextlib.contextmanager
def memsync_search(device, data):
    """What the command and the MCP tool call. It is asked outside every project, so none is favoured."""

    def answer(row):
        return (
            (row["project"].rpartition("/")[2], row["topic"]) if data.are_notes else (row["topic"], row["id"])
        )

    with (
        patch.dict(os.environ, device.environment, clear=True),
        here.opened(Home.load(Environment.current(), Paths.find()), str(device.home)) as spot,
    ):
        yield lambda query: {answer(row): row["snippet"] for row in recall.find(spot, query, Filter(), TOP)}


@contextlib.contextmanager
def plain_fts5(device, data):
    def search(query):
        match = " OR ".join(f'"{word}"' for word in dict.fromkeys(re.findall(r"\w+", query.lower())))
        best = "SELECT rowid, snippet(texts, 0, '', '', '', 36) FROM texts(?) ORDER BY rank LIMIT ?"
        return {data.texts[number][:2]: snippet for number, snippet in db.execute(best, (match, TOP))}

    with contextlib.closing(sqlite3.connect(":memory:")) as db:
        db.execute("CREATE VIRTUAL TABLE texts USING fts5(text, tokenize = 'porter unicode61')")
        db.executemany("INSERT INTO texts (rowid, text) VALUES (?, ?)", enumerate(t.text for t in data.texts))
        yield search


def with_model(folder, device, data):
    device.run("semantic", "install", "--from", folder.resolve())
    subprocess.run([PROGRAM, "semantic", "embed", "-q"], env=device.environment, cwd=device.home, check=True)
    return memsync_search(device, data)


ROWS = {"plain SQLite FTS5 (porter, OR, bm25)": plain_fts5, "`memsync search`": memsync_search}


def shows(snippet, line):
    """Whether the two overlap by half of the shorter."""
    snippet, line = " ".join(snippet.split()), " ".join(line.split())
    overlap = SequenceMatcher(None, snippet, line, autojunk=False).find_longest_match().size
    return 2 * overlap > min(len(snippet), len(line))


def measured(search, questions):
    """The share of each question's answers that was found, and whether their snippets show them."""
    shares, shown = [], []
    for question in questions:
        found = {key: snippet for key, snippet in search(question.text).items() if key in question.answers}
        shares.append(len(found) / len(question.answers))
        for key, snippet in found.items():
            if lines := question.answers[key]:
                shown.append(any(shows(snippet, line) for line in lines))
    return shares, shown


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--locomo", type=Path, help="locomo10.zip or locomo10.json")
    parser.add_argument("--notes", type=Path, help="a folder with a checkout OWNER+NAME of each repository")
    parser.add_argument(
        "--tune", dest="halves", action="store_const", const=["tune"], help="the tuning halves"
    )
    parser.add_argument("--all", dest="halves", action="store_const", const=["tune", "report"], help="both")
    parser.add_argument("--model", type=Path, help="a folder for `memsync semantic install --from`")
    given = parser.parse_args()
    if given.model:
        ROWS["with the `semantic` extra"] = partial(with_model, given.model)
    sets = (locomo(given.locomo) if given.locomo else []) + (real_notes(given.notes) if given.notes else [])
    if not sets:
        parser.error("give --locomo, --notes or both")
    recalls, snippets = {}, {}
    for data in sets:
        questions = [each for each in data.questions if each.half in (given.halves or ["report"])]
        with tempfile.TemporaryDirectory() as scratch:
            device = filled(scratch, data)
            for row, opened in ROWS.items():
                with opened(device, data) as search:
                    shares, shown = measured(search, questions)
                recalls.setdefault(f"{data.name} ({len(questions)})", {})[row] = shares
                if shown:
                    snippets.setdefault("The snippet is the evidence", {})[row] = shown
    columns = recalls | snippets
    print(f"| Recall@{TOP}, percent | {' | '.join(columns)} |\n{'|---' * (len(columns) + 1)}|")
    for row in ROWS:
        print(f"| {row} | {' | '.join(f'{100 * mean(each[row]):.1f}' for each in columns.values())} |")


if __name__ == "__main__":
    main()
