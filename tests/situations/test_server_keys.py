"""Servers that need translating, or that would not work where they go."""

import json

from tests.sync.test_nested import is_idle
from tests.world import THREE_AGENTS, fake_token

URL = "https://mcp.example.invalid/mcp"
CODEX, GEMINI = ".codex/config.toml", ".gemini/settings.json"


def test_a_client_is_translated_and_an_edit_of_it_flows_back(world):
    a, b = world.devices("ab")
    secret = fake_token()
    entry = {"httpUrl": URL, "oauth": {"clientId": "web", "clientSecret": secret}, "trust": True}
    a.write(GEMINI, json.dumps({"mcpServers": {"wiki": entry}}))
    a.setup(providers=THREE_AGENTS)
    b.setup(providers=THREE_AGENTS)
    assert a.servers("codex")["wiki"]["oauth"] == {"client_id": "web", "client_secret": secret}
    assert a.servers()["wiki"]["oauth"] == b.servers()["wiki"]["oauth"] == {"clientId": "web"}
    status = a.told()
    assert "gemini's key trust is left out" in status and "oauth.clientSecret is left out" in status

    a.replace(CODEX, '"web"', '"app"')
    world.sync()
    assert a.servers("gemini-cli")["wiki"] == entry | {"oauth": {"clientId": "app", "clientSecret": secret}}
    assert b.servers()["wiki"]["oauth"] == {"clientId": "app"}

    for port in (8001, 8002):
        b.set_servers(wiki=b.servers()["wiki"] | {"oauth": {"clientId": "app", "callbackPort": port}})
        b.sync()
        a.sync()
        assert a.servers("codex")["wiki"]["oauth"] == {
            "client_id": "app",
            "client_secret": secret,
            "callback_port": port,
        }
    newer = fake_token()
    a.replace(GEMINI, secret, newer)
    a.sync()
    assert a.servers("codex")["wiki"]["oauth"]["client_secret"] == newer
    b.set_servers(wiki={"type": "http", "url": URL})
    b.sync()
    a.sync()
    assert a.servers("codex")["wiki"] == {"url": URL}  # it would refuse a secret without an id
    assert secret.encode() not in world.everything()
    assert a.pending() == b.pending() == []


def test_no_agent_gets_itself_and_a_server_waits_for_its_script(world):
    a, b = world.devices("ab")
    script = ".nvm/versions/node/v20.1.0/lib/node_modules/notes/index.js"
    notes = {"command": "node", "args": [str(a.write(script, ""))]}
    a.set_servers(notes=notes, codex={"command": "npx", "args": ["-y", "@openai/codex", "mcp-server"]})
    assert "it is Codex itself" in a.setup(providers="claude-code,codex")
    assert f"~/{script} is not on this device" in b.setup(providers="claude-code,codex") + b.told()
    assert (list(a.servers("codex")), list(b.servers()), b.has(CODEX)) == (["notes"], ["codex"], False)
    b.sync()
    assert is_idle(b)
    b.write(script, "")
    b.sync()
    assert b.servers("codex") == {"notes": {"command": "node", "args": [str(b.path(script))]}}
