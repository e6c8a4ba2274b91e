"""The blocks that one main file should hold."""

import os
from dataclasses import replace
from functools import cached_property, partial

from memsync.errors import UnreadableError
from memsync.formats import imports, inlined
from memsync.formats.blocks import hide, reveal
from memsync.formats.inlined import Block, checksum, trimmed
from memsync.formats.text import MAX_MARKDOWN_BYTES, edited
from memsync.model.markdown import open_fence
from memsync.places.files import read_file
from memsync.places.instructions.blocks import BlockPlace, escapes_in_blocks, padded_like
from memsync.places.private import may_hold_span
from memsync.reports import Change, Report
from memsync.store.slots import Slot
from memsync.sync.inlining.family import Family
from memsync.sync.inlining.reading import Host, checksum_of
from memsync.sync.inlining.sources import RECALL, Source
from memsync.sync.inlining.tracked import Exposure
from memsync.sync.plan import Step
from memsync.sync.render import render
from memsync.wording import first_few


class Blocks:
    def __init__(self, family: Family, host: Host, report: Report) -> None:
        self._family, self._host, self._main, self._report = family, host, host.place, report
        self._store = family.store
        self.blocks: dict[str, Block] = {}
        self.slots: list[Slot] = []  # of the whole blocks of items, once they are written
        self.changes: dict[str, Change] = {}  # to the texts of items, each with its author
        self.private = False
        self.edits: list[
            tuple[str, bytes, bytes]
        ] = []  # imported files, before and after their blocks' edits
        self._left_out: dict[str, list[Source]] = {}

    def choose(self, sources: list[Source], exposure: Exposure) -> None:
        """Each starts as a pointer, and becomes whole if it may and while there is room."""
        family, host, own = self._family, self._host, self._family.text(self._main)
        audience, known = family.audience(self._main), family.home.agents.known
        tracked = exposure.tracked([path for source in sources for path in source.files])
        candidates = []
        for source in sources:
            old = host.blocks.get(source.id)
            if exposure.trees:
                source = source._replace(files=[path for path in source.files if path in tracked])
            if source.id in host.off:
                self._leave_out(source, "removed from {file}. To get one back, add `{line}` there")
            elif source.id == RECALL:  # it holds nothing of the user's
                candidates.append(source)
            elif exposure.trees and not source.files and old and exposure.is_committed(old.marker):
                self.blocks[source.id] = old  # from a device on which its file is tracked
            elif exposure.trees and not source.files:
                self._leave_out(source, "git could pick up {file}, and does not track them beside it")
            else:
                self.blocks[source.id] = self._pointer(source, audience)
                kind, _, name = source.id.partition("/")
                allowed = self._store.choices.agents_for(kind, name, audience, self._main.settings)
                if allowed == audience and not source.is_on_request:
                    candidates.append(source)
        for source in candidates:
            old = host.blocks.get(source.id)
            is_comment = any(known[each].skips_comments for each in audience - source.lacking)
            # Someone who shares the file may have such an agent.
            is_comment |= bool(exposure.trees and old and old.is_comment)
            self._make_whole(source, own, is_exposed=bool(exposure.trees), is_comment=is_comment)
        for source in reversed(sources):
            block = self.blocks.get(source.id)
            if block and not block.checksum and not (source.files and self._fits(own, self.blocks)):
                del self.blocks[source.id]
                self._leave_out(source, "{file} cannot hold them, nor point to them")
        self._tell()

    def _pointer(self, source: Source, audience: set[str]) -> Block:
        tree, known = self._main.tree, self._main.home.agents.known
        path = next(map(tree.relative if tree else self._main.home.paths.show, source.files), "")
        names = " or ".join(sorted(known[each].title for each in source.lacking))
        parts = [
            f"if you are {names}" * (not source.lacking >= audience),
            source.when,
            f"read and follow `{path}`.",
        ]
        return Block(source.id, _sentence(", ".join(filter(None, parts))))

    def _make_whole(self, source: Source, own: str, *, is_exposed: bool, is_comment: bool) -> None:
        main, slot = self._main, None
        if source.key:
            if not (found := self._of_item(source, is_exposed=is_exposed)):
                return
            body, slot = found
            mark = checksum_of(main, self._store.content(source.key))
        else:
            body = imports.escaped(trimmed(hide(source.text, main.readers)), partial(escapes_in_blocks, main))
            mark = checksum(body)
        lead = f"Only {source.when}:" if source.when else inlined.FOLLOW * is_comment
        block = Block(source.id, lead, mark, body, is_comment)
        is_sound = body and not open_fence(body) and not inlined.has_blocks(body)
        is_sound = is_sound and not (is_comment and "-->" in lead + body)
        if is_sound and self._fits(own, self.blocks | {source.id: block}):
            self.blocks[source.id] = block
            self.slots += [slot] if slot else []
            is_news = block != self._host.blocks.get(source.id)
            self.private |= bool(slot.values) if slot else is_news and self._holds_private(body)

    def _of_item(self, source: Source, *, is_exposed: bool) -> tuple[str, Slot] | None:
        assert source.key
        place = BlockPlace(self._main, source.key, self._host.blocks.get(source.id))
        slot = place.slots.get(source.key.name)
        # Only a slot that starts anew is without the values that git must not see.
        slot = replace(slot, digest=place.raw.digest) if slot and not is_exposed else None
        done = render(self._store, [Step(place, source.key.name, source.key, slot)])
        self._report.add(done.report)
        self.changes.update((source.id, each.change) for each in done.actions)
        made = [(each.new, each.slot) for each in done.actions] + [(place.raw, each) for each in done.moved]
        return next(((raw.data.decode(), after) for raw, after in made if raw and after), None)

    def _holds_private(self, text: str) -> bool:
        return may_hold_span(text) or bool(self._store.finder.find(text))

    def _fits(self, own: str, blocks: dict[str, Block]) -> bool:
        text = inlined.joined(own, blocks.values())
        if len(text.encode()) >= MAX_MARKDOWN_BYTES // 2:
            return False
        if any(block.checksum for block in blocks.values()):
            text += self._loaded_with
        text = text.replace("\n", "\r\n")  # as git may check it out
        sizes = {"bytes": len(text.encode()), "characters": len(text)}
        return all(sizes[limit.unit] <= limit.size for limit in self._family.limits(self._main))

    @cached_property
    def _loaded_with(self) -> str:
        return self._family.loaded_with(self._main)

    def _leave_out(self, source: Source, why: str) -> None:
        self._left_out.setdefault(why, []).append(source)

    def _tell(self) -> None:
        known = self._main.home.agents.known
        for why, sources in self._left_out.items():
            who = ", ".join(sorted({known[agent].title for each in sources for agent in each.lacking}))
            what = first_few([each.id.replace("/", " ", 1) for each in sources])
            cause = why.format(file=self._main.show(), line=Block(sources[0].id).marker)
            self._report.fact(f"Left out for {who}: {what}; {cause}")

    def keep_edits(self, sources: list[Source]) -> list[Block]:
        """The blocks whose edits are nowhere else. They stay as they are."""
        files = {source.id: source for source in sources if not source.key}
        kept = []
        for block in self._host.unrecorded:
            source = files.get(block.id)
            now = source and checksum(hide(source.text, self._main.readers))
            if now == checksum(block.body):
                continue
            kept.append(block)
            if block.id == RECALL:
                continue
            flows = source and now == block.checksum and self._flow_back(source, block)
            if not flows and block.id not in self._host.asked:
                what = f"The edit of {block.id.replace('/', ' ', 1)} in {self._main.show()} stays there"
                why = "the text that it was made from has changed, or is not here"
                self._report.note(f"{what}: {why}. Edit the original, and remove the block", standing=True)
        return kept

    def _flow_back(self, source: Source, block: Block) -> bool:
        main, path = self._main, source.files[0]
        known = set(source.text.split("\n"))
        plain = imports.unescaped(block.body, partial(escapes_in_blocks, main), known)
        new = reveal(padded_like(source.text, plain), source.text, main.readers)

        def edit(text: str) -> str:
            own, blocks = inlined.split(text)
            return inlined.joined(new, blocks) if own == source.text else text

        try:
            old = read_file(path, MAX_MARKDOWN_BYTES)[0]
            data = edited(edit, old) or b""
        except (UnreadableError, OSError):
            return False
        if data != old and os.path.realpath(path) not in self._family.actions:
            self.edits.append((path, old, data))
        return data != old


def _sentence(words: str) -> str:
    return words[0].upper() + words[1:]
