"""What holds for both ssh and https."""

import os
import secrets
from pathlib import Path

import pytest

from memsync.git import limits
from memsync.git.bare import create_bare
from memsync.git.failures import MovedError, RemoteError
from memsync.git.repository import Repository
from memsync.git.tip import TipCheck
from memsync.system.environment import Environment
from tests.git.servers import git
from tests.git.steps import append, opened, receive, refusal, remote_tip, script


def test_an_edit_costs_what_it_weighs(network_remote):
    append(network_remote.url, "a", {"big": os.urandom(500_000)})
    receive(network_remote.url)
    before = network_remote.relay.carried
    append(network_remote.url, "a", {"1": b"1"})
    append(network_remote.url, "a", {"2": b"2"})
    assert len(receive(network_remote.url)) == 3
    assert network_remote.relay.carried - before < 30_000


def test_a_first_fetch_brings_no_history(network_remote):
    append(network_remote.url, "a", {"note": os.urandom(500_000)})
    append(network_remote.url, "a", {"note": b"small"})
    before = network_remote.relay.carried
    assert receive(network_remote.url) == {"a/note": b"small"}
    assert network_remote.relay.carried - before < 30_000


def test_deltas_are_applied_and_measured(network_remote, monkeypatch):
    text = os.urandom(20_000)
    append(network_remote.url, "a", {"note": text})
    for device in ("b", "c"):
        receive(network_remote.url, device)
    append(network_remote.url, "a", {"note": text + b"more"})
    git(network_remote.path, "config", "pack.useBitmaps", "false")
    assert receive(network_remote.url, "b") == {"a/note": text + b"more"}
    monkeypatch.setattr(limits, "MAX_OBJECT", 20_002)
    with pytest.raises(limits.OversizedError):
        receive(network_remote.url, "c")


def test_a_server_keeps_a_large_push_as_a_pack(network_remote):
    git(network_remote.path, "config", "receive.fsckObjects", "true")
    files = {"note": b"line\n" * 300_000}
    append(network_remote.url, "a", files)
    counts = git(network_remote.path, "count-objects", "-v").splitlines()
    assert {"count: 0", "packs: 1"} <= set(counts)
    append(network_remote.url, "a", {"small": b"1"})
    assert "in-pack: 100" in git(network_remote.path, "count-objects", "-v")
    assert receive(network_remote.url) == {"a/note": files["note"], "a/small": b"1"}
    git(network_remote.path, "fsck", "--strict")


def test_only_the_given_environment_counts(network_remote, monkeypatch):
    given = Environment.current()
    for name in network_remote.environment:
        monkeypatch.delenv(name)
    with Repository(network_remote.url, "a", given) as repository:
        tip = repository.push({"a": {"note": b"1"}}, "Add")
    with TipCheck(network_remote.url, "a", given) as check:
        assert check.tip() == tip


def test_a_missing_repository(network_remote):
    error = refusal(network_remote.url.replace("memory.git", "absent.git"))
    assert "no git repository" in str(error) and not error.offline


def test_a_closed_port_is_offline(network_remote):
    network_remote.relay.__exit__()
    assert refusal(network_remote.url).offline


def test_a_remote_that_never_answers_is_offline(network_remote, monkeypatch):
    monkeypatch.setenv("MEMSYNC_TOKEN", "unused")  # On Windows, a credential helper would take all the time.
    network_remote.relay.fail_after(0, "hang")
    assert refusal(network_remote.url, timeout=0.2).offline
    with pytest.raises(RemoteError, match="timed out"):
        remote_tip(network_remote.url, "a", 0.2)


@pytest.mark.parametrize("fault", ["hang", "drop"])
def test_a_transfer_that_breaks_half_way_is_repeated(network_remote, fault, monkeypatch):
    monkeypatch.setattr(limits, "DRAIN_FACTOR", 1)
    url, relay, files = network_remote.url, network_remote.relay, {"big": os.urandom(400_000)}
    timeout = 0.7 if fault == "hang" else 20
    for step in (
        lambda **options: append(url, "a", files, **options),
        lambda **options: receive(url, **options),
    ):
        relay.fail_after(200_000, fault)
        with pytest.raises(RemoteError) as caught:
            step(timeout=timeout)
        assert caught.value.offline, caught.value
        relay.mend()
        step()
    assert receive(url) == {"a/big": files["big"]}
    git(network_remote.path, "fsck", "--strict")


