import base64
import json
import random
import zlib

import pytest
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives import serialization as forms
from cryptography.hazmat.primitives.asymmetric import ec

from memsync.errors import MemsyncError
from memsync.redact.find import Finder, fingerprint
from memsync.redact.scan import Page
from tests.benchmarks.gate import wrong_cases
from tests.redact.cases import armoured, cases, draw

TOKEN = draw("ghp_<a36>")


def found(text, **options):
    return [text[start:end] for start, end, _ in Finder(**options).find(text)]


@pytest.mark.parametrize(("name", "share"), [("tuned.txt", 0.02), ("jotted.json", 0.02)])
def test_recall(name, share):
    missed, planted = wrong_cases(name, range(2), secret=True)
    assert len(missed) <= planted * share, missed


@pytest.mark.parametrize(("name", "share"), [("tuned.txt", 0.015), ("jotted.json", 0.01)])
def test_false_alarms(name, share):
    alarms, tried = wrong_cases(name, range(2), secret=False)
    assert len(alarms) <= tried * share, alarms


@pytest.mark.parametrize(
    "around", ["§", "It is §.", "é 日本語 🙂 “§”", "\udcff §", "a\r\nKEY=§\r\n", "{{secret:§}}"]
)
def test_a_finding_is_exactly_the_secret(around):
    assert found(around.replace("§", TOKEN)) == [TOKEN]


@pytest.mark.parametrize(
    ("around", "shape"),
    [
        ("curl https://api.telegram.org/bot§/sendMessage", "<d10>:AA<u33>"),
        ("https://api.telegram.org/bot§/getMe", "<d9>:<a35>"),
        ("alias upload, storepass §, same for the key", "<W><d4>"),
        ("keytool -list -storepass § -v", "<w><d3>"),
        ("passphrase: §", "<w> <w> <w> <w>"),
        ("The disk's passphrase is §.", "<W><W><W><W>"),
        ("Seed phrase:\n§\n", "<w> <w> <w> <w> <w> <w>"),
        ("The door code is §, then press OK", "<d6>"),
        ("App password for the mailer: § (new)", "<l4> <l4> <l4> <l4>"),
        ("Recovery key: §", "<d6>-<d6>-<d6>"),
        ("Hasło do bazy: §", "<W><d3>"),
        ("Jenkins (tom / §)", "<w><d2><w>"),
        ("sqlplus hr/§@//db:1521/app", "<W><d3>"),
        ("Grafana token, read-only: §", "<h32>"),
        ('{"apiKey": "§"}', "<U>"),
        ("ALLOWED_TOKENS=§", "<a32>"),
        ("https://hooks.slack.com/services/§", "T<C10>/B<C10>/<a24>"),
        ("KeePass master password: §", "<W> <w> <w> <w> <d2>"),
        ("borg passphrase: §", "<W> <W> <W> <W>"),
        ("Rotated the password on Tuesday; new one is §", "<a8>%<d2>Qz"),
        ("connect($dsn, $user, '§'); // live db password", "<W><d3>"),
        ("The BIOS is locked with §", "<w><d3>"),
        ("use § to log in to the switch", "<w><d3>"),
        ("PIN for the iPhone: §", "<d6>"),
        ("api:\n  key: '§'\n", "<U>"),
        ("https://x.blob.core.windows.net/c?sv=1&sig=§", "<a43>"),
        # What stands around a value does not make it an example, and nor does a stock word in it.
        ("Example:\n```sh\nDB_PASSWORD=§\n```", "<W>Pass123!"),
        ("DB_PASSWORD='§'", "RootP@ss!"),
        ("DB_PASSWORD='§'", "<w><w>"),
        ("postgres://app:§@localhost/app", "app_<w>"),
        ("postgres://billing:§@db.corp.test/app", "billing"),
        ("PWD: §", "<W><d4>"),
        ("# TEST_TOKEN, for example.com only: §", "ghp_<a36>"),
    ],
)
def test_a_jotted_credential_is_found_whole(around, shape):
    value = draw(shape)
    assert found(around.replace("§", value)) == [value]


@pytest.mark.parametrize(
    "template",
    [
        'pass_("all verdict values are canonical")',
        'check_pass "recheck-results.json exists"',
        "The token's row (e.g., `<U>`)",
        'type="A.B, Version=4.0.0.0, Culture=neutral, PublicKeyToken=<h16>"',
        "| Pin | Name |\n|---|---|\n| A0-A14 | Address |\n",
        '"Verify email" → "Set password" → "Complete"',
        "At step 9, pass `-Once` to `02-check-review-status.ps1` so that it stops",
        "input NewUser {\n  password: String!\n}",
        "Rows are identified by `analysis_result_id`",
        "uses: actions/create-github-app-token@<h40>",
        "Authorization: Basic dXNlcjpwYXNzd29yZA==",
        '{"key": "<U>", "orderKey": "<U>"}',
        "SA_PASSWORD=YourStrong@Passw0rd",
        "'password' => 'required|string|min:8',",
        "The PIN is 6 digits long. Pin 1024 rows.",
        "Passphrase: ask the team lead",
        "agent({\n    key: '<U>',\n})",
        '{"type": "acme.core.agent.<U>", "ns__GlobalKey__c": "<U>"}',
        "| main | 0v1u<h28> |",
        "url = 'https://files.example.org/packages/f7/25/<h60>/mcp-1.21.1.tar.gz'",
        'data: "UklGR<a50>="',
        "--pass: #3dc9a8;",
        "errors.password ? 'border-red-500' : 'border-gray-300'",
        'echo "Successfully logged in to Auth0!"',
        "GetCredential(name, out string pwd, timeoutMS: 30000)",
        'GetCredential("ExternalApi", "SharedAssets")',
        'password = "mqtt-password"',
        "Linux (x86_64 / aarch64), stages (stage01 / stage02)",
        'password: "s3cr3t!", new_password="NewP@ss456", pwd="hunter2"',
        "SECRET_KEY=supersecretkeythatis32charslong!!",
        'API_KEY="base64encodedapikey"',
        "API_KEY=<a4>dEfGhIjKl<a12>",
        "postgres://lakefs:lakefs@postgres/lakefs, postgres://shop_user:shop_pass@localhost:5432/shop",
        "Bearer eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxMjM0NTY3ODkwIn0.<u43>",
        'POSTHOG_API_KEY = "phc_<a43>"',
        "docker run -v $PWD:/work pytorch:25.02-py3",
    ],
)
def test_a_look_alike_is_left_alone(template):
    assert found(draw(template)) == []


