"""Credentials that people jot down: "the password for staging is X", "door code 1234", "admin / X"."""

from collections.abc import Iterator
from enum import Enum, auto
from functools import lru_cache

from memsync.redact.scan import BLANK, Page, Span, rule_pattern, small
from memsync.redact.shapes import (
    fits,
    is_code,
    is_hex,
    is_password,
    is_pattern,
    is_phrase,
    is_place,
    is_random,
    is_sample,
    is_spaced_phrase,
    is_stand_in,
    is_strong,
)
from memsync.redact.syntax import JUDGED, value_at
from memsync.redact.words import Cue, is_topic, sentence_cue, words_of


class _Kind(Enum):
    """What a word announces."""

    PASSWORD = auto()
    PHRASE = auto()  # a password that may be plain words
    CODE = auto()  # digits, or groups of characters
    LOGIN = auto()  # something to do with signing in


# A dot stands for a letter that is not ASCII.
_WORDS = {
    _Kind.PHRASE: r"pass ?phrase|(?:seed|recovery|secret|backup) (?:phrase|words)|mnemonic|wallet seed",
    _Kind.PASSWORD: r"(?:store|key|db|root|admin)pass|pass(?:word|wd|code|wort|ord)?|pwd?|psk|p/w|kennwort"
    r"|(?:vnc|smb)passwd|(?:encryption|vault|unlock) key"
    r"|mot de passe|contrase.a|clave|senha|wachtwoord|has.o|l.senord|salasana|adgangskode|heslo|jelsz.|parola"
    r"|ifre(?:si)?|kata sandi|m.t kh.u|mdp"
    r"|(?:wi-?fi|wlan|wpa2?|network|shared|security) key|community string|security answer",
    _Kind.CODE: r"pin|puk|cvv|combination|combo|keypad|code (?:for|to) the"
    r"|(?:door|gate|alarm|safe|lock|unlock|keypad|garage|lockbox|entry|entrance|building|disarm"
    r"|padlock|locker|voicemail|transfer|transfer auth|epp"
    r"|access|recovery|backup|activation|security|2fa|mfa|scratch) codes?"
    r"|(?:recovery|licen[sc]e|product|activation|setup|serial|windows) key|totp"
    r"|(?:(?:bike|door|pad|gate|screen) ?lock|key ?(?:safe|box)|lockbox|bitlocker"
    r"|(?:phone|ipad|tablet) unlock)(?: code)?",
    _Kind.LOGIN: r"creds|credentials?|secret|(?:log|sign)(?:s|ged)?[ -]?(?:in|on|into)|account"
    r"|unlock(?:s|ed)?|locked|opens? with|passwords|(?:sudo|root) (?:on|for)|ansible.vault"
    r"|(?:en|de)crypt(?:ed|s)?|protected|wi-?fi|hotspot|ssid|zugangsdaten|superuser|[ul]/pw?"
    r"|basic auth|sudo (?:prompts|asks|wants)",
}
_WORD = rule_pattern(rf"\b(?i:{'|'.join(_WORDS.values())})[ :*,;).!'\n]")
_EVERYDAY = ("pass", "pin", "combo", "combination", "protected", "passwd", "pwd", "locked")
_NAMED_LATER = ("pass", "pw", "log ", "sign ", "unlock")
_REACH = 120
_TOLD = (
    r"(?:\b(?:is|was|to|now|still|currently|just|be|been|became|remains|use|type|enter|answer|try|it's|are"
    r"|ist|lautet|est|es|e|er)|[:=]|->| -)[* ]*$"
)
# The end of the sentence, unless the next one gives the answer; or code.
_TOPIC_ENDS = rf"{BLANK}|[a-z]{{2}}[.;?](?= (?![Ii]t\b|A:|\S+$|(?:[Tt]he )?[Nn]ew one|[Nn]ow ))"
_TOPIC_ENDS += r"|://|[!=<>]=|ENC\[|\barn:|^ [+?]|^, \w+="
# What follows is the value of another name, or a number of another kind.
_OTHER_NAME = r"\w=|\b(?:[a-z]{3,}[A-Z]\w*|(?i:error|status|port|timeout)) ?[:=] ?$"
_GIVEN = r"""(?:[:=]|\bis(?: now)?|(?:changed|set) to| -)[* ]*["']?$|^ ["']$|^[: ]+(?:is )?`$"""
_PAIRED = r"(?:/|\w:|\w \||\bwith|\band|\bus(?:es|ing)|, key|(?:@[\w.-]+|: \w+),) ?$"
_AFTER_A_USER = r"(?:[a-z] / |(?:admin|root)/|@[\w.-]+ with |^: \w+, |, key )$"
# A gap before something that is no plain word, or before any words where they are given as an answer.
_BEFORE_A_VALUE = (
    r"""(?:[ :=(]+(?![ :=(])|/)(?=[^\s\d]*\d|\S*(?:\w[!@#$%^&+?~]|[A-Za-z]\*\w|[-_.]\w+[-_.]\w|[a-z][A-Z]))"""
    r"""|(?:[:=]\**| is(?: now)?|(?:ed|set) to| -|^) +(?=[`"'*]*[A-Za-z]{3}[A-Za-z ]{5})"""
)
_ENDS = r"""(?=[`"'*]*(?:$|[.,;)](?: |$)| [(#:-]))"""
_NUMBER = r"(?!(?:19|20)\d\d(?: \w|\.))\d{4,12}#?"
_UNIT = (
    r" ?(?:%|(?:bits?|bytes?|char|digit|sec|ms\b|min|hour|day|time|iter|round|line|row|test|file|token|of\b))"
)
_GROUPS = r"[A-Za-z0-9]{4,8}([ -])[A-Za-z0-9]{4,8}(?:\1[A-Za-z0-9]{4,8})*"
# How people make passwords: words, a number, perhaps a sign.
_HOMEMADE = (
    r"[!@#$%&*]?(?:[A-Za-z][a-z]{2,}[-_.!@#$%&*]?){1,4}\d{2,6}"
    r"(?:[!@#$%&*?]{0,2}(?:[A-Za-z][a-z]{2,})?[!@#$%&*?]?)"
    r"|(?:[A-Z][a-z]{2,}){1,4}(?:[a-z]+)?\d[!@#$%&*]"
)
# A user's name and what follows it, or a password so typical that it needs no word before it.
_LOGIN = rule_pattern(
    r"(?:\b(?i:admin|administrator|root)|@[\w.-]+\.[a-z]+)[`*]*(?: ?/ ?|: ?| [:|] | and )"
    r"""|[:(] ?`?[a-z][\w.-]+`? / |\bssh [\w.-]+@[\w.-]+ \("""
    r"""|(?i:connect(?:ion)?)\([^,()\n]+, *["'][\w.@-]+["'], *"""
    r"|\b(?i:u|user|username|login)[:=] ?[^\s:=]+ (?:/|p[:=]) ?|\b(?:[Kk]ey|[Cc]ode|[Tt]oken) is ",
    r" / [`*]*[A-Za-z_.-]*[\d!@#$%^&]|(?:dmin|ator|oot)[`*]*(?:[:/]| and| [:|])"
    r"|@[\w.-]+[`*]*(?:[:/]| [:|]| and)| p[:=]|(?:[Kk]ey|[Cc]ode|oken) is |onnect(?:ion)?\(|ssh \w+@",
)
_TYPICAL = rule_pattern(r"[A-Za-z]{4,}\d{2,6}[!#$@][\s`\"'.,)]", r"\d\d[!#$@]")
# A homemade password that ends a phrase. Few strings are, so the words around each can be weighed.
_AT_END = rule_pattern(
    r"(?:[:/,|] |is |\w:)[`*]*([A-Za-z][a-z]{2,}[A-Za-z._-]+\d{2,6}[A-Za-z]*[!@#$%&*?]?)"
    r"[`*]*(?:\.?\n|\. | [(|])",
    r"[a-z][._-]?\d\d+[!@#$%&*?`.]*(?:\n| [(|A-Z])|[a-z]\d\d+[A-Za-z]{3}",
)
_AFTER_A_NAME = (
    r"(?i)\b(?:user(?:name)?|ssid):? \S+ ?[,/] $"
    r"|\b(?:auth|ssh|vpn|ftp|smtp|login|creds)\b.* [\w.@-]+(?::| / )$"
)
_NUMBERED_NAME = (
    r"[A-Za-z]+(?:[-_.][a-z]+)*[-_.#]\d+|[a-z]+(?:[-.][a-z]+|(?:_[a-z]+){2})+\d+|\w+[a-z][A-Z]\w+\.\w+"
)
_CALLED_ONE = (
    r"""([^\s"'`]{6,40}?)["'`*]*"""
    r"""(?: (?:(?:is|as|for) (?:the|my|our|its) (?:[\w-]+ ){0,3}|as |\((?:\w+ )?|<- )"""
    r"""|[);,]* +(?:#|//|--) (?:[\w-]+ ){0,3})$"""
)
_USED_TO = r"""\b(?:[Uu]se|[Tt]ype|[Ee]nter) ["'`*]*([^\s"'`]{6,40}?)["'`*]* to $"""
_WORDLIKE = (
    r"(?i)pass|pwd|secret|config|string|user|hash|valid|auth|crypt|value|input|field"
    r"|(?:ed|ing|ly|ion|ment|[ai]ble|ive|ity|[ae]n(?:t|ce)|ic|al|ous|s|ory)$"
)
_LIST_OF_PASSWORDS = r"(?i)[#* ]*(?:\w+ ){0,2}(?:passwords|credentials|creds|logins)[:* ]*"


