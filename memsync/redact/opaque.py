"""Machine-made strings of no known vendor: secret, or only an id, a checksum or data?

Earlier lines may count against a string but never for it. So a few lines cut from a text in which nothing was
found hold nothing either.
"""

from collections.abc import Iterator

from memsync.redact.scan import Page, Span, rule_pattern, small
from memsync.redact.shapes import (
    PUBLISHABLE,
    decoded,
    fits,
    has_uuid,
    is_hex,
    is_made_up,
    is_place,
    is_public_data,
    is_random,
    is_stand_in,
    is_strong,
    opaque_length,
    split_prefix,
)
from memsync.redact.words import (
    Cue,
    is_field_key,
    is_restriction,
    mentions_credential,
    name_cue,
    sentence_cue,
    vocabulary,
    words_of,
)

# Digits and letter cases alternate in this way within any random string, and in few words.
_CHURN = r"[0-9][A-Za-z]+[0-9]|[a-z][0-9]+[a-z]|[a-z][A-Z]{2,}[a-z]|[A-Z][a-z]{1,2}[A-Z][a-z]?[A-Z]"
_RUN = rule_pattern(rf"[\w+/.~%-]*(?:{_CHURN})[\w+/.~%-]*=*", "^")
_ID_PREFIXES = vocabulary(
    """pk pub cus sub price prod pi pm ch in evt acct txn seti si cs req msg msgbatch toolu srvtoolu call
    chatcmpl cmpl resp run thread asst file batch ftjob vs org user usr proj prj team dpl ws wf app env step
    task job session trace span order inv item doc phc g u i ami vol snap subnet vpc sg tmp temp test cache
    chunk main index h1 sha1 sha256 sha384 sha512 md5 agent conv rs backup release feature fix worktree"""
)
_PUBLIC_STARTS = (
    r"AAAA[BCE]|MI[IG]|age1|Qm|baf[yk]|bc1|0x[0-9a-fA-F]{8}|iVBOR|R0lGOD|/9j/|data|6L\w{2}[\w-]+AAAA|12D3Koo"
    r"|ssh-|did|sha\d+-|k51q"
)
_SECRET_URL = (
    r"(?i)hook|/(?:api)?(?:key|token|secret|private|trigger|invoke|push)s?[/-]"
    r"|ping|rpc|infura|alchemy|quiknode"
)
_SECRET_PART = r"(?:code|[?&]appid|Signature)=$|/bot\d+:$"
# The last part of these is short, and is all that it takes to call them.
_SHORT_HOOK = rule_pattern(r"(?:hooks/catch/\d+|/with/key)/(\w{5,})", "hooks/catch/|/with/key/")
_HOOK_IDS = r"(?<=/)(?:(?:[A-Z\d]{8,}|[\da-f@-]{32,}|IncomingWebhook)/)+$"
_EARLIER_PARTS = r"(?<![\w-])(?:(?=[\w-]*(?:\d|[a-z][A-Z]{2}))[\w-]+[:|!])+$"
_NAMED_AFTER = (
    r"""["'`*);]* +(?:is|as|into|(?:in|for)(?= the \S+ (?:header|field|box))|\(|#|//|<-)"""
    r" ?((?:[\w-]+ ?){1,5})"
)
_PUBLIC_URL = (
    r"(?i)^(?:console|dashboard|portal)\."
    r"|/(?:commits?|blob|tree|raw|compare|pull|archive|assets|gist|docs?|issues|badge)[/.]"
)
# In "invoice X" the word before says what X is the id of.
_NAMED_THING = (
    r"(?i)\b(?:ticket|customer|invoice|order|payment|charge|subscription|event|message|thread|record|row|task"
    r"|deployment|incident|tenant|workspace|wallet|contract|node|artifact) [`#]?$"
    r"|(?:name|instance|example)\"?: ?\"$|name(?:>|=\\?\")$"
)
# In a record on one line, the words of the other fields say nothing about these.
_PLAIN_FIELD = r"""[{,] ?["']?(?:name|type|label|title|kind)["']?: ?["']$"""
_EXAMPLE = r"""(?i)(?:\be\.g\.|\bexample(?: output)?:|\bfor example)[,: ]*(?:[`"']|<code[^<>]*>)?$"""
# Names of cloud resources, sealed values, and the public keys of Nix caches.
_NAMESPACED = r"arn:|acs:|ENC\[|\.[a-z]+-1:"
_LIST_SO_FAR = (
    r"""(?<![\w-])([A-Z_]+(?:S|LIST)|(?:--|X-)[\w-]+(?:s|list))["']?[=: ] ?[\["']*(?:[\w-]+"?, ?"?)*$"""
)
# A kind of record and its id. In a token, a hyphen or an underscore would join them.
_NAMED_ID = (
    r"(?:\w+[./])+[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|(?:[A-Za-z]+\d?/)+[0-9a-f]+"
    r"|(?:com|org|io)\.[a-z]+\..*|[a-z]+-[0-9a-f]{40}\.[a-z]+"
)
_HOST = r"\.[a-z0-9-]+\.[a-z]{2,8}$"
_HEADING = r"pass(?:w|ph|c)|pwd?\b|\bpin\b|\bpat\b|secret|token|key|cred|auth"
_TABLE_RULE = rule_pattern(r"\n[-: ]*\|[-|: ]*-[-|: ]*\n", rf"(?i:{_HEADING})[\w ()*`]*(?:\||\n:?--)")


