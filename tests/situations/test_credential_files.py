"""Files that stay on their device, and files that hold a secret."""

import os
import secrets

import pytest
from cryptography.hazmat.primitives import serialization as forms
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import pkcs12

from memsync.places import credentials
from memsync.places.ignored import Ignored
from memsync.system import writes
from tests.automate.helpers import settle
from tests.world import THREE_AGENTS, fake_token

SKILL = ".claude/skills/deploy"
VALUE = secrets.token_hex(16)
KEY = ec.generate_private_key(ec.SECP256R1())
STORE = pkcs12.serialize_key_and_certificates(b"k", KEY, None, None, forms.BestAvailableEncryption(b"x"))
PEM, DER = (
    KEY.private_bytes(form, forms.PrivateFormat.PKCS8, forms.NoEncryption())
    for form in (forms.Encoding.PEM, forms.Encoding.DER)
)
with_modes = pytest.mark.skipif(os.name == "nt", reason="Windows has no modes")


def mode(device, name):
    return device.path(name).stat().st_mode & 0o777


@pytest.fixture
def pair(world):
    a, b = world.devices("ab")
    a.skill("deploy")
    a.skill("other")
    a.write(f"{SKILL}/.gitignore", "out/\n*.log\n")
    a.setup()
    b.setup()
    return a, b


def test_what_is_a_credential():
    def judge(name, data):
        data = data if isinstance(data, bytes) else data.encode()
        return credentials.is_by_name(name) or credentials.is_by_content(name, data)

    names = ["api_key.txt", "APIKEY", ".gh-token", "conf/prod.key", "clientSecret.txt", "token.prod.txt"]
    names += ["secrets/openai", ".secrets/anthropic", "credentials/prod.txt", "keys/openai.txt"]
    names += ["secrets/prod/db", "api_key.prod", "token.dev", "openaikey.txt", "token.yaml", ".token.cache"]
    saved = [VALUE, f"\ufeff{VALUE}\r\n\r\n", f"# from the console\n{VALUE}\n", VALUE.encode("utf-16")]
    saved += [f"{VALUE}  # prod\n", f"#mine\n{VALUE}", f"{VALUE}\n{VALUE[::-1]}\n", f'"{VALUE}"']
    yes = [(name, data) for name in names for data in saved]
    yes += [("tokens.txt", f"prod: {VALUE}\ndev {VALUE[::-1]}\n"), ("secrets/aes", b"\x80\xfe" * 16)]
    yes += [("blob", data) for data in (STORE, PEM, DER)]
    yes += [("A.PFX", ""), ("passphrase.txt", "four plain little words\n"), ("api-key.md", f"`{VALUE}1`\n")]
    no = [(name, VALUE) for name in ("VERSION", "sha256.txt", "monkey.txt", "key.py", "public.key", "key_id")]
    no += [("keys.txt", "alpha\nbeta\n"), ("max_tokens.txt", "4096"), ("api_key.txt", "Put your key here\n")]
    no += [("auth.md", "# Auth\n\nTODO\n"), ("token.txt.example", VALUE), ("id_rsa.pub", "ssh-rsa AAAA")]
    no += [("slides.key", b"PK" + b"\xff" * 9000), ("run.sh", b"#!/bin/sh\ncat <<E\n" + PEM), ("key", "")]
    no += [("secrets/requirements.txt", "requests==2.31.0\n"), ("secrets/.gitignore", "*.secret\n")]
    no += [("keys/icon.png", b"\x89PNG"), ("keys/VERSION", VALUE), ("keys/sort.txt", "alphabetical\n")]
    no += [("auth.yaml", f"token: {VALUE}\n"), ("secrets/prod.env", f"API_KEY={VALUE}\n")]
    no += [("tokens.txt", "gpt-4o-mini\nmenu.file.open.title\n"), ("secrets/README.md", "Keys go here.\n")]
    no += [("secret.example.txt", "replace-me-with-a-local-secret\n")]
    assert [each for each in yes if not judge(*each)] == []
    assert [each for each in no if judge(*each)] == []


def test_a_gitignore_means_what_it_means_to_git(world):
    (a,) = world.devices("a")
    a.write(
        "s/.gitignore", "\ufeff*.png\r\n!assets/*.png\r\n/top\nout/\n!out/kept\nd/*\n!d/e\nx/**/y\n\\#h\n"
    )
    a.write("s/sub/.gitignore", "!own.png\nhere")
    names = "a.png assets/a.png assets/b/a.png top sub/top out/kept sub/out d/a d/e/f x/1/2/y #h sub/own.png"
    names = [*names.split(), "sub/here", "here"]
    for name in names:
        a.write(f"s/{name}", "")
    a.git("s", "init", "-q")
    listed = [name for name in names if Ignored(str(a.path("s"))).lists(name)]
    assert listed == a.git("s", "check-ignore", *names).split()


