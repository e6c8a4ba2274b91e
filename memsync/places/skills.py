"""A root of skills: every file of every folder in it, but for what belongs to one machine."""

import os
from collections import Counter
from collections.abc import Iterator
from functools import cache, cached_property
from typing import TYPE_CHECKING

from memsync.errors import UnreadableError
from memsync.model.content import Content
from memsync.model.keys import Key
from memsync.places import credentials
from memsync.places.base import Raw, Reading, Rendering
from memsync.places.files import status_of
from memsync.places.folders.aliases import Aliases
from memsync.places.folders.categories import Categories
from memsync.places.folders.clones import clone_of
from memsync.places.folders.ignoring import IgnoringPlace
from memsync.places.folders.roots import SKILL_FILE as SKILL_FILE
from memsync.places.folders.roots import Roots
from memsync.places.folders.targets import is_local, why_not_followed
from memsync.places.ignored import IGNORE_FILE, Ignored
from memsync.places.versions import key_of
from memsync.reports import Note
from memsync.store.slots import Slot, Values
from memsync.system.environment import is_within, upwards
from memsync.system.stamp_log import StampLog
from memsync.system.writes import STAGED_PREFIX

if TYPE_CHECKING:
    from memsync.places.restrictions.skills import GuardedSkills

MAX_FILES = 2000
_LITTER = {"__pycache__", ".DS_Store", "Thumbs.db", ".mypy_cache", ".pytest_cache", ".ruff_cache"}
_ALL_LISTED = f"its .gitignore lists its {SKILL_FILE}"


def is_litter(part: str) -> bool:
    return part in _LITTER or part.endswith((".pyc", ".swp")) or part.startswith(STAGED_PREFIX)


