"""What a value looks like: machine-made, a person's password, a stand-in for one, a path or code."""

import binascii
from functools import cache, lru_cache
from string import ascii_lowercase

from memsync.redact.scan import BLANK, linear, small
from memsync.redact.words import Cue, vocabulary, words_of

# For each letter, those that commonly follow it in English and in identifiers.
_FOLLOWERS = """
a:bcdgiklmnprstuvy b:aeijlorsuy c:acehiklortu d:adeilorsu e:acdeflmnpqrstvwxy f:aefilortu g:aeghilnorsu
h:aeiortu i:abcdefglmnoprstvz j:aeosu k:aeis l:adeilostuy m:abeimopsu n:acdefgiknostuv o:bcdfgklmnoprstuvw
p:aehiloprstuy q:lu r:acdegikmnorstuvy s:acehilopstuy t:acehiloprstuy u:abceilmnprst v:aeio w:aehinors
x:aceipt y:elmnopst z:aeio
"""
_UUID = r"(?i)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_PREFIX = r"(?:(?:[A-Za-z][a-z]{0,11}\d{0,2}|[A-Z]{2,8}\d?)[-_.+]{1,2})*"
# A value made of these words alone is an example.
_STAND_IN_WORDS = vocabulary(
    """a an the my your yours our own some any new old current real actual valid invalid wrong correct bad top
    super very not no is it me this that here goes go to from in of with and or for insert enter put paste
    replace change changeme changeit set add test testing dummy fake mock sample demo dev development local
    prod production default secure strong long random unique generated secret secrets password passwd pass pwd
    pw passphrase token key api apikey access auth bearer basic client user username admin root guest db
    database app value string str text content data foo bar baz qux abc xyz def abcd todo tbd none null nil
    undefined empty blank unset true false yes on off required optional hidden masked removed rotated revoked
    expired unknown same above below ask see env var name id personal private refresh session oauth jwt github
    postgres mysql redis mongo minioadmin rabbitmq hashed encrypted plain plaintext x sk pat mypassword
    mysecret mytoken mypass yourpassword mysecretpassword supersecret topsecret newpassword testpass
    testpassword first second weak short simple wrongpassword invalidpassword securepassword strongpassword
    latest credentials different input"""
)
_GRAMMAR = vocabulary(
    """are was were has have had can may must will should would does did use uses via per but when then than
    only never always each every all both into they them their its you who what which where while after before
    least minimum maximum characters chars words stored kept set lives whatever also still just been"""
)
_STAND_IN = (
    r"(?i)example|placeholder|redacted|changeme|change[-_]me|(?:^|[-_ ])(?:your|dummy|fake)[-_ ]|[-_]here$"
    r"|x{5}|(?:^|[-_.])x{3,}$|-xxxx-|\*{3}|\.{3}|#{4}|_{4}|0{10}|^\$\w+\$$|^<.*>$|^\[.*\]$|^\{.*\}$|^__\w+__$|^@\w+@$"
)
_REFERENCE = (
    r"\$\{|\$\(|\{\{|#\{|<%|^\\?\$(?:[A-Z_][A-Z0-9_]*|[a-z_]+(?:[A-Z][a-z]+)*\d?|\d)(?![\w$&#@!%^*+=?])|^\$env:|^%\w+%$"
    r"|^ENC[\[(]|\\(?:x1[bB]|033|e|u001[bB])\["  # sealed values, terminal colours
    r"|^%\(?\w*\)?[sdvr]$|\{[A-Za-z_][\w.]*\}|<[A-Za-z][\w -]*>|^(?:op|vault|env|file|keychain|arn|ref\+\w+):"
)
_SEQUENCE = r"(?i)abcdef[g0-9]|abc123|123456|a1b2c3|abcd1234|1234abcd|xyz789|deadbeef|qwerty|aabbcc|112233"
_SEQUENCE += "".join(f"|{ascii_lowercase[at : at + 7]}" for at in range(1, 20))
# Keys that their makers publish: jwt.io's, two Azure emulators', Hardhat's, and those of common tutorials.
_PUBLISHED = r"SflKxwRJSMeKKF2Q|Eby8vdM02xNOcqFl|C2y6yDjf5/R\+ob0N|ac0974bec39a17e3|JBSWY3DPEHPK3PXP"
_PUBLISHED += r"|258EAFA5-E914|fce680ab2cc467b6|ABC-DEF1234ghIkl"  # WebSocket's, Node's, Telegram's
# Any JWT of jwt.io's user 1234567890, the start of AWS's example, and a joke that tutorials quote.
_PUBLISHED += r"|\.eyJzdWIiOiIxMjM0NTY3ODkwI|^wJalrXUtnFEMI|^hunter2$"
# Their vendors mean these to be shipped in apps and pages.
PUBLISHABLE = ("pk_test_", "pk_live_", "phc_", "sb_publishable_")
_PATTERN = (
    r"\[\\[wdsW]|\\[wds][]+*{]|\[\^|[\[Z9]a-z|\[A-Z|\[0-9|\[:\w+:]|^\(\?[i:]|\.\*[=\[]|]\+:|^required\|"
    r"|\(\.[+*]\??\)"
)
_SAMPLE_MARKS = vocabulary(
    """your my test wrong valid invalid fake dummy sample demo hardcoded strong secure random local some any
    base64 do"""
)
# With these a value says what it is for, or what a real one must be like.
_SAMPLE_WORDS = vocabulary(
    """a an at be db in is it me no of to word thing temp temporary initial existing owner json web webhook
    webhooks signing encryption hmac encoded expose commit share min char bit bits byte bytes 16 32 64 256"""
)
_COUNTING = r"[-_!@#$%]*(?:123\d*|456|789|1)?[!@#$%=]*$"
_ACCOUNTS = r"prod|admin|root|db|database|postgres|mysql|redis|mongo|rabbitmq|github"
_SPELLINGS = {"password": r"p[a@4][s$5]{2}w[o0$]rd", "pass": r"p[a@4][s$5]{2}", "secret": r"s[e3]cr[e3][t7]"}
# A value that says what it stands for, as `mqtt-password` does.
_DESCRIBED = r"(?i)(?:[a-z]+[-_])+(?:password|secret|key|token|value)(?:[-_]?123\d*)?"
_MEDIA = ("iVBORw0K", "R0lGOD", "/9j/4", "UklGR", "JVBERi", "T2dnUw", "d09GMg", "d09GRg", "AGFzbQ")
_DRAWING = r"(?i)(?:[\d.-]|[mlhvcsqta](?![a-z])|z)+"  # a path in SVG
_LEET = str.maketrans("@$0134", "asoiea")
_EXTENSION = (
    r"(?i)\.(?:json[lc]?|ya?ml|toml|txt|md|pem|key|pub|p12|pfx|crt|env|ini|conf|cfg|db|sqlite|py|[cm]?js|tsx?"
    r"|sh|ps1|bat|go|rs|java|rb|php|html?|css|png|jpe?g|gif|svg|webp|pdf|zip|gz|tgz|whl|exe|log|csv|xml|kdbx|woff2?)$"
)


