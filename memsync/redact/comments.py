"""Private spans in scripts and data files, where the same tags may also be code that handles them."""

import re
from collections.abc import Iterator, Mapping
from itertools import chain, pairwise
from typing import NamedTuple

from memsync.formats.text import CONTINUED
from memsync.redact.placeholders import is_kept, placeholder, placeholders_in, replace_spans
from memsync.redact.scan import Span, joined, small

_REACH = 2000
_TAG = (
    r"(?i)(?P<html><!-- *)?(?:<(?P<end>/?)private(?: *|(?: +\w+=\"[^\"<>\n]*\")+)>"
    r"|(?<![\w.-])(?P<stop>/ ?)?memsync: ?local(?![\w-]))"
)
_LEADER = r"#+|//[/!]?|/\*+|--|;+|%+|<#|\(\*|\{[-#]|\{/\*"
# These start a comment only at the start of a line.
_FIRST_LEADER = rf"{_LEADER}|@#+|::|!|(?:\*|'|\"|\.\.|(?i:@?rem))(?=[ \t]|$)"
_ESCAPED_LEADER = r"\\+#+"  # how an entry keeps a line that would be a heading
_RULER = r"[ \t=*~_-]*(?:(?i:begin|start|end)[ :]+)?"
_REMARK = r"(?:(?<=\s)|(?<=['\")\]])(?=#))(#+|//|--)(?:.*[\s(])?$"  # a trailing comment with more words
_TERMINATOR = r"\*/\}?|-->|#>|\*\)|[-#]\}"
_ABOUT_THE_TAG = (
    r"(?i)[`'\",.;)]| +(?:tags?|blocks?|spans?|elements?|sections?|markers?|comments?|and|or|is|are|in)\b"
)
_NOT_TEXT = (
    r"(?is)\W*|\s*(?:true|false|[01]|text|content|secret|data|foo|x+|\$\w+|%\(?\w*\)?[sdv]|[$#]?\{[^{}]*\}+)\s*"
    r"|.*(?:(?<![\w/])\.[*+]|\\[sSwd][*+\]\\]|\[\^|\(\?[:P<]).*|[\"'`]\s*[,+.)\]].*[\"'`]|\|.*"
)
_ENDS_BLOCK = r"(?:fi|done|else|elif|end|esac)\b|[\])}]|</"


class _Tag(NamedTuple):
    start: int
    end: int  # past the end of its comment, if that follows
    is_closer: bool
    is_local: bool  # `memsync:local`, not `<private>`
    leader: str  # what starts the comment that the tag is the first thing in
    terminator: str
    comment: int  # where that comment starts
    left: str  # the line before that comment, or before the tag
    right: str  # the line after the tag
    inner: int  # the end of the tag itself

    @property
    def is_first(self) -> bool:
        return not self.left.strip()

    @property
    def is_marker(self) -> bool:
        """Whether it stands where a person marks something, not where code or a sentence mentions it."""
        if self.leader and self.is_local and not self.is_first:
            return not self.right.startswith(("`", "'", '"'))
        if self.leader:
            return self.is_closer or not small(_ABOUT_THE_TAG).match(self.right)
        return self.is_first and not self.right.strip() and not self.is_local

    @property
    def is_in_cell(self) -> bool:
        """Whether it is a comment on a line of a notebook, where each line is a JSON string."""
        return bool(
            small(rf'\s*"\s*(?:{_LEADER})\s*$').match(self.left)
            and small(r' *(?:\\n",?|"$)').match(self.right)
        )


def _is_in_string(left: str, right: str) -> bool:
    rest = small(r"\"(?:[^\"\\]|\\.)*\"|'[^']*'|`[^`]*`").sub("", left)
    return any(quote in rest and quote in right for quote in "\"'`")


def _tags(text: str) -> Iterator[_Tag]:
    for found in small(_TAG).finditer(text):
        start, end = found.span()
        is_local = found["end"] is None
        if is_local and text[start - 1 : start + 1] == "//" and text[start - 2 : start + 2] != "///m":
            start, is_closer = start + 1, False  # that slash is the comment's
        else:
            is_closer = bool(found["end"] or found["stop"])
        left = small(r"[\r\n]").split(text[max(0, start - _REACH) : start])[-1].lstrip("\ufeff")
        right = small(r"[\r\n]").split(text[end : end + _REACH], 1)[0]
        lead = small(rf"^[ \t]*({_FIRST_LEADER}|{_ESCAPED_LEADER})(?:[ #]*#)?{_RULER}$").search(left)
        lead = lead or small(rf"(?:(?<=[\s(,\[{{;])|(?=//|/\*))({_LEADER}){_RULER}$").search(left)
        if not lead and is_local and not small(rf"\s*(?:{_FIRST_LEADER})").match(left):
            lead = small(_REMARK).search(left)
        is_closer |= bool(lead and small(r"(?i)\Wend[ :]+$").search(left))
        leader, comment = (lead[1], start - len(left) + lead.start(1)) if lead else ("", start)
        if not lead and found["html"]:
            leader = "<!--"
        if leader and _is_in_string(left[: len(left) - start + comment], right):
            leader, comment = "", start
        is_block = found["html"] or leader.startswith(("/*", "<#", "(*", "{"))
        last = small(rf"[^<]*?({_TERMINATOR})").match(right) if is_block else None
        terminator = last[1] if last and not found["html"] else ""
        left = left[: len(left) - start + comment]
        past = end + (last.end() if last else 0)
        # `<Private>` is a type or a component.
        if leader or is_local or "Private" not in found[0]:
            yield _Tag(start, past, is_closer, is_local, leader, terminator, comment, left, right, end)