def _in_url(page: Page, start: int, end: int) -> Iterator[Span]:
    """Path segments of a URL that is itself the credential, such as a webhook's."""
    for segment in small(r"[\w.~%-]{16,}").finditer(page.text, start, end):
        value = segment[0].rstrip(".")
        url = page.left(segment.start(), 300).rpartition(" ")[2].rpartition("://")[2]
        shortest = 16 if url.endswith(("?appid=", "&appid=")) and "-" not in value else 30
        if small(_SECRET_PART).search(url) and opaque_length(value) >= shortest and not is_made_up(value):
            first, last = _widened(page, *segment.span())
            yield first + len("bot") * page.text.startswith("/bot", first - 1), last
        if "?" in url or "#" in url or small(_PUBLIC_URL).search(url) or "github" in url:
            continue
        is_server = small(r"/(?:mcp|sse)\b(?!-\w)").match(page.right(segment.end())) or small(
            r"(?:^mcp\.|/mcp/|/sse/).*(?<=/)$"
        ).search(url)
        if (is_server or small(_SECRET_URL).search(url + value[:8])) and fits(value, Cue.KEY, literal=True):
            # The ids before a webhook's token tell whose it is, and go with it.
            ids = small(_HOOK_IDS).search(url) if "hook" in url.lower() else None
            yield segment.start() - len(ids[0] if ids else ""), segment.start() + len(value)


def table_cells(page: Page) -> Iterator[Span]:
    """Cells under a heading such as "Password"."""
    for rule in page.matches(_TABLE_RULE):
        line = page.left(rule.start(), 400)
        if not small(_HEADING).search(line.lower()):
            continue
        headings = line.split("|")
        # Alone, "Pass" heads a column of test results.
        cues = [Cue.NONE if cell.strip().lower() == "pass" else name_cue(cell[:60]) for cell in headings]
        at = rule.end()
        while max(cues) > Cue.NONE and (row := small(r"[^\n|]*\|.*").match(page.text, at)):
            if not row[0].strip("|-: "):
                break
            for cue, cell in zip(cues, row[0].split("|"), strict=False):
                value = cell.strip().strip("`")
                if " " not in value and fits(value, cue, literal=False):
                    yield at + cell.index(value), at + cell.index(value) + len(value)
                at += len(cell) + 1
            at = row.end() + 1


def _cue_above(page: Page, start: int) -> Cue:
    """What introduces a value that stands on a line of its own."""
    for line in page.above(start)[:4]:
        if line.strip() and not line.lstrip().startswith(("```", "~~~")):
            endings = (":", "=", "\\", "is", "(", ": |", ": |-", ">", ">-", "{")
            is_lead = line.rstrip("* ").endswith(endings) or line.startswith("#")
            is_lead |= bool(small(r"[A-Za-z *]{3,40}(?:\([^()]{1,30}\))?").fullmatch(line))  # a label
            return sentence_cue(line) if is_lead else Cue.NONE
    return Cue.NONE


def _may_end_block(page: Page, start: int, value: str) -> bool:
    """Whether a line could belong to wrapped base64, such as a certificate."""
    if not small(r"[A-Za-z0-9+/]+=*").fullmatch(value):
        return False
    above = page.above(start)
    is_wrapped = not above or small(r"[A-Za-z0-9+/]{40}|-----BEGIN").search(above[0])
    return len(value) in (60, 64, 70, 76) or (len(value) % 4 == 0 and bool(is_wrapped))


def _speaks_for_itself(value: str) -> bool:
    """Whether `value` is shaped like a token, with no word around it to say so."""
    prefix, body = split_prefix(value)
    words = words_of(prefix)
    if small(_PUBLIC_STARTS).match(value) or small(_HOST).search(value) or len(value) > 400:
        return False
    if name_cue(prefix) > Cue.NONE or ("live" in words and words[0] not in ("pk", "pub", "cs")):
        return opaque_length(value) >= 20
    if words and (prefix.replace("-", "_").partition("_")[0] in _ID_PREFIXES or name_cue(prefix) < Cue.NONE):
        return False
    if small(_NAMED_ID).fullmatch(value):
        return False
    is_mixed = not (body.islower() or body.isupper()) and is_random(body)
    if len(prefix) > 2 and len(words) <= 3:
        return len(body) >= 20 if is_mixed else opaque_length(value) >= 30
    if is_mixed:
        return 30 <= len(value) <= 260
    # Checksums are written in one letter case, as hexadecimal or as 32 characters of base 32.
    is_base32 = small(r"[0-9a-df-np-sv-z]{32}|[a-z2-7]{32}|[0-9a-v]{32}").fullmatch(value)
    has_key_shape = 32 <= len(value) <= 100 and value.isalnum()
    return has_key_shape and not is_base32 and not is_hex(value) and is_random(value)


