"""How to provoke each warning that advises a command. A row names the function that gives the advice."""

import inspect
import json
import shutil
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

from memsync.places.projects.newcomers import VARIABLE
from tests.automate.test_agreement import clone
from tests.exchange.test_refused_rewrite import BARE
from tests.released.fleet import Member
from tests.situations import test_claims as claims
from tests.situations import test_two_projects as projects
from tests.situations.test_spaces import second_remote
from tests.trust.helpers import RULES, phrase
from tests.trust.test_carrying import fleet, key_on, server
from tests.trust.test_new_keys import key_in, refusing
from tests.world import API, Device, fake_token

SETTINGS, CODEX = ".claude/settings.json", ".codex/config.toml"
LINES = "".join(f"- line {number}\n" for number in range(40))


@dataclass
class Warned:
    device: Device
    phrase: str
    shown_by: str = "status"
    said: str = ""  # if only the command that provoked it shows the warning
    cwd: str = ""
    env: dict | None = None
    stdin: str = ""
    asks: bool = False  # the command asks whether to go ahead
    run_on: Device | None = None  # if the warning says to run it elsewhere
    first: Callable = lambda: None  # what else the warning says to do, before its command
    then: Callable = lambda: None  # and after it
    has_worked: Callable = lambda: True  # for a warning that would be gone anyway

    def look(self):
        done = self.device.process(*self.shown_by.split(), cwd=self.cwd, env=self.env)
        assert done.stdout and "Traceback" not in done.stderr, done.stderr
        return done.stdout + done.stderr


class Row(NamedTuple):
    site: str
    commands: int  # how many the warning offers; each is tried
    provoke: Callable
    fixtures: list[str]


ROWS = []


def row(site, commands=1):
    return lambda provoke: ROWS.append(Row(site, commands, provoke, [*inspect.signature(provoke).parameters]))


def alone(world, *options, **more):
    (a,) = world.devices("a")
    a.write(RULES, "- one\n")
    a.setup(*options, **more)
    return a


def pair(world, files=None):
    a, b = world.devices("ab")
    for name, text in (files or {}).items():
        a.write(name, text)
    a.setup()
    b.setup()
    world.sync()
    return a, b


# Secrets


def lacking_a_key(world):
    a, b = pair(world)
    a.set_servers(s=server(fake_token()))
    world.sync()
    return b


@row("places/values/advice.py:tell_lacking")
def a_server_lacks_its_key(world):
    return Warned(lacking_a_key(world), "lacks the secret", stdin=fake_token())


@row("places/values/advice.py:tell_lacking")
def a_space_lacks_a_key(world):
    (a, b), work = pair(world), second_remote(world)
    for device in (a, b):
        device.project("code/billing", claims.ACME)
        device.run("setup", work.remote, *claims.CLAIM)
    a.run("devices", "trust", b.json("status", "--space", "dayjob")["device"]["id"], "--space", "dayjob")
    a.write(f"{a.memory('code/billing')}/deploy.md", f"token: {fake_token()}\n")
    for device in (a, b):
        device.run("sync", "--space", "dayjob")
    return Warned(b, "lacks the secret", "status --space dayjob", stdin=fake_token())


@row("sync/render.py:_why_not")
def a_setting_lacks_its_value(world):
    _, b = pair(world, {SETTINGS: json.dumps({"env": {"GH_TOKEN": fake_token()}})})
    return Warned(b, "lacks the secret", stdin=fake_token())


@row("places/values/advice.py:_tell_unsent")
def an_odd_value_is_not_carried(world):
    _, _, b = fleet(world, "ab")
    b.set_servers(s=server("expired-ask-bob"))
    b.sync()
    return Warned(b, "did not look like")


@row("trust/carrying.py:_take", 2)
def a_shared_value_waits(world):
    _, a, b = fleet(world, "ab")
    b.configure("[trust]\napprove_all = true")
    a.set_servers(s=server(fake_token()))
    world.sync()
    return Warned(b, "was shared, and waits", has_worked=lambda: key_on(b))


@row("sync/plan.py:_ask_about_overwrite", 2)
def a_line_with_a_value_was_written_over(world):
    a, b = pair(world)
    script = f"{a.skill('k')}/run.sh"
    a.write(script, f'#!/bin/sh\nTOKEN="{fake_token()}"\necho\n')
    world.sync()
    b.write(script, "#!/bin/sh\nexport GH=changeme\necho\n")
    world.sync()
    return Warned(a, "wrote over the line")