class SkillsPlace(IgnoringPlace):
    whose = "skill"

    @cached_property
    def _roots(self) -> Roots:
        return Roots(self)

    @cached_property
    def _categories(self) -> Categories:
        return Categories(self, self._roots)

    @cached_property
    def _aliases(self) -> Aliases:
        return Aliases(self, self._roots)

    @cached_property
    def guarded(self) -> "GuardedSkills":
        from memsync.places.restrictions.skills import GuardedSkills

        return GuardedSkills(self)

    def may_restrict(self, name: str) -> bool:
        key = key_of(self, name) if name.partition("/")[2] == SKILL_FILE else None
        return bool(
            key and (self.guarded.is_restricted(key.whole) or self.guarded.powers.may_loosen(key.whole))
        )

    def loosens_for(self, name: str, content: Content) -> dict[str, str]:
        return self.guarded.loosens_for(key.whole) if (key := key_of(self, name)) else {}

    def gives(self, item: Key) -> dict[str, list[str]]:
        return self.guarded.powers.given(item)

    def lags(self, name: str, key: Key) -> bool:
        return self.guarded.lags(name, key)

    def decode(self, name: str, raw: Raw, values: Values, before: Content) -> Reading:
        return super().decode(name, raw._replace(data=self.guarded.unmarked(name, raw.data)), values, before)

    def render(self, name: str, content: Content, values: Values, old: Raw | None, was: Content) -> Rendering:
        plain = old and old._replace(data=self.guarded.unmarked(name, old.data))
        made = super().render(name, content, values, plain, was)
        data = self.guarded.marked(name, self.guarded.unmarked(name, made.raw.data), old.data if old else b"")
        notes = made.notes + self.guarded.powers.notes(name, data)
        return made._replace(raw=made.raw._replace(data=data), notes=notes)

    def file(self, name: str) -> str:
        skill, slash, inner = name.partition("/")
        folder = self._categories.folders.get(skill) or self._aliases.links.get(skill, skill)
        return super().file(folder + slash + inner)

    def readers_of(self, unit: str) -> set[str]:
        return self._categories.readers if unit in self._categories.folders else self.readers

    def takes(self, key: Key) -> bool:
        return self.accepts(key.name) and self._categories.takes(key) and not self.guarded.is_in_the_way(key)

    def scan(self, stamps: StampLog) -> None:
        self._counts: Counter[str] = Counter()
        self._stamps = self.guarded.stamps = stamps
        self._ignored: dict[str, tuple[Ignored, str]] = {}
        super().scan(stamps)
        self._categories.add_twins()
        self.guarded.before = dict(self.slots)
        for name in self.slots.keys() - self.entries.keys():
            try:
                why = self._why_it_stays(name, is_folder=False)
            except OSError:
                self.blocked.add(name)
            else:
                if why:
                    self.keep_here(name, why)

    def files(self, stamps: StampLog) -> Iterator[tuple[str, os.DirEntry[str]]]:
        subfolders = cache(self._subfolders)
        self._categories.arrange(subfolders)
        self._aliases.arrange(subfolders(""), self._categories.folders)
        self.blocked.update(self._aliases.links.values(), self._aliases.spare)
        yield from super().files(stamps)
        for skill in (*self._categories.folders, *self._aliases.links):
            path = self.file(skill)
            try:
                self.stamp(stamps, path, status_of(path))
                if link := self.link_of(f"{skill}/", top=self.path):
                    self.links.add(skill, link, path)
                if not self._skill_stays(skill):
                    yield from self.walk(stamps, path, f"{skill}/", (self.real, os.path.realpath(path)))
            except (UnreadableError, OSError) as error:
                self.pass_over(skill, path, error)

    def _subfolders(self, above: str) -> list[str]:
        """Those that could be a skill or a category."""
        folder, prefix = (
            (os.path.join(self.path, *above.split("/")), f"{above}/") if above else (self.path, "")
        )
        real = os.path.realpath(folder)
        self.stamp(self._stamps, folder)
        try:
            with os.scandir(folder) as scan:
                entries = {entry.name: entry for entry in scan}
            return [
                prefix + name
                for name, entry in sorted(entries.items())
                if os.path.isdir(entry.path)
                and not (super(SkillsPlace, self).leaves_out(prefix + name, entry) or is_local(name))
                and not self.is_artefact(prefix, entry, entries)
                and not (entry.is_symlink() and is_within(real, os.path.realpath(entry.path)))
                and not (entry.is_symlink() and why_not_followed(self, entry.path))
            ]
        except OSError:
            return []  # the walk reports it

    def is_unlinked(self, slot: Slot) -> bool:
        """A skill that has gone whole shares the fate of its SKILL.md."""
        main = self.slots.get(f"{self.unit(slot.name)}/{SKILL_FILE}")
        return super().is_unlinked(main if main and main.name not in self.entries else slot)

    def switched_on(self) -> set[str]:
        back = super().switched_on()
        return back | {name for name in self.links.off if f"{self.unit(name)}/{SKILL_FILE}" in back}

    def may_shrink(self, name: str, raw: Raw) -> bool:
        return self.unit(name) in self.clones

    def before_writing(self, name: str) -> None:
        super().before_writing(name)
        # The next sync names the skills of a category that arrives, and records what a twin has passed on.
        self.unfinished |= name.count("/") > 1 and name.endswith(f"/{SKILL_FILE}")
        self.unfinished |= any(name.startswith((f"{f}/", f"{s}/")) for f, s in self._categories.twins.items())

    def _why_it_stays(self, name: str, *, is_folder: bool) -> str:
        skill, _, inner = name.partition("/")
        if not is_folder and credentials.is_by_name(inner):
            return credentials.WHY
        if skill not in self._ignored:
            self._ignored[skill] = self._rules_for(skill)
        ignored, way = self._ignored[skill]
        return self.why_listed(name, ignored.lists(way + inner, is_folder=is_folder))

    def _rules_for(self, skill: str) -> tuple[Ignored, str]:
        """Those of its clone or category count too. With them comes the way from there to the skill."""
        top = folder = self.file(skill)
        if (clone := self.clones.get(skill)) and is_within(os.path.realpath(folder), clone.root):
            top, folder = clone.root, os.path.realpath(folder)
        elif nested := self._categories.folders.get(skill):
            top = os.path.join(self.path, nested.partition("/")[0])
        for rules in (os.path.join(each, IGNORE_FILE) for each in upwards(folder) if is_within(each, top)):
            if folder != top or os.path.lexists(rules):
                self.stamp(self._stamps, rules)  # it may list itself, and then no slot has its stamp
        return Ignored(top), (folder[len(top) :].replace(os.sep, "/") + "/")[1:]

    def _skill_stays(self, skill: str) -> bool:
        """The rest of a skill is of no use without its SKILL.md."""
        folder, main = self.file(skill), self.file(f"{skill}/{SKILL_FILE}")
        is_elsewhere = skill in self._categories.folders or os.path.islink(folder) or os.path.islink(main)
        may_be_cloned = is_elsewhere or os.path.lexists(os.path.join(folder, ".git"))
        if may_be_cloned and (clone := clone_of(os.path.dirname(os.path.realpath(main)), self._roots)):
            self.clones[skill] = clone
            self.stamp(self._stamps, os.path.join(clone.git_dir, "logs", "HEAD"))
        why = _ALL_LISTED if self._why_it_stays(f"{skill}/{SKILL_FILE}", is_folder=False) else ""
        if not why and os.path.islink(main):
            self.stamp(self._stamps, main)
            status_of(main)
            why = self._why_link_stays(skill, main) and f"its {SKILL_FILE} is a link that is not followed"
        if why:
            self.keep_here(skill, why)
            self.stamp(self._stamps, folder)
        return bool(why)

    def _stays(self, relative: str, entry: os.DirEntry[str]) -> bool:
        if entry.name == IGNORE_FILE:
            self.stamp(self._stamps, entry.path)
        if why := self._why_it_stays(relative, is_folder=entry.is_dir()):
            self.keep_here(relative, why)
            self.stamp(self._stamps, os.path.dirname(entry.path))
        return bool(why)

    def leaves_out(self, relative: str, entry: os.DirEntry[str]) -> bool:
        skill, _, inner = relative.partition("/")
        if self._is_arranged(relative, entry) or self.guarded.is_our_policy(relative, entry):
            return True
        if not inner:
            if not entry.is_dir():
                if entry.is_file() and not (skill.startswith(".") or is_litter(skill)):
                    self._list_as_left_out(entry, f"a skill is a folder with a {SKILL_FILE} in it")
                return not entry.is_symlink() or os.path.exists(entry.path)
            if super().leaves_out(relative, entry) or is_local(skill):
                return self._list_as_left_out(entry)
            return self._skill_stays(skill)
        if not (is_local(entry.name) or is_litter(entry.name)) and self._stays(relative, entry):
            return True
        self._counts[skill] += 1
        if self._counts[skill] > MAX_FILES:
            if skill not in self.blocked:
                self.pass_over(
                    skill, self.file(skill), UnreadableError(f"it has more than {MAX_FILES} files")
                )
            return True
        if is_local(entry.name):
            return self._list_as_left_out(entry)
        return is_litter(entry.name)

    def _is_arranged(self, relative: str, entry: os.DirEntry[str]) -> bool:
        """Whether it is listed under another name, or is a part of a category that is in no skill."""
        categories, top = self._categories, self.unit(relative)
        if skill := self._aliases.spare.get(relative):
            return self._list_as_left_out(entry, f"it is a second name for the skill {skill}")
        if relative in self._aliases.links.values():
            return True
        if top in categories.folders:
            is_skill = relative == top and os.path.lexists(os.path.join(entry.path, SKILL_FILE))
            if is_skill and os.path.realpath(entry.path) != os.path.realpath(self.file(top)):
                self._list_as_left_out(entry, f"{self.show(top)} has that name")
            return relative == top
        if relative in categories.skills:
            return True
        if top not in categories.tops or self.has_slots_at(relative):
            return False
        if any(folder.startswith(f"{relative}/") for folder in categories.skills):
            return False
        if not (entry.name.startswith(".") or is_litter(entry.name)):
            self._list_as_left_out(entry, "it is in a category, but in none of its skills")
        return True

    def why_not_followed(self, relative: str, link: os.DirEntry[str]) -> str:
        skill, _, inner = relative.partition("/")
        return self._why_link_stays(skill, link.path) if inner else why_not_followed(self, link.path)

    def _why_link_stays(self, skill: str, link: str) -> str:
        folder, target = os.path.realpath(self.file(skill)), os.path.realpath(link)
        if os.path.isdir(target) and (is_within(target, folder) or is_within(folder, target)):
            return "it is a link to a folder that is in the skill, or around it"
        if not is_within(target, folder):
            return why_not_followed(self, link, self.file(skill))
        name = f"{skill}{target[len(folder) :]}".replace(os.sep, "/")
        is_kept = (
            self.is_hidden(name.split("/"))
            or self._why_it_stays(name, is_folder=False)
            or credentials.is_by_content(name, credentials.head_of(target))
        )
        return "it is a link to something that stays on this device" if is_kept else ""

    def follows(self, stamps: StampLog, relative: str, link: os.DirEntry[str]) -> bool:
        skill, _, inner = relative.partition("/")
        if inner and not os.path.exists(link.path):
            self.stamp(stamps, link.path)
            self.blocked.add(relative)
            return not self._list_as_left_out(link, "it is a link to nothing")
        is_followed = super().follows(stamps, relative, link)
        if inner and is_within(os.path.realpath(link.path), os.path.realpath(self.file(skill))):
            self.links.forget(relative)  # a second name within a skill is a file like any other
        return is_followed

    def _list_as_left_out(self, entry: os.DirEntry[str], why: str = "it belongs to this machine") -> bool:
        if self.active and not self.tree:
            text = f"{self.home.paths.show(entry.path)} is left out: {why}"
            self.problems.append(Note.fact(text))
        return True

    def is_hidden(self, parts: list[str]) -> bool:
        left_out = any(is_local(part) or is_litter(part) for part in parts)
        return (
            len(parts) < 2 or parts[0].startswith(".") or left_out or credentials.is_by_name("/".join(parts))
        )

    def link_of(self, name: str, top: str = "") -> str:
        """The outermost folder of a file that is a link, from its skill's own on, or else below `top`."""
        top = top or os.path.dirname(self.file(self.unit(name)))
        folders = [each for each in upwards(os.path.dirname(self.file(name))) if len(each) > len(top)]
        return next(filter(os.path.islink, reversed(folders)), "")