def _could_be_password(value: str) -> bool:
    if is_stand_in(value) or is_sample(value) or is_place(value) or is_pattern(value):
        return False
    return not small(r"\]\(|\(\)|^[?-]*[a-z_-]+=|^[A-Z_\d]+=|^--").search(value)


def _is_homemade(value: str) -> bool:
    """Whether `value` is made as people make passwords, and unlike a name such as `issue-123`."""
    if len(value) > 32 or not is_password(value):
        return False
    return bool(small(_HOMEMADE).fullmatch(value)) and not small(_NUMBERED_NAME).fullmatch(value)


def _is_loose_password(value: str) -> bool:
    """A stricter test, for a sentence about logging in, where ids and versions turn up too."""
    is_name = small(r"[A-Za-z0-9]+(?:[-_./][A-Za-z0-9]+)+|[0-9a-f]+|[0-9A-Z]+|[A-Z][a-z]+\d").fullmatch(value)
    return _is_homemade(value) or (is_strong(value) and not is_name and len(value) <= 32)


def _is_numbered_phrase(value: str) -> bool:
    return is_password(value) and is_phrase(value.rstrip("-0123456789"), 2)


def _has_every_kind(value: str) -> bool:
    return all(small(kind).search(value) for kind in ("[a-z]", "[A-Z]", r"\d", "[!@#$%^&*]"))