@row("sync/plan.py:_question", 2)
def a_file_with_a_secret_was_deleted_elsewhere(world):
    a, b = pair(world, {f".claude/rules/{name}.md": f"- {name}\n" for name in "wxyz"})
    b.append(".claude/rules/x.md", f"key: {fake_token()}\n")
    world.sync()
    a.remove(".claude/rules/x.md")
    world.sync()
    return Warned(b, "was deleted")


@row("places/staying.py:tell_what_stays")
def an_ignored_file_was_published(world):
    a = alone(world)
    skill = a.skill("deploy")
    a.write(f"{skill}/out/x", "made\n")
    a.sync()
    a.write(f"{skill}/.gitignore", "out/\n")
    a.sync()
    return Warned(a, "in the repository already", asks=True)


@row("places/staying.py:tell_what_stays")
def a_credential_was_published(world, release, tree):
    a = Member(world, "a", release)
    a.write(f"{a.skill('deploy')}/.token", phrase().replace("-", ""))
    a.setup()
    a.install(tree)
    return Warned(a, "Replace that credential", asks=True)


# Differences and deletes


@row("sync/conflicts.py:_question", 3)
def a_line_was_changed_twice(world):
    a, b = pair(world, {RULES: "- use tabs\n"})
    a.write(RULES, "- use two spaces\n")
    b.write(RULES, "- use four spaces\n")
    world.sync()
    return Warned(a, "changed the same line")


@row("sync/first_sight.py:_question", 2)
def two_servers_have_one_name(world):
    a, b = world.devices("ab")
    for device in (a, b):
        device.set_servers(s={"command": device.name})
        device.setup()
    return Warned(b, "differs from")


@row("sync/instructions.py:_question", 4)
def two_agents_instructions_differ(world):
    (a,) = world.devices("a")
    a.write(RULES, "- one\n")
    a.write(".codex/AGENTS.md", "- two\n")
    a.setup(providers="claude-code,codex")
    said = a.run("resolve").replace(a.json("diff")["pending"][0]["diff"], "")
    return Warned(a, "kept apart", "resolve", said)


@row("sync/deletes.py:_question", 2)
def many_files_vanished(world):
    a, _ = pair(world, {f".claude/rules/{name}.md": f"- {name}\n" for name in "uvwxyz"})
    for name in "uvwxy":
        a.remove(f".claude/rules/{name}.md")
    a.sync()
    return Warned(a, "vanished")


@row("sync/edits.py:_question", 2)
def a_file_lost_most_of_its_lines(world):
    a, _ = pair(world, {RULES: LINES})
    a.write(RULES, "- line 0\n")
    a.sync()
    return Warned(a, "went from 40 lines")


@row("sync/old_copies/sort_out.py:_question", 2)
def git_took_back_an_arrival(world):
    a, b = pair(world, {RULES: "- one\n"})
    a.git(".claude", "init", "-q")
    a.commit(".claude")
    b.append(RULES, "- two\n")
    world.sync()
    a.git(".claude", "checkout", ".")
    a.sync()
    return Warned(a, "has taken back")


@row("sync/old_copies/undone.py:_note")
def another_device_undid_an_edit(world):
    a, b = pair(world, {RULES: "- one\n"})
    a.append(RULES, "- two\n")
    world.sync()
    b.write(RULES, "- one\n")
    b.sync()
    return Warned(a, "undid a change", said=a.sync(), has_worked=lambda: "- two" in a.read(RULES))


@row("sync/old_copies/undone.py:_note")
def another_device_deleted_a_new_skill(world):
    a, b = pair(world)
    for name in "xyz":
        skill = a.skill(name)
    world.sync()
    b.remove(skill)
    b.sync()
    return Warned(a, "undid a change", said=a.sync(), has_worked=lambda: a.has(f"{skill}/SKILL.md"))


@row("sync/withheld.py:_question", 2)
def a_folder_vanished_before_its_edit_left(world):
    a = alone(world)
    a.write(".claude/rules/x.md", "- x\n")
    a.run("pull")
    a.remove(".claude/rules")
    a.sync()
    return Warned(a, "is not published")


@row("places/added/find.py:_question", 2)
def an_added_folder_has_files_of_its_own(world):
    a, b = pair(world)
    a.write("notes/a.md", "a\n")
    b.write("notes/b.md", "b\n")
    a.run("add", "notes")
    b.sync()
    return Warned(b, "~/notes")