@pytest.mark.parametrize(
    ("said", "expected"),
    [
        ("error: GH006: Protected branch update failed for refs/heads/main.", "is protected"),
        ("GitLab: You are not allowed to push code to protected branches on this project.", "is protected"),
        (
            "error: GH013: Repository rule violations found\n- GITHUB PUSH PROTECTION\n{secret}",
            "push protection",
        ),
        ("\033[31mNot on Fridays: https://me:{secret}@example.invalid/rules", "rejected the push"),
        ("GH013: Repository rule violations\n- Commits must have verified signatures.", "useIdentity"),
        ("GitLab: Committer's email 'memsync@localhost' does not follow the pattern", "useIdentity"),
        ("TF401027: You need the Git 'ForcePush' permission to perform this action.", "is protected"),
        ("Änderung abgelehnt", "Änderung abgelehnt"),
        ("The linter timed out, and its report already exists", "rejected the push"),
    ],
)
def test_a_rejected_push(network_remote, said, expected):
    secret = secrets.token_hex(16)
    script(
        network_remote.path / "hooks/pre-receive", f"cat >&2 <<END\n{said.format(secret=secret)}\nEND\nexit 1"
    )
    error = refusal(network_remote.url)
    assert expected in str(error) and secret not in str(error) and not error.offline
    with opened(network_remote.url, "refused") as repository:
        assert repository.tip is repository.fetch() is None


def test_a_branch_that_may_not_be_rewritten(network_remote):
    append(network_remote.url, "a", {"note": b"1"})
    git(network_remote.path, "config", "receive.denyNonFastForwards", "true")
    with opened(network_remote.url, "a") as repository, pytest.raises(RemoteError, match="is protected"):
        repository.push({"a": {}}, "Purge", rewrite=True)


@pytest.mark.parametrize("hook_status", [0, 1])
def test_a_race_lost_at_the_last_moment(network_remote, hook_status):
    first = append(network_remote.url, "a", {"note": b"1"})
    append(network_remote.url, "a", {"note": b"2"})
    script(network_remote.path / "hooks/pre-receive", f"echo {first} > refs/heads/main; exit {hook_status}")
    with opened(network_remote.url, "a") as repository, pytest.raises(MovedError):
        repository.push({"a": {"note": b"3"}}, "Late")
    assert git(network_remote.path, "rev-parse", "main") == first


def test_instead_of(network_remote):
    git(".", "config", "--global", "url./nowhere/.insteadOf", "sho")
    git(".", "config", "--global", f"url.{network_remote.url.removesuffix('memory.git')}.insteadOf", "short:")
    tip = append("short:memory.git", "a", {"note": b"1"})
    assert remote_tip("short:memory.git", "a") == git(network_remote.path, "rev-parse", "main") == tip

    create_bare("mirror/memory.git")
    git(".", "config", "--global", f"url.{Path('mirror').absolute()}/.pushInsteadOf", "short:")
    with opened("short:memory.git", "b") as repository:
        pushed = repository.push({"b": {"note": b"2"}}, "Elsewhere")
        assert repository.fetch() == tip
    assert git("mirror/memory.git", "rev-parse", "main") == pushed


def test_a_checkouts_settings_do_not_count(network_remote, monkeypatch):
    git(".", "init", "-q")
    git(".", "config", "url./nowhere/.insteadOf", network_remote.url)
    monkeypatch.setenv("GIT_DIR", os.path.abspath(".git"))
    assert remote_tip(network_remote.url, "a") is None


def test_a_trickle_does_not_outlast_the_deadline(monkeypatch):
    now = 0
    monkeypatch.setattr(limits, "monotonic", lambda: now)

    def seconds_survived(rate):
        nonlocal now
        limit, start = limits.Deadline(20), now
        while limit.left() > 0 and now - start < 1000:
            now += 1
            limit.received(b"x" * rate)
        return now - start

    assert seconds_survived(5) == 21
    assert seconds_survived(limits.SLOWEST_RATE) == 1000
