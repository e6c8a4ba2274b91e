"""Secrets that the syntax around them gives away."""

import re
from collections.abc import Iterator
from functools import lru_cache

from memsync.redact.scan import Page, Span, rule_pattern, small
from memsync.redact.shapes import (
    fits,
    has_uuid,
    is_password,
    is_pattern,
    is_phrase,
    is_place,
    is_sample,
    is_stand_in,
    is_strong,
    opaque_length,
)
from memsync.redact.words import Cue, is_field_key, name_cue, words_of

# A value is judged by its first characters, so that a line of nothing but cues costs linear time.
JUDGED = 200
_NEXT_PAIR = r",\w{2,40}[:=]|[;&](?:[A-Za-z][a-z_]{2}[\w ]{0,38}|[a-z]{2}|[A-Z_]{3,40})=[^=\s]"
_QUOTES = "\"'`"
_CUE = (
    r"(?i:pass|pw|psk|secret|token|key|auth|cred|cookie|jwt"
    r"|(?:pin|sig|pat|sid|salt)\b|_pat_|sessionid|mnemonic|kennwort|senha|contrase)"
)
_ASSIGNMENT = rule_pattern(
    rf"[\w.-]*{_CUE}[\w-]*"
    r"""(?:\\?["'`*\]]*[ \t]*(?::=|=>|\?=|:-|: *(?:str|string) *=|[:=|>])\**[ \t]*"""  # name = value
    r"""|["'] *, *["']|["']\) *(?:\|\||\?\?|or) *["']| *(?:\|\||\?\?) *["']|[( ]["']"""  # f("name", "x")
    r"""|["']?\s+value[:=] *|" \{\s+default *= *|["'],\s+"value": *"""  # name: X, value: Y
    r"""|["']\)\.(?:send_?[kK]eys|fill|type)\()""",  # typed into a form
    rf"""{_CUE}[\w-]*(?:[\\"'`*\] \t]*[:=|>?]|["'][,)]|[( ]["']|["']?\s+value|" \{{)""",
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
    r"mysql\w*|mariadb[\w-]*|7z[az]?|unrar|rar": r" -h?p",
    r"sshpass|login|mongo\w*|cqlsh|cypher-shell|(?:unlock|create)-keychain|rdesktop|useradd": r" -p *",
    r"sqlplus|expdp|impdp|rman|sqlldr": r" [\w$]+/(?=[^\s/])",
    r"snmp(?:bulk)?(?:walk|get|set)": r" -[AXc] +",
    r"[xw]l?freerdp3?": r" /p:",
    r"lftp": r" -u +[\w.@-]+,",
    r"openssl": r" -k +",
    r"ssh-keygen": r" -[NP] +",
    r"wpa_passphrase": r""" (?:"[^"]*"|\S+) +""",
    r"networksetup": r""" -setairportnetwork \S+ (?:"[^"]*"|\S+) +""",
    r"mc": r" alias set \S+ \S+ \S+ +",
    r"redis-cli|valkey-cli": r" -a +",
    r"ldap\w+|add-(?:generic|internet)-password": r" -w +",
    r"sqlcmd|bcp|mosquitto_\w+|zip|unzip|ipmitool|isql|osql|tsql": r" -P +",
    r"smbclient|rpcclient": r""" -U *["']?[\w.\\/-]+%""",
    r"rabbitmqctl": r" (?:add_user|change_password) \S+ +",
    r"net": r"(?: /user:|^ user )\S+ +",
    r"htpasswd": r" -\w*b\w* \S+ \S+ +",
}
_STATEMENT = rule_pattern(
    r"""\s(?:-u|--user|--proxy-user|--auth|-a)["', =]*[\w.@+$-]*:"""
    r"""|\s-pass\w* pass:|\b(?:login|machine) \S+\s+password +|\brequirepass +|\bConvertTo-SecureString +"""
    r"""|\b(?:enable secret|snmp-server community|secret set \w+ (?:--body|-b)) +"""
    r"""|(?:(?m:^)|(?i:redis)\S* )AUTH +"""
    r"""|(?i:nickserv identify) +"""
    r"""|(?m:^)[\w.*-]+:(?:[56]43\d|\*):[\w*-]+:[\w-]+:"""  # a line of .pgpass
    r"""|(?:IDENTIFIED (?:WITH \w+ )?BY|(?i:user \S+ identified by)) +"""
    r"""|(?:['"`] |\w )(?i:identified (?:with \w+ )?by) +'|['"`] (?i:identified by) +["]"""
    r"""|\b(?:PASSWORD|(?i:with|encrypted) password) +'"""
    r"""|(?i:auth|authenticat\w+|login|credentials?|wifi\.begin)(?: ?= ?)?\(["'][^"'\s]*["'], *["']"""
    r"""|\.login\([\w.]+, *["']""",
    r"""\s-[ua]|--(?:user|proxy-user|auth)| pass:|\spassword |requirepass|SecureString|:(?:[56]43\d|\*):"""
    r"|enable secret|snmp-|secret set|AUTH |\.login\("
    r"""|(?i:identified |nickserv|wifi\.|password +'"""
    r"""|(?:auth|authenticat\w+|login|credentials?) ?=? ?\(["'])""",
)
_USER_THEN_P = rule_pattern(
    r"""[\s"'](?:-u|--user(?:name)?)["',\s]+[\w.@-]+["',\s]+-p(?:["'],\s*| +)""", r"""["',\s]-p["' ]"""
)
_PIPED = (
    r"""(?:echo|printf) (?:-n )?["']?(?:\w+:)?([^\s"']+)["']? *\|[^|]*(?:-stdin|passwd|sudo -S| secret )"""
)
_PROGRAM = rule_pattern(rf"\b(?:{'|'.join(_PROGRAMS)}) ")
_ECHO = rule_pattern(r"\b(?:echo|printf) [^\n |]+(?: [^\n |]+)? *\|", "-stdin|passwd|sudo -S| secret ")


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


