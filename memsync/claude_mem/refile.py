"""Moving a session's rows to another project. The worker cannot, so they are copied and then deleted."""

from dataclasses import replace

from memsync.claude_mem.importing import back_up
from memsync.claude_mem.reconcile import Reconciler
from memsync.claude_mem.rows import OWN_SESSION, Row
from memsync.claude_mem.worker import Worker
from memsync.claude_mem.writer import Insert, RowWriter, batches
from memsync.errors import MemsyncError, UsageError
from memsync.store.backups import Backup
from memsync.wording import count


def _copy(row: Row, project: str) -> Row:
    memory_id = f"{row.details.get('memory_session_id', row.session)}@{project}"
    details = row.details | {"memory_session_id": memory_id}
    return replace(row.in_session(f"{row.session}@{project}"), project=project, details=details)


def refile(reconciler: Reconciler, backup: Backup, session: str, project: str) -> int:
    """Returns how many rows have moved."""
    if not project.strip() or not project.isprintable() or OWN_SESSION in project:
        raise UsageError("give the project as claude-mem names it: its folder's name")
    reconciler.scan()
    rows = reconciler.database.rows_of_session(session)
    if not rows:
        raise UsageError(f"claude-mem has no rows of a session `{session}`")
    if any(row.foreign for row in rows):
        raise MemsyncError("that session holds rows from cloud sync or from files, which cannot be moved")
    moved = _move(reconciler, backup, [row for row in rows if row.project != project], project)
    reconciler.index.save()
    return moved


def _move(reconciler: Reconciler, backup: Backup, rows: list[Row], project: str) -> int:
    index = reconciler.index
    writer = RowWriter(reconciler.database, Worker(reconciler.installation))
    copies = [Insert(_copy(row, project)) for row in rows]
    for batch in batches(copies):
        writer.add(batch)
    if missing := [copy for copy in copies if not copy.arrived or copy.arrived.name != copy.row.name]:
        for copy in copies:
            if copy.sent and copy.arrived:  # or the next sync would double it on every device
                writer.remove(copy.arrived)
        problem = missing[0].problem or "the worker changed it"
        failed = count(len(missing), "row")
        raise MemsyncError(f"{failed} could not be copied ({problem}), so none was removed")
    for row, copy in zip(rows, copies, strict=True):
        # Other devices lose the original, so they need the copy, even of a prompt that is not sent now.
        if any(map(index.live_keys, index.names(row.kind, row.id))):
            reconciler.exporter.record(copy.row, project, anew=True)
    back_up(backup, reconciler.database, rows)
    problems = [problem for row in rows if (problem := writer.remove(row))]
    reconciler.scan()
    originals = {(row.kind, row.id) for row in rows}
    reconciler.exporter.spread([each for each in index.gone() if (each.kind, each.id) in originals])
    if problems:
        reconciler.report.note(f"{count(len(problems), 'original')} could not be removed: {problems[0]}")
    return len(rows) - len(problems)
