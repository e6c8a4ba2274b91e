import json
from itertools import count

from memsync.model.checkpoint import Checkpoint
from memsync.model.content import Content
from memsync.model.history import History
from memsync.model.records import Origin, Record

KEY = "global/note/style"
ORIGIN = Origin("laptop", "claude-code")

GUIDE = """\
# Project

Read this first.

## Commands

| Job | Command |
|---|---|
| test | `make test` |
| lint | `make lint` |

```sh
# set up
cd app
make
```

## Style

- Python
  - use ruff
  - keep it short
- Go
  - use gofmt
  - keep it short

---

## Snippets

```js
function a() {
  return 1;
}

function b() {
  return 1;
}
```

The end.
"""


def travelled(record):
    return Record.from_json(json.loads(json.dumps(record.to_json(), sort_keys=True)))


class Twins:
    """A whole history, and one that keeps starting from checkpoints. They must answer alike."""

    def __init__(self, records=(), lag=2):
        self.whole, self.short = History(records), History(records)
        self.lag = lag
        self.from_checkpoint = 0

    def shorten(self):
        """As a store does between two runs."""
        if checkpoint := self.short.checkpoint(self.lag):
            checkpoint = Checkpoint.from_json(json.loads(json.dumps(checkpoint.to_json())))
            archive = dict(self.whole.records)
            needed = self.short.records.needed_beside(checkpoint, self.lag)
            if needed <= archive.keys():
                self.short = History(map(archive.get, sorted(needed)), (checkpoint, archive))

    def __getattr__(self, name):
        found = getattr(self.whole, name)
        if name == "heads":
            assert found == self.short.heads
        if not callable(found):
            return found

        def both(*arguments):
            answer = found(*arguments)
            assert getattr(self.short, name)(*arguments) == answer
            self.from_checkpoint += name == "view" and self.short.records.past is not None
            return answer

        return both


class Item:
    """A history with a clock that ticks by itself."""

    def __init__(self):
        self.history = History()
        self.clock = count(1)

    def edit(self, base, text="", at=None, **fields):
        content = Content(fields, text)
        record = self.history.edit(KEY, base, content, ORIGIN, at or next(self.clock))
        assert self.history.view([record.id]).content == content
        return [record.id]

    def delete(self, base):
        return [self.history.delete(KEY, base, ORIGIN, next(self.clock)).id]

    def sight(self, text="", **fields):
        record, skipped = self.history.first_sight(KEY, Content(fields, text), ORIGIN, next(self.clock))
        assert record is None or record.digest == self.view.content.digest
        return record, skipped

    def settle(self, *choices):
        """Each choice is made on a device of its own, unaware of the others."""
        (conflict,) = self.view.conflicts
        devices = [History(self.history.records.values()) for _ in choices]
        for device, choice in zip(devices, choices, strict=True):
            record = device.settle(KEY, {conflict.id: choice}, ORIGIN, next(self.clock))
            assert record.digest == device.view().content.digest
            self.history.add(record)

    @property
    def heads(self):
        return self.history.heads

    @property
    def view(self):
        """The view, checked against a device that read the records from JSON, newest first."""
        view = self.history.view()
        assert History(map(travelled, reversed([*self.history.records.values()]))).view() == view
        return view

    @property
    def text(self):
        return self.view.content.text

    @property
    def sides(self):
        return [[side.value for side in conflict.sides] for conflict in self.view.conflicts]


def forked(base, *edits):
    item = Item()
    root = item.edit([], base)
    for text in edits:
        item.edit(root, text)
    return item


def changed(text, *swaps):
    for old, new in swaps:
        assert text.count(old) == 1
        text = text.replace(old, new)
    return text
