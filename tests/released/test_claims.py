"""Claims, and the purge of a project that has moved, beside a device of the release."""

import re

from tests.released.fleet import Member
from tests.released.test_fleet import plain_and_encrypted, pytestmark, release, tree  # noqa: F401
from tests.situations.test_claims import CLAIM, found, lacking, note, save
from tests.situations.test_spaces import ACME, second_remote


@plain_and_encrypted
def test_an_old_device_is_named_goes_on_syncing_and_obeys_once_upgraded(world, release, tree, encrypted):  # noqa: F811
    laptop, old = Member(world, "laptop", tree), Member(world, "old", release)
    note(laptop, "first")
    key = "".join(re.findall(r"memsync-key-\S+", laptop.setup(*["--encrypt"] * encrypted))[:1])
    old.project("code/billing", ACME)
    old.setup(env={"MEMSYNC_KEY": key} if encrypted else {})
    work = second_remote(world)
    assert "may publish those projects: old" in laptop.run("setup", work.remote, *CLAIM)
    note(old, "second")
    save(old, "Employer entry")
    old.sync()
    laptop.run("purge", "--moved", "--yes")
    assert not lacking(work, "first", "second", "entry")
    old.write(".claude/CLAUDE.md", "- from the old one\n")
    for device in (old, laptop):
        device.sync()
    assert laptop.read(".claude/CLAUDE.md") == "- from the old one\n" and not found(world.everything())
    assert old.read(f"{old.memory('code/billing')}/second.md") == "Employer second\n"

    old.install(tree)
    assert "laptop has it in the space" in old.run("sync", "--no-fetch")
    assert "Too old" not in laptop.told("--space", "default")