def _is_generated(value: str) -> bool:
    """Whether `value` is a password manager's work: random letters and digits."""
    is_mixed = small(r"[A-Za-z0-9]{10,32}").fullmatch(value) and not (value.isupper() or is_hex(value))
    return bool(is_mixed) and not small(r"(?:[A-Z]?[a-z]{2,}\d?)+").fullmatch(value[:16]) and is_random(value)


def _is_typical(value: str) -> bool:
    return _is_homemade(value) or _is_generated(value) or _has_every_kind(value)


def _code_length(text: str, kind: _Kind, lead: str = ":") -> int:
    """The length of the number, the groups of characters or the plain words that `text` starts with."""
    if (groups := small(_GROUPS).match(text)) and not small(r"[-.]?\w").match(text, groups.end()):
        parts = groups[0].split(groups[1])
        parts = parts[: next((n for n, part in enumerate(parts) if len(part) != len(parts[0])), len(parts))]
        body = "".join(parts)
        is_long = len(parts) >= (4 if kind is not _Kind.CODE else 2 if groups[1] == "-" else 3)
        is_opaque = is_random(body) or sum(map(str.isdigit, body)) >= (1 if len(parts) > 3 else 3)
        if is_long and is_opaque and not is_stand_in(body) and not small(r"(?:20\d\d){2}").match(body):
            return len(body) + len(parts) - 1
    number = small(rf"{_NUMBER}(?![\w/]|[-.,:]\d|{_UNIT})").match(text)
    number = None if number and small(_OTHER_NAME).search(lead) else number
    if number and number[0] not in "0123456789 9876543210" and len(set(number[0])) > 1:
        return number.end()
    words = small(rf"([a-z]+(?: [a-z]+){{3,23}}){_ENDS}").match(text)
    if kind is _Kind.PHRASE:
        words = words or small(rf"([A-Z][a-z]+(?: [A-Za-z][a-z]+){{3,23}}){_ENDS}").match(text)
    words = words or small(rf"([A-Za-z]+(?: [A-Za-z][a-z]+){{2,7}}) \d{{1,4}}!?{_ENDS}").match(text)
    # Words may as well go on with the sentence, or be a command.
    is_given = small(_GIVEN).search(lead)
    is_words = words and kind is not _Kind.CODE and is_spaced_phrase(words[1].lower())
    return words.end() if words and is_words and is_given else 0


