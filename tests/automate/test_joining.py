"""setup and init."""

import subprocess
import sys


def test_setup_on_a_missing_repository_promises_no_next_sync(world):
    (a,) = world.devices("a")
    missing = world.root / "none.git"
    said = a.run("setup", missing, "--providers", "claude-code", "--yes", code=5)
    assert "next sync" not in said and "Nothing was saved" in said and f"--bare -b main {missing}" in said
    assert not a.has(".config/memsync")


def test_init_can_teach_every_agent_the_memory_commands(world):
    (a,) = world.devices("a")
    a.git("", "init", "-q", "p")
    a.write("p/CLAUDE.md", "- one\n")
    a.write("p/src/main.py", "")
    for _ in range(2):
        a.run("init", "--teach", "--providers", "claude-code,codex", cwd="p/src")
        text = a.read("p/CLAUDE.md")
        assert text.startswith("- one\n") and text.count("## Shared memory") == 1
        assert a.read("p/AGENTS.md") == text


def test_init_and_the_workspace_write_one_block_in_either_order(world):
    (a,) = world.devices("a")
    old = "".join(
        f"\n<!-- memsync:begin {n} -->\nOld.\n<!-- memsync:end {n} -->\n" for n in ("memory", "workspace")
    )
    teach, workspace = ("init", "--teach", "--providers", "claude-code,codex"), ("workspace", "init", "codex")
    cases = {"p": ("", [teach, workspace]), "q": ("", [workspace, teach]), "r": (old, [workspace])}
    for name, (blocks, commands) in cases.items():
        a.git("", "init", "-q", name)
        for file in ("CLAUDE.md", "AGENTS.md"):
            a.write(f"{name}/{file}", f"- one\n{blocks}")
        for command in commands:
            a.run(*command, cwd=name)
    (text,) = {a.read(f"{name}/{file}") for name in cases for file in ("CLAUDE.md", "AGENTS.md")}
    assert text.startswith("- one\n\n<!--") and text.count("memsync:begin") == 1
    assert "decisions.md" in text and "memsync search" in text and "journal" not in text


def test_init_loads_no_git_transport(world):
    (a,) = world.devices("a")
    a.git("", "init", "-q", "p")
    a.write("p/CLAUDE.md", "- one\n")
    command = [
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "memsync",
        "init",
        "--providers",
        "claude-code,codex",
    ]
    done = subprocess.run(command, env=a.environment, cwd=a.path("p"), capture_output=True, text=True)
    assert (
        a.has("p/AGENTS.md") and "memsync.commands.init" in done.stderr and "dulwich.pack" not in done.stderr
    )