@cache
def _common_pairs() -> frozenset[str]:
    return frozenset(row[0] + letter for row in _FOLLOWERS.split() for letter in row[2:])


@cache
def _pair_cost(first: str, second: str) -> float:
    """Roughly the bits that `second` takes after `first` in a name that a person wrote."""
    if not second.isalnum():
        return 3
    if not first.isalnum():
        return 5
    if second.isdigit():
        return 4 if first.isdigit() else 8
    if first.isdigit() or (first.islower() and second.isupper()):
        return 7.5
    if (first + second).lower() not in _common_pairs():
        return 8.5
    return 4.3 if second.isupper() else 3.3


def is_random(value: str, *, suspected: bool = False) -> bool:
    """Whether the letter pairs of `value` look more random than spelled. `suspected` lowers the bar."""
    value = value[:200].lower() if value.isupper() else value[:200]
    if len(value) < 6 or sum(map(str.isalpha, value)) * 5 < len(value):
        return False
    by_chance = (5.0 if value.islower() else 5.7) - 0.5 * suspected
    is_costly = sum(map(_pair_cost, value, value[1:])) > by_chance * (len(value) - 1)
    return is_costly and not small(
        r"(?:[A-Z][a-z]{2,}){5,}|[a-z][a-z\d]{2,}(?:[A-Z][a-z]{3,}){3,}"
    ).fullmatch(value)


def is_hex(value: str) -> bool:
    return bool(small(r"[0-9a-f]+|[0-9A-F]+").fullmatch(value)) and not (value.isdigit() or value.isalpha())


def has_uuid(value: str) -> bool:
    return "-" in value and bool(small(_UUID).search(value[:300]))


