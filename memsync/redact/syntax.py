"""Secrets that the syntax or the sentence around them gives away."""

from collections.abc import Iterator
from functools import lru_cache

from memsync.redact.scan import BLANK, Page, Span, rule_pattern, small
from memsync.redact.shapes import (
    fits,
    is_code,
    is_password,
    is_phrase,
    is_place,
    is_stand_in,
    is_strong,
    opaque_length,
)
from memsync.redact.words import Cue, is_topic, name_cue, words_of

# A value is judged by its first characters, so that a line of nothing but cues costs linear time.
_JUDGED = 200
_NEXT_PAIR = r",\w{2,40}[:=]|[;&][A-Za-z][\w ]{1,40}=[^=\s]"
_QUOTES = "\"'`"
_CUE = (
    r"(?i:pass|pw|psk|secret|token|key|auth|cred|cookie|jwt"
    r"|(?:pin|sig|pat|sid|salt)\b|_pat_|sessionid|kennwort|senha|contrase)"
)
_ASSIGNMENT = rule_pattern(
    rf"[\w.-]*{_CUE}[\w-]*"
    r"""(?:\\?["'`*\]]*[ \t]*(?::=|=>|\?=|:-|: *(?:str|string) *=|[:=|>])\**[ \t]*"""  # name = value
    r"""|["'] *, *["']|["']\) *(?:\|\||\?\?|or) *["']| *(?:\|\||\?\?) *["']|[( ]["']"""  # f("name", "x")
    r"""|["']?\s+value[:=] *|["'],\s+"value": *)""",  # name: X, value: Y
    rf"""{_CUE}[\w-]*(?:[\\"'`*\] \t]*[:=|>?]|["'][,)]|[( ]["']|["']?\s+value)""",
)
_FLAG = rule_pattern(
    rf"(?m)(?:(?:^|[ \t\"'`])--?|\b(?:ENV|set|setx|setenv|define|-gx|-x) )([\w./:-]*{_CUE}[\w-]*)"
    r"""(?:[ \t]+|["'],\s*|\n *- +)""",
    rf"""(?:(?:^|[\s"'`])-|(?:ENV|set|setx|setenv|define|-gx|-x) )[\w./:-]*{_CUE}""",
)
_SCHEME_WORD = r"""(?:\b(?:[Bb]earer|ApiKey|SSWS)|[:="'`] ?(?:Basic|[Tt]oken|Bot)) """
_SCHEME = rule_pattern(rf"{_SCHEME_WORD} *([\w.~+/=|:-]{{8,}})", _SCHEME_WORD)
_USERINFO = rule_pattern(
    r"""://[^\s/:"'`<>]*:([^\s/"'`>]+)@[\w\[$<{\x01]|://([\w.~-]{16,})@|\w:([^\s/:"'`<>]+)@tcp\("""
    r"""|://[\w.-]*:((?:\d*[A-Za-z+][^\s/:@"'`<>]*)?/[^\s:@"'`<>]*)@"""
    r"""| (?:-u|--user) ["']?([\w-]{16,}):["'\s]""",
    r"://\S*@|@tcp| -u |--user ",
)
# For each family of programs, what comes right before a password among its arguments.
_PROGRAMS = {
    r"mysql\w*|mariadb[\w-]*|7z|unrar": r" -p",
    r"sshpass|login|mongo\w*|cqlsh|cypher-shell": r" -p *",
    r"redis-cli|valkey-cli": r" -a +",
    r"ldap\w+|add-generic-password": r" -w +",
    r"sqlcmd|bcp|mosquitto_\w+|zip|unzip|ipmitool": r" -P +",
    r"smbclient|rpcclient": r""" -U *["']?[\w.\\/-]+%""",
    r"rabbitmqctl": r" (?:add_user|change_password) \S+ +",
    r"net": r" (?:/user:|user )\S+ +",
    r"htpasswd": r" -\w*b\w* \S+ \S+ +",
}
_STATEMENT = rule_pattern(
    r"""\s(?:-u|--user|--proxy-user|--auth|-a)["', =]*[\w.@+$-]*:"""
    r"""|\s-pass\w* pass:|\b(?:login|machine) \S+\s+password +|\brequirepass +|\bConvertTo-SecureString +"""
    r"""|(?m:^)[\w.*-]+:(?:[56]43\d|\*):[\w*-]+:[\w-]+:"""  # a line of .pgpass
    r"""|(?i:identified (?:with \w+ )?by) +|\b(?:PASSWORD|(?i:with|encrypted) password) +'"""
    r"""|(?i:auth|authenticat\w+|login|credentials?)(?: ?= ?)?\(["'][^"'\s]*["'], *["']""",
    r"""\s-[ua]|--(?:user|proxy-user|auth)| pass:|\spassword |requirepass|SecureString|:(?:[56]43\d|\*):"""
    r"""|(?i:identified |password +'|(?:auth|authenticat\w+|login|credentials?) ?=? ?\(["'])""",
)
_USER_THEN_P = rule_pattern(
    r"""[\s"'](?:-u|--user(?:name)?)["',\s]+[\w.@-]+["',\s]+-p(?:["'],\s*| +)""", r"""["',\s]-p["' ]"""
)
_PIPED = (
    r"""(?:echo|printf) (?:-n )?["']?(?:\w+:)?([^\s"']+)["']? *\|[^|]*(?:-stdin|passwd|sudo -S| secret )"""
)
_PASSWORD_WORD = rule_pattern(
    r"\b(?:PIN|(?i:pass(?:word|wd|phrase|code|wort)|pwd?|creds|credentials?|secret"
    r"|(?:log|sign)(?:s|ged)?[ -]?in|account|unlock|(?:en|de)crypt(?:ed|s)?|protected"
    r"|kennwort|mot de passe|contrase.a|senha))\b|\bpass[ :]+\S*\d|, pass "
)
_PROGRAM = rule_pattern(rf"\b(?:{'|'.join(_PROGRAMS)}) ")
_ECHO = rule_pattern(r"\b(?:echo|printf) [^\n |]+(?: [^\n |]+)? *\|", "-stdin|passwd|sudo -S| secret ")
_NAMED_AFTER = rule_pattern(
    r" (?:is|as) (?:the|my|our|its) (?:\w+ )?(?:\w+ )?pass(?:word|phrase)", " pass(?:word|phrase)"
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


def _value_at(text: str, at: int, stops: str = "", reach: int = _JUDGED) -> tuple[int, str, bool]:
    """Where the value at `at` starts, its text, and whether it is quoted."""
    opening = small(r"""(?:[bru@]?\\?["']|`|\*\*`?)?""").match(text, at)
    start = opening.end() if opening else at
    quote = text[start - 1]
    if quote in _QUOTES and (start > at or text[at - 2 : at - 1] in (" ", "(", ",")):
        closer = rf"[^{quote}\\\n]*" if text[start - 2] == "\\" else rf"(?:[^{quote}\\\n]|\\.)*"
        if body := small(closer).match(text, start, start + reach):
            return start, body[0], True
    bare = small(
        rf"""(?:(?!{_NEXT_PAIR})[^\s"'`<\\{stops}]|<(?![/!]|\w+ ?/?>|\w+ \w+=)|\\[^nr"'\s])*"""
    ).match(text, start, start + reach)
    value = bare[0] if bare else ""
    if text.startswith("...", start + len(value.rstrip("."))):
        return start, value, False
    return start, value[:-20] + _trimmed(value[-20:]) if len(value) > 100 else _trimmed(value), False


def _whole(page: Page, at: int, stops: str = "") -> Span:
    start, value, _ = _value_at(page.text, at, stops, len(page.text))
    return start, start + len(value)


@lru_cache(maxsize=256)  # a text that repeats itself is judged once
def _assigned(left: str, head: str, right: str) -> str | None:
    """If `head` assigns a secret at the start of `right`, the characters that end it besides the usual."""
    name = small(r"[^\w.-]").split(head, 1)[0].rpartition(".")[2]
    if left.endswith(" ") and name.lower() in ("key", "token"):
        name = f"{left.split()[-1] if left.strip() else ''} {name}"
    cue = name_cue(name)
    if cue <= Cue.NONE:
        return None
    if cue == Cue.KEY and not small(r"\S{16}").match(right):
        return None
    stops = "&#)" if left.endswith(("?", "&", "&amp;")) else ";" if left.endswith(";") else ""
    _, value, quoted = _value_at(head + right, len(head), stops)
    if len(value) < 6:
        return None
    is_shell = head.endswith("=") and (name.isupper() or bool(stops) or name.startswith("-"))
    # After a comma or a bracket, or in a table, a word is as likely to be another name.
    is_assigned = head.rstrip(" ").endswith((":", "=", ":-", "=>"))
    if not (is_assigned or is_strong(value) or is_phrase(value, 4) or opaque_length(value) >= 16):
        return None
    if name.lower() in ("pin", "pass") and not (is_shell or is_password(value) or is_phrase(value, 4)):
        return None
    return stops if fits(value, cue, literal=(quoted and right[0] != "`") or is_shell) else None


def assignments(page: Page) -> Iterator[Span]:
    """`name = value` in any language, a query string or a table."""
    text, done = page.text, 0
    for found in page.matches(_ASSIGNMENT):
        start, at = found.span()
        if at < done or (text[start - 1 : start] == ":" and "arn:" in page.left(start)):
            continue
        stops = _assigned(page.left(start, 24), text[start:at][-_JUDGED:], text[at : at + _JUDGED + 8])
        if stops is not None:
            start, done = _whole(page, at, stops)
            yield start, done


def flags(page: Page) -> Iterator[Span]:
    """`--api-key value`, and commands that set a variable without `=`."""
    for found in page.matches(_FLAG):
        _, value, quoted = _value_at(page.text, found.end())
        cue = name_cue(found[1].decode()[-_JUDGED:])
        is_flag = value.startswith("-") and opaque_length(value) < 20
        is_version = found[1] == b"pin" and not value.isdigit()
        if not is_flag and not is_version and fits(value, cue, literal=quoted):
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
    """Whether `value` is a password, in a place where nothing else can stand."""
    return len(value) >= 4 and not is_stand_in(value) and BLANK not in value


def userinfo(page: Page) -> Iterator[Span]:
    """`scheme://user:password@host` and `scheme://token@host`."""
    for found in page.matches(_USERINFO):
        start, end = found.span(found.lastindex)
        value = page.text[start:end]
        if fits(value, Cue.KEY, literal=True) if found.lastindex in (2, 5) else _is_given_password(value):
            yield start, end


def _password_places(page: Page) -> Iterator[int]:
    for found in page.matches(_PROGRAM):
        arguments = page.right(found.end() - 1, _JUDGED)
        for program, lead in _PROGRAMS.items():
            is_it = small(program).fullmatch(found[0].decode()[:-1])
            if is_it and (place := small(rf"[^|;&]*?{lead}").match(arguments)):
                yield found.end() - 1 + place.end()
    for found in page.matches(_STATEMENT):
        yield found.end()
    for found in page.matches(_USER_THEN_P):
        # After a space, MySQL's `-p` is followed by the database; other programs' may be by a port.
        is_port = small(r"""["']?[\d.:]+\b""").match(page.text, found.end(), found.end() + 30)
        if not is_port and not small("mysql|mariadb").search(page.left(found.start())):
            yield found.end()


def commands(page: Page) -> Iterator[Span]:
    """Programs and statements that take a password by position or by a one-letter flag."""
    done = 0
    for at in sorted(_password_places(page)):
        _, value, quoted = _value_at(page.text, at)
        if at < done or not _is_given_password(value) or is_place(value) or value.startswith(("-", "//")):
            continue
        if fits(value, Cue.PASSWORD, literal=quoted):
            span = _whole(page, at)
            done = span[1]
            yield span
    for found in page.matches(_ECHO):
        piped = small(_PIPED).match(page.right(found.start(), _JUDGED))
        if piped and fits(piped[1], Cue.PASSWORD, literal=False):
            yield found.start() + piped.start(1), found.start() + piped.end(1)


def _has_every_kind(value: str) -> bool:
    return all(small(kind).search(value) for kind in ("[a-z]", "[A-Z]", r"\d", "[!@#$%^&*]"))


def _is_passphrase(value: str, words: int) -> bool:
    return is_phrase(value, words) and fits(value, Cue.PASSWORD, literal=False)


def _is_loose_password(value: str) -> bool:
    """A stricter test, for a sentence about logging in, where ids and versions turn up too."""
    is_name = small(r"[A-Za-z0-9]+(?:[-_./][A-Za-z0-9]+)+|[0-9a-f]+|[0-9A-Z]+").fullmatch(value)
    return is_strong(value) and not is_name and len(value) <= 32


def _told_password(line: str, word: str) -> Span | None:
    """The password in the rest of a line that has just mentioned one."""
    at = 2 * line.startswith("'s ")
    rest = line[at : at + 120]
    if not rest.startswith((" ", ":", "*", ",")) or not small(r"[\d!@#$%^&*]|-\w+-|[a-z][A-Z]").search(rest):
        return None
    if rest.startswith(" ") and is_topic(words_of(rest[:30])):
        return None
    is_password_word = name_cue(word) == Cue.PASSWORD or word.endswith("passe")
    for gap in small(r"[ :=(]+(?=[^ :=(])|/(?=\S)").finditer(rest):
        lead = rest[: gap.end()]
        if BLANK in lead or small(r"[a-z]{2}[.;?] |://|[!=<>]=").search(lead) or lead.count(" ") > 11:
            break
        if gap[0] == "/" and (is_password_word or "/" in lead[:-1]):
            continue
        start, value, quoted = _value_at(line, at + gap.end())
        if len(value) < 6:
            continue
        is_told = small(
            r"(?:\b(?:is|was|to|now|still|currently|just|be|been|became|remains|use|ist|est|es)"
            r"|[:=]|->| -)[* ]*$"
        ).search(lead)
        is_next = not lead.strip(" *(")
        if is_password_word:
            is_placed: object = (
                is_told or is_next or (is_password(value) if quoted else _has_every_kind(value))
            )
        else:
            is_paired = small(r"(?:/|\w:|\bwith|\band) ?$").search(lead)
            is_placed = is_paired or (is_told and len(lead) < 50 and word != "account")
        if not is_placed or is_stand_in(value) or is_place(value) or is_code(value):
            continue
        if small(r"[\w.@-]+:\S|\w+=").match(value) or small(r"\]\(|\(\)").search(value):
            continue
        if small(r"[\[\]{}|,;]").search(value) and not quoted:
            continue
        if is_password(value) if is_password_word and (is_told or is_next) else _is_loose_password(value):
            return start, start + len(value)
        is_named = is_password_word or word == "secret" or lead.rstrip().endswith("/")
        if is_named and _is_passphrase(value, 3 if quoted and is_password_word else 4):
            return start, start + len(value)
    return None


def _password_below(right: str, word: str) -> Span | None:
    """A password on a line of its own, under one that announces it."""
    below = small(r"[^\n.]{0,60}:[*>| -]*\n\s*(?:```\w*\n\s*)?[`\"']?([^\s`\"']+)[`\"']?(?:\n|$)")
    found = below.match(right) if name_cue(word) == Cue.PASSWORD else None
    if found and (is_strong(found[1]) or is_phrase(found[1], 4)) and not found[1].endswith((":", ",")):
        return found.span(1) if fits(found[1], Cue.PASSWORD, literal=False) else None
    return None


@lru_cache(maxsize=256)
def _password_after(word: str, right: str) -> Span | None:
    return _told_password(right.partition("\n")[0], word) or _password_below(right, word)


def sentences(page: Page) -> Iterator[Span]:
    """As in "the password for staging is X" and "log in as admin / X"."""
    for found in page.matches(_PASSWORD_WORD):
        word = found[0].decode().lower()
        at = found.end()
        if short := small(r"(?:, )?pass(?=[ :])").match(word):
            word, at = "pass", found.start() + short.end()
        if span := _password_after(word, page.text[at : at + 120 + _JUDGED]):
            yield at + span[0], at + span[1]
    for found in page.matches(_NAMED_AFTER):
        left = page.left(found.start()).rstrip("\"'`*")
        value = small(r"""[\s"'`]|\*\*""").split(left)[-1]
        if _is_loose_password(value) and fits(value, Cue.PASSWORD, literal=False):
            end = found.start() - len(page.left(found.start())) + len(left)
            yield end - len(value), end
