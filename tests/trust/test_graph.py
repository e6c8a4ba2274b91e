import pytest

from memsync.system.crypto import DeviceKey
from memsync.trust.graph import TrustGraph, agreed_roots
from memsync.trust.notices import signed, verified

A, B, C, D = (DeviceKey() for _ in range(4))


def vouch(key, other):
    return signed(key, {"type": "trust", "at": 1, "devices": [other.id]})


def retire(key, other, *keeps):
    body = {"devices": [other.id], "names": ["x"], "keeps": [notice.id for notice in keeps]}
    return signed(key, {"type": "retire", "at": 2, **body})


def members(notices, circle=None):
    circle = circle or TrustGraph(roots=[A.id])
    circle.update("me", notices)
    return set(circle.members) - {"me"}


def test_trust_is_transitive_and_flows_one_way():
    assert members([vouch(B, C), vouch(A, B), vouch(D, A), vouch(D, D)]) == {A.id, B.id, C.id}


def test_a_retired_devices_past_word_stands_and_its_later_word_does_not():
    before = vouch(B, C)
    notices = [vouch(A, B), before, retire(A, B, before), vouch(B, D)]
    assert members(notices) == members(notices[::-1]) == {A.id, C.id}


def test_a_retired_device_cannot_strike_back():
    circle, notices = TrustGraph(roots=[A.id]), [vouch(A, B), retire(A, B)]
    assert members(notices, circle) == members([*notices, retire(B, A)], circle) == {A.id}
    assert members([*notices, retire(B, A, *notices)]) == set()  # a newcomer cannot tell, and trusts neither


def test_a_retired_device_cannot_win_a_newcomer_through_a_key_that_it_vouches_for():
    first, second = vouch(A, B), vouch(A, D)
    honest = [first, retire(B, A, first)]
    for late in (
        [retire(D, B)],
        [retire(D, A, second)],
        [retire(A, A, second)],
        [retire(A, B), retire(D, A)],
    ):
        early = [signed(D if each.by == D.id else A, each.body | {"at": 0}) for each in late]
        assert members([*honest, second, *early]) <= {B.id}


def test_devices_retire_one_another_in_turn():
    first, second = vouch(A, B), vouch(B, C)
    ending = retire(B, A, first)
    assert members([first, second, ending, retire(C, B, second, ending), vouch(A, D)]) == {C.id}


def test_a_false_claim_to_be_first_wins_nothing():
    claims = {(A.id,), (D.id,)}
    assert agreed_roots(claims, []) == []
    assert agreed_roots(claims, [vouch(D, A)]) == [A.id]
    assert agreed_roots(claims, [vouch(A, B), retire(A, B), vouch(B, D), vouch(D, A)]) == [A.id]


def test_a_notice_has_one_spelling_and_one_signer():
    notice = vouch(A, B)
    assert verified(notice.line) == notice
    signature = notice.body["signature"].encode()
    changes = [(B.id.encode(), C.id.encode()), (b":", b": "), (signature, signature.upper())]
    deep = b'{"a":%s%s}' % (b"[" * 400, b"]" * 400)
    for line in [*(notice.line.replace(*change) for change in changes), b"[]", b"{}", b"\xff", deep]:
        with pytest.raises(ValueError):
            verified(line)
