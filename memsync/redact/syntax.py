"""Secrets that the syntax or the sentence around them gives away."""

from collections.abc import Iterator

from memsync.redact.scan import BLANK, Page, Span, small
from memsync.redact.shapes import (
    fits,
    is_code,
    is_password,
    is_phrase,
    is_place,
    is_stand_in,
    opaque_length,
)
from memsync.redact.words import Cue, name_cue

# A value is judged by its first characters, so that a line of nothing but cues costs linear time.
_JUDGED = 200
_QUOTES = "\"'`"
_CUE = r"(?i:pass|pw|psk|pin|secret|token|key|auth|cred|cookie|sig|jwt|pat|sess|kennwort|senha|contrase)"
_ASSIGNMENT = (
    rf"[\w.-]*{_CUE}[\w-]*"
    r"""(?:\\?["'`*\]]*[ \t]*(?::=|=>|\?=|:-|: *(?:str|string) *=|[:=|>])\**[ \t]*"""  # name = value
    r"""|["'] *, *["']|["']\) *(?:\|\||\?\?|or) *["']| *(?:\|\||\?\?) *["']|\(["']"""  # call("name", "value")
    r"""|["']?\s+value[:=] *|["'],\s+"value": *)"""  # name: X, value: Y
)
_FLAG = (
    rf"(?m)(?:(?:^|[ \t\"'`])--?|\b(?:ENV|set|setx|setenv|define|-gx|-x) )([\w./:-]*{_CUE}[\w-]*)"
    r"""(?:[ \t]+|["'],\s*|\n *- +)"""
)
_SCHEME = r"\b(?:[Bb]earer|Basic|Token|token|Bot|ApiKey|SSWS) +([\w.~+/=|:-]{8,})"
_USERINFO = r"""://[^\s/:"'`<>]*:([^\s/"'`<>]+)@[\w\[$<{\x01]|://([\w.~-]{16,})@|\w:([^\s/:"'`<>]+)@tcp\("""
_COMMAND = (
    r"""\s(?:-u|--user|--proxy-user|--auth|-a)["', =]*[\w.@+$-]*:"""
    r"""|\b(?:mysql\w*|mariadb\S*|7z|unrar)\s(?:[^\n|;&]*?\s)??-p"""
    r"""|\b(?:sshpass|login|mongo\w*|cqlsh|cypher-shell)\s(?:[^\n|;&]*?\s)??-p *"""
    r"""|\b(?:redis-cli|valkey-cli)\s(?:[^\n|;&]*?\s)??-a +|\bldap\w+\s(?:[^\n|;&]*?\s)??-w +"""
    r"""|\b(?:sqlcmd|bcp|mosquitto_\w+|zip|unzip|ipmitool)\s(?:[^\n|;&]*?\s)??-P +"""
    r"""|\bhtpasswd -\w*b\w* \S+ \S+ +|\s-pass\w* pass:|\blogin \S+\s+password +|\brequirepass +"""
    r"""|(?i:identified (?:with \w+ )?by) +|\b(?:PASSWORD|(?i:with|encrypted) password) +'"""
    r"""|(?i:auth\w*|login|credentials?)(?: ?= ?)?\(["'][^"'\n]*["'], *["']|\bConvertTo-SecureString +"""
)
_PIPED = (
    r"""\b(?:echo|printf) (?:-n )?["']?(?:\w+:)?([^\s"']+)["']? *\|[^\n|]*(?:-stdin|passwd|sudo -S|secret)"""
)
_PASSWORD_WORD = (
    r"(?i)\b(?:pass(?:word|wd|phrase|code|wort)|pwd?|pin|creds|credentials?|secret|log ?in|logs in|sign in"
    r"|kennwort|mot de passe|contrase.a|senha)\b|\bpass[ :]+\S*\d"
)


def _trimmed(value: str) -> str:
    """An unquoted value without the punctuation of the sentence or the code around it."""
    while value:
        last = value[-1]
        opener = {")": "(", "]": "[", "}": "{"}.get(last)
        if value.endswith("**"):
            value = value[:-2]
        elif last in ".,;:\\" or (opener and opener not in value):
            value = value[:-1]
        else:
            break
    return value


def _value_at(page: Page, at: int, stops: str = "", reach: int = _JUDGED) -> tuple[int, str, bool]:
    """Where the value at `at` starts, its text, and whether it is quoted."""
    text = page.text
    opening = small(r"""(?:[bru@]?\\?["']|`|\*\*`?)?""").match(text, at)
    start = opening.end() if opening else at
    quote = text[start - 1]
    if quote in _QUOTES and (start > at or text[at - 2 : at - 1] in (" ", "(", ",")):
        closer = rf"[^{quote}\\\n]*" if text[start - 2] == "\\" else rf"(?:[^{quote}\\\n]|\\.)*"
        if body := small(closer).match(text, start, start + reach):
            return start, body[0], True
    bare = small(rf"""(?:[^\s"'`<\\{stops}]|\\[^nr"'\s])*""").match(text, start, start + reach)
    value = bare[0] if bare else ""
    if text.startswith("...", start + len(value.rstrip("."))):
        return start, value, False
    return start, value[:-20] + _trimmed(value[-20:]) if len(value) > 100 else _trimmed(value), False


def _whole(page: Page, at: int, stops: str = "") -> Span:
    start, value, _ = _value_at(page, at, stops, len(page.text))
    return start, start + len(value)


