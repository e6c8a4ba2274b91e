"""A short briefing for one project, read from the index."""

import time

from memsync.fast import index
from memsync.system.environment import Paths
from memsync.system.stamps import stamp_of
from memsync.wording import local_time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from sqlite3 import Connection

BUDGET = 4000  # characters
HOOK_SECONDS = 0.4  # for catching up, after which the hook uses what has been indexed
_LINE = 300
_PINNED_LINES = 20
_RECENT_DAYS = {index.BOUNDARY: 7, index.JOURNAL: 30}
_LABEL = 100
_TITLE = "# Shared memory (memsync)\nNotes saved earlier, with their origins. The user's word comes first."
_FOOTER = "More: `memsync search WORDS`. Keep something: `memsync save --type TYPE --topic NAME TEXT`."
_MINE = f"{index.IN_REACH} AND (scope NOT LIKE 'agent:%' OR scope = 'agent:' || :agent)"


def if_current(paths: Paths, folder: str, agent: str, with_default: bool = False) -> str | None:
    """What the agent does not load by itself. None if an index must catch up first."""
    opened: list[Connection] = []

    def current(paths: Paths, folder: str | None) -> Briefing:
        opened.append(db := index.connect(paths, HOOK_SECONDS))
        project, tree, stamps = ("", "", {}) if folder is None else index.get(db, "folders", {})[folder]
        unchanged = all(stamp and stamp == stamp_of(path) for path, stamp in stamps.items())
        if not unchanged or index.get(db, "change") != index.last_change(paths):
            raise LookupError(folder)
        return Briefing(db, project, tree, agent)

    try:
        return current(paths, folder).text(
            0, current(paths.of(""), None).sections() if with_default else None
        )
    except Exception:
        return None  # a new folder, or an index that catching up will repair
    finally:
        for db in opened:
            db.close()


