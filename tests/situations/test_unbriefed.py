"""An agent that no hook briefs is told in its instructions how to recall."""

CLAW, CLAUDE = ".openclaw/workspace/AGENTS.md", ".claude/CLAUDE.md"


def test_the_profile_and_the_way_to_search_reach_that_agent_alone(world):
    a, b = world.devices("ab")
    a.write(CLAUDE, "- one\n")
    a.setup(providers="claude-code,codex,openclaw")
    b.setup(providers="claude-code,zed")
    a.run("profile", "--user-name", "Sam")
    world.sync()
    for text in (a.read(CLAW), b.read(".config/zed/AGENTS.md")):
        assert text.startswith("- one\n") and "name is Sam" in text and text.count("memsync search") == 1
    before = world.commits()
    world.sync()
    assert world.commits() == before

    a.replace(CLAW, "- one\n", "- one\n- two\n")
    a.replace(CLAW, "start a session", "begin")
    assert "stays there" not in a.sync()
    b.sync()
    assert a.read(CLAUDE) == b.read(CLAUDE) == "- one\n- two\n" and "begin" in a.read(CLAW)
    assert "memsync search" not in a.read(".codex/AGENTS.md") and b"memsync search" not in world.everything()
    assert not a.pending()


def test_it_goes_into_a_workspace_that_is_a_repository_and_into_no_shared_file(world):
    (a,) = world.devices("a")
    a.write(CLAUDE, "- one\n")
    a.git("", "init", "-q", ".openclaw/workspace")
    a.path(".grok").mkdir()
    a.path(".grok/AGENTS.md").symlink_to(a.path(CLAUDE))
    a.setup(providers="claude-code,openclaw,grok")
    assert "memsync search" in a.read(CLAW) and a.read(CLAUDE) == "- one\n"