def assignments(page: Page) -> Iterator[Span]:
    """`name = value` in any language, a query string or a table."""
    done = 0
    for found in page.matches(_ASSIGNMENT):
        start, at = found.span()
        if at < done:
            continue
        head = page.text[start:at][-_JUDGED:]
        name = next(small(r"[\w.-]*").finditer(head))[0].rpartition(".")[2]
        left = page.left(start, 24)
        if left.endswith(" ") and name.lower() in ("key", "token"):
            name = f"{left.split()[-1] if left.strip() else ''} {name}"
        cue = name_cue(name)
        if cue <= Cue.NONE:
            continue
        stops = "&#)" if left.endswith(("?", "&", "&amp;")) else ";" if left.endswith(";") else ""
        _, value, quoted = _value_at(page, at, stops)
        is_shell = head.endswith("=") and (name.isupper() or bool(stops) or name.startswith("-"))
        # After a comma or a bracket, or in a table, a word is as likely to be another name.
        is_assigned = bool(small(r"""[:=] *$|:-$|=> *$""").search(head))
        if not is_assigned and cue == Cue.PASSWORD and not is_password(value):
            continue
        if fits(value, cue, literal=(quoted and page.text[at] != "`") or is_shell):
            span = _whole(page, at, stops)
            done = span[1]
            yield span


def flags(page: Page) -> Iterator[Span]:
    """`--api-key value`, and commands that set a variable without `=`."""
    for found in page.matches(_FLAG):
        _, value, quoted = _value_at(page, found.end())
        cue = name_cue(found[1].decode()[-_JUDGED:])
        is_flag = value.startswith("-") and opaque_length(value) < 20
        if not is_flag and fits(value, cue, literal=quoted):
            yield _whole(page, found.end())


def schemes(page: Page) -> Iterator[Span]:
    """`Bearer value` and its like."""
    for found in page.matches(_SCHEME):
        start, end = found.span(1)
        value = page.text[start:end]
        is_header = "authorization" in page.left(start, 40).lower()
        if fits(value, Cue.TOKEN if is_header else Cue.KEY, literal=False):
            yield start, start + len(value.rstrip(".:|"))


def _is_given_password(value: str) -> bool:
    """For a place where nothing but a password can stand."""
    return len(value) >= 4 and not is_stand_in(value) and BLANK not in value


def userinfo(page: Page) -> Iterator[Span]:
    """`scheme://user:password@host` and `scheme://token@host`."""
    if "@" not in page.text:
        return
    for found in page.matches(_USERINFO):
        start, end = found.span(found.lastindex)
        value = page.text[start:end]
        if fits(value, Cue.KEY, literal=True) if found.lastindex == 2 else _is_given_password(value):
            yield start, end


def commands(page: Page) -> Iterator[Span]:
    """Programs and statements that take a password by position or by a one-letter flag."""
    done = 0
    for found in page.matches(_COMMAND):
        if found.end() < done:
            continue
        _, value, quoted = _value_at(page, found.end())
        if not _is_given_password(value) or is_place(value) or value.startswith(("-", "//")):
            continue
        if is_password(value) or is_phrase(value) or (quoted and " " not in value) or opaque_length(value):
            span = _whole(page, found.end())
            done = span[1]
            yield span
    for found in page.matches(_PIPED):
        if fits(found[1].decode(), Cue.PASSWORD, literal=False):
            yield found.span(1)


def _told_password(page: Page, at: int, word: str) -> Span | None:
    """The password in the rest of a sentence that has just mentioned one."""
    rest = page.right(at, 120)
    is_password_word = name_cue(word) == Cue.PASSWORD or word.endswith("passe")
    for gap in small(r"[ :=(]+(?=[^ :=(])|/(?=\S)").finditer(rest):
        lead = rest[: gap.end()]
        if BLANK in lead or small(r"[a-z]{2}[.;?] |^[^ :*]|://").search(lead) or lead.count(" ") > 11:
            break
        if gap[0] == "/" and (is_password_word or "/" in lead[:-1]):
            continue
        start, value, quoted = _value_at(page, at + gap.end())
        is_told = small(r"(?:\b(?:is|was|to|now|be|remains|use|ist|est|es)|[:=]|->| -)[* ]*$").search(lead)
        is_next = not lead.strip(" *(")
        if is_password_word:
            is_placed: object = is_told or is_next or (quoted and is_password(value))
        else:
            is_placed = small(r"(?:/|\w:|\bwith|\band) ?$").search(lead) or (is_told and len(lead) < 50)
        if not is_placed or is_stand_in(value) or is_place(value) or is_code(value):
            continue
        if small(r"[\w.@-]+:\S|\w+=").match(value) or small(r"\]\(|\(\)").search(value):
            continue
        if is_password(value) and (is_told or is_next or small(r"[A-Z!@#$%^&*]").search(value)):
            return start, start + len(value)
        if is_password_word and (is_told or quoted) and is_phrase(value, 3 if quoted else 4):
            return start, start + len(value)
    return None


def sentences(page: Page) -> Iterator[Span]:
    """As in "the password for staging is X" and "log in as admin / X"."""
    for found in page.matches(_PASSWORD_WORD):
        word = found[0].decode().lower()
        if word.startswith(("pass ", "pass:")):
            word = "pass"
        if span := _told_password(page, found.start() + len(word), word):
            yield span