def test_credentials_and_ignored_files_stay_and_are_listed(world, pair):
    a, b = pair
    files = dict.fromkeys((".token", "master.key", "api_key.txt", "out/notes.md", "run.log"), VALUE)
    files |= {"client.p12": STORE, "certs/me": STORE}
    for name, data in files.items():
        a.write(f"{SKILL}/{name}", data)
    a.write(".claude/commands/api-key.md", VALUE + "1")
    a.write(".claude/token.md", VALUE + "1")
    a.write(".claude/CLAUDE.md", "@token.md\n")
    assert "left out" not in a.sync() and a.told().count("left out") == 4
    a.append(f"{SKILL}/SKILL.md", "More.\n")
    a.sync()
    b.write(f"{SKILL}/.token", "b's own")
    b.sync()
    assert sorted(os.listdir(b.path(SKILL))) == [".gitignore", ".token", "SKILL.md"]
    assert not any(word in world.everything() for word in (VALUE.encode(), STORE, b"client.p12", b"run.log"))

    b.remove(SKILL)
    assert not b.pending()
    world.sync()
    world.sync()
    assert not a.has(f"{SKILL}/SKILL.md") and not a.has(f"{SKILL}/.gitignore") and not b.has(SKILL)
    assert all(a.has(f"{SKILL}/{name}") for name in files) and VALUE.encode() not in world.everything()
    b.skill("deploy", "Again.\n")
    b.sync()
    a.sync()
    assert "Again" in a.read(f"{SKILL}/SKILL.md")


def test_a_folder_or_a_loose_name_keeps_a_bare_value_here(world, pair):
    a, b = pair
    files = dict.fromkeys(("secrets/openai", ".secrets/x", "keys/a.txt", "token.dev", "openaikey.txt"), VALUE)
    files |= {"api_key.txt": f"{VALUE}  # prod\n", "tokens.txt": f"{VALUE}\n{VALUE[::-1]}\n"}
    for name, data in (files | {"secrets/README.md": "Keys go here.\n"}).items():
        a.write(f"{SKILL}/{name}", data)
    world.sync()
    assert b.has(f"{SKILL}/secrets/README.md") and not any(b.has(f"{SKILL}/{name}") for name in files)
    assert VALUE.encode() not in world.everything()


@pytest.mark.skipif(os.name == "nt", reason="links need a privilege")
def test_a_link_to_what_stays_stays_too(world, pair):
    a, b = pair
    targets = (
        ".token",
        "run.log",
        "out/notes.md",
        "secrets/openai",
        "../other/secrets/openai",
        "../other/a.log",
    )
    a.write(".claude/skills/other/.gitignore", "*.log\n")
    for number, target in enumerate(targets):
        a.write(os.path.normpath(f"{SKILL}/{target}"), f"{number}{VALUE}")
        a.path(f"{SKILL}/link{number}").symlink_to(target)
    a.path(f"{SKILL}/again").symlink_to("link0")
    world.sync()
    assert sorted(os.listdir(b.path(SKILL))) == [".gitignore", "SKILL.md"]
    assert VALUE.encode() not in world.everything()


def test_only_this_device_lets_an_ignored_file_go(world, pair):
    a, b = pair
    a.write(f"{SKILL}/run.log", "a's log")
    a.write(f"{SKILL}/out/x", "a's output")
    a.sync()
    a.replace(f"{SKILL}/.gitignore", "out/\n", "")
    world.sync()
    assert b.read(f"{SKILL}/out/x") == "a's output"
    b.write(f"{SKILL}/.gitignore", "*.tmp\n")
    b.write(f"{SKILL}/run.log", "b's log")
    world.sync()
    world.sync()
    assert a.read(f"{SKILL}/run.log") == "a's log" and b"a's log" not in world.everything()
    a.append(f"{SKILL}/.gitignore", "!run.log\n")
    assert [each["kind"] for each in a.pending()] == ["clash"]


@pytest.mark.parametrize("line", ["*", "SKILL.md"])
def test_a_skill_that_ignores_its_main_file_stays_whole(world, pair, line):
    a, b = pair
    a.write(f"{a.skill('mine')}/.gitignore", line)
    a.write(".claude/skills/mine/run.sh", "echo\n")
    a.sync()
    assert "mine is left out" in a.told()
    b.sync()
    assert not b.has(".claude/skills/mine")
    a.write(".claude/skills/mine/.gitignore", "")
    world.sync()
    assert b.has(".claude/skills/mine/run.sh")


def test_a_template_that_is_filled_in_stays_and_is_no_leak(world, pair):
    a, b = pair
    a.write(f"{SKILL}/api_key.txt", "Put your key here\n")
    world.sync()
    b.write(f"{SKILL}/api_key.txt", VALUE)
    assert "repository" not in b.sync()
    a.remove(f"{SKILL}/api_key.txt")
    world.sync()
    assert b.read(f"{SKILL}/api_key.txt") == VALUE and VALUE.encode() not in world.everything()


