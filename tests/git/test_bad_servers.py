"""Answers that no real git gives, played back by a stand-in for ssh."""

import os
import shlex
import struct
import sys
import zlib
from hashlib import sha1

import pytest
from dulwich.object_format import SHA1
from dulwich.objects import Blob, Commit, Tree
from dulwich.pack import REF_DELTA, pack_object_header
from dulwich.protocol import pkt_line, pkt_seq

from memsync.git import limits
from memsync.git.failures import RemoteError
from tests.git.steps import opened

BLOB, TREE = Blob.from_string(b"text"), Tree()
TREE.add(b"note", 0o100644, BLOB.id)
COMMIT = Commit.from_string(b"tree %s\nauthor a <a> 1 +0000\ncommitter a <a> 1 +0000\n\nAdd\n" % TREE.id)


def refs(offers=b"side-band-64k report-status multi_ack_detailed"):
    return pkt_seq(COMMIT.id + b" refs/heads/main\0" + offers + b"\n")


def entry(kind, data, size=None, base=None):
    return bytes(pack_object_header(kind, base, size or len(data), SHA1)) + zlib.compress(data)


def pack(*entries):
    data = struct.pack(">4sII", b"PACK", 2, len(entries)) + b"".join(entries)
    return refs() + pkt_line(b"NAK\n") + pkt_seq(b"\1" + data + sha1(data).digest())


WHOLE = [entry(each.type_num, each.as_raw_string()) for each in (COMMIT, TREE, BLOB)]
TERABYTE = b"\x80\x80\x80\x80\x80\x20"  # as a delta spells it
SERVER = """
import sys, time
for name in sys.argv[1:-2]:
    with open(name, "rb") as part:
        sys.stdout.buffer.write(part.read())
    sys.stdout.flush()
    time.sleep(0.25 * (name != sys.argv[-3]))
sys.stdin.buffer.read()
"""


@pytest.fixture
def answering(scratch_home, monkeypatch):
    def serve(*parts, **options):
        """The parts come a quarter of a second apart."""
        for number, part in enumerate(parts):
            (scratch_home / str(number)).write_bytes(part)
        command = [sys.executable, "-ISc", SERVER, *map(str, range(len(parts)))]
        monkeypatch.setenv("GIT_SSH_COMMAND", shlex.join(command))
        monkeypatch.setenv("GIT_SSH_VARIANT", "simple")
        return opened("box:memory.git", "a", **options)

    return serve


@pytest.mark.parametrize("greeting", [b"", pkt_line(b"version 1\n")])
def test_a_sound_answer_is_accepted(answering, greeting):
    with answering(greeting + pack(*WHOLE)) as repository:
        assert repository.fetch() == COMMIT.id.decode()
        assert repository.read(BLOB.id.decode()) == b"text"


def test_a_huge_delta_is_passed_over(answering):
    huge = entry(REF_DELTA, b"\4" + TERABYTE, base=BLOB.sha().digest())
    with answering(pack(*WHOLE, huge)) as repository:
        assert repository.fetch() == COMMIT.id.decode()
        assert repository.read(BLOB.id.decode()) == b"text"


@pytest.mark.parametrize("most", [20, 1])
def test_a_server_that_is_preparing_a_pack_is_waited_for_up_to_a_limit(answering, monkeypatch, most):
    monkeypatch.setattr(limits, "MAX_KEEPALIVES", most)
    start = refs() + pkt_line(b"NAK\n")
    alive = [pkt_line(b"\1")] * 8
    with answering(start, *alive, pack(*WHOLE).removeprefix(start), timeout=1) as repository:
        if most > 1:
            assert repository.fetch() == COMMIT.id.decode()
        else:
            with pytest.raises(RemoteError, match="timed out"):
                repository.fetch()


FETCHES = {
    "banner": (b"Welcome to the box\n", "does not answer as git does: Welcome to the box"),
    "no side band": (refs(b"shallow"), "too old"),
    "error": (refs() + pkt_line(b"ERR not our ref"), r"\(not our ref\)"),
    "fatal error": (refs() + pkt_line(b"NAK\n") + pkt_seq(b"\3out of memory"), r"\(out of memory\)"),
    "unknown band": (refs() + pkt_line(b"NAK\n") + pkt_seq(b"\7"), "does not answer as git does"),
    "endless refs": (pkt_line(COMMIT.id + b" refs/heads/x\n") * 200, "too many refs"),
    "endless progress": (refs() + pkt_line(b"NAK\n") + pkt_line(b"\2wait") * 2000, "too many refs"),
    "no pack": (refs() + pkt_line(b"NAK\n") + pkt_seq(), "cannot be read"),
    "huge object": (pack(entry(3, b"x", size=2**40)), "cannot be read"),
    "understated size": (pack(entry(3, bytes(10**6), size=5)), "cannot be read"),
    "wrong checksum": (pack(*WHOLE)[:-5] + b"?0000", "cannot be read"),
    "delta without base": (pack(*WHOLE, entry(REF_DELTA, b"\1\1\1x", base=b"x" * 20)), "cannot be read"),
    "missing blob": (pack(*WHOLE[:2]), "only part of a commit"),
}


@pytest.mark.parametrize(("answer", "message"), FETCHES.values(), ids=FETCHES)
def test_a_bad_answer_to_a_fetch_is_refused(answering, monkeypatch, answer, message):
    monkeypatch.setattr(limits, "MAX_CHATTER", 10_000)
    with answering(answer) as repository, pytest.raises(RemoteError, match=message):
        repository.fetch()
    assert not os.path.exists("a/repository.git/refs/heads/main")


PUSHES = {
    "no report": (pkt_seq(), "rejected the push"),
    "another ref": (pkt_seq(b"\1" + pkt_seq(b"unpack ok\n", b"ok refs/heads/x\n")), "rejected the push"),
    "full disk": (pkt_seq(b"\2No space", b"\1" + pkt_seq(b"unpack failed\n")), "unpacker error: No space"),
    "endless report": (pkt_line(b"\1" + pkt_line(b"unpack ok\n")) * 2000, "too many refs"),
}


@pytest.mark.parametrize(("answer", "message"), PUSHES.values(), ids=PUSHES)
def test_a_push_that_is_not_confirmed_has_failed(answering, monkeypatch, answer, message):
    monkeypatch.setattr(limits, "MAX_CHATTER", 10_000)
    empty = pkt_seq(b"0" * 40 + b" capabilities^{}\0side-band-64k report-status\n")
    with answering(empty + answer) as repository:
        with pytest.raises(RemoteError, match=message):
            repository.push({"a": {"note": b"1"}}, "Add")
        assert repository.tip is None