@row("sync/pointers.py:settle_doubles", 2)
def an_agent_loads_one_text_twice(world):
    (a,) = world.devices("a")
    a.project()
    a.write("code/api/QWEN.md", "This is the API.\n")
    a.commit("code/api")
    a.run("init", "--providers", "codex,qwen-code", "--yes", cwd="code/api")
    return Warned(a, "loads the same text", cwd="code/api")


# Restrictions and settings


@row("places/settings/approval.py:_question", 2)
def a_setting_loosens(world):
    a, b = pair(world, {SETTINGS: '{"permissions": {"allow": ["Bash(ls)"]}}'})
    a.write(SETTINGS, '{"permissions": {"allow": ["Bash(ls)", "Bash(*)"]}}')
    world.sync()
    return Warned(b, "waits here")


@row("sync/looser/lifts.py:_question", 2)
def a_restriction_was_lifted_elsewhere(world):
    a, b = world.devices("ab")
    a.write(CODEX, '[mcp_servers.db]\ncommand = "db"\ndisabled_tools = ["drop"]\n')
    for device in (a, b):
        device.setup(providers="codex")
    a.write(CODEX, '[mcp_servers.db]\ncommand = "db"\n')
    world.sync()
    return Warned(b, "server db")


@row("sync/looser/judge.py:_decide", 2)
def a_tracked_copy_allows_more(world):
    (a,) = world.devices("a")
    a.project()
    a.write("code/api/.mcp.json", '{"mcpServers": {"db": {"command": "db"}}}')
    a.run("init", "--providers", "claude-code,codex", "--yes", cwd="code/api")
    a.commit("code/api")
    a.write(SETTINGS, '{"permissions": {"deny": ["mcp__db__drop"]}}')
    a.sync(cwd="code/api")
    return Warned(a, "more than", cwd="code/api")


@row("sync/looser/judge.py:_decide")
def the_users_own_copy_allows_more(world):
    (a,) = world.devices("a")
    skill = a.skill("ship")
    a.setup(providers="claude-code,gemini-cli")
    a.remove(skill)
    a.path(skill).symlink_to(a.path(".agents/skills/ship"))
    a.replace(f"{skill}/SKILL.md", "description:", "disable-model-invocation: true\ndescription:")
    a.sync()
    return Warned(a, "your own copy")


# Projects and spaces


@row("places/agreement.py:work_tree")
def a_clones_config_waits(world):
    a = alone(world, providers="claude-code,codex")
    clone(a)
    a.opened("p")
    warned = Warned(a, "To agree", said=a.run("status"), cwd="p")
    warned.then = lambda: setattr(warned, "cwd", "")
    return warned


def with_a_new_project(world):
    a = alone(world)
    del a.environment[VARIABLE]
    a.write(f"{a.project()}/first.md", "- a fact\n")
    return a, a.sync()


@row("places/projects/newcomers.py:note_about")
def a_new_project_is_kept_back(world):
    a, said = with_a_new_project(world)
    is_kept = lambda: a.sync() and b"a fact" not in world.everything()  # noqa: E731
    return Warned(a, "new here", said=said, asks=True, has_worked=is_kept)


@row("sync/claims/new_projects.py:apply")
def a_new_project_is_published(world):
    return Warned(with_a_new_project(world)[0], "To publish it now")


def claimed(world):
    work, (a, b) = second_remote(world), pair(world)
    claims.note(a, "first")
    a.sync()
    a.run("setup", work.remote, *claims.CLAIM)
    return a, b


@row("memory/moving/purging.py:offer")
def a_claimed_project_was_published(world):
    return Warned(claimed(world)[0], "remote still has", "status --space default", asks=True)


@row("sync/claims/new_projects.py:apply")
def a_newcomer_waits_for_the_claims(world):
    a, _ = claimed(world)
    (c,) = world.devices("c")
    del c.environment[VARIABLE]
    claims.note(c, "third")
    c.setup(trusted=False)
    return Warned(c, "claims reach this one", run_on=a)


@row("sync/claims/holding.py:settle_claims", 2)
def a_claim_has_ended(world):
    a, b = claimed(world)
    claims.note(b, "second")
    b.sync()
    a.replace(".config/memsync/spaces/dayjob/config.toml", "acme", "other")
    world.sync()
    return Warned(b, "no longer claimed")