def split_prefix(value: str) -> tuple[str, str]:
    """The words that a token starts with, as in `acme_live_`, and the rest."""
    end = next(small(_PREFIX).finditer(value[:60])).end()
    return value[:end], value[end:]


@lru_cache(maxsize=2048)  # several rules ask about one value
def opaque_length(value: str) -> int:
    """How many characters of `value` a machine made up."""
    value = value[:300]
    if has_uuid(value):
        return 32
    body = split_prefix(value)[1]
    if is_random(body):
        return len(body)
    runs = small(r"[A-Za-z0-9]{10,}").findall(value)
    return max((len(run) for run in runs if is_hex(run) or is_random(run)), default=0)


def is_reference(value: str) -> bool:
    """Whether `value` names a variable or a template's slot."""
    return BLANK in value or bool(small(_REFERENCE).search(value[:300]))


def is_made_up(value: str) -> bool:
    """Whether a token-shaped value was typed for an example."""
    value = value[:300]
    if small(_STAND_IN).search(value):
        return True
    if len(set(value)) < 5 or small(rf"{_SEQUENCE}|{_PUBLISHED}").search(value):
        return True
    return _spells_stand_in(value)


def _from_base64(value: str) -> bytes:
    body = small(r"(?:[a-z]+_)*([A-Za-z0-9+/]{8,})=*").fullmatch(value[:300])
    return binascii.a2b_base64(body[1][: len(body[1]) - (len(body[1]) % 4 == 1)] + "==") if body else b""


def decoded(value: str) -> str:
    """The plain text that `value` spells in base64, if it does."""
    data = _from_base64(value)
    data = data if any(data[1::2]) else data[::2]  # PowerShell encodes UTF-16
    return data.decode() if small(r"[\t\n -~]+").fullmatch(data.decode("latin-1")) else ""


def is_public_data(value: str) -> bool:
    """Whether the format of `value` shows it to be a digital signature, a media file or a drawing."""
    if value.startswith(_MEDIA) or (value.count(".") > 2 and small(_DRAWING).fullmatch(value[:300])):
        return True
    # An ECDSA signature is a DER sequence of two long integers. A private key starts with a short one.
    data = _from_base64(value) if value.startswith("M") else b""
    is_sequence = len(data) > 60 and data[:3] == bytes((0x30, len(data) - 2, 2))
    return is_sequence and 28 < data[3] < len(data) - 30 and data[4 + data[3]] == 2


def _spells_stand_in(value: str) -> bool:
    """Whether `value` is the base64 of something like `user:password`."""
    text = decoded(value)
    return bool(text) and all(is_stand_in(part) or is_sample(part) for part in text.split(":"))


@cache
def _sample_pattern() -> str:
    words = (word for word in _STAND_IN_WORDS | _GRAMMAR if len(word) > 2)
    return rf"(?:(?:{'|'.join((*words, *_SAMPLE_MARKS, *_SAMPLE_WORDS))})[-_!@]?)+"


def is_sample(value: str) -> bool:
    """Whether `value` is a tutorial's: only stock words, one of which says so, as in `YourP@ssw0rd`."""
    if len(value) > 64:
        return False
    typed = small(_COUNTING).sub("", value.replace("%40", "@").replace("%24", "$"))
    stem = typed.lower()
    for word, spellings in _SPELLINGS.items():
        stem = small(spellings).sub(word, stem)
    spelled = small(r"(?<=[a-z])[@$0134](?=[a-z])").sub(lambda sign: sign[0].translate(_LEET), stem)
    is_marked = small(rf"(?:^|[-_!])(?:{'|'.join(_SAMPLE_MARKS)})").search(spelled)
    if not is_marked and not small(r"pass|secret|token|key").search(stem):
        return False
    # Whoever dresses up an account's name, as in `RootP@ss!`, may well be using the result.
    if not is_marked and small(_ACCOUNTS).search(stem) and not small(r"[a-z]+").fullmatch(typed):
        return False
    readings = (stem, spelled) if is_marked else (stem,)
    return any(linear(_sample_pattern()).fullmatch(reading.encode(errors="replace")) for reading in readings)


def is_pattern(value: str) -> bool:
    """Whether `value` is a piece of a regular expression or a list of validators."""
    return bool(small(_PATTERN).search(value[:60]))


def is_slot(value: str) -> bool:
    """Whether `value` is a reference, or is marked as something to fill in."""
    return is_reference(value) or bool(small(_STAND_IN).search(value[:300]))


