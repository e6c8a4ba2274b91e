"""A person's own words, where another device has a masked value."""

import re

import pytest

from tests.redact.cases import armoured
from tests.world import fake_token

RULES = ".claude/CLAUDE.md"


def noted(world, line, providers="claude-code"):
    a, b = world.devices("ab")
    line = line.replace("§", token := fake_token())
    a.write(RULES, f"# Notes\n{line}\n- Prefer tabs\n")
    a.setup(providers=providers)
    b.setup(providers=providers)
    return a, b, line, token


@pytest.mark.parametrize(
    ("line", "own"),
    [
        ("§", "Always use pnpm here"),
        ("- §", "- pnpm"),
        ("- GitHub token: §", "- GitHub token: ask Bob, it lives in the team vault"),
    ],
)
def test_a_line_that_a_joining_device_had_syncs(world, line, own):
    a, b = world.devices("ab")
    line = line.replace("§", fake_token())
    a.write(RULES, f"# Notes\n{line}\n")
    b.write(RULES, f"# Notes\n{own}\n")
    a.setup()
    b.setup()
    a.sync()
    assert sorted(a.read(RULES).splitlines()) == sorted(["# Notes", line, own])
    a.replace(RULES, f"{line}\n", "")
    world.sync()
    assert a.read(RULES) == b.read(RULES) == f"# Notes\n{own}\n"


@pytest.mark.parametrize(
    ("line", "own"),
    [
        ("- §", "- Deploy only on Fridays"),
        ("§", "总是使用中文回答"),
        ("Deploy with §", "Deploy carefully on Fridays"),
        ("§", "paste token here"),
        ("token: §", "Never print a token: it leaks"),
    ],
)
def test_a_sentence_written_in_a_placeholders_place_syncs(world, line, own):
    a, b, line, token = noted(world, line, "claude-code,codex")
    b.write(RULES, text := f"# Notes\n{own}\n- Prefer tabs\n")
    b.sync()
    assert "another device wrote over the line" in a.sync()
    assert a.run("secrets", "list").count("masked") == 1
    assert (a.read(RULES), b.read(RULES)) == (text.replace(own, f"{line}\n{own}"), text)
    a.append(RULES, "- more\n")
    a.sync()
    b.replace(RULES, "tabs", "spaces")
    world.sync()
    text = f"# Notes\n{own}\n- Prefer spaces\n- more\n"
    assert a.read(RULES) == a.read(".codex/AGENTS.md") == text.replace(own, f"{line}\n{own}")
    assert token.encode() not in world.everything()
    a.replace(RULES, f"{line}\n", "")
    world.sync()
    assert a.read(RULES) == a.read(".codex/AGENTS.md") == b.read(RULES) == text


@pytest.mark.parametrize("is_key", [False, True])
def test_an_overwritten_line_syncs_masked_once_it_is_changed(world, is_key):
    a, b = world.devices("ab")
    value, other = (armoured("PRIVATE KEY", size=n) if is_key else fake_token() for n in (300, 200))
    a.write(RULES, f"# Notes\n{value}\nend\n")
    a.setup()
    b.setup()
    b.write(RULES, text := "# Notes\npaste yours in here\nend\n")
    b.sync()
    a.sync()
    a.append(RULES, "more\n")
    world.sync()
    assert value in a.read(RULES) and b.read(RULES) == text + "more\n"
    a.replace(RULES, value, other)
    world.sync()
    assert other in a.read(RULES) and "{{secret:" in b.read(RULES)
    assert not [line for line in f"{value}\n{other}".split("\n") if line.encode() in world.everything()]


def test_a_line_that_is_deleted_elsewhere_or_rewritten_here_goes(world):
    a, b, line, _ = noted(world, "- GitHub: §", "claude-code,codex")
    a.replace(RULES, line, "- Use SSO")
    a.append(RULES, f"- GitLab: {fake_token()}\n")
    world.sync()
    for added in "", "- Later\n":
        b.write(RULES, text := f"# Notes\n- Use SSO\n- Prefer tabs\n{added}")
        b.sync()
    a.sync()
    assert a.read(RULES) == a.read(".codex/AGENTS.md") == text


def test_words_over_a_placeholder_in_a_data_file_stay(world):
    a, b = world.devices("ab")
    path, text = a.skill("k") + "/c.yaml", "github: §\nothers:\n  - §\nn: 1\n"
    a.write(path, own := text.replace("§", fake_token(), 1).replace("§", fake_token()))
    a.setup()
    b.setup()
    b.write(path, typed := text.replace("§", "not set here"))
    b.sync()
    a.sync()
    assert (a.read(path), b.read(path)) == (own, typed)


