"""Moving a session's rows to another project. The worker cannot, so they are copied and then deleted."""

from dataclasses import replace

from memsync.claude_mem.courier import Courier, Parcel, batches
from memsync.claude_mem.importing import back_up
from memsync.claude_mem.rows import OWN_SESSION, Row
from memsync.claude_mem.step import Step
from memsync.claude_mem.worker import Worker
from memsync.errors import USAGE, MemsyncError
from memsync.store.backups import Backup
from memsync.wording import count


def _copy(row: Row, project: str) -> Row:
    memory_id = f"{row.details.get('memory_session_id', row.session)}@{project}"
    details = row.details | {"memory_session_id": memory_id}
    return replace(row.in_session(f"{row.session}@{project}"), project=project, details=details)


def refile(step: Step, backup: Backup, session: str, project: str) -> int:
    """Returns how many rows have moved."""
    if not project.strip() or not project.isprintable() or OWN_SESSION in project:
        raise MemsyncError("give the project as claude-mem names it: its folder's name", USAGE)
    step.scan()
    rows = step.database.rows_of_session(session)
    if not rows:
        raise MemsyncError(f"claude-mem has no rows of a session `{session}`", USAGE)
    if any(row.foreign for row in rows):
        raise MemsyncError("that session holds rows from cloud sync or from files, which cannot be moved")
    moved = _move(step, backup, [row for row in rows if row.project != project], project)
    step.index.save()
    return moved


def _move(step: Step, backup: Backup, rows: list[Row], project: str) -> int:
    index = step.index
    courier = Courier(step.database, Worker(step.installation))
    copies = [Parcel(_copy(row, project)) for row in rows]
    for batch in batches(copies):
        courier.deliver(batch)
    if missing := [copy for copy in copies if not copy.arrived or copy.arrived.name != copy.row.name]:
        for copy in copies:
            if copy.sent and copy.arrived:  # or the next sync would double it on every device
                courier.remove(copy.arrived)
        problem = missing[0].problem or "the worker changed it"
        raise MemsyncError(
            f"{count(len(missing), 'row')} could not be copied ({problem}), so none was removed"
        )
    for row, copy in zip(rows, copies, strict=True):
        # What goes from the other devices must come back there, even a prompt that this one would not send.
        if any(map(index.live_keys, index.names(row.kind, row.id))):
            step.exporter.record(copy.row, project, anew=True)
    back_up(backup, step.database, rows)
    problems = [problem for row in rows if (problem := courier.remove(row))]
    step.scan()
    originals = {(row.kind, row.id) for row in rows}
    step.exporter.spread([each for each in index.gone() if (each.kind, each.id) in originals])
    if problems:
        step.report.note(f"{count(len(problems), 'original')} could not be removed: {problems[0]}")
    return len(rows) - len(problems)
