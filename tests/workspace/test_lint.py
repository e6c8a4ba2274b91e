from tests.workspace.conftest import MEMORY, listed


def found(project, *options):
    done = project.json("workspace", "lint", *options, code=1)
    return {
        (each["kind"], each["path"].removeprefix(f"{MEMORY}/"), each["line"]) for each in done["problems"]
    }


def test_broken_links_and_orphans(project):
    project.append(f"{MEMORY}/index.md", "[a](./domains/a.md#top) [later](./vision.md)\n")
    project.write(
        f"{MEMORY}/domains/a.md",
        "[near](b%20c.md) [top](./log.md 'Log') [code](../../../README.md) [w](https://a.invalid) [h](#h)\n"
        "`[no](no.md)` <!-- [no](no.md) -->\n```\n[no](no.md)\n```\n[gone](gone.md)\n\n[ref]: ./lost.md\n",
    )
    project.write(f"{MEMORY}/domains/b c.md", "B\n")
    project.write(f"{MEMORY}/features/x (y).md", "[itself](<x (y).md>)\n")
    project.write(f"{MEMORY}/patterns.md", "P\n")
    project.remove(f"{MEMORY}/.version")
    broken = {("broken-link", "domains/a.md", 6), ("broken-link", "domains/a.md", 8)}
    fixable = {("orphan", "features/x (y).md", 0), ("orphan", "patterns.md", 0), ("missing", ".version", 0)}
    assert found(project) == broken | fixable
    assert found(project, "--fix") == broken
    assert listed(project.page("index"), "Lazy files") == ["[`patterns.md`](./patterns.md)"]


def test_stale_files_go_only_when_their_text_is_safe(project):
    for branch in ("merged", "elsewhere", "unsaved"):
        if branch != "merged":
            project.save()
        project.do("switch", "-qc", f"feat/{branch}")
        project.write(f"{branch}.py", "x\n")
        project.ws("checkpoint")
    project.do("switch", "-qC", "main")
    project.do("update-ref", "refs/remotes/origin/feat/elsewhere", "HEAD")
    project.do("branch", "-qD", "feat/merged", "feat/elsewhere", "feat/unsaved")
    unsaved = {("stale", "active-work/feat-unsaved.md", 0)}
    text = project.page("active-work/feat-unsaved")
    assert found(project) == unsaved | {("stale", "active-work/feat-merged.md", 0)}
    assert found(project, "--fix") == unsaved
    assert "No problems" in project.ws("lint", "--fix", "--yes")
    (line,) = listed(project.page("current"), "In progress")
    assert "elsewhere" in line
    assert [path.read_text() for path in project.home.glob("**/backups/**/*unsaved.md")] == [text]


def test_an_unreadable_index_is_named_and_makes_no_orphans(project):
    project.write(f"{MEMORY}/patterns.md", "P\n")
    project.write(f"{MEMORY}/index.md", "# Index\n".encode("utf-16"))
    assert found(project, "--fix") == {("unreadable", "index.md", 0)}