def _is_first_part(value: str, right: str) -> bool:
    """Whether `value` and what follows are an id and its secret, as in `abcd:efgh`."""
    second = small(r"[:|!]([\w+/-]{20,})").match(right)
    return second is not None and is_random(value) and not is_hex(value) and opaque_length(second[1]) >= 20


def _widened(page: Page, start: int, end: int) -> Span:
    """A token with its other parts, as in `1234:abcd` or `id|abcd`."""
    if before := small(_EARLIER_PARTS).search(page.left(start, 60)):
        start -= len(before[0]) * (name_cue(before[0]) <= Cue.NONE)
    after = small(r"(?:[:|=!$#*@^]+[\w+/~-]+(?:\.[\w-]+)*=*)*").match(page.text, end, end + 1000)
    return start, after.end() if after else end


def _is_no_credential(value: str, left: str, right: str) -> bool:
    """Whether what precedes `value` makes it a name, an address, a revision or an example."""
    if value.startswith(PUBLISHABLE) or small(r"0x[0-9a-fA-F]{40}").fullmatch(value):
        return True
    if has_uuid(value) and is_field_key(left, value + right):
        return True
    if small(r"\w/[\w.-]+@ ?$|(?i:if-(?:none-)?match): ?\W*$").search(left) and is_hex(value):
        return True
    return bool(small(rf"{_EXAMPLE}|{_PLAIN_FIELD}|\b(?:class|struct) $").search(left))


def _is_listed(left: str) -> bool:
    """Whether what follows `left` is an entry of an allow-list or its like, and so an id."""
    setting = small(_LIST_SO_FAR).search(left)
    return (
        setting is not None and is_restriction(setting[1]) and not mentions_credential(left[: setting.end(1)])
    )


def _is_encoded_text(value: str) -> bool:
    """Whether `value` is the base64 of words, such as a script, with nothing like a credential among them."""
    text = decoded(value)
    return " " in text and not mentions_credential(text) and not any(map(is_strong, text.split()))


def _is_secret(page: Page, start: int, value: str, left: str) -> bool:
    """Whether the words around a machine-made string, or else its shape, say that it is a credential."""
    right = page.right(start + len(value), 60)
    is_alone = not small(r"\w").search(small(r"^ *(?:default|value) *[:=]").sub("", left) + right)
    cue = _cue_above(page, start) if is_alone else sentence_cue(left)
    if not cue and (named := small(_NAMED_AFTER).match(right)):
        cue = sentence_cue(named[1].strip())
    if cue > Cue.KEY or (cue == Cue.KEY and not small(_PUBLIC_STARTS).match(value)):
        return True
    if (cue and not is_alone) or not (_speaks_for_itself(value) or _is_first_part(value, right)):
        return False
    if not cue and (small(_NAMED_THING).search(left) or right.startswith(('": {', "::"))):
        return False
    is_data = _may_end_block(page, start, value) if is_alone else left.endswith("\\n")
    return not is_data and not _is_encoded_text(value)


def short_hooks(page: Page) -> Iterator[Span]:
    return (found.span(1) for found in page.matches(_SHORT_HOOK) if not is_stand_in(found[1].decode()))


def opaque_strings(page: Page) -> Iterator[Span]:
    for found in page.matches(_RUN):
        start, end = found.span()
        if end - start < 16:
            continue
        if page.text[start - 1 : start] == "\\" and page.text[start] in "nrt":
            start += 1
        value = page.text[start:end].rstrip(".")
        has_long_segment = "/" in value and small(r"[\w.~%-]{16}").search(value)
        if not has_long_segment and opaque_length(value[:300]) < 16:
            continue
        left = page.left(start)
        word = page.left(start, 300).rpartition(" ")[2] + page.text[start : start + 2]
        if small(r"://[^\"'`)]*$").search(word) or small(r"[a-z.-]+\.[a-z]+/").match(page.right(start)):
            yield from _in_url(page, start, end)
            continue
        if small(_NAMESPACED).search(word):
            continue
        if opaque_length(value) < 16 or is_place(value) or is_public_data(value):
            continue
        if _is_secret(page, start, value, left) and not _is_no_credential(value, left, page.right(end, 2)):
            trailed = page.text[start : end + 3][:300].split()[0]
            if not (is_made_up(value) or is_made_up(trailed) or _is_listed(page.left(start, 1000))):
                yield _widened(page, start, start + len(value))