def _is_strung(value: str, kind: _Kind) -> bool:
    """Whether `value` is plain words strung together, and more of them than a name in code has."""
    words = words_of(value)
    if not small(r"[A-Za-z][a-z]+(?:[-._][A-Za-z][a-z]+)+|(?:[A-Z][a-z]+)+").fullmatch(value):
        return False
    if small(r"(?i)pass|pwd|secret|config|string").search(value) or ("." in value and len(words) < 4):
        return False
    return is_spaced_phrase(" ".join(words), 3 if kind is _Kind.PHRASE else 4)


def _is_run_together(value: str, lead: str) -> bool:
    """Whether `value` is too long for one word, and has neither the ending of one nor the parts of a name."""
    is_prose = small(r"(?:\bis(?: now)?|(?:changed|set) to) $").search(lead)
    if not small(r"[A-Za-z]{13,32}" if is_prose else r"[A-Z]?[a-z]{13,32}").fullmatch(value):
        return False
    return not small(_WORDLIKE).search(value)


def _is_told_password(value: str, kind: _Kind, lead: str, word: str, *, quoted: bool) -> bool:
    """Whether `value` is a password, given the `word` that announces one and the `lead` between them."""
    is_told, is_next = small(_TOLD).search(lead), not lead.strip(" *(")
    if not _could_be_password(value) or (small(r"[\[\]{}|,;]").search(value) and not quoted):
        return False
    if kind is not _Kind.LOGIN and (is_told or is_next) and _is_strung(value, kind):
        return True
    if kind is not _Kind.LOGIN and is_told and len(lead) < 40 and _is_run_together(value, lead):
        return True
    if (is_code(value) and not _is_homemade(value)) or small(r"[\w.@-]+:\S").match(value):
        return False
    is_paired = small(_PAIRED).search(lead)
    if kind is _Kind.LOGIN:
        if is_next and word.endswith("with"):
            return _is_loose_password(value)
        if small(r"(?:in|on|^) to $").search(lead):  # "logged in to" is followed by a place
            return False
        if is_next and word == "secret":
            return _is_typical(value)
        if not (is_paired or (is_told and len(lead) < 50 and word != "account")):
            return False
        if lead.rstrip().endswith("/") and small(r"[a-z]{8,}\d").fullmatch(value):
            return True
        if small(_AFTER_A_USER).search(lead) and (_is_numbered_phrase(value) or value.isdigit()):
            return True
        is_named = word == "secret" or word.startswith(("unlock", "encrypt")) or lead.endswith("/ ")
        return _is_loose_password(value) or (is_named and _is_passphrase(value, 4))
    if is_told or is_next:
        is_random_word = len(value) >= 8 and value.isalpha() and is_random(value)
        return is_password(value) or is_random_word or _is_passphrase(value, 3 if quoted else 4)
    if small(r"\b(?:the|an?|in|on|at|from|see) $").search(lead):
        return _has_every_kind(value) and _is_loose_password(value)
    if _is_homemade(value) or (is_paired and _is_numbered_phrase(value)):
        return True
    is_marked = is_password(value) if quoted else _has_every_kind(value) or _is_generated(value)
    return is_marked and (_is_loose_password(value) or _is_passphrase(value, 3))


