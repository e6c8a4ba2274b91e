"""Which edits and deletes each device's state and the remote are sure to know of."""

from typing import NamedTuple

from tests.simulation.ledger import unit


class Event(NamedTuple):
    number: int
    item: str
    deletes: tuple  # as the ledger names them
    moved: tuple  # the tokens that it put under other headings


class Knowledge:
    def __init__(self, devices):
        self.events = set()
        self.heard = {device: set() for device in devices}
        self.remote = set()
        self.at_tip = {"": set()}
        self.dropped = set()

    def happened(self, device, item, deletes=(), moved=()):
        event = Event(len(self.events), item, tuple(deletes), tuple(moved))
        self.events.add(event)
        self.heard[device].add(event)
        return event

    def exchanged(self, device, tip):
        self.remote = self.at_tip[tip] = self.remote | self.heard[device]
        self.heard[device] = set(self.remote)

    def reset(self, tip):
        self.remote = self.at_tip[tip]
        self.dropped |= self.events - self.remote

    def lost_deletes(self):
        """Those of which no record is left anywhere."""
        lost = self.events.difference(self.remote, *self.heard.values())
        return [delete for event in sorted(lost) for delete in event.deletes]

    def moved(self, item, unknown_only):
        """The tokens that have been moved in an item; or only those whose move the remote may not know of."""
        events = self.events - self.remote if unknown_only else self.events
        return {token for event in events if event.item == item for token in event.moved}

    def has_history(self, item):
        """Whether the remote has all that it ever had of the item."""
        its = {event for event in self.events if unit(event.item) == unit(item)}
        # What has been deleted does not leave a second time, when a device fills the remote again.
        refilled = set() if any(event.deletes for event in its) else self.remote
        return its.isdisjoint(self.dropped - refilled)
