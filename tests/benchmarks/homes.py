"""Seeded homes. At scale 1: 10 projects of 16 notes, 30 skills and 15 servers, about 300 files."""

import json
import random
from pathlib import Path

from memsync.agents.builtin.claude_code import folder_key

_TEXT = """
the a each every our this that with from before after when because unless service request worker queue
table column index build release review test fixture branch config secret timeout retry cache deploy
staging customer invoice report parser client server schema rollout monitor should must never keeps needs
breaks reads writes returns slow stale nightly shared optional small internal upstream
"""
WORDS = _TEXT.split()
SCALES = {"typical": 1, "large": 10, "huge": 100}


def sentence(rng):
    words = rng.choices(WORDS, k=rng.randint(8, 16))
    if rng.random() < 0.2:
        words.append(f"`src/{rng.choice(WORDS)}.py`")
    return " ".join(words).capitalize() + "."


def markdown(rng, size):
    text = ""
    while len(text) < size:
        sentences = [sentence(rng) for _ in range(rng.randint(3, 7))]
        body = "- " + "\n- ".join(sentences) if rng.random() < 0.5 else " ".join(sentences)
        text += f"## {rng.choice(WORDS).title()} {rng.choice(WORDS)}\n\n{body}\n\n"
    return text[:-1]


def write(path, text, mode=0o644):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
    path.chmod(mode)


def clones(home, scale, folder="code"):
    """Empty checkouts whose remotes are never contacted."""
    roots = [Path(home, folder, f"service{number}") for number in range(10 * scale)]
    for root in roots:
        write(root / ".git/HEAD", "ref: refs/heads/main\n")
        write(
            root / ".git/config", f'[remote "origin"]\n\turl = git@git.example.invalid:team/{root.name}.git\n'
        )
        (root / ".git/objects").mkdir()
        (root / ".git/refs").mkdir()
    return roots


def memory(home, root):
    return Path(home, ".claude/projects", folder_key(str(root)), "memory")


def build(home, scale, seed):
    rng = random.Random(seed)
    roots = clones(home, scale)
    for root in roots:
        for number in range(15):
            head = f"---\nname: note{number}\ndescription: {sentence(rng)}\ntype: project\n---\n\n"
            write(memory(home, root) / f"note{number}.md", head + markdown(rng, rng.randint(500, 3000)))
        index = "".join(f"- [Note {number}](note{number}.md) - {sentence(rng)}\n" for number in range(15))
        write(memory(home, root) / "MEMORY.md", "# Index\n\n" + index)
    write(Path(home, ".claude/CLAUDE.md"), markdown(rng, 6000))
    for number in range(30 * scale):
        skill = Path(home, f".claude/skills/skill{number}")
        head = f"---\nname: {skill.name}\ndescription: {sentence(rng)}\n---\n\n"
        write(skill / "SKILL.md", head + markdown(rng, rng.randint(3000, 9000)))
        for part in range(rng.randint(2, 3)):
            write(skill / f"references/part{part}.md", markdown(rng, rng.randint(4000, 13000)))
        steps = "".join(f"# {sentence(rng)}\necho {step}\n" for step in range(rng.randint(5, 25)))
        write(skill / "scripts/run.sh", "#!/bin/sh\n" + steps, 0o755)
    allowed = [f"Bash(make {word}:*)" for word in WORDS[:20]]
    settings = {"model": "opus", "permissions": {"allow": allowed, "deny": ["Read(./.env)"]}}
    write(Path(home, ".claude/settings.json"), json.dumps(settings, indent=2))
    local = {"type": "stdio", "command": "example-server", "args": ["--stdio"], "env": {"LOG_LEVEL": "info"}}
    web = {"type": "http", "url": "https://mcp.example.invalid/mcp"}
    servers = {f"server{number}": web if number % 3 == 0 else local for number in range(15 * scale)}
    projects = {str(root): {"history": [{"display": sentence(rng)} for _ in range(130)]} for root in roots}
    write(
        Path(home, ".claude.json"), json.dumps({"mcpServers": servers, "projects": projects}, indent=2), 0o600
    )
    return roots
