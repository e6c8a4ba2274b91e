"""Search by meaning, with a tiny model in which the words of one line of `ALIKE` mean the same."""

import json
import os
from pathlib import Path

import pytest

from memsync.memory.documents import mark_of
from memsync.memory.semantic import embedding, vectors
from memsync.memory.semantic.model import Model
from tests.automate.helpers import settle, until
from tests.memory.helpers import INDEX, found, joined, paths_of, save
from tests.situations.test_spaces import ACME, BILLING, CLAIM, PLAIN, second_remote

ALIKE = ["walrus pinniped", "herring fish", "door entrance", "deploy release", "banana", "volcano"]
VECTORS, MODEL = ".cache/memsync/vectors.db", ".local/share/memsync/model"
BACKGROUND = {"MEMSYNC_BACKGROUND": "1"}


def make_model(folder, shift=0):
    load = __import__ if os.environ.get("CI") else pytest.importorskip
    numpy, onnx = load("numpy"), load("onnx")
    meanings = {word: number for number, line in enumerate(ALIKE) for word in line.split()}
    table = numpy.zeros((len(meanings) + 1, 8), "f4")
    for row, number in enumerate(meanings.values(), 1):
        table[row, number + shift] = 1
    graph = onnx.helper.make_graph(
        [onnx.helper.make_node("Gather", ["table", "input_ids"], ["tokens"])],
        "tiny",
        [onnx.helper.make_tensor_value_info("input_ids", onnx.TensorProto.INT64, [1, None])],
        [onnx.helper.make_tensor_value_info("tokens", onnx.TensorProto.FLOAT, None)],
        [onnx.numpy_helper.from_array(table, "table")],
    )
    model = onnx.helper.make_model(graph, ir_version=8, opset_imports=[onnx.helper.make_opsetid("", 13)])
    (folder / "onnx").mkdir(parents=True)
    (folder / "onnx/model.onnx").write_bytes(model.SerializeToString())
    vocabulary = {word: number for number, word in enumerate(["x", *meanings])}
    tokenizer = {"version": "1.0", "added_tokens": [], "pre_tokenizer": {"type": "Whitespace"}}
    tokenizer["model"] = {"type": "WordLevel", "vocab": vocabulary, "unk_token": "x"}
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    return folder


@pytest.fixture
def model(tmp_path):
    return make_model(tmp_path / "tiny")


@pytest.fixture
def a(world, model):
    (device,) = joined(world, "a")
    device.run("semantic", "install", "--from", model)
    return device


def embed(device, **options):
    state = device.json("semantic", "embed", **options)
    assert state["embedded"] == state["passages"]


def stored(device, name=VECTORS):
    """The hashes in the file. All else in it must be zero."""
    if not device.has(name):
        return set()
    data, size = device.path(name).read_bytes()[vectors.HEADER.size :], vectors.RECORD.size + 8
    records = [data[at : at + size] for at in range(0, len(data), size)]
    return {vectors.RECORD.unpack_from(each)[0] for each in records if any(each)}


def hashes(*texts):
    return {mark_of("", text) for text in texts}


def test_it_finds_by_meaning_within_the_filters_and_nothing_for_what_is_unlike(a):
    save(a, "the walrus sleeps", type="fact")
    save(a, "a walrus swims", topic="sea")
    save(a, "buy herring")
    assert found(a, "pinniped") == []
    embed(a)
    assert sorted(found(a, "pinniped")) == ["a walrus swims", "the walrus sleeps"]
    assert found(a, "pinniped", "--type", "fact") == ["the walrus sleeps"]
    assert found(a, "pinniped", "--topic", "sea") == ["a walrus swims"]
    for nothing in (["pinniped", "--before", "1d"], ["volcano"], ['"pinniped"'], ["pinniped" + " zz" * 9]):
        assert found(a, *nothing) == [], nothing

    # By its words this comes first, and the others' meaning must not push it down.
    save(a, "walrus herring")
    save(a, "pinniped fish")
    embed(a)
    save(a, "walrus herring walrus herring")
    assert found(a, "walrus herring")[:3] == [
        "walrus herring walrus herring",
        "walrus herring",
        "pinniped fish",
    ]


def test_vectors_outlive_the_index_but_not_their_text(a):
    texts = ["walrus one", "herring two", "banana three", "the door is zanzibar7", "deploy opensesame99"]
    ids = [save(a, text) for text in texts]
    twin = save(a, texts[0], topic="other")
    note = a.write(f"{a.project()}/note.md", "volcano plans\n")
    a.sync()
    embed(a)
    assert stored(a) == hashes(*texts, "volcano plans")
    a.remove(INDEX)
    assert found(a, "fish") == ["herring two"]

    a.run("forget", ids[1], twin)
    assert stored(a) == hashes(texts[0], *texts[2:], "volcano plans")
    note.write_text("<private>volcano plans</private>\n")
    a.sync()
    assert found(a, "volcano") == [] and stored(a) == hashes(texts[0], *texts[2:])
    a.remove(INDEX)
    a.replace(".local/share/memsync/memory/global/topics/notes.md", "banana three", "banana four")
    assert found(a, "four") and stored(a) == hashes(texts[0], *texts[3:])

    a.configure('[secrets]\npatterns = ["zanzibar[0-9]"]')
    assert found(a, "door") and not stored(a) & hashes(texts[3])
    embed(a)
    assert "{{secret:" in found(a, "entrance")[0] and not stored(a) & hashes(texts[3])
    assert stored(a) >= hashes(texts[4])
    a.run("purge", "--secret", "--yes", stdin="opensesame99\n")
    assert not stored(a) & hashes(texts[4])


