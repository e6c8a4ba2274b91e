"""The journal, the session summaries and the user's commits as one Markdown work log."""

import os
from collections.abc import Iterator
from typing import NamedTuple

from memsync.errors import UnreadableError, cause
from memsync.git import checkout as git
from memsync.home import Home
from memsync.memory import layout
from memsync.memory.documents import Found
from memsync.reports.report import Report
from memsync.store.store import Store
from memsync.wording import local_time


class Line(NamedTuple):
    at: int
    project: str
    text: str


def markdown(
    home: Home, store: Store, events: list[Found], repositories: list[str], since: int
) -> tuple[str, Report]:
    """The newest day first. A repository that cannot be read is noted in the report."""
    report = Report()
    lines = [_event(each) for each in events]
    for repository in dict.fromkeys(
        os.path.realpath(os.path.join(home.environment.folder, home.environment.expand(each)))
        for each in repositories
    ):
        try:
            lines += _commits(home, store, repository, since)
        except (UnreadableError, OSError) as error:
            report.note(f"The commits of {home.paths.show(repository)} are left out: {cause(error)}")
    days: dict[str, list[str]] = {}
    for line in sorted(lines):
        day, clock = local_time(line.at).split()
        days.setdefault(day, []).append(
            " ".join(filter(None, ("-", clock, line.project and f"`{line.project}`", line.text)))
        )
    return "\n\n".join(
        ["# Work log", *(f"## {day}\n\n" + "\n".join(days[day]) for day in reversed(days))]
    ), report


def _event(found: Found) -> Line:
    doc = found.doc
    what = f"**{doc.topic}** {doc.type}" if doc.kind == layout.JOURNAL else "session"
    status = f" [{doc.status}]" if doc.status else ""
    text = f": {' '.join(doc.text.split())}" if doc.text else ""
    return Line(found.at, doc.project, f"{what}{status} ({doc.agent} on {doc.device}){text}")


def _commits(home: Home, store: Store, repository: str, since: int) -> Iterator[Line]:
    """The commits on local branches; where git knows the user's address, only theirs."""
    from memsync.redact.mask import mask_text

    tree = git.find_tree(repository)
    if not tree.git_dir or not os.path.isdir(repository):
        raise UnreadableError("it is not a git repository")
    address = git.run(tree, home.environment, "config", "--default=", "user.email").strip()
    author = ["--fixed-strings", f"--author=<{address}>"] if address else []
    options = ["--branches", "--no-merges", "--no-show-signature", f"--max-age={since // 1000}", "-z"]
    log = git.run(tree, home.environment, "log", *options, *author, "--format=%ct %h %s")
    for commit in filter(None, log.split("\0")):
        seconds, short, subject = commit.split(" ", 2)
        masked = mask_text(subject, store.finder, {}, "", markdown=True)[0]
        yield Line(int(seconds) * 1000, home.paths.show(tree.root), f"commit `{short}`: {masked}")
