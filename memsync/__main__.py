"""The entry point. Each hook and command is sent straight to its module, so that it loads no other's code."""

import gc
import os
import sys

from memsync.errors import ERROR, USAGE, MemsyncError, explained
from memsync.fast.snapshot import IdleCheck, Snapshot, known_paths
from memsync.system.environment import DEFAULT_SPACE, SPACE, UNATTENDED, Environment, Paths

_LONG_LIVED = ("watch", "serve")
_PLAIN_SYNCS: tuple[list[str], ...] = ([], ["sync"], ["pull"], ["push"])
_LOOKING = (["status"], ["diff"], ["ls"])
_NAMING = ("--space", "--project", "--provider")
_FOR_ONE_SPACE = (*_NAMING, "--help", "-h", "--version", "--install-completion", "--show-completion")
_INTERRUPTED = 130
# What a sync with work to do loads, in steps so short that an idle one can stop after any.
_ENGINE = (
    "dataclasses",
    "dulwich.objects",
    "dulwich.pack",
    "dulwich.object_store",
    "dulwich.client",
    "memsync.git.network",
    "memsync.system.config",
    "memsync.cli.home",
    "memsync.cli.output",
    "memsync.agents.table",
    "memsync.agents",
    "memsync.model.history",
    "memsync.places.base",
    "memsync.places.files",
    "memsync.sources",
    "memsync.exchange.publish",
    "memsync.sync.old_copies.undone",
    "memsync.sync.record",
    "memsync.sync.passes",
    "memsync.git.repository",
    "cryptography.hazmat.primitives.asymmetric.ed25519",
    "memsync.redact.mask",
)


def main() -> None:
    if sys.platform == "win32":  # or it would run a git.exe or ssh.exe that came with the project we are in
        os.environ["NODEFAULTCURRENTDIRECTORYINEXEPATH"] = "1"
    arguments = sys.argv[1:]
    pairs = zip(["", *arguments], arguments, strict=False)
    command = next((word for before, word in pairs if not (word.startswith("-") or before in _NAMING)), "")
    if command not in _LONG_LIVED and arguments != ["hook", "live"]:
        gc.set_threshold(1_000_000)  # collecting would be a tenth of a short process's time
        sys.setswitchinterval(0.0002)  # or each step of a handshake waits 5 ms for the loading beside it
    if command == "hook" and "--help" not in arguments and "-h" not in arguments:
        # Tidying up the interpreter would be a fifth of a hook's time.
        os._exit(run_hook(arguments[arguments.index(command) :]))
    code = run(arguments)
    if command not in _LONG_LIVED:  # those have threads to wind down
        for stream in filter(None, (sys.stdout, sys.stderr)):
            try:
                stream.flush()
            except OSError:
                break
        os._exit(code)
    sys.exit(code)


def run(arguments: list[str], idle: IdleCheck | None = None) -> int:
    """From the arguments to an exit code, with one line for whatever goes wrong.

    `idle` is the check of one space among several, if that has been started.
    """
    from memsync.terminal import FLAGS, complain, flags

    words = [word for word in arguments if word not in FLAGS]
    try:
        environment, last = Environment.current(), None
        if _is_sync(words) and "_MEMSYNC_COMPLETE" not in environment.variables:
            # These take no text, so a flag is a flag wherever it stands.
            for word in FLAGS.keys() & arguments:
                setattr(flags, FLAGS[word], True)
            if not idle and (names := _spaces(environment, last := Snapshot.load(environment))):
                return _sync_each(arguments, environment, names)
            if words in _PLAIN_SYNCS:
                return _plain_sync("".join(words), idle or IdleCheck(environment, last, _publishes(words)))
        with _asking_ahead(words, environment) as asked:
            from memsync.cli.app import run_command

            return run_command(arguments, asked)
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python complains at exit
        return 0
    except Exception as error:
        code = error.exit_code if isinstance(error, MemsyncError) else ERROR
        if flags.debug and code != USAGE:
            raise
        complain(explained(error), code)
        return code


def _is_sync(words: list[str]) -> bool:
    """Whether it is one that serves every space."""
    is_sync = words[:1] in _PLAIN_SYNCS or words[0].startswith("-")
    return is_sync and not any(word.partition("=")[0] in _FOR_ONE_SPACE for word in words)


def _asking_ahead(words: list[str], environment: Environment) -> IdleCheck:
    """A command that only looks has the remote asked while it loads. Which of several is not known yet."""
    options = {word.partition("=")[0] for word in words}
    asks = words[:1] in _LOOKING and options.isdisjoint(("--no-fetch", *_FOR_ONE_SPACE))
    last = Snapshot.load(environment) if asks else None
    idle = IdleCheck(environment, last if last and not last.paths.spaces() else None, publishes=False)
    idle.go_ahead()
    return idle


def _publishes(arguments: list[str]) -> bool:
    return "pull" not in arguments and "--dry-run" not in arguments


def _spaces(environment: Environment, last: Snapshot | None) -> list[str]:
    """Those to serve, if this device has a named one."""
    paths = last.paths if last else Paths.find()
    if environment.get(SPACE) or not paths.spaces():
        return []
    from memsync.fast.spaces import served

    return served(paths, environment, has_default=bool(last and last.remote))


