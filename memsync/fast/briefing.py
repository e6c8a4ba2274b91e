"""The briefing for one project: an index of what is remembered. Each query is bounded, whatever the store."""

import os
import time

from memsync.fast import index
from memsync.fast.fitting import Page, cut
from memsync.fast.news import LONGEST
from memsync.system.environment import Paths
from memsync.system.stamps import stamp_of
from memsync.wording import local_time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from sqlite3 import Connection

    from memsync.fast.fitting import Waiting

BUDGET = 7000  # bytes; it leaves a hook room for what has just arrived
HOOK_SECONDS = 0.4  # for catching up once a start's budget is spent. Then it uses what is indexed
NOTES_INDEX = "MEMORY.md"
PAGES = ".agents/memory/"
_SHORTEST_LINE = 50
_LINE, _DESCRIPTION, _LABEL = 300, 140, 100
_PINNED_LINES = 20
_COUNTED = 10_000
_RECENT_DAYS = {index.BOUNDARY: 7, index.JOURNAL: 30}
_MINE = f"{index.IN_REACH} AND (scope NOT LIKE 'agent:%' OR scope = 'agent:' || :agent)"
_ENTRIES = f"kind = 'entry' AND type = :type AND project = :its AND {_MINE}"
_NOTES = "kind = 'note' AND type = :type AND project = :project"
_NOTE = "kind = 'note' AND topic = :name AND project = :its"
_PAST = ("Done", "Touched files")  # sections of a workspace's pages
# The sections of notes and entries, each with its types.
_TYPED = {
    "The user": ("user",),
    "Feedback": ("feedback",),
    "Decisions": ("decision",),
    "Lessons": ("lesson",),
    "About this project": ("project", "fact"),
    "References": ("reference",),
}
_FIRST = ("The user", "Feedback", "Open failures", "Work in progress", "About this branch's files")


def if_current(paths: Paths, folder: str, agent: str, with_default: bool = False) -> str | None:
    """What the agent does not load by itself. None if an index must catch up first."""
    opened: list[Connection] = []

    def current(paths: Paths, folder: str | None) -> Briefing:
        opened.append(db := index.connect(paths, HOOK_SECONDS))
        *where, stamps = ({},) if folder is None else index.get(db, "folders", {})[folder]
        unchanged = all(stamp and stamp == stamp_of(path) for path, stamp in stamps.items())
        if not unchanged or index.get(db, "change") != index.last_change(paths):
            raise LookupError(folder)
        return Briefing(db, agent, *where)

    try:
        return current(paths, folder).for_hook(current(paths.of(""), None) if with_default else None)
    except Exception:
        return None  # a new folder, or an index that catching up will repair
    finally:
        for db in opened:
            db.close()


def branch_of(git_dir: str) -> str:
    """Empty where there is none."""
    try:
        with open(os.path.join(git_dir or os.devnull, "HEAD"), encoding="utf-8", errors="replace") as file:
            return file.readline().strip().partition("refs/heads/")[2]
    except OSError:
        return ""


def is_index(name: str, text: str) -> bool:
    """Whether a note only points to the others. A `MEMORY.md` may also hold the facts themselves."""
    if name != NOTES_INDEX:
        return False
    lines = [line for line in text[:4000].splitlines() if line.strip() and not line.startswith("#")]
    return 2 * sum(".md" in line for line in lines) >= len(lines)


