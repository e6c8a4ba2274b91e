"""What to do about a slot: the one decision table. It takes facts, and reads and changes nothing.

The first row that fits decides. After ASK, the same facts are decided again with the answer, if there is one.
"""

from enum import Enum, auto
from typing import NamedTuple

from memsync.reports import APPROVE, MINE, REJECT, STOP, THEIRS

MASS = 3  # deletes, from which they can be a wipe


class Do(Enum):
    NOTHING = auto()
    LEAVE = auto()  # neither read nor written in this pass
    READ = auto()  # look at its bytes, and decide as `Edited` if they differ
    MISS = auto()  # decide as `Gone`, together with the others that vanished
    SWITCH_OFF = auto()  # drop the slot, and make no new copy of its item there
    FORGET = auto()  # drop the slot; a file that is still there is then `New`
    START_OVER = auto()  # likewise, and with the caution of a first scan
    ASK = auto()  # hold it, and list a question
    KEEP_BASE = auto()  # the bytes changed, and the item did not
    ADOPT = auto()  # take the known version that it equals as its base
    ADOPT_LATEST = auto()  # take the heads as its base, though it differs from them
    RECORD = auto()  # make a version of it
    JOIN = auto()  # add its new lines to the item, and write the result here
    MERGE = auto()  # record it as an edit of the earlier version that it was made from, and write the merge
    DELETE = auto()  # make a tombstone
    REVIVE = auto()  # bring the deleted item, or the overwritten line, back everywhere
    REFILL = auto()  # put the item back in this place
    STOP_MIRRORING = auto()
    WRITE = auto()  # give the file the item's view
    REMOVE = auto()  # take the file away
    ALLOW = auto()  # remember that this copy may be looser than its item


class Known(NamedTuple):
    """A slot that this device has seen before, as the listing of its place shows it."""

    there: bool = True
    touched: bool = False  # its stamp does not vouch for it
    taken_by_git: bool = False
    wanted: bool = True  # not excluded, not kept to others, and not git's to carry
    rebound: bool = False  # it now stands for another item
    travels: bool = True  # and that item is shared with other devices
    unlinked: bool = False  # only a link to it is gone


class Back(NamedTuple):
    """A slot that has changed, gone or returned, before that is recorded. NOTHING lets it be recorded."""

    unmerged: bool = False  # it has conflict markers, or git is half-way through changing it
    known: bool = False  # the place has been like this before
    dated: bool = False  # its time is from before the last change that we made or saw
    joins: bool = False  # it is an edited copy, whose new lines can be added to the item
    from_older: bool = False  # it is an edit of an earlier version than the one that it replaces
    loses: bool = False  # it takes away what came after its time, or an arrival while a backup is restored
    by_git: bool = False  # git has taken back something that had arrived
    several: bool = False  # so many arrivals were undone at once that it is hardly an undo
    held: bool = False  # an earlier sync has asked, and it still lacks what it lacked
    answer: str = ""


class Edited(NamedTuple):
    """A known slot whose bytes have changed."""

    switched: bool = False  # git changed it together with a mirror, or it became or ceased to be a pointer
    changes_item: bool = True  # not only its spelling, or what its dialect cannot hold
    shrunk: bool = False  # emptied, or left with a small part of its lines
    meant: bool = False  # that is committed, approved, or done by a command of ours
    made_elsewhere: bool = False  # it equals a version that it did not descend from, and is no step back
    answer: str = ""


class Gone(NamedTuple):
    """Slots that vanished together: whole units of one collection, or files of one skill."""

    lost: int = 1  # not counting those that were renamed
    of: int = 1
    live: bool = True  # their items are
    held: bool = False  # an earlier sync has asked
    vital: bool = False  # the file without which its skill is none
    expendable: bool = False  # its agent makes and removes such files by itself
    answer: str = ""


class New(NamedTuple):
    """A file or entry that no slot holds yet."""

    live: bool = False  # an item of its name is
    known: bool = False  # it equals a version of that item
    latest: bool = False  # and that is the current one
    disputed: bool = False  # something in its unit may be a different thing of the same name
    clashes: bool = False  # this very file may
    replaces: bool = False  # git or its agent put it in place of the item, so there is nothing to join
    read_only: bool = False
    answer: str = ""


class Copy(NamedTuple):
    """A known slot, once the edits are recorded, against the item that it should hold."""

    current: bool = False  # it holds the item's heads, and is owed no value
    live: bool = True
    blocked: bool = False
    unwanted: bool = False  # we made it, and the item is now kept to other agents or devices
    leaving: bool = False  # another repository takes over its project's path
    withholds: bool = False  # deleted on another device, but with private text or a secret here
    overwrites: bool = False  # another device has written over a value's line, which the file cannot keep
    answer: str = ""
    cloned: bool = False  # it is in a git clone of its own
    surplus: bool = False  # we made it, and its place has the same under another name


