"""memsync beside a plain git script and chezmoi, in one run: python -m tests.benchmarks.peers

It prints Markdown tables: medians, but for the two first steps. Besides git, the part `local` needs chezmoi,
`ssh` needs sshd, and `https` the Gitea of `python -m tests.conformance.install`.
"""

import argparse
import contextlib
import itertools
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from tests.benchmarks import commands, homes
from tests.benchmarks.tools import Chezmoi, GitScript, Memsync, Network, beside
from tests.conformance.gitea import Gitea
from tests.git.servers import LOOPBACK, Relay, Sshd

ROUND_TRIP_SECONDS = 0.05
PARTS = ("local", "ssh", "https", "commands")
NETWORK_STEPS = ("nothing to do", "publish", "receive")
STEPS = ("first sync", "new machine", *NETWORK_STEPS, "scheduled, nothing to do")

# The most that memsync should take of a peer's time, by step and home.
TO_GIT = {
    "nothing to do": dict.fromkeys(homes.SCALES, 0.5),
    "scheduled, nothing to do": dict.fromkeys(homes.SCALES, 0.5),
    "publish": {"large": 1.3, "huge": 0.75},
    "receive": {"large": 1.3, "huge": 0.75},
}
TO_CHEZMOI = {
    "new machine": {"typical": 0.5, "large": 0.4},
    "publish": {"typical": 1.0},
    "receive": {"typical": 1.0},
}
TENFOLD = 10.5  # times as long, for ten times the files
MEGABYTES = {"publish": 70, "receive": 70}
# To the git script, for each of NETWORK_STEPS.
NO_REUSE, REUSE, HTTPS = (0.5, 0.6, 0.55), (0.5, 0.7, 0.7), (0.6, 0.6, 0.6)


def install(folder):
    """A wheel of this checkout, in a new environment with the current pip."""
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    for what in (["--upgrade", "pip"], [f"{Path(__file__).parents[2]}[serve]"]):
        subprocess.run([folder / "bin/pip", "install", "-q", *what], check=True, stderr=subprocess.DEVNULL)
    return folder / "bin/memsync"


def race(tools, rounds, scheduled=False):
    """Each tool's costs by step. The tools take turns, so that a busy moment hits all alike."""
    costs = {name: {step: [] for step in STEPS} for name in tools}
    for name, tool in tools.items():
        for step, action in (("first sync", tool.first), ("new machine", tool.join)):
            os.sync()
            costs[name][step].append(action())
        assert tool.files("b") == tool.files("a"), f"{name} did not bring everything"
        for device in "abab":
            tool.sync(device)
    os.sync()
    time.sleep(1.1)  # git distrusts its index for a second after a write
    for _ in range(rounds):
        for name, tool in tools.items():
            costs[name]["nothing to do"].append(tool.sync("a"))
            if scheduled:
                costs[name]["scheduled, nothing to do"].append(tool.tick())
            tool.edit()
            costs[name]["publish"].append(tool.publish())
            costs[name]["receive"].append(tool.receive())
            tool.check()
    return costs


def table(header, rows):
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(str, row)) + " |")
    print(flush=True)


def ms(costs):
    return median(cost.ms for cost in costs)


