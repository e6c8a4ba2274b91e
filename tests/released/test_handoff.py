"""A handoff's ref, beside a device of the release."""

import re

from tests.handoff.helpers import HERE, Chat, refs
from tests.released.fleet import Member
from tests.released.test_fleet import plain_and_encrypted, pytestmark, release, tree  # noqa: F401


@plain_and_encrypted
def test_the_release_passes_over_it_and_its_purge_is_finished_here(world, release, tree, encrypted):  # noqa: F811
    new, old = Member(world, "new", tree), Member(world, "old", release)
    new.project()
    new.write(".claude/CLAUDE.md", "- the walrus\n")
    key = "".join(re.findall(r"memsync-key-\S+", new.setup(*["--encrypt"] * encrypted))[:1])
    Chat(new).turn("Teach the walrus")
    new.run("handoff", cwd=HERE)
    old.setup(env={"MEMSYNC_KEY": key} if encrypted else {})
    old.sync()
    assert old.read(".claude/CLAUDE.md") == "- the walrus\n"
    assert b"memsync-side" not in b"".join(each.read_bytes() for each in old.home.rglob("*.pack"))
    assert old.json("secrets", "scan")["found"] == []
    old.run("purge", "--secret", "--yes", stdin="the walrus")
    assert refs(world)
    new.sync()
    assert refs(world) == []
