"""What `doctor` says of claude-mem."""

from memsync.claude_mem.database import Database
from memsync.claude_mem.installation import Installation
from memsync.claude_mem.worker import Worker, WorkerError
from memsync.errors import UnreadableError
from memsync.home import Home
from memsync.wording import count


def checks(home: Home) -> list[tuple[bool, str, str]]:
    """Whether each thing is right, what was found, and what would fix it. Empty without claude-mem."""
    paths, config, installation = home.paths, home.config, Installation(home)
    shown = paths.show(installation.database)
    if not installation.enabled:
        return [(True, "claude-mem is switched off in the config", "")]
    if not installation.is_here:
        fix = f"correct `claude_mem.database` in {paths.show(config.path)}"
        missing = (False, f"claude-mem's database {shown} is missing", fix)
        return [missing] if config.get("claude_mem.database") else []
    try:
        with Database(installation.database, traceless=True) as database:
            rows = count(sum(map(database.count, database.kinds)), "row")
        found = [(True, f"claude-mem: {rows} in {shown}", "")]
    except UnreadableError as error:
        found = [(False, f"{shown}: {error}", "restore it, or move it away and memsync refills the new one")]
    try:
        worker = Worker(installation)
        found.append((True, f"claude-mem's worker {worker.version} answers at {worker.url}", ""))
        if worker.get("/api/sync/status").get("configured"):
            fix = "switch it off, or set `claude_mem.enabled = false`"
            found.append((False, "claude-mem's own cloud sync is on too, so rows can arrive twice", fix))
    except WorkerError as error:
        fix = "start Claude Code, or name the address with `memsync claude-mem url URL`"
        found.append((False, str(error), fix))
    return found
