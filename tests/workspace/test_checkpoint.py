import json
import subprocess
import time

import pytest

from tests.redact.cases import draw
from tests.workspace.conftest import MEMORY, listed
from tests.world import PROGRAM, fake_token


def test_a_branchs_work_is_recorded_in_all_three_files(project):
    project.do("switch", "-qc", "feat/login-form")
    project.write("src/form.py", "x\n")
    project.save("Add the form")
    project.append("README.md", "More\n")
    project.write("new file.txt", "x\n")
    project.ws("checkpoint", cwd="src")
    page, files = (
        project.page("active-work/feat-login-form"),
        ["`README.md`", "`new file.txt`", "`src/form.py`"],
    )
    assert page.startswith("# Active Work — Branch: `feat/login-form`\n")
    assert listed(page, "Task") == ["Feature: login form _(refine in session)_"]
    assert listed(page, "Touched files") == files
    assert listed(project.page("current"), "In progress") == [
        "[`active-work/feat-login-form.md`](./active-work/feat-login-form.md) — Feature: login form"
    ]
    heading = f"[{time.strftime('%Y-%m-%d')}] [feat-login-form] [feat] Feature: login form"
    assert listed(project.page("log"), heading) == [*files, "commit: `Add the form`"]
    assert "No entries" not in project.page("log")
    assert "No problems" in project.ws("lint")


def test_nothing_changes_when_nothing_changed(project):
    project.hook()
    assert project.do("status", "--porcelain") == ""
    project.write("a.py", "x\n")
    project.hook()
    project.save("Add a")
    project.hook()
    assert listed(project.page("log"), "[2") == ["`a.py`", "commit: `Add a`"]
    project.save("Only the memory")
    before = project.memory_files()
    project.hook()
    project.remove(project.home / ".local/state/memsync/workspace")
    project.hook()
    assert project.memory_files() == before


@pytest.mark.installed  # a fork keeps the time zone that it started with
def test_a_new_day_logs_only_new_work(project):
    project.write("a.py", "x\n")
    project.hook(env={"TZ": "AAA+12"})
    first = project.page("log")
    project.hook(env={"TZ": "BBB-12"})
    assert project.page("log") == first
    project.write("b.py", "x\n")
    project.hook(env={"TZ": "BBB-12"})
    assert project.page("log").startswith(first)
    assert listed(project.page("log")[len(first) :], "[2") == ["`b.py`"]


def test_pulled_commits_are_not_this_clones_work(project):
    project.hook()
    project.do("clone", "-q", ".", "../other")
    project.write("../other/theirs.py", "x\n")
    project.commit("../other")
    project.do("pull", "-q", "../other", "main")
    project.hook()
    assert project.do("status", "--porcelain") == ""


def test_what_people_wrote_stays(project):
    mine = "Prose.\n\n- `a.py`: the hard part\n- ask about caching\n- `b.py`\n  - needs a test\n- `gone.py`\n"
    fenced = "```\n## Touched files\n- `example`\n```\n"
    project.write(
        f"{MEMORY}/active-work/main.md", f"## Task\n\n- Ship it\n\n## Touched files\n\n{mine}\n{fenced}"
    )
    project.write(f"{MEMORY}/current.md", "## In progress\n\n- The migration\n  goes on\n\n## Next steps\n")
    for name in "abc":
        project.write(f"{name}.py", "x\n")
    project.hook()
    assert project.page("active-work/main").endswith(f"{mine.replace('gone', 'c')}\n{fenced}")
    assert project.page("current") == (
        "## In progress\n\n- The migration\n  goes on\n"
        "- [`active-work/main.md`](./active-work/main.md) — Ship it\n\n## Next steps\n"
    )
    project.replace(f"{MEMORY}/active-work/main.md", "Ship it", "Ship it twice")
    project.replace(f"{MEMORY}/log.md", "[chore] Ship it", "[fix] Reworded")
    project.hook()
    assert project.page("current").count("Ship it") == project.page("current").count("Ship it twice") == 1
    project.write("d.py", "x\n")
    project.hook()
    assert listed(project.page("log"), "[2") == [f"`{name}.py`" for name in "abcd"]


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n").rstrip(),
        lambda text: text.replace("\n- ", "\n* ").replace("_none_", "*none*").replace("\n", "  \n"),
        lambda text: text.replace("Touched files", "Touched Files ##").replace("In progress", "In Progress:"),
    ],
)
def test_files_as_editors_save_them(project, saved):
    project.write("a.py", "x\n")
    project.hook()
    names = [f"{MEMORY}/{name}.md" for name in ("active-work/main", "current", "log")]
    for name in names:
        project.write(name, saved(project.read(name)))
    before = [project.read(name) for name in names]
    project.write("b.py", "x\n")
    project.hook()
    page, current, log = after = [project.read(name) for name in names]
    assert current == before[1]
    assert [text.count(file) for text in (page, log) for file in ("a.py", "b.py")] == [1] * 4
    assert [text.count("## ") for text in after] == [text.count("## ") for text in before]
    assert all(text.count("\r\n") in (0, text.count("\n")) for text in after)


def test_a_subject_that_is_nothing_but_a_token_is_hidden(project):
    project.write("a.txt", "x\n")
    project.save(draw("<a32>", 1))
    project.ws("checkpoint")
    assert any(b"commit: `(hidden)`" in data for data, _ in project.memory_files().values())


