"""Every other command and interface, on a typical home and on a large one."""

import contextlib
import json
import os
import random
import subprocess
import sys
import time
from statistics import median

from memsync.system.lock import Lock
from tests.benchmarks import homes
from tests.benchmarks.tools import Memsync, beside, measure

ROUNDS = 5
FEW_ROUNDS = 3  # of the commands that take a second
SIZES = ("typical", "large")
# To bare Python, on a typical home and on a large one.
TARGETS = dict.fromkeys(("`save`", "`search`", "`context`", "`ls`"), (4, 4)) | {
    "`status`": (None, 6),
    "`hook session-start`": (2.5, 2.5),
    "`hook session-end`": (1.5, 1.5),
    "`hook turn-start`": (1.5, None),
    "`hook turn-end`": (1.5, None),
}


def middle(action, rounds=ROUNDS):
    return median(action() for _ in range(rounds))


def environment(tool, device):
    return {"HOME": str(tool.root / device), "PATH": os.environ["PATH"], "MEMSYNC_BACKGROUND": "0"}


@contextlib.contextmanager
def running(tool, device, *arguments):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    folder = tool.roots[device][0]
    with subprocess.Popen(
        [tool.program, *arguments], env=environment(tool, device), cwd=folder, **pipes
    ) as process:
        try:
            yield process
        finally:
            process.terminate()


def command(tool, *arguments, device="a"):
    return measure([tool.program, *arguments], environment(tool, device), tool.roots[device][0]).ms


def plain_commands(tool):
    times = {}
    for arguments in (
        ["save", "--type", "fact", "--topic", "bench", "a fact"],
        ["search", "invoice parser"],
        ["context"],
        ["ls"],
        ["log"],
        ["status"],
        ["diff"],
    ):
        command(tool, *arguments)  # the first search builds the index
        times[f"`{arguments[0]}`"] = middle(lambda arguments=arguments: command(tool, *arguments))
    tool.sync("a")
    return times