def local(root, program, sizes, seed, rounds):
    rows, facts, times = [], [], {}
    for size in sizes:
        kinds = {
            "memsync": (Memsync, program),
            "git": (GitScript, ""),
            "chezmoi": (Chezmoi, shutil.which("chezmoi")),
        }
        tools = {
            name: kind(root / size / name, path, homes.SCALES[size], seed)
            for name, (kind, path) in kinds.items()
        }
        costs = race(tools, rounds if size != "huge" else 3, scheduled=True)
        for step in STEPS:
            ours, git, chezmoi = (ms(costs[name][step]) for name in tools)
            times[homes.SCALES[size], step] = ours
            rows.append(
                [
                    size,
                    step,
                    *(f"{each:.0f}" for each in (ours, git, chezmoi)),
                    beside(ours / git, TO_GIT.get(step, {}).get(size)),
                    beside(ours / chezmoi, TO_CHEZMOI.get(step, {}).get(size)),
                ]
            )
        peaks = {step: max(cost.megabytes for cost in costs["memsync"][step]) for step in STEPS}
        shown = (beside(peak, MEGABYTES.get(step), 0) for step, peak in peaks.items())
        facts.append([size, pushed_bytes(tools["memsync"]), *shown])
    table(["Home", "Local remote", "memsync, ms", "git, ms", "chezmoi, ms", "to git", "to chezmoi"], rows)
    table(["Home", "Bytes pushed for an edit", *(f"MB, {step}" for step in STEPS)], facts)
    growth = [
        [size, *(beside(times[scale, step] / times[scale / 10, step], TENFOLD, 1) for step in STEPS[:2])]
        for size, scale in homes.SCALES.items()
        if (scale, STEPS[0]) in times and (scale / 10, STEPS[0]) in times
    ]
    if growth:
        table(["Home, to one with a tenth of the files", *STEPS[:2]], growth)


def pushed_bytes(tool):
    """The size of a pack of the objects that one edit adds, with no deltas: what a push sends."""
    sizes = []
    for _ in range(3):
        tool.edit()
        tool.publish()
        command = ["git", "-C", tool.remote, "pack-objects", "-q", "--revs", "--stdout", "--window=0"]
        sizes.append(
            len(subprocess.run(command, input=b"main\n^main~1\n", capture_output=True, check=True).stdout)
        )
    return median(sizes)


@contextlib.contextmanager
def slow_ssh(root):
    """An sshd one round trip away."""
    with contextlib.ExitStack() as stack:
        (root / "sshd").mkdir(parents=True)
        server = stack.enter_context(contextlib.closing(Sshd(root / "sshd")))
        relay = stack.enter_context(Relay(server.port, ROUND_TRIP_SECONDS / 2))
        sockets = Path(stack.enter_context(tempfile.TemporaryDirectory(dir="/tmp")))
        stack.callback(close_masters, sockets)
        (root / "config").write_text(server.client_config(relay.port))
        environment = {"GIT_SSH_COMMAND": f"ssh -F {root}/config", "XDG_RUNTIME_DIR": str(sockets)}
        yield Network(relay, lambda folder: f"box:{folder}", environment)


@contextlib.contextmanager
def slow_gitea():
    """Private repositories one round trip away, with the token in a credential helper."""
    with (
        tempfile.TemporaryDirectory(dir="/tmp") as folder,
        Gitea(Path(folder)) as gitea,
        Relay(gitea.port, ROUND_TRIP_SECONDS / 2) as relay,
    ):

        def repository(_):
            name = os.urandom(4).hex()
            gitea.api("POST", "user/repos", name=name, private=True, default_branch="main")
            return f"https://{LOOPBACK}:{relay.port}/ann/{name}.git"

        logins = Path(folder, "logins")
        logins.write_text(f"https://ann:{gitea.token}@{LOOPBACK}%3a{relay.port}\n")
        config = f"[credential]\nhelper = store --file {logins}\n[http]\nsslCAInfo = {gitea.certificate}\n"
        yield Network(relay, repository, {}, config)


def beside_git(title, ours, git, targets, rounds):
    costs = race({"memsync": ours, "git": git}, rounds)
    rows = []
    for step, target in zip(NETWORK_STEPS, targets, strict=True):
        both = costs["memsync"][step], costs["git"][step]
        figures = (
            " / ".join(f"{median(getattr(cost, field) for cost in each):.0f}" for each in both)
            for field in ("connections", "round_trips", "cpu_ms", "ms")
        )
        rows.append([step, *figures, beside(ms(both[0]) / ms(both[1]), target)])
    table([f"{title}: memsync / git", "new connections", "round trips", "CPU, ms", "ms", "to git"], rows)