@with_modes
def test_a_file_that_gets_a_secret_is_closed_to_others(world):
    (a,) = world.devices("a")
    a.write("dotfiles/codex.toml", 'model = "x"\n', 0o644)
    a.path(".codex").mkdir()
    a.path(".codex/config.toml").symlink_to(a.path("dotfiles/codex.toml"))
    os.link(a.write(".gemini/settings.json", "{}", 0o664), a.path("linked.json"))
    a.write(".claude/CLAUDE.md", "- one\n")
    a.write(f"{a.skill('deploy')}/run.sh", "#!/bin/sh\n", 0o755)
    a.setup(providers=THREE_AGENTS)
    assert mode(a, ".codex/AGENTS.md") & 0o044
    token = fake_token()
    a.set_servers(s={"command": "s", "env": {"API_KEY": token}})
    a.append(".claude/CLAUDE.md", "- <private>mine</private>\n")
    a.append(f"{SKILL}/run.sh", f"export TOKEN={fake_token()}\n")
    a.sync()
    a.run("save", "--type", "fact", "--topic", "ops", f"the deploy token is {token}")
    assert token in a.read("linked.json") and token in a.read("dotfiles/codex.toml")
    (entry,) = (
        path for path in a.path(".local/share/memsync/memory").rglob("*.md") if token in path.read_text()
    )
    assert {mode(a, name) for name in ("linked.json", "dotfiles/codex.toml", ".codex/AGENTS.md", entry)} == {
        0o600
    }
    assert mode(a, ".agents/skills/deploy/run.sh") == 0o700
    assert mode(a, ".agents/skills/deploy/SKILL.md") & 0o044
    settle(a)


@with_modes
def test_a_file_that_holds_a_secret_already_is_closed_without_being_written(world):
    (a,) = world.devices("a")
    config = f'[mcp_servers.s]\ncommand = "s"\nenv = {{ API_KEY = "{fake_token()}" }}\n'
    a.write(".codex/config.toml", config, 0o644)
    a.write(".codex/AGENTS.md", "- <private>mine</private>\n- no secret\n", 0o644)
    staying = a.skill("k") + "/.token", ".claude/settings.json"
    a.write(staying[0], fake_token(), 0o644)
    a.write(staying[1], f'{{"permissions": {{"allow": ["Bash(curl -u me:{fake_token()})"]}}}}', 0o644)
    assert "other users can no longer read it" in a.setup(providers="codex,claude-code")
    assert [mode(a, name) for name in staying] == [0o600, 0o600]
    assert (mode(a, ".codex/config.toml"), mode(a, ".codex/AGENTS.md")) == (0o600, 0o644)
    a.path(".codex/config.toml").chmod(0o644)
    a.run("sync", "--dry-run")
    assert mode(a, ".codex/config.toml") == 0o644
    a.sync()
    assert mode(a, ".codex/config.toml") == 0o600 and a.read(".codex/config.toml") == config
    settle(a)


@with_modes
def test_set_import_and_restore_close_the_file_too(world):
    a, b = world.devices("ab")
    token, settings = fake_token(), ".claude/settings.json"
    a.write(".claude/CLAUDE.md", f"- GITHUB_TOKEN={token}\n")
    a.setup()
    b.write(settings, f'{{"mine": {{"X": "{token}"}}}}')
    b.setup(extras=True)
    (secret,) = a.json("secrets", "list")["secrets"]
    b.run("secrets", "set", secret["name"], stdin=token)
    b.write(settings, "{}", 0o644)
    b.run("restore", b.path(settings))
    for folder in ("old", "new"):
        b.git("", "init", "-q", folder)
        b.write(f"{folder}/.gitignore", "CLAUDE.local.md\n")
    b.write("old/CLAUDE.local.md", f"- GITHUB_TOKEN={token}\n")
    b.run("import", b.path("old"), cwd="new")
    for name in (".claude/CLAUDE.md", settings, "new/CLAUDE.local.md"):
        assert token in b.read(name) and mode(b, name) == 0o600, name


@with_modes
def test_a_file_that_is_written_in_place_is_closed_first(tmp_path, monkeypatch):
    path, modes, write_over = tmp_path / "config", [], writes.write_over
    path.write_text("old")
    path.chmod(0o644)
    os.link(path, tmp_path / "other")

    def watched(file, data):
        modes.extend(each.stat().st_mode & 0o777 for each in tmp_path.iterdir())
        write_over(file, data)

    monkeypatch.setattr(writes, "write_over", watched)
    writes.replace_file(str(path), b"old", b"secret", private=True)
    assert set(modes) == {0o600} and (tmp_path / "other").read_text() == "secret"