class Briefing:
    def __init__(self, db: "Connection", project: str, tree: str, agent: str) -> None:
        self._db = db
        self._agent = agent
        self._values = {"project": project, "tree": tree, "agent": agent}
        self._settings = index.get(db, "briefing", {})
        self._told: set[int] = set()

    def text(self, budget: int, more: dict[str, list[str]] | None = None) -> str:
        """`more` are the sections of another space."""
        sections = {name: lines + (more or {}).get(name, []) for name, lines in self.sections().items()}
        return _fitted(sections, budget or self._settings.get("budget") or BUDGET)

    def sections(self) -> dict[str, list[str]]:
        return {
            "": []
            if self._agent in self._settings.get("have profile", ())
            else self._settings.get("profile", []),
            "Pinned": self._pinned(),
            "The user": self._entries(("user",), 8, anywhere=True),
            "Open failures": self._open(index.JOURNAL, "type = 'fail'", 6),
            "Work in progress": self._open(index.JOURNAL, "type != 'fail'", 6),
            "Unfinished sessions": self._open(index.BOUNDARY, "type = 'fail'", 2),
            "Recent decisions": self._entries(("decision",), 8),
            "Lessons and feedback": self._entries(("lesson", "feedback"), 8),
            "Agents' notes": self._notes(),
            "About this project": self._entries(("project", "fact"), 6),
            "Recent sessions": self._lines("kind = 'session' AND type = '' AND project = :project", 3),
        }

    def _newest(self, condition: str, limit: int) -> list[int]:
        query = f"SELECT id FROM docs WHERE {condition} ORDER BY id DESC LIMIT {limit}"
        rows = self._db.execute(query, self._values)
        return [doc_id for (doc_id,) in rows]

    def _lines(self, condition: str, limit: int) -> list[str]:
        return self._tell(self._newest(condition, limit))

    def _tell(self, ids: list[int]) -> list[str]:
        # Anyone who can commit to a checkout can forge the origin of its entries, so none is shown.
        origin = "iif(tree = '', agent, 'from the repository'), iif(tree = '', device, '')"
        query = f"SELECT substr(text, 1, 2000), id, kind, topic, {origin}, status FROM docs WHERE id = ?"
        new = [doc_id for doc_id in ids if doc_id not in self._told]
        self._told.update(new)
        rows = (row for doc_id in new for row in self._db.execute(query, (doc_id,)))
        return [_line(self._for_agent(row[1], text), *row) for text, *row in rows]

    def _for_agent(self, kind: str, text: str) -> str:
        if kind != "note" or not self._agent or "memsync:only" not in text:
            return text
        from memsync.formats.blocks import hide

        return hide(text, [self._agent])

    def _pinned(self) -> list[str]:
        pins = f"SELECT DISTINCT topic, scope FROM docs WHERE kind = 'pin' AND {_MINE}"
        ids = []
        for topic, scope in self._db.execute(pins, self._values).fetchall():
            self._values |= {"topic": topic, "scope": scope}
            pinned = f"kind = 'entry' AND topic = :topic AND scope = :scope AND {_MINE}"
            ids += self._newest(pinned, _PINNED_LINES)
        return self._tell(sorted(ids, reverse=True))

    def _entries(self, types: tuple[str, ...], limit: int, *, anywhere: bool = False) -> list[str]:
        """Those saved in this project or in none. One query each, so that an index gives the order."""
        origins = ["1"] if anywhere else ["project = :project", "project = ''"]
        ids = {
            doc_id
            for name in types
            for origin in origins
            for doc_id in self._newest(f"kind = 'entry' AND type = '{name}' AND {origin} AND {_MINE}", limit)
        }
        return self._tell(sorted(ids, reverse=True)[:limit])

    def _open(self, kind: str, condition: str, limit: int) -> list[str]:
        oldest = int((time.time() - _RECENT_DAYS[kind] * 86400) * 1000) << index.TIME_SHIFT
        projects = "(:project, '')" if kind == index.JOURNAL else "(:project)"
        last = f"SELECT doc FROM open WHERE project IN {projects} AND kind = '{kind}' AND doc > {oldest}"
        return self._lines(f"id IN ({last}) AND {condition}", limit)

    def _notes(self) -> list[str]:
        if not self._values["project"]:
            return []
        unloaded = "status != :agent" if self._agent else "1"
        if self._agent in self._settings.get("have notes", ()):
            unloaded += " AND status != ''"
        for number, (name, agents) in enumerate(self._settings.get("kept notes", {}).items()):
            if self._agent not in agents and (self._agent or not agents):
                self._values[f"kept{number}"] = name
                unloaded += f" AND topic != :kept{number}"
        return self._lines(f"kind = 'note' AND project = :project AND {unloaded}", 10)


def _line(text: str, doc_id: int, kind: str, topic: str, agent: str, device: str, status: str) -> str:
    flat = _cut(" ".join(text.split()), _LINE)
    label = "" if kind in (index.BOUNDARY, index.SESSION) else topic
    label += f" [{status}]" if status and kind == index.JOURNAL else ""
    when = local_time(doc_id >> index.TIME_SHIFT)
    origin = ", ".join(filter(None, (_cut(" on ".join(filter(None, (agent, device))), _LABEL), when)))
    return f"- {': '.join(filter(None, (_cut(label, _LABEL), flat)))} ({origin})"


def _cut(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def _fitted(sections: dict[str, list[str]], budget: int) -> str:
    """Pinned topics get up to half. Then the sections take turns, so that none crowds out the others."""
    room = budget - len(_TITLE) - len(_FOOTER) - 2
    chosen: dict[str, list[str]] = {name: [] for name in sections}

    def take(name: str, leaving: int = 0) -> bool:
        nonlocal room
        lines, taken = sections[name], chosen[name]
        if len(taken) == len(lines):
            return False
        cost = len(lines[len(taken)]) + 1 + (0 if taken else len(name) + 5)
        if cost > room - leaving:
            return False
        room -= cost
        taken.append(lines[len(taken)])
        return True

    while take("") or take("Pinned", budget // 2):
        pass
    while sum(map(take, sections)):
        pass
    blocks = ["\n".join([f"## {name}", *lines] if name else lines) for name, lines in chosen.items() if lines]
    return "\n\n".join([_TITLE, *blocks, _FOOTER]) if room >= 0 and any(sections.values()) else ""