def _sync_each(arguments: list[str], environment: Environment, names: list[str]) -> int:
    """The same command in each space. In JSON, the first one's document has the others' under `spaces`."""
    from memsync.fast.spaces import in_turn
    from memsync.terminal import emit, flags, say

    codes, documents = {}, {}
    for idle in in_turn(environment, names, _publishes(arguments)):
        name = idle.environment.space
        os.environ[SPACE] = flags.space = name or DEFAULT_SPACE
        flags.documents = documents[name] = list[object]()
        say(f"Space {flags.space}", "bold")
        with idle:
            codes[name] = run(arguments, idle)
        if codes[name] == _INTERRUPTED:
            return _INTERRUPTED
    flags.documents = None
    first, *others = (documents[name][-1] if documents[name] else {} for name in names)
    emit(first | {"spaces": dict(zip(names[1:], others, strict=True))} if isinstance(first, dict) else first)
    return next((codes[name] for name in names if codes[name]), 0)


def _plain_sync(command: str, idle: IdleCheck) -> int:
    """`memsync`, `sync`, `pull` and `push` with no options run all day, and mostly have nothing to do."""
    from memsync.terminal import can_ask, flags, is_read, is_typed, may_agree, say, show_pending

    write, publish = command != "push", command != "pull"
    agrees = write and may_agree()
    with idle:
        last = idle.last
        is_due = flags.json or (last and (last.retry_at or last.denied or (last.asks and can_ask())))
        if is_due or not idle.last or not idle.passes(idle.environment.folder, agrees, _ENGINE):
            from memsync.cli.home import load_home
            from memsync.cli.running import run_sync, show

            home, typed = load_home(), lambda: is_typed(named=bool(command))
            report = run_sync(
                home, idle, write=write, publish=publish, agrees=agrees, typed=typed, is_read=is_read
            )
            code = show(report)
            if code or not (write and publish and can_ask()):
                return code
            from memsync.cli.encryption import offer_encryption
            from memsync.cli.settings import offer_settings

            return offer_encryption(home, report) or offer_settings(home, report)
    show_pending(idle.last.pending, everything=False)
    say("Synced." if idle.last.pending else "Up to date.")
    return 0


def run_hook(arguments: list[str]) -> int:
    """Only what a scheduler runs may fail: an agent shows any other exit code than 0 as an error."""
    from memsync.events import CHECKPOINT, END, LIVE, START, TIMER, TURNS, WORK

    words = [part for argument in arguments for part in argument.split("=", 1)]
    event = next((word for word in words if word in (START, END, *TURNS, CHECKPOINT, TIMER, LIVE, WORK)), "")
    agent = words[words.index("--agent") + 1] if "--agent" in words[:-1] else ""
    try:
        _dispatch(event, agent, Environment.current())
    except KeyboardInterrupt:
        pass  # a request stays on disk until it is served
    except Exception as error:
        print(f"memsync: {explained(error)}", file=sys.stderr)
        if event in (TIMER, LIVE):
            return error.exit_code if isinstance(error, MemsyncError) else ERROR
    return 0


def _dispatch(event: str, agent: str, environment: Environment) -> None:
    from memsync.events import CHECKPOINT, END, LIVE, PROMPT, START, TIMER, TURN, WORK

    if event in (END, TURN):
        from memsync.fast.hook import end

        end(event, agent, environment, _find_space)
    elif event == PROMPT:
        from memsync.fast.prompt import prompt

        prompt(agent, environment, _find_space)
    elif event == START:
        from memsync.fast.start import start

        start(agent, environment, lambda *given: briefing(environment, *given), _find_space)
    elif event == CHECKPOINT:
        from memsync.workspace.checkpoint import fire

        fire(agent, environment)
    elif event == WORK:
        from memsync.fast.queue import HANDOFF, SYNC
        from memsync.fast.worker import rounds

        for paths, job, requests in rounds(environment):
            if job == SYNC:
                from memsync.automate.worker import serve
            elif job == HANDOFF:
                from memsync.automate.handoff import serve
            else:
                from memsync.automate.capture import serve
            serve(paths, environment, requests)
    elif event == TIMER:
        from memsync.fast import scheduled

        environment = scheduled.restore(environment)
        last = Snapshot.load(environment)
        if names := _spaces(environment, last):
            from memsync.fast.spaces import side_by_side

            inside = environment.in_space
            side_by_side(names, lambda name: _tick(inside(name), Snapshot.load(inside(name))))
        else:
            _tick(environment, last)
    elif event == LIVE:
        _live(environment)
    else:
        raise MemsyncError(f"a hook is {START}, {END}, {PROMPT} or {TURN}")


def _find_space(
    environment: Environment, paths: Paths, folder: str
) -> tuple[tuple[str | None, list[str], list[tuple[str, str, str]], dict[str, str]], dict[str, str]]:
    from memsync.automate.spaces import find

    return find(environment, paths, folder)


def _live(environment: Environment) -> None:
    """cron starts this every minute, so one that is not needed ends before it loads anything."""
    from memsync.fast import scheduled
    from memsync.system.lock import BusyError, Lock

    try:
        with Lock(scheduled.live_lock(environment), 0):
            if os.path.exists(scheduled.live_file(environment)):
                from memsync.automate.live import serve

                serve(scheduled.restore(environment), Paths.find())
                os._exit(0)  # with the lock, so that no thread syncs on after it is free
    except BusyError:
        pass


def _tick(environment: Environment, last: Snapshot | None) -> None:
    with IdleCheck(environment.with_variables({UNATTENDED: "1"}), last) as check:
        if not check.passes():
            from memsync.automate.unattended import tick

            tick(check, known_paths(environment))


def briefing(
    environment: Environment,
    paths: Paths,
    folder: str,
    agent: str,
    with_default: bool = False,
    spare: float = 0,
) -> str:
    """The store and the indexer are loaded only if the index is behind."""
    from memsync.fast.briefing import if_current

    if (text := if_current(paths, folder, agent, with_default)) is not None:
        return text
    from memsync.memory.briefing import for_hook

    return for_hook(environment, paths, folder, agent, spare)


if __name__ == "__main__":
    main()