def over_ssh(root, program, seed, rounds):
    with slow_ssh(root) as network:
        ssh, sockets = network.environment["GIT_SSH_COMMAND"], network.environment["XDG_RUNTIME_DIR"]
        ours = Memsync(root / "off/memsync", program, 1, seed, network, {"MEMSYNC_SSH_REUSE": "0"})
        git = GitScript(root / "off/git", "", 1, seed, network)
        beside_git("ssh, reuse off for both", ours, git, NO_REUSE, rounds)
        reuse = {"GIT_SSH_COMMAND": f"{ssh} -o ControlMaster=auto -o ControlPersist=60 -S {sockets}/git"}
        ours = Memsync(root / "on/memsync", program, 1, seed, network)
        git = GitScript(root / "on/git", "", 1, seed, network, reuse)
        beside_git("ssh, reuse on for both", ours, git, REUSE, rounds)


def over_https(root, program, seed, rounds):
    with slow_gitea() as network:
        ours = Memsync(root / "memsync", program, 1, seed, network)
        beside_git("https to Gitea", ours, GitScript(root / "git", "", 1, seed, network), HTTPS, rounds)


def against(root, programs, sizes, seed, rounds):
    """Two builds of memsync in turns. Each ratio is the median of the rounds' own ratios."""
    rows = []
    with slow_ssh(root) as ssh:
        for size, network in itertools.product(sizes, (None, ssh)):
            remote = "ssh" if network else "local"
            tools = {
                name: Memsync(root / size / remote / name, path, homes.SCALES[size], seed, network)
                for name, path in programs.items()
            }
            costs = race(tools, rounds, scheduled=True)
            for step in STEPS:
                pairs = list(zip(*(costs[name][step] for name in tools), strict=True))
                times = [f"{ms(costs[name][step]):.0f}" for name in tools]
                wall = median(ours.ms / other.ms for ours, other in pairs)
                cpu = median(ours.cpu_ms / other.cpu_ms for ours, other in pairs)
                rows.append([size, remote, step, *times, f"{wall:.2f}", f"{cpu:.2f}"])
    table(["Home", "Remote", "Step", *(f"{name}, ms" for name in programs), "ratio", "ratio of CPU"], rows)


def close_masters(folder):
    for socket in filter(Path.is_socket, folder.rglob("*")):
        subprocess.run(["ssh", "-F", os.devnull, "-S", socket, "-O", "exit", LOOPBACK], capture_output=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", default=",".join(homes.SCALES), help="default: %(default)s")
    parser.add_argument("--parts", default=",".join(PARTS), help="default: %(default)s")
    parser.add_argument("--seed", type=int, default=int(time.time()), help="default: a new one")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument(
        "--memsync", type=Path, help="an installed program, instead of installing this checkout"
    )
    parser.add_argument("--against", type=Path, help="another installed memsync, instead of the peers")
    given = parser.parse_args()
    parts, sizes = given.parts.split(","), given.sizes.split(",")
    if unknown := (set(parts) - set(PARTS)) | (set(sizes) - set(homes.SCALES)):
        parser.error(f"no such part or size: {', '.join(sorted(unknown))}")
    print(f"Seed {given.seed}, {os.cpu_count()} cores, Python {sys.version.split()[0]}\n")
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch).resolve()
        program = given.memsync or install(root / "venv")
        if given.against:
            against(root, {"this": program, "other": given.against}, sizes, given.seed, given.rounds)
            return
        if "local" in parts:
            local(root, program, sizes, given.seed, given.rounds)
        if "ssh" in parts:
            over_ssh(root / "ssh", program, given.seed, given.rounds)
        if "https" in parts:
            over_https(root / "https", program, given.seed, given.rounds)
        if "commands" in parts:
            table(*commands.measure_all(root / "commands", program, given.seed))


if __name__ == "__main__":
    main()