@row("places/owners.py:_is_released")
def a_kept_project_has_left_a_shared_folder(world):
    a, _ = projects.sharing_a_folder(world, kept="team/api")
    a.path("x/y-z").rename(a.path("x/api"))
    a.sync(cwd="x/api")
    return Warned(a, "may have notes of")


@row("places/projects/finder.py:_takes_over", 3)
def another_repository_is_at_a_known_path(world):
    (a,) = world.devices("a")
    projects.started(a, "app", API)
    a.setup()
    a.path("app").rename(a.path("gone"))
    a.project("app", f"{projects.HOST}/team/other")
    a.commit("app")
    a.remove("gone")
    a.sync()
    return Warned(a, "memory is held")


@row("places/projects/strays.py:offer", 2)
def a_project_may_have_been_renamed(world):
    (a,) = world.devices("a")
    projects.started(a, "app", url="")
    a.setup()
    shutil.copytree(a.path("app"), a.path("renamed"))
    a.remove("app")
    a.opened("renamed")
    a.sync()
    return Warned(a, "renamed, and can get")


@row("places/projects/strays.py:_offer_namesakes", 2)
def a_clone_has_a_projects_former_name(world):
    a, b = world.devices("ab")
    projects.started(a, "app", API)
    a.setup()
    projects.point(a, "app", f"{projects.HOST}/team/backend")
    a.sync()
    b.project("app")
    b.setup()
    return Warned(b, "may be a clone of")


@row("sync/survey.py:survey")
def an_agents_folder_has_moved(world):
    a = alone(world)
    a.path(".claude").rename(a.path("claude"))
    moved = {"CLAUDE_CONFIG_DIR": str(a.path("claude"))}
    return Warned(a, "differs from what it was at setup", env=moved, asks=True)


# Devices, keys and the remote


def with_a_stranger(world):
    a, b = world.devices("ab")
    a.setup()
    b.set_servers(s={"command": "s"})
    b.setup(trusted=False)
    return a


@row("trust/approval.py:ask_about_held")
def a_device_is_not_trusted(world):
    return Warned(with_a_stranger(world), "is not trusted yet")


@row("trust/approval.py:ask_about_held")
def many_changes_are_held(world):
    a, b = world.devices("ab")
    a.setup()
    b.set_servers(**{name: {"command": name} for name in "uvwxyz"})
    b.setup(trusted=False)
    return Warned(a, "6 changes from b wait", has_worked=a.servers)


@row("trust/approval.py:ask_about_held", 2)
def a_change_is_held(world):
    return Warned(with_a_stranger(world), "server s")


@row("exchange/receive.py:folder_problems")
def this_device_was_retired(world):
    a, b = pair(world)
    a.run("devices", "retire", "b", "--yes")
    return Warned(b, "has been retired", asks=True)


@row("exchange/refused.py:tell")
def the_host_refused_a_forced_push(world, https_remote):
    world.remote, secret = https_remote.path, phrase()
    (a,) = world.devices("a")
    a.write(RULES, f"- say {secret}\n")
    a.run("setup", https_remote.url, "--plain", *BARE)
    world.git("config", "receive.denyNonFastForwards", "true")
    a.run("purge", "--secret", "--yes", stdin=secret, code=5)
    allow = lambda: world.git("config", "receive.denyNonFastForwards", "false")  # noqa: E731
    return Warned(a, "history still holds", first=allow)


@row("trust/new_keys.py:tell")
def the_first_key_was_refused(world, https_remote):
    world.remote = https_remote.path
    (a,) = world.devices("a")
    a.write(RULES, "- one\n")
    a.run("setup", https_remote.url, "--plain", *BARE)
    with refusing(world):
        said = a.run("setup", "--encrypt", *BARE, code=5)
    is_plain = lambda: not a.json("status").get("encrypted")  # noqa: E731
    return Warned(a, "has not reached", said=said, asks=True, has_worked=is_plain)


