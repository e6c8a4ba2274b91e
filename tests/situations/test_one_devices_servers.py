"""What fits only one device stays there: an app's own servers, and paths."""

import pytest

from memsync.formats.servers import Site
from memsync.formats.servers.paths import with_paths_here

AGENTS = "claude-code,codex"


def app_entries(version):
    return (
        "".join(
            f'[mcp_servers.{name}]\ncommand = "sh"\nargs = ["{version}"]\n'
            for name in ("node_repl", "cua_repl")
        )
        + f'[mcp_servers.computer-use]\ncommand = "./Codex Computer Use.app/SkyComputerUseClient-{version}"\n'
    )


def test_an_apps_own_entries_stay(world):
    a, b = world.devices("ab")
    a.write(".codex/config.toml", app_entries("mac") + '[mcp_servers.web]\ncommand = "web"\n')
    b.write(".codex/config.toml", app_entries("windows"))
    git = b.write(".config/Code/User/globalStorage/eamodio.gitlens/gk", "")
    b.set_servers(GitKraken={"command": str(git)})
    a.setup(providers=AGENTS)
    b.setup(providers=AGENTS)
    world.sync()
    assert b.read(".codex/config.toml").startswith(app_entries("windows"))
    assert (set(a.servers()), set(b.servers())) == ({"web"}, {"web", "GitKraken"})
    assert not b.pending()
    assert not any(word in world.everything() for word in (b"_repl", b"computer-use", b"GitKraken"))


def test_a_server_of_ones_own_with_such_a_name_travels(world):
    a, b = world.devices("ab")
    a.set_servers(**{"computer-use": {"command": "npx", "args": ["computer-use-mcp"]}})
    a.setup()
    b.setup()
    assert b.servers() == a.servers()


def entry(device, folder, *flags):
    root = device.path(folder)
    return {
        "command": str(root / "run"),
        "args": [str(root / "index.js"), *flags],
        "env": {"CONFIG": str(root / "config")},
    }


def clone(device, folder):
    for name in ("run", "index.js", "config"):
        device.write(f"{folder}/{name}", "")


def installed(device, folder, *flags):
    clone(device, folder)
    device.set_servers(tool=entry(device, folder, *flags))


def uses(device, folder, *flags):
    wanted = entry(device, folder, *flags)
    entries = (device.servers(agent)["tool"] for agent in ("claude-code", "codex"))
    return all({name: each[name] for name in wanted} == wanted for each in entries)


def test_each_device_keeps_the_path_to_its_own_clone(world):
    a, b = world.devices("ab")
    installed(a, "code/tool")
    installed(b, "src/tool")
    a.setup(providers=AGENTS)
    b.setup(providers=AGENTS)
    assert uses(b, "src/tool") and not b.pending()
    for editor, folder, flag in ((b, "src/tool", "--one"), (a, "code/tool", "--two")):
        installed(editor, folder, flag)
        world.sync()
        assert uses(a, "code/tool", flag) and uses(b, "src/tool", flag)
    commits = world.commits()
    world.sync()
    assert world.commits() == commits
    assert "keeps its path ~/src/tool/index.js" in b.told()


def test_a_path_is_kept_however_it_is_spelt(world):
    a, b = world.devices("ab")
    spellings = [
        "${{HOME}}/{1}/run",
        "cd {0} && ./run",
        "exec '{0}/run' -q",
        "{0}/run serve",
        "$HOME/{1}/run",
    ]
    spellings += ["file://{0}", "git+file://{0}#egg=x", "sqlite:///{0}/config", '{{"root":"{0}"}}']

    def servers(device, folder):
        words = (each.format(device.path(folder), folder) for each in spellings)
        return {f"s{number}": {"command": "sh", "args": ["-c", word]} for number, word in enumerate(words)}

    clone(a, "code/tool")
    clone(b, "src/tool")
    a.set_servers(**servers(a, "code/tool"))
    a.setup(providers=AGENTS)
    b.setup(providers=AGENTS)
    b.set_servers(**servers(b, "src/tool"))
    world.sync()
    for device, folder in ((a, "code/tool"), (b, "src/tool")):
        wanted = {name: each["args"] for name, each in servers(device, folder).items()}
        assert {name: each["args"] for name, each in device.servers().items()} == wanted
    assert "src/tool" not in a.read(".codex/config.toml")