def value_at(text: str, at: int, stops: str = "", reach: int = JUDGED) -> tuple[int, str, bool]:
    """Where the value at `at` starts, its text, and whether it is quoted."""
    opening = small(r"""(?:[bru@]?\\?["']|`|\*\*`?)?""").match(text, at)
    start = opening.end() if opening else at
    quote = text[start - 1]
    if quote in _QUOTES and (start > at or text[at - 2 : at - 1] in (" ", "(", ",")):
        closer = rf"[^{quote}\\\n]*" if text[start - 2] == "\\" else rf"(?:[^{quote}\\\n]|\\.)*"
        if body := small(closer).match(text, start, start + reach):
            return start, body[0], True
    bare = small(
        rf"""(?:(?!{_NEXT_PAIR})[^\s"'`<\\{stops}]|<(?![/!]|[\w:]+ ?/?>|\w+ \w+=)|\\[^nr"'\s])*"""
    ).match(text, start, start + reach)
    value = bare[0] if bare else ""
    if text.startswith("...", start + len(value.rstrip("."))):
        return start, value, False
    return start, value[:-20] + _trimmed(value[-20:]) if len(value) > 100 else _trimmed(value), False


def _whole(page: Page, at: int, stops: str = "") -> Span:
    start, value, _ = value_at(page.text, at, stops, len(page.text))
    return start, start + len(value)


def _name(head: str) -> str:
    return small(r"[^\w.-]").split(head, 1)[0].rpartition(".")[2]


@lru_cache(maxsize=4096)
def _least_value(head: str) -> re.Pattern[str] | None:
    """What any secret after `head` starts like. This quick test ends nearly every match."""
    cue = name_cue(_name(head))
    if cue <= Cue.NONE:
        return None
    # A word before a bare `key` may make it a token.
    is_key = cue == Cue.KEY and _name(head).lower() != "key"
    return small(r"\S{16}" if is_key else r"\S{6}|[\"'`*]" if cue == Cue.PASSWORD else r"\S{10}")


def _is_other_sense(name: str, head: str, value: str) -> bool:
    """Whether this is the pin of a chip or a version, or a test's result."""
    return bool(name.lower() == "pin" and small("[_/]").search(value)) or (
        name == "PASS" and small("[|`]").search(head) is not None
    )


def _is_identifier(head: str, value: str, *, is_assigned: bool, quoted: bool) -> bool:
    """Whether `value` is the next of a list of constants, or a variable in a program's dictionary."""
    if not is_assigned:
        return bool(small(r"[A-Z]+(?:_[A-Z]+|_\d+)+").fullmatch(value))
    return not quoted and '":' in head and bool(small(r"[a-z]+(?:_[a-z]+|_\d+)+").fullmatch(value))