def _holds_text(text: str, opener: _Tag, closer: _Tag) -> bool:
    """Whether two tags that are no markers enclose something, and are not a pattern or two mentions."""
    between = text[opener.inner : closer.start]
    if opener.is_in_cell and closer.is_in_cell:
        return True
    if opener.is_local and not opener.leader:
        return False
    if small(r"(?i) +(?:tags?|blocks?|and|or)\b").match(between) and between.endswith(" "):
        return False
    if "\n" in between and (
        small(_ABOUT_THE_TAG).match(between) or not _is_one_passage(opener, closer, between)
    ):
        return False
    return not re.fullmatch(_NOT_TEXT, between[:_REACH]) if len(between) < 200 else True


def _is_one_passage(opener: _Tag, closer: _Tag, between: str) -> bool:
    lines = between.split("\n")[1:]
    is_comment = all(small(rf"\s*(?:{_FIRST_LEADER}|$)").match(line) for line in lines)
    return is_comment or opener.is_first or closer.is_marker or between[0].isalnum()


def _pairs(text: str) -> Iterator[tuple[_Tag, _Tag | None]]:
    """Each span's opener, and its closer if it has one."""
    tags = list(_tags(text))
    for is_local in False, True:
        stack: list[_Tag] = []
        for tag in (tag for tag in tags if tag.is_local == is_local):
            if not tag.is_closer:
                stack.append(tag)
                continue
            marked = [opener for opener in stack if opener.is_marker]
            if not marked and tag.leader and not small(r"[\w`'\"]").search(tag.right):
                marked = [opener for opener in stack if opener.leader]  # a bare closer ends no mere mention
            if stack and "\n" not in text[stack[-1].start : tag.start] and not tag.leader:
                if _holds_text(text, opener := stack.pop(), tag):
                    yield opener._replace(leader="", terminator="", end=opener.inner), tag
            elif marked and (tag.is_marker or not small(r"[`'\"]").match(tag.right)):
                opener = ([each for each in marked if each.is_first and tag.is_first] or marked)[-1]
                del stack[stack.index(opener) :]
                if opener.leader or _holds_text(text, opener, tag):
                    yield opener, tag
            elif stack and _holds_text(text, opener := stack.pop(), tag):
                yield opener._replace(leader=""), tag
        for opener in stack:
            # GLib marks a struct's private members with `/*<private>*/`.
            if (opener.is_marker or opener.is_in_cell) and text[
                opener.comment : opener.end
            ] != "/*<private>*/":
                yield opener, None


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip(" \t"))


def _end_of_statement(text: str, start: int) -> int:
    """The end of the line that starts here, with what is indented under it or belongs to its table."""
    lines = (line[0] for line in small(r"(?m)(?<![^\n\ufeff]).*").finditer(text, start))
    first = next(lines, "")
    is_table = small(r"\s*\[+[\w\"'. -]+\]+\s*[#;]").match(first)
    end, at, has_body = start + len(first.rstrip("\r")), start + len(first) + 1, False
    has_list = small(r"[^#]*:\s+#").match(first) and not first.lstrip().startswith("- ")  # in YAML
    for above, line in pairwise(chain([first], lines)):
        is_under = not line.startswith("[") if is_table else _indent(line) > _indent(first)
        is_under |= bool(
            small(CONTINUED).match(above) or (has_list and line.startswith("- ", _indent(first)))
        )
        is_last = has_body and _indent(line) == _indent(first) and small(_ENDS_BLOCK).match(line.lstrip())
        if line.strip():
            if not is_under and not is_last:
                break
            end, has_body = at + len(line.rstrip("\r")), True
            if not is_under and not line.lstrip().startswith("el"):
                break
        at += len(line) + 1
    return end


def _start_of_statement(text: str, start: int) -> int:
    while start and small(CONTINUED).match(
        text[(above := text.rfind("\n", 0, start - 1) + 1) : start - 1][-_REACH:]
    ):
        start = above
    return start