@pytest.mark.parametrize(
    ("line", "own"),
    [
        ("- GitHub token: §", "- GitHub token: ask Bob for it"),
        ("Use the token § for the API", "Use the token hunter for staging only"),
        ("- §", "- pnpm"),
        ("- §", "- hunter2x for staging"),
        ("GitHub: §", "GitHub: change me"),
        ("| github | § |", "| github | not set |"),
        ("Use § for deploys", "Use your own key for deploys"),
        ("Deploy with §", "Deploy with care on Fridays"),
    ],
)
def test_words_that_stay_on_a_device_outlast_the_placeholder(world, line, own):
    a, b, line, token = noted(world, line, "claude-code,codex")
    b.write(RULES, f"# Notes\n{own}\n- Prefer tabs\n")
    assert "stays on this device" in b.sync()
    a.sync()
    assert token in a.read(RULES)
    for old, new in (line, f"{line} (old)"), (f"{line} (old)\n", ""), ("tabs", "spaces"):
        a.replace(RULES, old, new)
        a.sync()
        b.sync()
    b.append(RULES, "- more\n")
    b.sync()
    a.sync()
    assert b.read(RULES) == b.read(".codex/AGENTS.md") == f"# Notes\n{own}\n- Prefer spaces\n- more\n"
    assert own.encode() not in world.everything()
    b.replace(RULES, f"{own}\n", "")
    b.sync()
    assert b.read(".codex/AGENTS.md") == a.read(RULES) == "# Notes\n- Prefer spaces\n- more\n"


def test_a_typed_key_goes_with_its_line(world):
    a, b, line, _ = noted(world, "- §")
    b.write(RULES, re.sub(r"\{\{.*\}\}", fake_token(), b.read(RULES)))
    b.sync()
    a.replace(RULES, f"{line}\n", "")
    world.sync()
    assert b.read(RULES) == "# Notes\n- Prefer tabs\n"


def test_a_script_whose_value_is_written_over_waits_for_an_answer(world):
    a, b = world.devices("ab")
    folder, token = a.skill("k"), fake_token()
    # Each file's text, the line with the value, and what the other device writes in its place.
    files = {
        "run.sh": ('#!/bin/sh\n§curl -H "$TOKEN" host\n', 'TOKEN="¤"\n', "export GH=changeme\n"),
        "c.json": ('{\n§  "n": 1\n}\n', '  "token": "¤",\n', '  "login": "none",\n'),
        "head.md": ("---\nn: 1\n§---\nBody\n", "token: ¤\n", "login: none\n"),
        "deleted.sh": ("#!/bin/sh\n§echo\n", 'TOKEN="¤"\n', ""),
        "twice.sh": ('§echo\nOLD_TOKEN="¤"\n', 'TOKEN="¤"\n', ". ./env.sh\n"),
    }
    own = {name: text.replace("§", line).replace("¤", token) for name, (text, line, _) in files.items()}
    new = {name: text.replace("§", line).replace("¤", token) for name, (text, _, line) in files.items()}

    def texts(device):
        return {name: device.read(f"{folder}/{name}") for name in files}

    for name, text in own.items():
        a.write(f"{folder}/{name}", text)
    a.setup(providers="claude-code,codex")
    b.setup()
    arrived = texts(b)
    for name, text in arrived.items():
        b.write(f"{folder}/{name}", re.sub(r".*\{\{secret:.*\n", files[name][2], text, count=1))
    b.append(f"{folder}/head.md", "More\n")
    b.replace(f"{folder}/head.md", "n: 1", "n: 2")
    b.sync()
    for _ in range(2):
        assert "run.sh is not updated: another device wrote over the line with TOKEN_" in a.sync()
    assert texts(a) == own | {name: new[name] for name in ("deleted.sh", "twice.sh")}
    assert [each["kind"] for each in a.pending()] == ["overwritten"] * 3
    said = a.run("approve", "k/run.sh")
    assert "+export GH=changeme" in said and token not in said
    a.run("reject", "--all")
    b.sync()
    for device, before in (a, own), (b, arrived):
        head = before["head.md"].replace("n: 1", "n: 2").replace("---\nB", "login: none\n---\nB") + "More\n"
        assert (texts(device)["c.json"], texts(device)["head.md"]) == (before["c.json"], head)
    assert all(texts(a)[name] == new[name] for name in ("run.sh", "deleted.sh", "twice.sh"))
    assert not a.pending() and not b.pending() and token.encode() not in world.everything()


def test_rejecting_an_overwrite_takes_back_that_edit_alone(world):
    a, b = world.devices("ab")
    folder, later = a.skill("k"), f'NPM_TOKEN="{fake_token()}"\n'
    run, clash, by_hand = files = [f"{folder}/{name}.sh" for name in ("run", "clash", "by_hand")]
    own = f'#!/bin/sh\nTOKEN="{fake_token()}"\necho\ncurl -H "$TOKEN" host\n'
    new = '#!/bin/sh\n. ./env.sh\necho\ncurl -H "$GH" host\n'
    for file in files:
        a.write(file, own)
    a.setup(providers="claude-code,codex")
    b.setup()
    for file in files:
        b.write(file, new)
    b.sync()
    b.append(run, later)
    b.replace(clash, "env.sh", "keys.sh")
    b.sync()
    a.sync()
    a.write(by_hand, new)  # that is an answer for its mirror too
    a.sync()
    assert len(a.pending()) == 2
    a.run("reject", "--all")
    b.sync()
    assert a.read(run).startswith(own + 'NPM_TOKEN="{{secret:') and b.read(run).endswith(later)
    assert (a.read(clash), a.read(by_hand.replace(".claude", ".agents"))) == (own, new)
    assert not a.pending() and not b.pending()