@pytest.mark.parametrize("label", ["RSA PRIVATE KEY", "PRIVATE KEY", "PGP PRIVATE KEY BLOCK"])
@pytest.mark.parametrize("size", [48, 100, 400])
def test_a_private_key_is_one_finding_however_it_is_embedded(label, size):
    key = armoured(label, size=size)
    for form in key, json.dumps(key)[1:-1], key.replace("\n", "\n    "), key.replace("\n", " "):
        assert found(f"x\n{form}\ny") == [form]


@pytest.mark.parametrize("curve", [ec.SECP256R1(), ec.SECP384R1()])
def test_a_signature_passes_and_its_key_does_not(curve):
    key = ec.derive_private_key(3**150, curve)
    signature = key.sign(b"a skill", ec.ECDSA(hashes.SHA256(), deterministic_signing=True))
    private = key.private_bytes(
        forms.Encoding.DER, forms.PrivateFormat.TraditionalOpenSSL, forms.NoEncryption()
    )
    signature, private = (base64.b64encode(data).decode() for data in (signature, private))
    assert found(json.dumps({"sig": signature, "secret": private})) == [private]


def test_no_lines_of_a_certificate_are_secret():
    for size in range(380, 430):
        lines = armoured("CERTIFICATE", size, size).split("\n")
        pieces = ("\n".join(lines[start:]) for start in range(len(lines)))
        assert not any(Finder().find(piece, is_piece=True) for piece in pieces)


@pytest.mark.parametrize("around", ["§", "§\n", "`§`", "§\nmore", "value: §"])
def test_a_lone_token_at_the_start_of_a_text(around):
    value = draw("<a32>", 1)
    assert found(around.replace("§", value)) == [value]


def test_hints_skip_no_page_that_holds_a_secret(monkeypatch):
    texts = [case.text for name in ("tuned.txt", "jotted.json") for case in cases(name, 0)]
    with_hints = [Finder().find(text) for text in texts]
    monkeypatch.setattr(Page, "may_hold", lambda page, pattern: True)
    assert [Finder().find(text) for text in texts] == with_hints


@pytest.mark.parametrize(
    "unit", ["key=", "pw 1 ", 'password="', "://a:", "{{secret:", "pin: ", "root / ", "A_LIST=a,", "u:root:"]
)
def test_a_secret_after_a_long_repetitive_line(unit):
    assert found(f"{unit * 10_000}\nAPI_KEY={TOKEN}") == [TOKEN]


def test_own_patterns():
    assert found("é badge 4711, CORP-12", patterns=[r"badge (\d+)", r"CORP-\d+", "z*"]) == ["4711", "CORP-12"]
    assert found("code={{secret:CODE}}", patterns=[r"code=(\S+)"]) == []


def test_a_bad_pattern_is_named(capfd):
    with pytest.raises(MemsyncError, match=r"'\(\?<=x\)y' is not valid"):
        Finder(patterns=["(?<=x)y"])
    assert capfd.readouterr().err == ""


def test_a_released_value_alone_is_let_through():
    other = draw("ghp_<a36>", 1)
    assert found(f"{TOKEN} {other}", allowed=[fingerprint(TOKEN)]) == [other]


def test_known_values_are_found_anywhere_unless_they_are_ordinary():
    value = draw("<h32>")
    text = f"commit {value} of my-app-2 in production, /srv/app1"
    finder = Finder(known=["production", "my-app-2", "/srv/app1", "of", ""])
    assert finder.find(text) == []
    finder.learn([value])
    assert finder.find(text) == [(7, 39, "known")]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("padding", [b"\x89\x00", b"\x89\x00\xff"])
def test_text_inside_a_binary(encoding, padding):
    password = draw("<W>é<d3>")
    assert Finder().find_in_bytes(padding + TOKEN.encode(encoding) + b"\xff")
    assert Finder(known=[password]).find_in_bytes(padding + password.encode(encoding) + b"\xff")
    assert not Finder(allowed=[fingerprint(TOKEN)]).find_in_bytes(padding + TOKEN.encode(encoding) + b"\xff")


def test_random_and_compressed_bytes_raise_no_alarm():
    assert not Finder().find_in_bytes(random.Random(0).randbytes(3_000_000))
    assert not Finder().find_in_bytes(zlib.compress(str(list(range(100_000))).encode()))