def _span(text: str, opener: _Tag, closer: _Tag | None) -> Span:
    line = opener.comment - len(opener.left)
    if not closer:
        if opener.is_first or not opener.leader:
            end = len(text.rstrip("\r\n"))
        else:
            line = _start_of_statement(text, line)
            end = _end_of_statement(text, line)
        return line if opener.leader else opener.start, end
    is_whole = opener.end > opener.inner
    end = closer.end if is_whole else closer.inner
    if not opener.leader:
        # XML's comments do not nest, and the placeholder is one.
        above = text.rfind("<!--", 0, opener.inner)
        if above >= 0 and "-->" not in text[above:end] and (below := text.find("-->", end)) >= 0:
            return above, below + 3
        return opener.start, end
    is_inline = (
        "\n" not in text[opener.start : end] or text[opener.end : opener.inner + len(opener.right)].strip()
    )
    opens_list = opener.left.rstrip().endswith(("[", "{", "(")) and closer.is_first
    return opener.comment if not opener.is_first and ((is_whole and is_inline) or opens_list) else line, end


def script_spans(text: str) -> list[Span]:
    """What is marked in comments, and real text between a pair of tags anywhere."""
    return joined([_span(text, opener, closer) for opener, closer in _pairs(text)])


def marked_spans(text: str, *, local_only: bool = False) -> list[Span]:
    """Only what is marked in comments."""
    pairs = (pair for pair in _pairs(text) if pair[0].leader)
    if local_only:  # prose has its own rules for the rest
        pairs = (pair for pair in pairs if pair[0].is_local and pair[0].leader != "<!--")
        pairs = (pair for pair in pairs if pair[1] or not pair[0].right.strip())
    return joined([_span(text, *pair) for pair in pairs])


def _marker(span: str) -> _Tag | None:
    """The tag in whose comment a span's placeholder has to stand."""
    if span[:8].lower().startswith(("<private", "<!--")):
        return None
    return next((tag for tag in _tags(span) if tag.leader and not tag.is_closer), None)


def closer_for(span: str) -> str | None:
    """What a span that is marked in a comment needs in order to be closed. None for any other span."""
    if not (tag := _marker(span)):
        return None
    pairs = list(_pairs(span))
    if not tag.is_first or any(opener == tag and closer for opener, closer in pairs):
        return ""
    # A closer ends only the latest of the markers that are open.
    others = (opener for opener, closer in pairs if not closer and opener != tag)
    inner = sum(opener.is_first and opener.is_local == tag.is_local for opener in others)
    name, end = "/memsync:local" if tag.is_local else "</private>", "\r\n" if "\r\n" in span else "\n"
    line = f"{end}{tag.left}{tag.leader} {name} {'-->' if tag.leader == '<!--' else tag.terminator}".rstrip()
    return line * (1 + inner)


def _filler(above: str, below: str, indent: str) -> str:
    """A statement that does nothing, for a block that would otherwise be empty."""
    above, below = (small(r"(?m)(?:^|[ \t])#.*").sub("", each) for each in (above, below))
    last, following = above.rstrip().rpartition("\n")[2], below.lstrip("\r\n \t")
    first = below[: len(below) - len(following)].rpartition("\n")[2]
    block = r"\s*(?:if|elif|else|for|while|with|try|except|finally|def|class|async|case)\b.*:$|\s*\).*:$"
    if small(block).match(last) and (not following or len(first) <= _indent(last)):
        return (indent if len(indent) > _indent(last) else last[: _indent(last)] + "    ") + "pass  "
    is_shell = small(r"(?:\b(?:then|do|else)|\(\) *\{|^\s*function \w+ *\{)$").search(last)
    return indent + (":  " if is_shell and small(r"(?:fi|done|else|elif)\b|\}").match(following) else "")


def commented(masked: str, values: Mapping[str, str], fills_blocks: bool) -> str:
    """`masked` with a comment around each placeholder whose span took one with it."""
    done, at = "", 0
    for start, end, name in placeholders_in(masked):
        if is_kept(name) and (tag := _marker(value := values.get(name, ""))):
            done, at = done + masked[at:start], end
            lead, mark = value[: _indent(value)], placeholder(name)
            if fills_blocks and tag.leader[0] == "#" and done.endswith("\n"):
                below = small(r"<!-- kept:[\w-]+ -->").sub("", masked[end : end + _REACH])
                lead = _filler(done[-_REACH:], below, lead)
            done += lead + (
                mark if tag.leader == "<!--" else f"{tag.leader} {mark} {tag.terminator}".rstrip()
            )
    return done + masked[at:]


def uncommented(masked: str, values: Mapping[str, str]) -> str:
    """`masked` without what `commented` put around the placeholders of `values`."""
    replacements, done = [], 0
    for start, end, name in placeholders_in(masked):
        if is_kept(name) and (tag := _marker(values.get(name, ""))):
            line = r"(?:(?<![^\n\ufeff])[ \t]*(?:(?:pass|:) +)?)?"
            lead = small(rf"{line}(?:{re.escape(tag.leader)} *)?\Z").search(
                masked, max(done, start - 200), start
            )
            tail = small(rf" *{re.escape(tag.terminator)}").match(masked, end) if tag.terminator else None
            done = tail.end() if tail else end
            replacements.append((lead.start() if lead else start, done, placeholder(name)))
    return replace_spans(masked, replacements)