def test_no_secret_and_no_path_of_this_machine_is_written(project):
    tokens = [fake_token() for _ in range(3)]
    project.write(project.home / ".config/memsync/config.toml", '[secrets]\npatterns = ["quince-\\\\d+"]\n')
    project.do("switch", "-qc", f"fix/use-{tokens[0]}")
    project.write(f"keys/{tokens[1]}.txt", "x\n")
    project.save(
        f"Use {tokens[2]} in {project.path('src')} and {project.home}/x, <private>medlar</private> quince-12"
    )
    project.ws("checkpoint")
    written = "".join(
        name.split(MEMORY)[1] + data.decode() for name, (data, _) in project.memory_files().items()
    )
    for hidden in (*(token[4:] for token in tokens), str(project.home), "medlar", "quince"):
        assert hidden not in written
    assert "commit: `Use (hidden) in ./src and ~/x, (hidden) (hidden)`" in written
    assert "No problems" in project.ws("lint")


def test_odd_branches_each_get_a_file_of_their_own(project):
    branches = [
        "feat/a",
        "feat-a",
        "TEMPLATE",
        "con",
        "功能",
        "修复",
        "x`y`$(z)",
        "fix/<!--",
        "a/" * 140 + "b",
    ]
    template = project.page("active-work/TEMPLATE")
    project.write("a.py", "x\n")
    for branch in branches:
        project.do("switch", "-qc", branch)
        project.ws("checkpoint")
    assert len(list(project.path(f"{MEMORY}/active-work").iterdir())) == len(branches) + 1
    assert len(listed(project.page("current"), "In progress")) == len(branches)
    assert project.page("active-work/TEMPLATE") == template
    assert "No problems" in project.ws("lint")


@pytest.mark.installed
def test_odd_file_names_stay_text(project):
    for name in ("a`b.py", "x\n## Notes", "[l](gone.md)", "é.py"):
        project.write(name, "x\n")
    project.ws("checkpoint", env={"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"})
    expected = ["`[l](gone.md)`", "`` a`b.py ``", "`x ## Notes`", "`é.py`"]
    assert listed(project.page("active-work/main"), "Touched files") == expected
    assert "No problems" in project.ws("lint")


def test_long_lists_are_summed_up(project):
    for number in range(130):
        project.write(f"many/{number}.txt", "x\n")
    project.hook()
    touched = listed(project.page("active-work/main"), "Touched files")
    assert (len(touched), touched[-1]) == (101, "_and 30 more_")
    assert listed(project.page("log"), "[2") == ["changed 130 files (see active-work Touched files)"]
    project.remove("many")
    project.hook()
    assert listed(project.page("active-work/main"), "Touched files") == ["_none_"]


def test_an_unborn_branch(empty):
    empty.ws("init", "codex")
    empty.hook()
    assert listed(empty.page("active-work/main"), "Touched files") == ["`AGENTS.md`"]


def test_a_detached_worktree_named_by_the_hooks_input(project):
    project.do("worktree", "add", "-q", "--detach", "../side")
    project.write("../side/a.py", "x\n")
    project.commit("../side")
    project.hook(stdin=json.dumps({"cwd": str(project.path("../side"))}))
    assert listed(project.read(f"../side/{MEMORY}/active-work/local.md"), "Touched files") == ["`a.py`"]
    assert project.do("status", "--porcelain") == ""


def test_nothing_is_written_during_a_merge(project):
    project.do("switch", "-qc", "side")
    project.write("a.py", "x\n")
    project.save()
    project.do("switch", "-q", "main")
    project.do("merge", "--no-ff", "--no-commit", "side")
    assert "under way" in project.ws("checkpoint")
    assert MEMORY not in project.do("status", "--porcelain")


def test_two_branches_checkpoints_merge(project):
    for branch in ("one", "two"):
        project.do("switch", "-qc", branch, "main")
        project.write(f"{branch}.py", "x\n")
        project.hook()
        project.save()
    project.do("merge", "one", "-m", "Merge")
    assert len(listed(project.page("current"), "In progress")) == project.page("log").count("\n## ") == 2


@pytest.mark.parametrize(
    "stdin", ["", "not json", "[1]", '{"cwd": 5}', '{"cwd": "/no/such"}', "[" * 100_000], ids=len
)
def test_a_hook_takes_any_input(project, stdin):
    project.write("a.py", "x\n")
    project.hook(stdin=stdin)
    assert "`a.py`" in project.page("log")


def test_a_hook_does_nothing_without_a_workspace(empty):
    empty.write("a.py", "x\n")
    before = empty.files()
    empty.hook()
    assert empty.files() == before
    assert "workspace init" in empty.ws("checkpoint", code=1)


def test_a_file_that_cannot_be_read_is_left_and_tried_again(project):
    project.write(f"{MEMORY}/log.md", b"caf\xe9\n")
    project.write("a.py", "x\n")
    project.hook()
    assert "log.md: not UTF-8" in (project.home / ".local/state/memsync/hooks.log").read_text()
    assert "not UTF-8" in project.ws("checkpoint", code=1)
    project.write(f"{MEMORY}/log.md", "café\n")
    project.hook()
    assert listed(project.page("log"), "[2") == ["`a.py`"]


def test_concurrent_hooks_write_once(project):
    project.write("a.py", "x\n")
    options = {"cwd": project.path(""), "env": project.environment, "stdin": subprocess.DEVNULL}
    hooks = [subprocess.Popen([PROGRAM, "hook", "checkpoint"], **options) for _ in range(4)]
    assert [hook.wait() for hook in hooks] == [0] * 4
    assert project.page("log").count("\n## ") == project.page("log").count("a.py") == 1
    assert ".tmp" not in project.do("status", "--porcelain", "-uall")