@row("trust/new_keys.py:tell")
def a_retired_device_was_sent_the_key(world, https_remote):
    world.remote = https_remote.path
    a, b, c = world.devices("abc")
    key = key_in(a.run("setup", https_remote.url, "--name", "a", "--encrypt", *BARE))
    for device in (b, c):
        device.run("setup", https_remote.url, "--name", device.name, *BARE, env=key)
    with refusing(world):
        a.run("devices", "retire", "c", "--yes", code=5)
        a.run("key", "rotate", code=5)
    b.run("key", "rotate")
    known = key_in(b.run("key", "show"))
    is_new = lambda: key_in(a.run("key", "show")) != known  # noqa: E731
    return Warned(a, "retired device has been sent", said=a.sync(), has_worked=is_new)


# claude-mem


def with_a_refused_row(plugin):
    a, b = plugin("a"), plugin("b")
    a.observe("row")
    a.device.sync()
    b.tidy = lambda row: row | {"type": None}
    said = b.device.sync()
    mend = lambda: setattr(b, "tidy", dict)  # noqa: E731
    return Warned(b.device, "did not take", said=said, first=mend, has_worked=b.titles)


@row("claude_mem/reconcile.py:apply")
def a_sync_tells_of_a_refused_row(plugin):
    return with_a_refused_row(plugin)


@row("claude_mem/reconcile.py:apply")
def status_tells_of_a_refused_row(plugin):
    return replace(with_a_refused_row(plugin), said="")


@row("claude_mem/exporting.py:_choice", 2)
def many_rows_vanished(plugin):
    a = plugin("a")
    a.observe(*"12345")
    a.device.sync()
    a.sql("DELETE FROM observations WHERE title < '5'")
    a.device.sync()
    return Warned(a.device, "vanished from claude-mem")


# Hooks, the schedule, and doctor's own checks


@row("cli/setup/ending.py:_automate")
def setup_could_not_add_the_hooks(world):
    (a,) = world.devices("a")
    in_the_way = a.write(".local/share/memsync/bin", "")
    said = a.setup(extras=True)
    is_well = lambda: a.run("doctor")  # noqa: E731
    return Warned(a, "No hooks were added", said=said, first=in_the_way.unlink, has_worked=is_well)


@row("cli/setup/ending.py:_automate")
def setup_could_not_schedule(world, programs):
    (a,) = world.devices("a")
    said = a.setup("--schedule")
    has_line = (programs.folder / "crontab.state").exists
    return Warned(
        a, "Nothing was scheduled", said=said, first=lambda: programs.add("crontab"), has_worked=has_line
    )


@row("commands/doctor.py:agents")
def no_agent_is_found(world):
    a = alone(world)
    a.replace(".config/memsync/config.toml", "claude-code = true", "claude-code = false")
    return Warned(a, "no agent was found", "doctor", asks=True)


@row("commands/doctor.py:hooks")
def there_are_no_hooks(world):
    return Warned(alone(world), "none in", "doctor")


@row("commands/doctor.py:hooks")
def the_schedule_has_lost_the_program(world, programs):
    programs.add("crontab")
    a = alone(world, "--schedule")
    a.remove(".local/share/memsync/bin")
    return Warned(a, "does not lead to memsync", "doctor")


@row("commands/doctor.py:skill")
def the_skill_is_out_of_date(world):
    a = alone(world, extras=True)
    a.append(".claude/skills/memsync/SKILL.md", "Old advice.\n")
    return Warned(a, "out of date", "doctor")


@row("commands/doctor.py:schedule")
def the_timer_is_stopped(world, programs):
    programs.add("systemctl", "loginctl")
    a = alone(world, "--schedule")
    (programs.folder / "systemctl.state").unlink()
    return Warned(a, "is not running it", "doctor")


@row("commands/doctor.py:keys")
def the_key_is_gone(world):
    a = alone(world)
    a.remove(".local/share/memsync/device.key")
    return Warned(a, "device.key is gone", "doctor")


@row("commands/doctor.py:keys")
def others_may_read_the_key(world):
    a = alone(world)
    a.path(".local/share/memsync/device.key").chmod(0o644)
    return Warned(a, "others may read", "doctor")


@row("commands/doctor.py:state")
def the_state_is_gone(world):
    a = alone(world)
    a.remove(".local/state/memsync/state.db")
    return Warned(a, "state.db is gone", "doctor")


@row("commands/doctor.py:remote")
def the_last_push_failed(world, https_remote):
    world.remote = https_remote.path
    (a,) = world.devices("a")
    a.run("setup", https_remote.url, "--plain", *BARE)
    a.write(RULES, "- one\n")
    with refusing(world):
        a.sync(code=5)
    return Warned(a, "failing since", "doctor")