def write_session(tool, megabytes):
    rng, root = random.Random(1), tool.roots["a"][0]
    message = {"type": "user", "cwd": str(root), "timestamp": time.strftime("%Y-%m-%dT%H:%M:%SZ")}
    line = json.dumps(message | {"message": {"content": homes.markdown(rng, 1000)}}) + "\n"
    path = homes.memory(tool.root / "a", root).parent / f"{os.urandom(8).hex()}.jsonl"
    path.write_text(line * (megabytes * 2**20 // len(line)))


def capture(tool, megabytes):
    write_session(tool, megabytes)
    return command(tool, "capture", "--idle", "0")


def handoffs(tool):
    def there_and_on():
        write_session(tool, 1)
        return command(tool, "handoff"), command(tool, "resume", "--no-start", device="b")

    rounds = zip(*(there_and_on() for _ in range(FEW_ROUNDS)), strict=True)
    return dict(zip(("`handoff`, 1 MB", "`resume --no-start`"), map(median, rounds), strict=True))


def upkeep(tool):
    def undo():
        tool.edit()
        tool.publish()
        tool.receive()
        ms = command(tool, "undo", "--yes", device="b")
        tool.sync("a")
        return ms

    def add():
        rng, folder = random.Random(1), tool.root / "a" / os.urandom(4).hex()
        for number in range(10):
            homes.write(folder / f"{number}.md", homes.markdown(rng, 1500))
        return command(tool, "add", folder)

    def doctor():
        """It finds fault with a home that has no hooks, and so exits with 1."""
        checked = ["sh", "-c", '"$0" doctor; [ $? -le 1 ]', tool.program]
        return measure(checked, environment(tool, "a"), tool.roots["a"][0]).ms

    actions = {"`undo`": undo, "`doctor`": doctor, "`add`, a folder of 10 files": add}
    return {name: middle(action, FEW_ROUNDS) for name, action in actions.items()}


def mcp_tools(tool):
    started = time.perf_counter()
    with running(tool, "a", "serve") as server:

        def call(method, **params):
            began = time.perf_counter()
            server.stdin.write(
                json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).encode() + b"\n"
            )
            server.stdin.flush()
            assert not json.loads(server.stdout.readline())["result"].get("isError")
            return (time.perf_counter() - began) * 1000

        call(
            "initialize",
            protocolVersion="2025-06-18",
            capabilities={},
            clientInfo={"name": "bench", "version": "1"},
        )
        times = {"`serve`, until it answers": (time.perf_counter() - started) * 1000}
        server.stdin.write(b'{"jsonrpc": "2.0", "method": "notifications/initialized"}\n')
        calls = {
            "search": {"query": "invoice parser"},
            "context": {},
            "save": {"type": "fact", "topic": "bench", "text": "a fact"},
        }
        for name, arguments in calls.items():
            times[f"MCP tool `{name}`"] = middle(
                lambda n=name, a=arguments: call("tools/call", name=n, arguments=a)
            )
    return times


def watch(tool):
    """From saving a file on one device to seeing it on another that polls every second."""
    with (tool.root / "b/.config/memsync/config.toml").open("a") as config:
        config.write("\n[watch]\npoll = 1\n")

    def arrival():
        began = time.perf_counter()
        tool.edit()
        while tool.received_note().read_bytes() != tool.note.read_bytes():
            assert time.perf_counter() < began + 60, "the edit did not arrive"
            time.sleep(0.01)
        return (time.perf_counter() - began) * 1000

    with running(tool, "a", "watch"), running(tool, "b", "watch"):
        arrival()
        return middle(arrival)


def hooks(tool):
    """Whole sessions whose turn edits nothing. Each starts after the last one's end, and a sync."""
    events, home = ("session-start", "turn-start", "turn-end", "session-end"), tool.root / "a"
    state = home / ".local/state/memsync"

    def fire(event):
        with (home / ".claude.json").open("a") as file:  # Claude Code saves it all the time
            file.write("\n")
        ms = command(tool, "hook", event, "--agent", "claude-code")
        while any((state / "requests").iterdir()):
            time.sleep(0.05)
        with Lock(str(state / "sync-worker.lock")):
            return ms

    def session():
        tool.sync("a")
        return [fire(event) for event in events]

    session()
    rounds = zip(*(session() for _ in range(ROUNDS)), strict=True)
    return {f"`hook {event}`": median(times) for event, times in zip(events, rounds, strict=True)}


def encrypted(tool):
    tool.options += ("--encrypt",)
    times = {"encrypted: first sync": tool.first().ms}
    times["encrypted: new machine"] = tool.join().ms
    rounds = [(tool.edit(), tool.publish().ms, tool.receive().ms, tool.check()) for _ in range(ROUNDS)]
    return times | {
        "encrypted: publish": median(r[1] for r in rounds),
        "encrypted: receive": median(r[2] for r in rounds),
    }


def measure_all(root, program, seed):
    """A table's header and rows."""
    python = program.with_name("python") if program.with_name("python").exists() else sys.executable
    columns = []
    for size in SIZES:
        tool = Memsync(root / size, program, homes.SCALES[size], seed)
        tool.first()
        tool.join()
        times = {"`python -c pass`": middle(lambda: measure([python, "-c", "pass"], {}, root).ms)}
        times |= plain_commands(tool) | hooks(tool) | mcp_tools(tool)
        megabytes = homes.SCALES[size] ** 2
        times["`capture`, 1 MB and 100 MB"] = middle(lambda tool=tool, size=megabytes: capture(tool, size))
        times["`watch`, edit to arrival, polling every second"] = watch(tool)
        times |= handoffs(tool) | upkeep(tool)
        columns.append(times | encrypted(Memsync(root / f"{size}-sealed", program, homes.SCALES[size], seed)))
    bare = columns[0]["`python -c pass`"]
    rows = []
    for name in columns[0]:
        rows.append(row := [name])
        for column, target in zip(columns, TARGETS.get(name, (None, None)), strict=True):
            row += [f"{column[name]:.0f}", beside(column[name] / bare, target, 1)]
    return ["Command", *(cell for size in SIZES for cell in (f"{size}, ms", "to bare Python"))], rows
