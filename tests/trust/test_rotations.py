"""What is no rotation, and what must not be carried in a working value's place."""

import shutil
import string

import pytest

from memsync.redact.hide import could_replace
from tests.trust.helpers import RULES
from tests.trust.test_carrying import CARRY, LACKING, fleet, key_on, server, shares_in
from tests.world import fake_token

JUNK = ["TODO", "disabled", "test123", "expired-ask-bob", "http://localhost", "ask Bob for the new one"]


@pytest.mark.parametrize("who", [0, 1])
def test_an_earlier_copy_of_a_file_catches_up(world, who):
    _, a, b = fleet(world, "ab", "claude-code,codex")
    a.write(RULES, f"- token: {(noted := fake_token())}\n")
    world.sync()
    stale = (a, b)[who]
    config, rules = stale.read(".claude.json"), stale.read(RULES)
    a.set_servers(s=server(rotated := fake_token()))
    a.replace(RULES, noted, noted := fake_token())
    a.sync()
    output = b.sync()
    assert "In from a" in output and "API_KEY of server s was rotated on a" in output
    sent = len(shares_in(world))
    stale.write(".claude.json", config)
    stale.write(RULES, rules + "- more\n")
    assert "earlier value" in stale.sync()
    world.sync()
    assert {key_on(each, "s", agent) for each in (a, b) for agent in ("codex", "claude-code")} == {rotated}
    assert a.read(RULES) == b.read(RULES) == f"- token: {noted}\n- more\n"
    assert len(shares_in(world)) == sent


def test_a_folder_that_is_restored_catches_up(world):
    _, a, b = fleet(world, "ab")
    a.write(RULES, f"- token: {(noted := fake_token())}\n")
    world.sync()
    shutil.copytree(b.path(".claude"), b.path("saved"))
    a.replace(RULES, noted, noted := fake_token())
    world.sync()
    b.remove(".claude")
    b.path("saved").rename(b.path(".claude"))
    b.sync()
    a.sync()
    assert a.read(RULES) == b.read(RULES) == f"- token: {noted}\n"


def test_going_back_to_an_earlier_value_on_purpose(world):
    value, a, b = fleet(world, "ab")
    a.set_servers(s=server(fake_token()))
    world.sync()
    b.run("secrets", "set", "API_KEY", stdin=value)
    b.run("secrets", "share", "API_KEY")
    world.sync()
    assert key_on(a) == key_on(b) == value


def test_what_could_replace_a_credential():
    assert not [each for each in JUNK if could_replace(fake_token(), each)]
    assert not [each for each in JUNK if could_replace("Tr0ub4dor&3", each)]
    assert could_replace(fake_token(), "0f" * 4 + "9c41d7be02a6538e1b7f4d20")
    assert could_replace("Tr0ub4dor&3", "Wint3r!2031") and could_replace("sesame", "mellon")
    assert could_replace("walnut trombone glacier mosaic", "pepper lantern orbit velvet")


def test_a_made_up_or_badly_pasted_token_is_no_rotation(world):
    a, b = world.devices("ab")
    a.set_servers(s=server(value := fake_token()))
    a.setup(CARRY)
    b.setup()
    world.sync()
    made_up = [value[:4] + body for body in ("x" * 36, string.digits + string.ascii_lowercase)]
    slips = [value[:20], value[:-1], value[1:], f"{value} ", value[:9] + value[10:], fake_token()[:30]]
    for typed in *made_up, *slips, value[:20] + "•" * 20:
        for each in value, typed:
            b.set_servers(s=server(each))
            b.sync()
        a.sync()
        assert (key_on(a), key_on(b)) == (value, typed)


def test_junk_over_a_carried_value_stays_until_it_is_shared(world):
    value, a, b = fleet(world, "ab")
    b.set_servers(s=server("expired-ask-bob"))
    assert "memsync secrets share API_KEY --item s" in b.sync()
    a.sync()
    assert (key_on(a), key_on(b)) == (value, "expired-ask-bob")
    b.run("secrets", "share", "API_KEY", "--item", "s")
    output = a.sync()
    assert key_on(a) == "expired-ask-bob" and "In from b" in output and "Between agents" not in output
    assert "secrets share" not in b.told()


@pytest.mark.parametrize("had", ["changeme", "disabled", "own"])
def test_what_a_joining_device_had_does_not_keep_the_first_value_from_travelling(world, had):
    a, b, c, d = world.devices("abcd")
    own = fake_token() if had == "own" else had
    a.set_servers(s=server(fake_token()))
    b.set_servers(s=server(own))
    a.setup()
    b.setup(CARRY)
    c.setup()
    world.sync()
    assert key_on(c) == (own if had == "own" else LACKING)
    a.setup(CARRY)
    a.set_servers(s=server(rotated := fake_token()))
    a.sync()
    d.setup()
    world.sync()
    assert [key_on(each) for each in (a, b, c, d)] == [
        rotated,
        own,
        own if had == "own" else rotated,
        rotated,
    ]


def test_a_credential_is_carried_though_the_first_device_had_junk(world):
    a, b, c = world.devices("abc")
    a.set_servers(s=server("expired-ask-bob"))
    b.set_servers(s=server(value := fake_token()))
    for device in a, b:
        device.setup(CARRY)
    world.sync()
    c.setup()
    world.sync()
    assert key_on(b) == key_on(c) == value


def test_a_rotation_that_is_kept_out_of_a_tracked_file_is_mentioned(world):
    _, a, b = fleet(world, "ab")
    a.write(RULES, f"- token: {(old := fake_token())}\n")
    world.sync()
    b.git(".claude", "init", "-q")
    b.commit(".claude")
    a.replace(RULES, old, fake_token())
    a.sync()
    assert "git could pick the file up" in b.sync() and old in b.read(RULES)
    assert "git could pick the file up" in b.run("status")
