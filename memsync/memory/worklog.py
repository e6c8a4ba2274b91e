"""The journal, the session summaries and the user's commits as one Markdown work log."""

import os
from collections.abc import Iterator
from typing import NamedTuple

from memsync.errors import UnreadableError, cause
from memsync.fast.index import JOURNAL, SESSION
from memsync.git import checkout as git
from memsync.memory import indexing, journal
from memsync.memory.documents import Found
from memsync.memory.here import Here
from memsync.memory.search import Filter
from memsync.wording import local_time


class Line(NamedTuple):
    at: int
    project: str
    text: str


def markdown(here: Here, wanted: Filter, repositories: list[str]) -> str:
    """The newest day first. A repository that cannot be read is noted in `here.report`."""
    with indexing.current(here) as db:
        lines = [_event(each) for each in journal.events(db, wanted, 0, (JOURNAL, SESSION))]
    environment = here.home.environment
    chosen = repositories or here.home.config.get("journal.repositories", [])
    for repository in dict.fromkeys(os.path.realpath(environment.absolute(each)) for each in chosen):
        try:
            lines += _commits(here, repository, wanted.since)
        except (UnreadableError, OSError) as error:
            here.report.note(f"The commits of {here.paths.show(repository)} are left out: {cause(error)}")
    days: dict[str, list[str]] = {}
    for line in sorted(lines):
        day, clock = local_time(line.at).split()
        words = ("-", clock, line.project and f"`{line.project}`", line.text)
        days.setdefault(day, []).append(" ".join(filter(None, words)))
    return "\n\n".join(["# Work log", *(f"## {day}\n\n" + "\n".join(days[day]) for day in reversed(days))])


def _event(found: Found) -> Line:
    doc = found.doc
    what = f"**{doc.topic}** {doc.type}" if doc.kind == JOURNAL else "session"
    status = f" [{doc.status}]" if doc.status else ""
    text = f": {' '.join(doc.text.split())}" if doc.text else ""
    return Line(found.at, doc.project, f"{what}{status} ({doc.agent} on {doc.device}){text}")


def _commits(here: Here, repository: str, since: int) -> Iterator[Line]:
    """The commits on local branches; where git knows the user's address, only theirs."""
    from memsync.redact.mask import mask_text  # loads re2

    tree = git.find_tree(repository)
    if not tree.git_dir or not os.path.isdir(repository):
        raise UnreadableError("it is not a git repository")
    address = git.run(tree, here.home.environment, "config", "--default=", "user.email").strip()
    author = ["--fixed-strings", f"--author=<{address}>"] if address else []
    options = ["--branches", "--no-merges", "--no-show-signature", f"--max-age={since // 1000}", "-z"]
    log = git.run(tree, here.home.environment, "log", *options, *author, "--format=%ct %h %s")
    for commit in filter(None, log.split("\0")):
        seconds, short, subject = commit.split(" ", 2)
        masked = mask_text(subject, here.store.finder, {}, "", markdown=True)[0]
        yield Line(int(seconds) * 1000, here.paths.show(tree.root), f"commit `{short}`: {masked}")
