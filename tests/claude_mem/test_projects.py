"""Which project a row belongs to, and whether it may leave."""

import pytest

OTHER = "git@git.example.invalid:other/api.git"


def test_one_repository_under_two_folder_names_is_one_project(world, pair):
    a, b = pair
    a.device.project("code/api")
    b.device.project("src/backend")
    a.observe("main")
    a.observe("worktree", project="api/fix", session="s2")
    b.observe("back", project="backend", session="s3")
    world.sync()
    assert a.column("project") == ["api", "api", "api/fix"]
    assert b.column("project") == ["backend", "backend", "backend/fix"]
    a.sql("UPDATE observations SET merged_into_project = 'api' WHERE project = 'api/fix'")
    world.sync()
    assert (a.column("project"), b.column("project")) == (["api", "api", "api/fix"], ["backend"] * 3)
    assert [each.device.json("sync")["changes"] for each in pair] == [[], []]


def test_rows_follow_a_clone_that_is_made_later(world, pair):
    a, b = pair
    a.device.project("code/api")
    a.observe("row")
    world.sync()
    assert b.column("project") == ["api"]
    b.device.run("claude-mem", "import", "--full")
    b.device.project("src/backend")
    b.device.sync()
    b.device.sync()
    a.device.sync()
    assert (a.column("project"), b.column("project")) == (["api"], ["backend"])


def test_two_repositories_with_one_folder_name_stay_apart(world, pair):
    a, b = pair
    a.device.project("code/api")
    b.device.project("code/api", OTHER)
    a.observe("row")
    world.sync()
    assert b.column("project") == ["git.example.invalid:team:api"]


@pytest.mark.parametrize(
    ("pattern", "checkouts"),
    [
        ("git.example.invalid/other/*", {"work/api": OTHER}),
        ("git.example.invalid/other/*", {"work/api": OTHER, "code/api": "git@git.example.invalid:me/api"}),
        ("git.example.invalid/other/*", {}),
        ("git.example.invalid/other/api", {"code/api": "git@git.example.invalid:me/api"}),
        ("api", {}),
    ],
)
def test_rows_that_are_or_may_be_of_a_kept_project_stay(world, plugin, pattern, checkouts):
    a = plugin("a")
    a.device.configure(f"[projects]\nkeep_local = ['{pattern}']")
    for folder, url in checkouts.items():
        a.device.project(folder, url)
    a.device.project("code/web", "git@git.example.invalid:me/web")
    a.observe("hidden-row")
    a.observe("hidden-worktree", project="api/fix", session="s2")
    a.observe("hidden-merged", merged_into_project="web")
    a.observe("open-row", project="web", session="s3")
    a.device.sync()
    assert b"open-row" in world.everything()
    assert b"hidden-" not in world.everything()
    a.reset()
    a.device.sync()
    assert len(a.titles()) == 4
    assert b"hidden-" not in world.everything()


def test_naming_a_project_lets_its_rows_go(world, pair):
    a, b = pair
    a.device.configure("[projects]\nkeep_local = ['~/work']")
    a.observe("one", "two", project="scratch")
    assert '"scratch" = "scratch" under [projects.names]' in a.device.sync() + a.device.told()
    a.device.configure('[projects.names]\n"scratch" = "scratch"')
    world.sync()
    assert a.titles() == b.titles() == ["one", "two"]
    b.delete("one")
    world.sync()
    assert a.titles() == ["two"]


def test_setup_lists_a_project_that_only_claude_mem_knows_and_can_leave_it_out(world, plugin):
    a = plugin("a", join=False)
    a.observe("hidden-row", project="diary")
    assert "diary  (claude-mem)  (1 item)" in a.device.run(
        "setup", world.remote, "--providers", "codex", "--dry-run"
    )
    a.device.setup("--exclude-project", "diary")
    assert b"hidden-row" not in world.everything()


def test_a_sync_of_one_project_leaves_the_others_rows_for_later(world, pair):
    a, b = pair
    a.device.project()
    a.observe("api row")
    a.observe("web row", project="web", session="s2")
    a.device.run("sync", "--project", cwd="code/api")
    b.device.sync()
    assert b.titles() == ["api row"]
    world.sync()
    assert b.titles() == ["api row", "web row"]