@pytest.mark.parametrize("late", [False, True], ids=["there already", "there later"])
def test_a_path_that_works_everywhere_travels(world, late):
    a, b = world.devices("ab")
    installed(a, "v1")
    clone(b, "v1")
    a.setup(providers=AGENTS)
    b.setup(providers=AGENTS)
    installed(a, "v2")
    a.sync()
    if late:
        b.sync()
        b.sync()
        assert uses(b, "v1")
    clone(b, "v2")
    b.sync()
    assert uses(b, "v2") and "keeps its path" not in b.told()


def test_a_path_typed_here_reaches_the_other_agents_before_it_exists(world):
    (a,) = world.devices("a")
    a.set_servers(db={"command": "db", "args": [str(a.write("old.db", ""))]})
    a.setup(providers=AGENTS)
    a.set_servers(db={"command": "db", "args": [str(a.path("new.db"))]})
    a.sync()
    assert a.servers("codex")["db"]["args"] == [str(a.path("new.db"))]


@pytest.mark.parametrize(
    ("field", "current", "wanted", "written"),
    [
        ("cwd", "{{home}}/here", "{{home}}/gone", "{{home}}/here"),
        ("cwd", "{{home}}/gone", "{{home}}/lost", "{{home}}/lost"),
        ("cwd", "{{home}}", "{{home}}/less", "{{home}}/less"),
        ("cwd", "~/here", "C:\\tools\\x", "~/here"),
        ("cwd", "{{home}}/here", "/${DIR}/x", "/${DIR}/x"),
        ("command", "{{home}}/here", "/gone/other", "/gone/other"),
        ("env.URL", "{{home}}/here", "https://example.invalid/x", "https://example.invalid/x"),
        ("args", ["--dir={{home}}/here"], ["-v", "--dir=/gone"], ["-v", "--dir={{home}}/here"]),
        ("args", ["--dir={{home}}/here"], ["--log=/gone"], ["--log=/gone"]),
        ("args", ["-v", "{{home}}/here:/in"], ["-v", "/gone:/in2"], ["-v", "{{home}}/here:/in2"]),
        ("args", ["{{home}}/here"], ["{{home}}/here", "/gone"], ["{{home}}/here", "/gone"]),
        ("args", ["{{home}}/here", "-q"], ["-q"], ["-q"]),
        ("args", ["cd ~/here && a"], ["cd /gone && b"], ["cd ~/here && b"]),
        ("args", ["cd ~/here && a"], ["cd ~ && a"], ["cd ~ && a"]),
        ("args", ["node ~/here"], ["exec node /x/here 2>/dev/null"], ["exec node ~/here 2>/dev/null"]),
        ("args", ['cd "$HOME/my code"; a'], ["cd /gone; a"], ['cd "$HOME/my code"; a']),
        ("args", ["{{home}}/here"], ["{{home}}/my code"], ["{{home}}/my code"]),
        ("args", ["{{home}}/here"], ["{{home}}/here --flag"], ["{{home}}/here --flag"]),
        ("args", ["{{home}}/my code"], ["/gone - old/x y"], ["{{home}}/my code"]),
        ("env.PATH", "~/here", "~/here:/gone/here", "~/here:/gone/here"),
        ("env.DB", "file://{{home}}/my%20code?a", "file:///gone?b", "file://{{home}}/my%20code?b"),
        ("env.DB", "sqlite:///{{home}}/here", "sqlite:////gone", "sqlite:///{{home}}/here"),
        ("env.DB", "sqlite:///{{home}}/here", "sqlite:///near.db", "sqlite:///near.db"),
        ("cwd", "{{text:$}}{HOME}/here", "%USERPROFILE%/gone", "{{text:$}}{HOME}/here"),
    ],
)
def test_which_path_is_written(tmp_path, field, current, wanted, written):
    (tmp_path / "here").mkdir()
    (tmp_path / "my code").mkdir()
    assert with_paths_here(field, wanted, current, Site(str(tmp_path), None, False))[0] == written