@lru_cache(maxsize=256)  # a text that repeats itself is judged once
def _assigned(left: str, head: str, right: str) -> str | None:
    """If `head` assigns a secret at the start of `right`, the characters that end it besides the usual."""
    name = _name(head)
    if left.endswith(" ") and name.lower() in ("key", "token"):
        name = f"{left.split()[-1] if left.strip() else ''} {name}"
    cue = name_cue(name)
    if cue <= Cue.NONE:
        return None
    if cue == Cue.KEY and not small(r"\S{16}").match(right):
        return None
    if has_uuid(right[:60]) and is_field_key(left + head, right):
        return None
    stops = "&#)" if left.endswith(("?", "&", "&amp;")) else ";" if left.endswith(";") else ""
    _, value, quoted = value_at(head + right, len(head), stops)
    if len(value) < 6:
        return None
    is_shell = head.endswith("=") and (name.isupper() or bool(stops) or name.startswith("-"))
    # After a comma or a bracket, or in a table, a word is as likely to be another name.
    is_assigned = head.rstrip(" ").endswith((":", "=", ":-", "=>"))
    if not (is_assigned or is_strong(value) or is_phrase(value, 4) or opaque_length(value) >= 16):
        return None
    if " " in value and not is_assigned:  # a function's message, as in `pass_("all is well")`
        return None
    # A step on a path through screens, as in "Set password" -> "Done", or an alternative in a pattern.
    is_step = small(r"\w $").search(left) and small(r"\w+[\"'] ").match(head) and value.isalpha()
    if (is_step and value.istitle()) or (head.endswith("|") and left.endswith(("|", "("))):
        return None
    if _is_other_sense(name, head, value) or _is_identifier(
        head, value, is_assigned=is_assigned, quoted=quoted
    ):
        return None
    # A line of a configuration file, where no word is a variable.
    is_shell |= not left and head == f"{name}=" and right.partition("\n")[0] == value and value.isalpha()
    if name.lower() in ("pin", "pass") and not (is_shell or is_password(value) or is_phrase(value, 4)):
        return None
    return stops if fits(value, cue, literal=(quoted and right[0] != "`") or is_shell) else None


def assignments(page: Page) -> Iterator[Span]:
    """`name = value` in any language, a query string or a table."""
    text, done = page.text, 0
    for found in page.matches(_ASSIGNMENT):
        start, at = found.span()
        head = text[start:at][-JUDGED:]
        if at < done or not (shape := _least_value(head)) or not shape.match(text, at):
            continue
        if text[start - 1 : start] == ":" and "arn:" in page.left(start):
            continue
        stops = _assigned(page.left(start, 24), head, text[at : at + JUDGED + 8])
        if stops is not None:
            start, done = _whole(page, at, stops)
            yield start, done


def flags(page: Page) -> Iterator[Span]:
    """`--api-key value`, and commands that set a variable without `=`."""
    for found in page.matches(_FLAG):
        _, value, quoted = value_at(page.text, found.end())
        cue = name_cue(found[1].decode()[-JUDGED:])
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
    return len(value) >= 4 and not (is_stand_in(value) or is_sample(value) or is_pattern(value))


def _repeats_user(left: str, value: str, right: str) -> bool:
    """Whether a URL's password only repeats its user, on a host that is this machine or a container."""
    user = words_of(left.rpartition("/")[2])
    rest = "-".join(word for word in words_of(value) if word not in user)
    is_local = small(r"@(?:[\w-]+|127\.0\.0\.1|host\.docker\.internal)[:/]").match(right)
    return bool(is_local and small(r"[a-z_-]+").fullmatch(value)) and (not rest or is_sample(rest))


def userinfo(page: Page) -> Iterator[Span]:
    """`scheme://user:password@host` and `scheme://token@host`."""
    for found in page.matches(_USERINFO):
        start, end = found.span(found.lastindex)
        value = page.text[start:end]
        if _repeats_user(page.left(start), value, page.right(end)):
            continue
        if fits(value, Cue.KEY, literal=True) if found.lastindex in (2, 5) else _is_given_password(value):
            yield start, end


@lru_cache(maxsize=256)
def _lead(program: str) -> str:
    return next(rf"[^|;&]*?{lead}" for family, lead in _PROGRAMS.items() if small(family).fullmatch(program))


def _password_places(page: Page) -> Iterator[int]:
    for found in page.matches(_PROGRAM):
        if place := small(_lead(found[0].decode()[:-1])).match(page.right(found.end() - 1, JUDGED)):
            yield found.end() - 1 + place.end()
    for found in page.matches(_STATEMENT):
        # What fetches a credential is given its name.
        if not page.left(found.start(), 5).lower().rstrip("_").endswith(("get", "read", "fetch", "load")):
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
        stops = "@" if page.text[at - 1] == "/" else ""  # as in `user/password@host`
        _, value, quoted = value_at(page.text, at, stops)
        if at < done or not _is_given_password(value) or is_place(value) or value.startswith(("-", "//")):
            continue
        if fits(value, Cue.PASSWORD, literal=quoted):
            span = _whole(page, at, stops)
            done = span[1]
            yield span
    for found in page.matches(_ECHO):
        piped = small(_PIPED).match(page.right(found.start(), JUDGED))
        if piped and fits(piped[1], Cue.PASSWORD, literal=False):
            yield found.start() + piped.start(1), found.start() + piped.end(1)
