import json

import pytest

from memsync.redact.find import Finder, fingerprint
from memsync.redact.servers import mask_server, unmask_server
from tests.redact.cases import draw

ONE, TWO, WORD = draw("<a24>", 1), draw("<a24>", 2), draw("<w>")

# Each with the name that the secret at § gets, in a server called acme.
PLACES = [
    ({"env.ACME_TOKEN": "§"}, "ACME_TOKEN"),
    ({"env.anything": "§"}, "anything"),
    ({"env.TOKEN": "${TOKEN:-§}"}, "TOKEN"),
    ({"header.Authorization": "Bearer §"}, "ACME_AUTHORIZATION"),
    ({"header.X-API-Key": "§"}, "ACME_API_KEY"),
    ({"args": ["-y", "pkg", "--api-key", "§"]}, "ACME_API_KEY"),
    ({"args": ["--token=§"]}, "ACME_TOKEN"),
    ({"args": ["run", "-e", "DB_PASS=§", "image"]}, "DB_PASS"),
    ({"args": ["--env=DB_PASS=§"]}, "DB_PASS"),
    ({"args": ["--header", "Authorization: Bearer §"]}, "ACME_AUTHORIZATION"),
    ({"args": ["postgres://app:§@db/app"]}, "ACME_PASSWORD"),
    ({"url": "https://me:§@acme.test/mcp"}, "ACME_PASSWORD"),
    ({"only.gemini.oauth": {"clientId": "web", "clientSecret": "§", "port": 1}}, "ACME_CLIENT_SECRET"),
]
RANDOM_PLACES = [
    ({"env.ROUTING_KEY": "§"}, "ROUTING_KEY"),
    ({"env.SESSION_ID": "§"}, "SESSION_ID"),
    ({"env.CREDENTIALS_BASE64": "§"}, "CREDENTIALS_BASE64"),
    ({"args": ["-u", "admin", "-p", "§"]}, "ACME_SECRET"),
    ({"args": ["-k", "§"]}, "ACME_SECRET"),
    ({"url": "https://acme.test/§"}, "ACME_TOKEN"),
    ({"url": "https://acme.test/v1?config=§"}, "ACME_CONFIG"),
    ({"url": "https://acme.test/mcp?apiKey=§&v=1"}, "ACME_API_KEY"),
    ({"url": "https://acme.test/s/§/mcp"}, "ACME_TOKEN"),
    ({"args": ["-c", "API_TOKEN=§ exec {{home}}/server"]}, "API_TOKEN"),
    ({"args": ["--config", '{"apiKey":"§"}']}, "ACME_API_KEY"),
]


def filled(fields, value):
    return json.loads(json.dumps(fields, ensure_ascii=False).replace("§", value))


def mask(fields, values=None, before=None, **options):
    return mask_server("acme", fields, Finder(**options), values or {}, before or {})


def test_a_token_that_is_a_whole_argument():
    value = draw("<a32>", 1)
    assert mask({"args": ["server", value]})[1] == {"ACME_SECRET": value}


@pytest.mark.parametrize(
    ("place", "name", "value"),
    [(*row, ONE) for row in PLACES + RANDOM_PLACES] + [(*row, WORD) for row in PLACES],
)
def test_a_secret_through_its_life(place, name, value):
    fields = filled(place, value)
    masked, values = mask(fields)
    assert (masked, values) == (filled(place, f"{{{{secret:{name}}}}}"), {name: value})
    assert mask(masked, known=[value]) == (masked, {})
    assert unmask_server(masked, values) == (fields, [])
    assert mask(filled(place, TWO), values, masked) == (masked, {name: TWO})
    assert mask(fields, values, masked, allowed=[fingerprint(value)]) == (fields, {})

    written, lacking = unmask_server(masked, {})
    assert lacking == [name]
    assert f"${{{name}}}" in json.dumps(written)
    assert mask(written, {}, masked) == (masked, {})
    assert mask(filled(place, WORD), {}, masked) == (masked, {name: WORD})


@pytest.mark.parametrize(
    "fields",
    [
        {"env.LOG_LEVEL": "debug", "env.PORT": "8080", "env.FAST": "true", "env.EMPTY": "", "env.N": 3},
        {"env.AWS_REGION": "eu-west-1", "env.LLM": "gpt-4o-mini", "env.MAX_TOKENS": "4096"},
        {"env.DATA": "{{home}}/data", "env.CREDENTIALS": "/etc/sa.json", "env.BIN": "C:\\Tools\\x.exe"},
        {"env.API": "https://api.acme.test/v1", "header.Content-Type": "application/json"},
        {"env.TOKEN": "${TOKEN}", "env.KEY": "${input:key}", "env.SECRET": "{file:~/s}"},
        {"env.LEVEL": "${LEVEL:-info}", "header.Authorization": "Bearer ${TOKEN}"},
        {"args": ["-e", "TOKEN", "--token-file", "t.txt", "--no-auth", "pkg", "--api-key", "<your-key>"]},
        {"transport": "stdio", "command": "npx", "timeout": 30, "_hint": ONE + TWO},
    ],
)
def test_harmless_values_and_references_stay(fields):
    assert mask(fields) == (fields, {})


@pytest.mark.parametrize(
    "fields",
    [
        {"env.DATABASE_URL": "postgres://app:§@db/app"},
        {"env.DATABASE_URL": "postgres://app:§@${HOST}/app"},
        {"env.SECRET": "${PREFIX}§"},
        {"env.THING": "${PREFIX}:§"},
        {"env.PASSWORD": "/§"},
        {"header.Cookie": "a=§; b=${B}"},
        {"args": ["--password", "${PW:-§}"]},
        {"only.codex.extra": {"env": {"THING": "§"}}},
    ],
)
@pytest.mark.parametrize("value", [ONE, draw("<W><d2>!")])
def test_a_secret_among_other_text(fields, value):
    masked, values = mask(filled(fields, value))
    assert value not in json.dumps(masked)
    assert mask(masked) == (masked, {})
    assert unmask_server(masked, values) == (filled(fields, value), [])


def test_a_device_that_lacks_the_key_can_edit_the_arguments():
    masked, _ = mask({"args": ["pkg", "--api-key", ONE]})
    written, _ = unmask_server(masked, {})
    edited = {"args": ["-y", "pkg@2", *written["args"][1:]]}
    assert mask(edited, {}, masked) == ({"args": ["-y", "pkg@2", *masked["args"][1:]]}, {})


def test_the_users_own_reference_to_a_masked_variable_stays_one():
    masked, _ = mask({"env.TOKEN": ONE, "args": ["--token", "${TOKEN}"]})
    assert mask(unmask_server(masked, {})[0], {}, masked) == (masked, {})


def test_names_do_not_depend_on_the_order_of_fields():
    fields = {"args": ["--token", ONE], "env.ACME_TOKEN": TWO}
    assert (
        mask(fields)[1] == mask(dict(reversed(fields.items())))[1] == {"ACME_TOKEN": TWO, "ACME_TOKEN_2": ONE}
    )


def test_a_value_keeps_its_name_when_it_moves():
    before, values = mask({"args": ["--token", WORD]})
    assert mask({"args": ["-t", WORD]}, values, before) == ({"args": ["-t", before["args"][1]]}, values)