@pytest.mark.parametrize("command", ["forget", "purge", "remove"])
def test_what_goes_while_it_is_being_embedded_gets_no_vector(a, monkeypatch, command):
    entry, paths = save(a, "deploy opensesame99"), paths_of(a, monkeypatch)
    a.sync()
    assert found(a, "deploy")
    meanwhile = {
        "forget": lambda: a.run("forget", entry),
        "purge": lambda: (a.run("purge", "--secret", "--yes", stdin="opensesame99\n"), found(a, "deploy")),
        "remove": lambda: a.remove(".cache/memsync"),  # as the removal of a space does
    }
    vector = Model.vector

    def interrupted(self, text):
        if "opensesame" in text:
            meanwhile.pop(command)()
        return vector(self, text)

    monkeypatch.setattr(Model, "vector", interrupted)
    embedding.catch_up(paths, 0, lambda done, total: None)
    assert command not in meanwhile and not stored(a) & hashes("deploy opensesame99")
    assert a.has(".cache/memsync") == (command != "remove")


def test_a_save_a_sync_and_a_search_each_start_the_embedder(a):
    save(a, "walrus one", env=BACKGROUND)
    until(lambda: stored(a) == hashes("walrus one"))
    settle(a)
    a.write(".claude/CLAUDE.md", "herring two\n")
    a.sync(env=BACKGROUND)
    until(lambda: stored(a) == hashes("walrus one", "herring two"))
    save(a, "banana three")
    assert found(a, "banana", env=BACKGROUND)
    until(lambda: len(stored(a)) == 3)


def test_a_damaged_model_leaves_search_by_words_and_another_one_starts_afresh(a, model, tmp_path):
    save(a, "the walrus")
    embed(a)
    assert "1 of 1 passages" in a.process("doctor").stdout
    a.write(VECTORS, a.path(VECTORS).read_bytes() + b"cut short")
    assert found(a, "pinniped")
    weights = a.path(f"{MODEL}/model.onnx").read_bytes()
    for damaged in (weights[:50], weights.replace(b"\0\0\x80?", b"\0\0\x80@")):
        a.write(f"{MODEL}/model.onnx", damaged)
        assert found(a, "walrus") and not found(a, "pinniped")
        assert "is damaged" in a.run("doctor", code=1)
    a.remove(MODEL)
    assert found(a, "walrus") and "is gone" in a.run("doctor", code=1)

    a.write(f"{MODEL}.new/staged/model.onnx", weights[:50])  # as a killed installation leaves it
    a.run("semantic", "install", "--from", make_model(tmp_path / "other", shift=1))
    assert list(a.path(MODEL).parent.glob("model*")) == [a.path(MODEL)]
    embed(a)
    (model / "onnx/model.onnx").write_text("no model")
    assert "cannot be loaded" in a.run("semantic", "install", "--from", model, code=1)
    assert "has no" in a.run("semantic", "install", "--from", a.home, code=1)
    assert found(a, "pinniped") == ["the walrus"] and not found(a, "fish")
    assert "is not a folder" in a.run("semantic", "install", "--from", model / "tokenizer.json", code=1)
    a.run("semantic", "remove")
    assert not a.has(MODEL) and not a.has(VECTORS) and a.json("semantic", "status") == {"model": None}


@pytest.mark.parametrize("damage", [b"", b"\0" * 20, b"\x7f" * 20], ids=["cut", "zeroed", "huge"])
def test_damaged_vectors_do_no_harm_and_are_made_again(a, damage):
    save(a, "the walrus")
    embed(a)
    a.write(VECTORS, a.path(VECTORS).read_bytes()[: vectors.HEADER.size] + damage)
    assert found(a, "walrus") == ["the walrus"]
    embed(a)
    assert found(a, "pinniped") == ["the walrus"]


def test_each_space_has_its_own_vectors(world, a):
    a.project(BILLING, ACME)
    a.run("setup", second_remote(world).remote, *CLAIM, *PLAIN)
    save(a, "my walrus")
    save(a, "their walrus", cwd=BILLING)
    embed(a)
    embed(a, cwd=BILLING)
    assert found(a, "pinniped") == ["my walrus"]
    assert found(a, "pinniped", cwd=BILLING) == ["their walrus", "my walrus"]
    a.run("spaces", "remove", "work", "--yes")
    assert list(a.home.rglob("vectors*")) == [a.path(VECTORS)] and stored(a) == hashes("my walrus")


def test_without_the_extra_it_says_so_and_still_clears_vectors(world, a, model, tmp_path):
    gone = save(a, "the walrus")
    embed(a)
    Path(tmp_path, "sitecustomize.py").write_text("import sys; sys.modules.update(numpy=None)")
    world.installed, without = True, {"env": {"PYTHONPATH": str(tmp_path)}}
    assert "memsync[semantic]" in a.run("semantic", "install", "--from", model, code=1, **without)
    assert found(a, "walrus", **without) == ["the walrus"]
    a.run("forget", gone, **without)
    assert stored(a) == set()