def is_stand_in(value: str) -> bool:
    """Whether `value` only shows where a secret would go."""
    value = value[:300]
    if is_slot(value) or len(set(value)) < 3 + (len(value) > 12) or small(_PUBLISHED).search(value):
        return True
    if len(value) >= 12 and small(_SEQUENCE).search(value) and not small(r"[!@#$%^&*]").search(value):
        return True
    words = (word.rstrip("0123456789") for word in words_of(small(r"(?:123|456|789)\d*").sub("", value)))
    is_bare = not small(r"\d\d|[!#$%^&*]").search(small(r"(?:123|456|789)\d*!?").sub("", value))
    return is_bare and value.isascii() and all(not word or word in _STAND_IN_WORDS for word in words)


def is_place(value: str) -> bool:
    """Whether `value` is a path, a file's name, a host, a URL or a mail address."""
    value = value[:300]
    if small(r"[a-z][a-z0-9+.:]*://|~[/\\]|\.{1,2}[/\\]|[A-Za-z]:[/\\][\w ]+[/\\]").match(value):
        return True
    if small(_EXTENSION).search(value) or small(r"[\w.+-]+@[a-z0-9-]+(?:\.[a-z]{2,})+").fullmatch(value):
        return True
    if small(r"(?:[a-z][a-z-]*\.){2,}(?:com|org|net|io)").fullmatch(value):
        return True
    if small(r"(?:/|[a-z][\w.-]*[a-z]{2}/)[a-z][a-z0-9_.-]+/[\w./@:*-]*$").match(value):
        return True
    if "/" not in value or not small(r"[\w./@:-]+").fullmatch(value) or is_random(value):
        return False
    return not small(r"\d+/\d[\d/]*:\w{20}").match(value)  # an account's numbers, then its secret


def is_code(value: str) -> bool:
    """Whether an unquoted value reads as an expression or a variable."""
    if small(r"[{\[(]|//|\w\w?[})]|![01]|!!").match(value) and opaque_length(value) < 16:
        return True
    if small(r"(?:String|Boolean|Float)!|\w+\(0x[0-9a-fA-F]{40}\)|:\w+-\w+\(\d+\)").fullmatch(value):
        return True
    # Passwords that resemble code: words and a number, or letters straight after a bracket.
    if small(
        r"[A-Za-z.]+(?:\d{3,}|\.\d+)[!@#$%^&*]*|(?:[A-Z][a-z]+\.)+[A-Za-z]+\d\d[!@#$%^&*]*|\w+(?:\(\w*\)|\[\w*\]|<)\w{3,}\d"
    ).fullmatch(value):
        return False
    head = small(r"[!&*@:(\[]*([A-Za-z_][\w]*)(\(|\[|<|\??\.[A-Za-z_]|::|->)?").match(value)
    if head and head[2]:
        if small(r"[(\[][^)\]]*\d[A-Za-z]+\d[^)\]]*$").search(value):  # a bracket that nothing closes
            return False
        return opaque_length(value) < 16 and not (len(head[1]) > 5 and is_random(head[1]))
    return bool(
        small(r"[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+|_*[a-z]+\d?(?:_[a-z]+(?:\d|16|32|64)?)+").fullmatch(value)
    )


def is_password(value: str) -> bool:
    """Whether `value` mixes letters with digits or symbols as passwords do, and names do not."""
    if not 6 <= len(value) <= 128 or " " in value or not small(r"[A-Za-z].*[A-Za-z]").search(value):
        return False
    if small(_TECHNICAL).fullmatch(value):
        return False
    if small(r"[A-Za-z0-9][!@#$%^&*+?~]+[A-Za-z0-9]|[A-Za-z0-9][!#$%^&*]$").search(value):
        return bool(small(r"\d|[a-z].*[A-Z]|[A-Z].*[a-z]").search(value))
    return bool(small(r"\d").search(value)) or (len(value) >= 12 and is_random(value, suspected=True))


def is_strong(value: str) -> bool:
    """Whether `value` looks like a password even where little else says so."""
    return len(value) >= 8 and is_password(value) and bool(small(r"[A-Z!@#$%^&*]|\d\d").search(value))


