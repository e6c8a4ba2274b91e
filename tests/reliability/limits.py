"""Files at and past each limit, synced under a memory cap beside a note that must get through.

python -m tests.reliability.limits [NAME ...]
"""

import os
import socket
import sys

from tests.reliability import faults
from tests.trust.helpers import made_up, put_folder, stranger
from tests.world import World

MIB = 1 << 20
MEMORY = 1024 * MIB
RULE, SKILL = ".claude/rules/big.md", ".claude/skills/big"
OUTSIDE = "- this line is outside the skill\n"


def sparse(name, size):
    return lambda device: os.truncate(device.write(name, ""), size)


def text(name, make):
    return lambda device: device.write(name, make())


def many_files(device):
    for number in range(2001):
        device.write(f"{SKILL}/{number}.txt", "")


def special_files(device):
    before = os.getcwd()
    os.chdir(device.path(SKILL))  # a socket's path has to be short
    for name in (RULE, f"{SKILL}/pipe", ".claude/CLAUDE.md", ".claude.json"):
        os.mkfifo(device.path(name))
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind("socket")
    os.chdir(before)


def links(device):
    outside = device.write("outside/file.md", OUTSIDE)
    targets = {"file.md": outside, "folder": outside.parent, "up": "..", "loop": "loop", "zero": "/dev/zero"}
    for name, target in (targets | {"chain.md": "file.md"}).items():
        device.path(f"{SKILL}/{name}").symlink_to(target)
    device.path(RULE).symlink_to("big.md")
    device.path(".claude/rules/again").symlink_to(".")


def incoming(line, count):
    """A signed record of a rule, larger than any device would make."""
    sample = made_up("global/rule/big", {"mode": "always"}, "LINE\n")
    return lambda device: stranger(device.world, [sample.replace(b"LINE\\n", line * count)])


def fetched(files, size):
    return lambda device: put_folder(
        device.world, "0" * 20, {f"{n}.bin": bytes(size - n) for n in range(files)}
    )


# What to make, and the words of its refusal.
PAST = {
    "markdown": (sparse(RULE, 4096 * MIB), "limit of 2 MiB"),
    "skill-file": (sparse(f"{SKILL}/data.bin", 4096 * MIB), "limit of 16 MiB"),
    "config": (sparse(".claude.json", 4096 * MIB), "limit of 64 MiB"),
    "skill-files": (many_files, "more than 2000 files"),
    "skill-depth": (text(SKILL + "/a" * 17 + "/file", str), "more than 16 deep"),
    "json-depth": (
        text(".claude.json", lambda: '{"a":' * 100_000 + "1" + "}" * 100_000),
        "nested too deeply",
    ),
    "server-depth": (
        text(
            ".claude.json", lambda: '{"mcpServers":{"a":{"command":"a","b":' + "[" * 200 + "]" * 200 + "}}}"
        ),
        "nested",
    ),
    "header-keys": (
        text(RULE, lambda: "---\n" + "".join(f"k{n}: v\n" for n in range(50_000)) + "---\n"),
        "more than 1000 keys",
    ),
    "million-lines": (text(RULE, lambda: "a\n" * 1_000_000), "more than 100000 lines"),
    "special-files": (special_files, "not a regular file"),
    "links": (links, "it loops"),
}
SLOW = {
    "one-line": (text(RULE, lambda: "word " * 400_000 + "\n"), ""),
    "one-word": (text(RULE, lambda: "a" * 2_000_000 + "\n"), ""),
    "wide-config": (text(".claude.json", lambda: '{"a":[' + "{}," * 20_000_000 + "{}]}"), ""),
    "fetch-450-MiB": (fetched(5, 90 * MIB), "set aside"),
    "incoming-lines": (incoming(b"a\\n", 10_000_000), "set aside"),
}


def attempt(world, make, refusal):
    (device,) = world.devices(["here"])
    device.write(".claude/rules/small.md", "- small\n")
    device.skill("big")
    device.setup()
    make(device)
    device.append(".claude/rules/small.md", "- gets through\n")
    ended = faults.run(device, memory=MEMORY, seconds=120)
    assert ended.code == 0, (ended.code, ended.output)
    assert refusal in ended.output, ended.output
    published = world.everything()
    assert b"- gets through" in published
    assert OUTSIDE.strip().encode() not in published
    return ended


def main():
    failed = False
    for name in sys.argv[1:] or PAST | SLOW:
        with faults.scratch() as root:
            try:
                ended = attempt(World(root), *(PAST | SLOW)[name])
                verdict = (
                    "refused" if "is skipped" in ended.output or "set aside" in ended.output else "synced"
                )
                print(f"{name}: {verdict}, {ended.cost}", flush=True)
            except AssertionError as error:
                failed = True
                print(f"{name}: FAILED {error}", flush=True)
    return failed


if __name__ == "__main__":
    sys.exit(main())