class Briefing:
    def __init__(
        self, db: "Connection", agent: str, project: str = "", tree: str = "", git_dir: str = ""
    ) -> None:
        self._db = db
        self._agent = agent
        self._branch = branch_of(git_dir)
        self._values = {"project": project, "tree": tree, "agent": agent, "branch": self._branch or "local"}
        self._settings = index.get(db, "briefing", {})
        self._budget: int = self._settings.get("budget") or BUDGET
        self._has_notes = agent in self._settings.get("have notes", ())
        self._note_types = self._distinct("type", "kind = 'note'") if project else []
        self._told: set[int] = set()
        self._counted = 0  # of the entries and notes that have been told

    def for_hook(self, default: "Briefing | None") -> str:
        return self.text(min(self._budget, LONGEST), default)

    def text(self, budget: int, default: "Briefing | None") -> str:
        """`default` is the default space's, in a project that another space has claimed."""
        budget, spaces = budget or self._budget, [self, default] if default else [self]
        sections: Waiting = {}
        for space in spaces:
            for name, ids in space._sections(min(budget // _SHORTEST_LINE, _COUNTED)).items():
                sections.setdefault(name, []).extend((space, doc_id) for doc_id in ids)
        page = Page(sections, [line for space in spaces for line in space._profile()], budget)
        page.fill(["Pinned"], leaving=budget // 2)
        page.fill(_FIRST, leaving=budget // 3)
        page.fill(list(sections))
        counts = [count for space in spaces for count in space._counts()]
        more = sum(counts) - sum(space._counted for space in spaces)
        return page.text(f"{'Over ' * (_COUNTED in counts)}{more} more" if more > 0 else "")

    def _profile(self) -> list[str]:
        has_it = self._agent in self._settings.get("have profile", ())
        return [] if has_it else self._settings.get("profile", [])

    def _sections(self, most: int) -> dict[str, list[int]]:
        known = [name for names in _TYPED.values() for name in names]
        typed = {title: self._typed(names, most) for title, names in _TYPED.items()}
        other = self._typed([name for name in {"", *self._note_types} if name not in known], most)
        typed["About this project"] = sorted(typed["About this project"] + other, reverse=True)
        related = index.get(self._db, f"related {self._values['tree']}", {}).get(self._branch, ())
        return {
            "Pinned": self._pinned(),
            "The user": typed.pop("The user") + self._elsewhere(["user"], most),
            "Feedback": typed.pop("Feedback") + self._elsewhere(["feedback"], most),
            "Open failures": self._open(index.JOURNAL, "type = 'fail'", 6),
            "Work in progress": self._pages() + self._open(index.JOURNAL, "type != 'fail'", 6),
            "Unfinished sessions": self._open(index.BOUNDARY, "type = 'fail'", 2),
            "About this branch's files": self._unloaded(related),
            **typed,
            "From other projects": self._elsewhere(known[2:], 8),
            "Recent sessions": self._sessions(3),
        }

    def _ids(self, query: str, **values: str) -> list[int]:
        return [doc_id for (doc_id,) in self._db.execute(query, self._values | values)]

    def _newest(self, condition: str, limit: int, **values: str) -> list[int]:
        return self._ids(f"SELECT id FROM docs WHERE {condition} ORDER BY id DESC LIMIT {limit}", **values)

    def _distinct(self, column: str, condition: str, **values: str) -> list[str]:
        """One look into an index for each value, where DISTINCT would read every row."""
        least = f"SELECT min({column}) FROM docs INDEXED BY by_type WHERE {condition}"
        further = f"SELECT ({least} AND {column} > value) FROM found WHERE value NOT NULL"
        query = f"WITH RECURSIVE found (value) AS ({least} UNION ALL {further}) SELECT * FROM found LIMIT 200"
        return [value for (value,) in self._db.execute(query, values) if value is not None]

    def _typed(self, types: "list[str] | tuple[str, ...]", most: int) -> list[int]:
        """This project's notes, and the entries saved in it or in none. A query each keeps the order."""
        ids = []
        for name in types:
            for project in {self._values["project"], ""}:
                ids += self._newest(_ENTRIES, most, type=name, its=project)
            if name in self._note_types:
                ids += self._unloaded(self._newest(_NOTES, most, type=name))
        return sorted(ids, reverse=True)[:most]

    def _unloaded(self, ids: list[int]) -> list[int]:
        """Those for this agent, without the notes that it has in its own folder."""
        has = f"status = :agent OR ({self._has_notes} AND status = '')"
        wanted = f"NOT (kind = 'note' AND :agent != '' AND ({has})) AND {_MINE}"
        left = set(self._ids(f"SELECT id FROM docs WHERE id IN ({','.join(map(str, ids))}) AND {wanted}"))
        return [doc_id for doc_id in ids if doc_id in left]

    def _elsewhere(self, types: list[str], most: int) -> list[int]:
        """The entries that were saved in other projects for all of them."""
        ids = []
        for name in types:
            projects = self._distinct("project", "kind = 'entry' AND type = :type", type=name)
            for project in set(projects) - {"", self._values["project"]}:
                ids += self._newest(_ENTRIES, most, type=name, its=project)
        return sorted(ids, reverse=True)[:most]

    def _pinned(self) -> list[int]:
        pins = f"SELECT DISTINCT topic, scope FROM docs WHERE kind = 'pin' AND {_MINE}"
        ids = []
        for topic, scope in self._db.execute(pins, self._values).fetchall():
            pinned = f"kind = 'entry' AND topic = :topic AND scope = :scope AND {_MINE}"
            ids += self._newest(pinned, _PINNED_LINES, topic=topic, scope=scope)
        for project in {self._values["project"], ""}:
            for name in self._settings.get("pins", {}).get(project, ()):
                ids += self._newest(_NOTE, 1, name=name, its=project)
        return sorted(ids, reverse=True)

    def _open(self, kind: str, condition: str, limit: int) -> list[int]:
        oldest = int((time.time() - _RECENT_DAYS[kind] * 86400) * 1000) << index.TIME_SHIFT
        projects = "(:project, '')" if kind == index.JOURNAL else "(:project)"
        last = f"SELECT doc FROM open WHERE project IN {projects} AND kind = '{kind}' AND doc > {oldest}"
        return self._newest(f"id IN ({last}) AND {condition}", limit)

    def _pages(self) -> list[int]:
        """The workspace's file for this branch, and the project's state."""
        page = f"kind = '{index.WORKSPACE}' AND tree = :tree"
        is_titled = "topic BETWEEN 'active-work/' AND 'active-work0' AND instr(title, '`' || :branch || '`')"
        own = self._newest(f"{page} AND {is_titled}", 1)
        own = own or self._newest(
            f"{page} AND topic = 'active-work/' || replace(:branch, '/', '-') || '.md'", 1
        )
        return own + self._newest(f"{page} AND topic = 'current.md'", 1)

    def _sessions(self, limit: int) -> list[int]:
        """Our own summaries, and those among claude-mem's last rows."""
        last = "type = '' AND project = :project"
        rows = f"SELECT id FROM docs WHERE kind = 'claude-mem' AND {last} ORDER BY id DESC LIMIT 300"
        is_summary = "(SELECT instr(name, '/claude-mem/summary/') FROM sources WHERE sources.id = source)"
        ids = self._newest(f"kind = 'session' AND {last}", limit)
        return sorted(ids + self._newest(f"id IN ({rows}) AND {is_summary}", limit), reverse=True)[:limit]

    def _counts(self) -> list[int]:
        """How many entries and notes there are for this agent here."""
        counted = (
            f"SELECT count(*) FROM (SELECT 1 FROM docs INDEXED BY by_type WHERE {{}} LIMIT {_COUNTED})".format
        )
        counts = self._ids(counted(f"kind = 'entry' AND {_MINE}"))
        if self._note_types and not self._has_notes:
            for name in self._note_types:
                counts += self._ids(counted(_NOTES), type=name)
            for name in {NOTES_INDEX, *self._settings.get("kept notes", ())}:
                note = {"name": name, "its": self._values["project"]}
                texts = self._db.execute(f"SELECT text FROM docs WHERE {_NOTE}", note)
                counts.append(-sum(self._is_kept_away(name) or is_index(name, text) for (text,) in texts))
        return counts

    def line(self, doc_id: int) -> str:
        """Empty for what has been told already, or is not for this agent."""
        if doc_id in self._told:
            return ""
        source = "(SELECT name FROM sources WHERE sources.id = source)"
        said = "kind, topic, title, description, substr(text, 1, 4000), entry, status"
        query = f"SELECT {said}, {source}, scope, project, agent, device FROM docs WHERE id = ?"
        row = self._db.execute(query, (doc_id,)).fetchone()
        if not row:
            return ""
        kind, name, title, description, text, entry, status, key, scope, project, agent, device = row
        text = self._visible(text)
        if kind == "note":
            if self._is_kept_away(name) or is_index(name, text):
                return ""
            agent = device = ""  # `read` has them, and their room holds more titles
            text = _about(name, title, text if name == NOTES_INDEX else description)
        elif kind == index.WORKSPACE:
            name, text = PAGES + name, _work(text)
            if not text:
                return ""
        elif kind == "claude-mem":
            name = key.split("/", 2)[2]
        elif kind in (index.BOUNDARY, index.SESSION):
            name = entry
        elif kind == index.JOURNAL and status:
            text = f"[{status}] {text}"
        # Anyone who can commit to a checkout can forge the origin of what it holds, so none is shown.
        who = "from the repository" if scope == "project" else " on ".join(filter(None, (agent, device)))
        where = f"in {project}" if project not in ("", self._values["project"]) else ""
        day = local_time(doc_id >> index.TIME_SHIFT)[
            : None if kind in (index.BOUNDARY, index.JOURNAL) else 10
        ]
        origin = ", ".join(cut(each, _LABEL) for each in (who, where, day) if each)
        return f"- {': '.join(filter(None, (cut(name, 2 * _LABEL), cut(text, _LINE))))} ({origin})"

    def tell(self, doc_id: int) -> None:
        self._told.add(doc_id)
        is_counted = f"kind = 'entry' OR (kind = 'note' AND project != '' AND NOT {self._has_notes})"
        self._counted += len(self._ids(f"SELECT id FROM docs WHERE id = {doc_id} AND ({is_counted})"))

    def _is_kept_away(self, note: str) -> bool:
        agents = self._settings.get("kept notes", {}).get(note)
        return agents is not None and self._agent not in agents and bool(self._agent or not agents)

    def _visible(self, text: str) -> str:
        if "memsync:only" not in text:
            return text
        from memsync.formats.blocks import hide

        return hide(text, [self._agent])


def _about(name: str, title: str, description: str) -> str:
    """A title is left out where the name or the description holds it."""
    description = cut(description, _LINE if name == NOTES_INDEX else _DESCRIPTION)
    is_said = title.replace("-", "_") in name.replace("-", "_") or title in description
    title = "" if is_said else cut(title, _LABEL)
    return " \u2014 ".join(filter(None, (title, description)))


def _work(page: str) -> str:
    """What a page's sections say of the work at hand, without its placeholders."""
    parts = []
    for section in f"\n{page}".split("\n## ")[1:]:
        heading, *lines = (line.strip().removeprefix("- ") for line in section.split("\n"))
        said = [
            line for line in lines if line and not (line[0] == line[-1] == "_" or line.startswith("<!--"))
        ]
        if said and heading not in _PAST:
            parts.append(f"{heading}: {cut('; '.join(said), _DESCRIPTION)}")
    return " | ".join(parts)