class Looser(NamedTuple):
    """A copy of a unit that allows more than its item does, and cannot be tightened."""

    own: bool = False  # the user made it in that agent
    ours: bool = False  # we made it, and could make it again
    answer: str = ""


class Lacking(NamedTuple):
    """An item that a place should get, and does not have."""

    fits: bool = True  # the place can take a slot of that name, and it would stand for this item
    deleted_meanwhile: bool = False  # this very text was deleted later, under another scope
    cloned: bool = False  # the place has its unit as a git clone
    loosens: bool = False  # a copy there would allow more than the item does


def is_mass(lost: int, of: int) -> bool:
    return lost > 0 and (lost == of or (lost >= MASS and 2 * lost > of))


def are_several(undone: int, *, in_one_config: int, rewritten: bool) -> bool:
    """`rewritten`: other files were written over with the same bytes, as when a whole folder is copied."""
    return undone >= MASS or in_one_config > 1 or (undone > 1 and rewritten)


# fmt: off
def decide(slot: Known | Back | Edited | Gone | New | Copy | Looser | Lacking) -> Do:
    match slot:
        case Known(taken_by_git=True):                      return Do.NOTHING
        case Known(wanted=False):                           return Do.LEAVE
        case Known(rebound=True, travels=True):             return Do.START_OVER
        case Known(rebound=True):                           return Do.FORGET
        case Known(there=False, unlinked=True):             return Do.SWITCH_OFF
        case Known(there=False):                            return Do.MISS
        case Known(touched=True):                           return Do.READ
        case Known():                                       return Do.NOTHING

        case Back(unmerged=True):                           return Do.LEAVE
        case Back() if slot.answer == APPROVE:              return Do.NOTHING
        case Back(from_older=True) if slot.answer:          return Do.MERGE
        case Back(known=False, joins=True) if slot.answer:  return Do.JOIN
        case Back() if slot.answer == REJECT:               return Do.WRITE
        case Back(held=True) | Back(by_git=True):           return Do.ASK
        case Back(dated=True, known=True):                  return Do.WRITE
        case Back(dated=True, from_older=True):             return Do.MERGE
        case Back(loses=True):                              return Do.ASK
        case Back(several=True, known=True):                return Do.ASK
        case Back():                                        return Do.NOTHING

        case Edited(switched=True):                         return Do.START_OVER
        case Edited(changes_item=False):                    return Do.KEEP_BASE
        case Edited(shrunk=True, meant=False, answer=""):   return Do.ASK
        case Edited() if slot.answer == REJECT:             return Do.WRITE
        case Edited(made_elsewhere=True):                   return Do.ADOPT
        case Edited():                                      return Do.RECORD

        case Gone(live=False):                              return Do.FORGET
        case Gone() if slot.answer == APPROVE:              return Do.DELETE
        case Gone() if slot.answer == REJECT:               return Do.REFILL
        case Gone() if slot.answer == STOP:                 return Do.STOP_MIRRORING
        case Gone(held=True) | Gone(vital=True):            return Do.ASK
        case Gone(expendable=True):                         return Do.DELETE
        case Gone() if is_mass(slot.lost, slot.of):         return Do.ASK
        case Gone():                                        return Do.DELETE

        case New(disputed=True, answer=""):                 return Do.ASK
        case New(known=True, latest=False) if slot.answer == MINE: return Do.RECORD
        case New(known=True):                               return Do.ADOPT
        case New(read_only=True) if slot.answer == THEIRS:  return Do.ADOPT_LATEST
        case New() if slot.answer == THEIRS:                return Do.WRITE
        case New(clashes=True) if slot.answer == MINE:      return Do.RECORD
        case New(live=False) | New(replaces=True):          return Do.RECORD
        case New():                                         return Do.JOIN

        case Copy(cloned=True):                             return Do.NOTHING
        case Copy(leaving=True):                            return Do.REMOVE
        case Copy(blocked=True, unwanted=True):             return Do.REMOVE
        case Copy(blocked=False, surplus=True):             return Do.REMOVE
        case Copy(blocked=True) | Copy(current=True):       return Do.NOTHING
        case Copy(overwrites=True, answer=""):              return Do.ASK
        case Copy(overwrites=True) if slot.answer == REJECT: return Do.REVIVE
        case Copy(live=True):                               return Do.WRITE
        case Copy(withholds=True, answer=""):               return Do.ASK
        case Copy() if slot.answer == REJECT:               return Do.REVIVE
        case Copy():                                        return Do.REMOVE

        case Looser(own=True):                              return Do.NOTHING
        case Looser(ours=True):                             return Do.REMOVE
        case Looser(answer=""):                             return Do.ASK
        case Looser() if slot.answer == REJECT:             return Do.ALLOW
        case Looser():                                      return Do.REMOVE

        case Lacking(fits=False) | Lacking(cloned=True):    return Do.NOTHING
        case Lacking(deleted_meanwhile=True):               return Do.DELETE
        case Lacking(loosens=True):                         return Do.NOTHING
        case Lacking():                                     return Do.WRITE
# fmt: on
