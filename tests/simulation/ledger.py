"""What must be where once every device has synced, worked out from the edits alone."""

from collections import Counter

THERE, GONE, EITHER = "there", "gone", "either"
WITH_FILE = "there if its file is"


def tokens(lines):
    return [line.split()[1] for line in lines or () if line.startswith("- t")]


def headings(lines):
    """The heading that each token stands under."""
    found, heading = {}, None
    for line in lines or ():
        heading = line if line.startswith("#") else heading
        found.update(dict.fromkeys(tokens([line]), heading))
    return found


def moved(before, after):
    """The tokens whose headings have changed. `## More` stands under `# Title` only if it follows that."""

    def paths(lines):
        found, path = set(), ()
        for line in lines or ():
            if line.startswith("#"):
                path = (*(each for each in path if each.count("#") < line.count("#")), line)
            found.update((token, path) for token in tokens([line]))
        return found

    return {token for token, _ in paths(after) - paths(before)} & set(tokens(before))


class Ledger:
    def __init__(self):
        self.fate = {}  # (item, token) -> one of the three
        self.removed_files = {}  # item -> whether it must be gone
        self.under = {}  # (item, token) -> the headings that people have put it under
        self.restored = set()
        self.revivable = set()  # lines whose delete was forgotten
        self.rearranged = set()  # units in which something has moved: an edit that no token shows
        self.reordered = set()  # items whose sections have changed places
        self.has_forgotten = False  # a copy may have been joined by adding only, which doubles what has moved
        self.copied = Counter()  # how often a line was joined from a copy that had it in another section
        self.uprooted = {}  # unit -> the events in which a device took its copy for a new file

    def edited(self, item, before, after):
        """Returns the tokens that the edit removed."""
        old, new = set(tokens(before)), set(tokens(after))
        was = headings(before)
        if old == new and before != after:
            self.rearranged.add(unit(item))
        if before and after and before[0] != after[0] and after[0].startswith("#"):
            self.reordered.add(item)
        for token, heading in headings(after).items():
            if token not in was or was[token] != heading:
                self.under.setdefault((item, token), []).append(heading)
        for token in new - old:
            # Put back by a restore, it is a new line, which a delete of the old one elsewhere may not reach.
            if (item, token) in self.fate:
                self.restored.add((item, token))
            self.fate[item, token] = EITHER if (item, token) in self.restored else THERE
        for token in old - new:
            self.fate[item, token] = EITHER if (item, token) in self.restored | self.revivable else GONE
        for other in self.removed_files:
            if unit(other) == unit(item):
                self.removed_files[other] = False  # an edit survives a delete
        return [(item, token) for token in old - new]

    def removed(self, item, lines, unopposed, elsewhere):
        """A file was deleted. If an edit that the deleter had not seen keeps it, it keeps its lines too."""
        unopposed &= unit(item) not in self.rearranged
        self.removed_files[item] = unopposed and self.removed_files.get(item, True)
        for token in tokens(lines):
            if self.fate[item, token] == THERE:
                self.fate[item, token] = WITH_FILE if token in elsewhere else EITHER  # it never left
        return [(item, None)]

    def dropped(self, item):
        """It stopped syncing, and then every copy was deleted."""
        self.fate.update({line: EITHER for line in self.fate if line[0] == item})
        self.removed_files[item] = True
        return [(item, None)]

    def uproot(self, item, held, event, is_set):
        """A device with no state met no history of a copy, so that file and the lines that it held are new.

        They may outlive a delete that was made before word of this came. So may each member of a set.
        """
        self.uprooted.setdefault(unit(item), set()).add(event)
        self.forgotten([(item, token) for token in held if self.fate[item, token] == GONE])
        self.revivable.update((item, token) for token in held if is_set)

    def join(self, item, held, moved):
        """A copy is joined by adding only, though nothing recalls that these tokens were moved in it."""
        with_sections = held if moved and item in self.reordered else held & moved
        self.copied.update((item, token) for token in with_sections)
        # A copy of one deleted file of a skill is a new file, which has only its own lines.
        is_alone = item != unit(item) and f"{unit(item)}/SKILL.md" not in self.removed_files
        if is_alone and item in self.removed_files:
            lacking = [line for line in self.fate if line[0] == item and line[1] not in held]
            self.fate.update({line: EITHER for line in lacking if self.fate[line] == WITH_FILE})

    def has_seen_all(self, item, lines):
        fates = {token: fate for (name, token), fate in self.fate.items() if name == item}
        return set(tokens(lines)) == {token for token, fate in fates.items() if fate == THERE} and {
            EITHER,
            WITH_FILE,
        }.isdisjoint(fates.values())

    def forgotten(self, deletes):
        """The only record of these deletes was thrown away with a device's state."""
        for item, token in deletes:
            if token is None:
                self.removed_files[item] = False
            else:
                self.fate[item, token] = EITHER
                self.revivable.add((item, token))
                self.removed_files.update(
                    {other: False for other in self.removed_files if unit(other) == unit(item)}
                )

    def check(self, final, sets):
        """`final` has each item's lines. Those of `sets` have no headings."""
        for item, must_be_gone in self.removed_files.items():
            may_be_back = not must_be_gone or self.uprooted.get(unit(item))
            assert may_be_back or item not in final, f"{item} was deleted and is back"
        for item, lines in final.items():
            titles = Counter(line for line in lines if line.startswith("#"))
            expected = [set()] if item in sets else [{"# Title", "## More"}, {"# New"}]
            most = 2 if self.has_forgotten and item in self.reordered else 1
            most += max([0, *(times for (name, _), times in self.copied.items() if name == item)])
            assert set(titles) in expected and max([1, *titles.values()]) <= most, f"{item} has {titles}"
        found = Counter((item, token) for item, lines in final.items() for token in tokens(lines))
        for line in self.fate.keys() | found.keys():
            with_file = (0, 1) if self.uprooted.get(unit(line[0])) else (int(line[0] in final),)
            allowed = {THERE: (1,), GONE: (0,), EITHER: (0, 1), WITH_FILE: with_file}[
                self.fate.get(line, GONE)
            ]
            if line in self.restored:
                allowed = (0, 1, 2)  # two people may each have put it back
            elif self.has_forgotten and 1 in allowed and (line[0] in self.reordered or self.under[line][1:]):
                allowed = (*allowed, 2)
            if self.copied[line]:  # no token tells which of the twins an edit meant
                allowed = range(min(allowed), max(1, *allowed) + self.copied[line] + 1)
            assert found[line] in allowed, (
                f"{line} should be {self.fate.get(line)}, and is there {found[line]} times"
            )
        for item, lines in final.items():
            for token, heading in headings(lines).items():
                meant = self.under[item, token]
                # A line that was moved is not where it began, unless a device has forgotten the move.
                # Or has deleted the file in which it was moved, perhaps before that was recorded.
                if not (self.has_forgotten or (item, token) in self.restored or item in self.removed_files):
                    meant = meant[1:] or meant
                assert heading in meant, f"{item, token} should be under {meant}, and is under {heading}"


def unit(item):
    return "/".join(item.split("/")[:2])