_TECHNICAL = (
    r"(?i)(?:1password|(?:sha|md|aes|rsa|utf|base|pbkdf|argon|oauth|ed|x|pkcs|u?int|b?float|bytes|[hre]s|tls|ssl"
    r"|http|ssh-ed|ipv|rfc|iso|cve|fido|python"
    r"|win(?:dows)?|ubuntu|debian|rhel|centos|node|java|office|resnet|complex|vector|uuid|secp|curve|chacha"
    r"|aarch|arm|amd|libx"
    r"|[a-z]*-sha|[a-z]*v)[-_#]?\d[\d.]*(?:[a-z]{0,2}|sum)(?:[-_/][\w-]+)?"
    r"|(?:[\w-]+@|v)?\d+\.\d+\.[\w.-]+|[<>~]?\d[\d.,+-]*-?(?-i:[A-Z]?[a-z]+|[A-Z]i?[A-Z]{0,2})(?:-[a-z]+)*|(?-i:[A-Z]+-\d+)"
    r"|(?:u?int|float)(?:8|16|32|64)!|0x[0-9a-f]{1,8}|\w{1,3}(?:/\w{1,3}){2,}"
    r"|(?-i:[A-Z]+(?:_[A-Z]+)+)[!=]=\w*"
    r"|#[0-9a-f]{6}(?:[0-9a-f]{2})?|\$?\d+[kmb]?-\$?\d+[kmb]\+?"  # colours, ranges
    r"|(?:\w+@)?\d{4}-\d\d-\d\d(?:T[\d:.]+Z?)?|([a-z]{1,2}|\$)\d+k?-\1\d+k?|--[a-z][a-z\d-]+|\w+-hmac-sha\d+)"
)


def is_phrase(value: str, words: int = 3) -> bool:
    """Whether `value` is several plain words strung together."""
    parts = small(r"[-. ]").split(value[:300])
    return len(parts) >= words and all(part.isalpha() and len(part) > 2 for part in parts)


def _is_slug(value: str) -> bool:
    return bool(small(r"[a-z0-9]+(?:[-_.:][a-z0-9]+)+").fullmatch(value[:300]))


def is_spaced_phrase(value: str, fewest: int = 4) -> bool:
    """Several words, without the little ones that a message or a label would have."""
    words = value.split()
    little = sum(word in _GRAMMAR for word in words) + sum(word in _STAND_IN_WORDS for word in words[1:])
    # A wallet's long phrase may hold a few by chance.
    is_plain = little <= (len(words) // 3 if len(words) >= 12 else 0) and "the" not in words
    inflected = sum(bool(small(r"\w{3}(?:ed|ing|ly|tion|ment|ble|[^s]s)$").search(word)) for word in words)
    return value.islower() and is_phrase(value, fewest) and is_plain and inflected * 2 < len(words)


def fits(value: str, cue: Cue, *, literal: bool) -> bool:
    """Whether `value` is a secret, given what its name says. A `literal` cannot be a variable's name."""
    if cue <= Cue.NONE or len(value) < (16 if cue == Cue.KEY else 6):
        return False
    if not literal and is_code(value):
        return False
    if is_stand_in(value) or is_place(value) or value.startswith(PUBLISHABLE):
        return False
    if is_pattern(value) or is_sample(value) or _spells_stand_in(value) or is_public_data(value):
        return False
    if " " in value:
        return cue == Cue.PASSWORD and is_spaced_phrase(value)
    if opaque_length(value) >= (16 if cue == Cue.KEY else 12):
        return True
    if len(value) >= 16 and value.isalnum() and is_random(value, suspected=True):
        return True
    if cue == Cue.KEY or small(_TECHNICAL).fullmatch(value[:300]) or small(_DESCRIBED).fullmatch(value[:300]):
        return False
    if cue == Cue.TOKEN:
        if len(value) >= 16 and not _is_slug(value) and is_random(value, suspected=True):
            return True
        is_chosen = is_phrase(value, 4) or (len(value) >= 10 and is_password(value) and not _is_slug(value))
        return is_chosen and _STAND_IN_WORDS.isdisjoint(words_of(value))
    if is_password(value) or value.isdigit():
        return True
    if small(r"(?i:pass|pwd|secret)|^[A-Z]+_[A-Z_]+$|^\W").search(value):
        return False
    return literal or is_phrase(value)


def is_distinctive(value: str) -> bool:
    """Whether `value` can be looked for everywhere without hitting ordinary text."""
    if len(value) < 8:
        return False
    if opaque_length(value) >= 12:
        return True
    if is_stand_in(value) or is_place(value):
        return False
    return is_phrase(value, 4) or (is_password(value) and not _is_slug(value))