def _is_passphrase(value: str, words: int) -> bool:
    return is_phrase(value, words) and fits(value, Cue.PASSWORD, literal=False)


def _in_line(line: str, word: str, kind: _Kind) -> Span | None:
    """The credential in the rest of a line that has just mentioned one."""
    at = 2 if line.startswith("'s ") else len(line) - len(line.lstrip("!"))
    rest = line[at : at + _REACH]
    if not rest.startswith((" ", ":", "*", ",", ";", ")")):
        return None
    is_plain = not small(r"[\d!@#$%^&]|-\w+-\w+-").search(rest)
    if (is_plain and kind in (_Kind.LOGIN, _Kind.CODE)) or not small(_BEFORE_A_VALUE).search(rest):
        return None
    if rest[0] == " " and is_topic(words_of(rest[:30])):
        return None
    end, most_words = small(_TOPIC_ENDS).search(rest), 10 if kind is _Kind.LOGIN else 18
    for gap in small(_BEFORE_A_VALUE).finditer(line, at, at + _REACH + 40):
        lead = line[at : gap.end()]
        if len(lead) >= (end.end() if end else _REACH) or len(lead.split()) > most_words:
            break
        if gap[0] == "/" and ("/" in lead[:-1] or (kind is not _Kind.LOGIN and ":" not in lead)):
            continue
        start, value, quoted = value_at(line, gap.end())
        if len(value) < 4:
            continue
        is_placed = small(_TOLD).search(lead) or not lead.strip(" *(")
        may_be_code = is_placed and kind is not _Kind.LOGIN
        # Nothing but a value follows the short form directly.
        given = ":" if word in ("pw", "pwd") and lead == " " and not quoted else line[at:start]
        if may_be_code and (length := _code_length(line[start:], kind, given)):
            return start, start + length
        # Only the most typical count as a code, or in a later cell of a table.
        is_doubtful = kind is _Kind.CODE or lead.count("|") > 1
        is_typical = is_doubtful and is_placed and _is_typical(value)
        if len(value) < 6 or (is_doubtful and not is_typical):
            continue
        told_as = _Kind.LOGIN if lead.rstrip().endswith("/") else kind
        if _is_told_password(value, told_as, lead, word, quoted=quoted):
            return start, start + len(value)
    return None


def _below(right: str, kind: _Kind) -> Span | None:
    """A credential on a line of its own, under one that announces it."""
    below = r"(?:[^\n.]{0,60}:)?[*>| -]*\n\s*(?:```\w*\n\s*|- )?[`\"']?([^\n`\"']+)[`\"']?(?:\n|$)"
    found = small(below).match(right) if kind is not _Kind.LOGIN else None
    if not found or found[1].endswith((":", ",")):
        return None
    value = found[1]
    if _code_length(value, kind) == len(value):
        return found.span(1)
    if kind is _Kind.PHRASE and _is_strung(value, kind):
        return found.span(1)
    is_one = kind is not _Kind.CODE and " " not in value and (is_strong(value) or is_phrase(value, 4))
    is_secret = is_one and _could_be_password(value) and fits(value, Cue.PASSWORD, literal=False)
    return found.span(1) if is_secret else None


@lru_cache(maxsize=256)
def _kind(word: str) -> _Kind:
    return next(kind for kind, words in _WORDS.items() if small(words).fullmatch(word))


