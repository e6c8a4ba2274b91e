"""Moving a session's rows to another project. The worker cannot, so they are copied and then deleted."""

from dataclasses import replace

from memsync.claude_mem.courier import Courier, Parcel, batches
from memsync.claude_mem.importing import back_up
from memsync.claude_mem.installation import Installation
from memsync.claude_mem.rows import OWN_SESSION, PROMPT, Row
from memsync.claude_mem.step import Step
from memsync.claude_mem.worker import Worker
from memsync.errors import USAGE, MemsyncError
from memsync.sync.run import Run
from memsync.wording import count


def _copy(row: Row, project: str) -> Row:
    memory_id = f"{row.details.get('memory_session_id', row.session)}@{project}"
    says = row.says | {"session": f"{row.session}@{project}"}
    return replace(row, project=project, says=says, details=row.details | {"memory_session_id": memory_id})


def refile(run: Run, session: str, project: str) -> int:
    """Returns how many rows have moved."""
    if not project.strip() or not project.isprintable() or OWN_SESSION in project:
        raise MemsyncError("give the project as claude-mem names it: its folder's name", USAGE)
    step = Step(run, Installation(run.paths, run.config))
    with step.database() as database:
        rows = database.rows_of_session(session)
        if not rows:
            raise MemsyncError(f"claude-mem has no rows of a session `{session}`", USAGE)
        rows = [row for row in rows if row.project != project]
        if any(row.foreign for row in rows):
            raise MemsyncError("that session holds rows from cloud sync or from files, which cannot be moved")
        courier = Courier(database, Worker(step.installation))
        copies = [Parcel(_copy(row, project)) for row in rows]
        for batch in batches(copies):
            courier.deliver(batch)
        if missing := [copy for copy in copies if not copy.arrived or copy.arrived.name != copy.row.name]:
            problem = missing[0].problem or "the worker changed it"
            raise MemsyncError(
                f"{count(len(missing), 'row')} could not be copied ({problem}), so none was removed"
            )
        for copy in copies:
            # A copy from an earlier move may have been deleted since, and would go again.
            if not copy.row.is_sensitive and copy.row.kind != PROMPT:
                step.exporter.record(copy.row, project, anew=True)
        back_up(run, rows)
        problems = [problem for row in rows if (problem := courier.remove(row))]
        step.exporter.scan(database)
        moved = {(row.kind, row.id) for row in rows}
        gone = [each for each in step.index.gone() if (each.kind, each.id) in moved]
        step.exporter.spread(gone)
        if problems:
            run.report.note(f"{count(len(problems), 'original')} could not be removed: {problems[0]}")
    return len(rows) - len(problems)
