"""An item's old records, already merged so that views skip them. It never leaves its device."""

from typing import Any, NamedTuple

from memsync.model.changes import Write
from memsync.model.fields import OldField, Written
from memsync.model.past import Ids
from memsync.model.weave import OldLines, Placed

FORMAT = 1  # raise it with any change to merging: a checkpoint of another format is made anew


class Edge(NamedTuple):
    """The old records that later ones build on."""

    heads: tuple[str, ...]  # of the old records
    records: dict[str, tuple[int, int]]  # the depth and roots of those, and of later records' other parents
    root_count: int


class Checkpoint(NamedTuple):
    key: str
    edge: Edge
    lines: OldLines
    fields: dict[str, OldField]
    digests: Ids

    def to_json(self) -> list[Any]:
        lines, edge = self.lines, self.edge
        return [
            self.key,
            edge.heads,
            {name: (depth, hex(roots)) for name, (depth, roots) in edge.records.items()},
            edge.root_count,
            {anchor: list(map(tuple, children)) for anchor, children in lines.children.items()},
            [sorted(ids) for ids in (lines.open, lines.removed, lines.kept, lines.headed)],
            lines.originals,
            lines.used.packed,
            {name: _dump_field(field) for name, field in self.fields.items()},
            self.digests.packed,
        ]

    @classmethod
    def from_json(cls, data: list[Any]) -> "Checkpoint":
        key, heads, records, root_count, children, sets, originals, used, fields, digests = data
        records = {name: (depth, int(roots, 16)) for name, (depth, roots) in records.items()}
        children = {anchor: list(map(Placed._make, lines)) for anchor, lines in children.items()}
        opened, removed, kept, headed = map(set, sets)
        return cls(
            key,
            Edge(tuple(heads), records, root_count),
            OldLines(children, opened, removed, kept, headed, originals, Ids(used)),
            {name: _load_field(*field) for name, field in fields.items()},
            Ids(digests),
        )


def _dump_field(field: OldField) -> list[Any]:
    writes = [(record_id, at, *write) for record_id, at, write in field.writes]
    return [writes, sorted(field.replaced), sorted(field.outranked), sorted(field.whole)]


def _load_field(writes: list[Any], replaced: list[str], outranked: list[str], whole: list[Any]) -> OldField:
    written = [
        Written(record_id, at, Write(value, tuple(replaces), tuple(outranks), aside))
        for record_id, at, value, replaces, outranks, aside in writes
    ]
    return OldField(written, set(replaced), set(outranked), set(map(tuple, whole)))