def _is_other_sense(word: str, left: str, right: str) -> bool:
    """Whether a word is used in its everyday sense, as in "pass it on" and "pin the version"."""
    if word.lower() == "pass":
        is_noun = small(r"(?i)(?:, |user(?:name)? ?/ ?|(?:wi-?fi|db|admin|root|sudo|vpn|ssh) )$").search(left)
        return not (
            is_noun
            or small(r"[*]*:[ *]*\S*\d| is | for [^:]{1,30}: ").match(right)
            or _is_homemade(value_at(right + " ", 1)[1])
        )
    if word.lower() in ("pin", "combo", "combination") and word != "PIN":
        return not small(r"(?i)[:=*]| (?:is|was|for|code|number|to the)\b| \d+$").match(right)
    if word.lower() in ("protected", "locked"):
        return bool(small(r" (?!with |by |using )\w").match(right))
    return left.endswith("etc/") or (word == "PWD" and left.endswith("$"))


@lru_cache(maxsize=256)  # a text that repeats itself is judged once
def _after(word: str, right: str) -> Span | None:
    return _in_line(right.partition("\n")[0], word, _kind(word)) or _below(right, _kind(word))


def _before(left: str, word: str) -> Span | None:
    """The password in "X is the password" or "use X to log in"."""
    found = small(r"\d").search(left) and small(_CALLED_ONE if word[0] == "p" else _USED_TO).search(left)
    if not found or not fits(found[1], Cue.PASSWORD, literal=False):
        return None
    return found.span(1) if _is_loose_password(found[1]) or _is_numbered_phrase(found[1]) else None


def told(page: Page) -> Iterator[Span]:
    """What follows a word such as "password", or is called one afterwards."""
    for found in page.matches(_WORD):
        start, at = found.start(), found.end() - 1
        word, right = page.text[start:at], page.text[at : at + _REACH + JUDGED]
        if word.lower() in _EVERYDAY and _is_other_sense(word, page.left(start, 12), page.right(at)):
            continue
        word = word.lower()
        if span := _after(word, right):
            yield at + span[0], at + span[1]
        elif word.startswith(_NAMED_LATER) and (span := _before(left := page.left(start, 70), word)):
            yield start - len(left) + span[0], start - len(left) + span[1]


def _is_announced(page: Page, at: int) -> bool:
    """Whether a credential's word, a user's name or the heading of a list of passwords precedes `at`."""
    left = page.left(at, 80).rstrip("`*")
    if sentence_cue(left) > Cue.KEY or small(_AFTER_A_NAME).search(left):
        return True
    heading = next((line for line in page.above(at) if line.strip() and line[0] not in "-| "), "")
    is_name = small(r"(?i)user|name|host|login|id\b|ssid|server|account|database").search(left)
    return bool(small(_LIST_OF_PASSWORDS).fullmatch(heading)) and not is_name


def logins(page: Page) -> Iterator[Span]:
    """Passwords that no word announces: after a user's name, or shaped like nothing else."""
    for found in page.matches(_LOGIN):
        start, value, _ = value_at(page.text, found.end())
        is_paired = not found[0].endswith((b":", b"/", b"| ", b"is ")) and _is_generated(value)
        is_paired |= found[0].rstrip().endswith((b" p:", b" p="))
        is_typical = _is_homemade(value) or _has_every_kind(value) or is_paired
        if (first := small(r"([a-z]+)\d+`? / $").search(found[0].decode())) and value.startswith(first[1]):
            continue  # two of a series, as in "step01 / step02"
        is_word = not small(r"[/:(\[{<]").search(value)
        if is_typical and is_word and _is_loose_password(value) and _could_be_password(value):
            yield start, start + len(value)
    for found in page.matches(_AT_END):
        start, value = found.start(1), found[1].decode()
        if _is_homemade(value) and _is_announced(page, start) and _could_be_password(value):
            yield found.span(1)
    for found in page.matches(_TYPICAL):
        start, end = found.start(), found.end() - 1
        value = page.text[start:end]
        if page.text[start - 1 : start] in " \n`(" and _is_homemade(value) and _could_be_password(value):
            yield start, end
