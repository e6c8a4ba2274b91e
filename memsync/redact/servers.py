"""Masking an MCP server's fields, and putting back what was masked."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from memsync.model.diff import gaps, matches
from memsync.redact.find import Finder, KnownValues
from memsync.redact.hide import clear_of, hidden_spans, literal_parts, occurrences, typed_over, unmasked_spans
from memsync.redact.names import Site, choose_names
from memsync.redact.placeholders import (
    NAME_LIMIT,
    OWN_LINE,
    SECRET,
    names_in,
    placeholder,
    placeholders_in,
    replace_spans,
)
from memsync.redact.scan import BLANK, Span, joined, small
from memsync.redact.settings import is_example, is_harmless
from memsync.redact.shapes import is_distinctive, is_place, is_strong, opaque_length
from memsync.redact.typed import Owns, guarded, held_in, is_same_setting, starts_alike, typed_values
from memsync.redact.words import Cue, name_cue, words_of

Fields = Mapping[str, Any]
Variables = Mapping[str, str]  # by placeholder, where that is not its own name

_REFERENCE = (
    rf"\$\{{(?P<variable>\w+):-(?P<default>(?:{SECRET}|\{{\{{\w+\}}\}}|[^{{}}])*)\}}"
    rf"|{SECRET}|\$\{{[^{{}}]*\}}|\{{\{{(?:home|project)\}}\}}|\{{(?:file|env):[^{{}}]*\}}"
)
_MASKED_DEFAULT = rf"(\$\{{\w+):-{SECRET}\}}|{SECRET}"
_PORT_OR_PACKAGE = r"[\d.:]+(?:/\w+)?|.*[@=]\D?\d+\..*"
_SCHEME = r"(?i)(?:bearer|basic|token|bot|apikey|api-key|key|ssws) +"


class _String(NamedTuple):
    """One string of a server."""

    field: str
    text: str
    key: str  # the variable, header, flag or key that it is the value of
    role: str  # "env", "header", "argument" or "other"


def _rewrite(fields: Fields, change: Callable[[_String], str]) -> dict[str, Any]:
    """`fields` with each string changed, visited in an order that no dialect affects."""

    def visit(field: str, value: Any, key: str, role: str) -> Any:
        if isinstance(value, str):
            return change(_String(field, value, key, role))
        if isinstance(value, list):
            flags = [item if isinstance(item, str) and item.startswith("-") else "" for item in value]
            return [
                visit(field, item, "" if "=" in flag else flag or key * (key != "args"), "argument")
                for flag, item in zip(["", *flags], value, strict=False)
            ]
        if isinstance(value, Mapping):
            last = "".join(words_of(key)[-1:])
            inner = {"env": "env", "environment": "env", "headers": "header"}.get(last, "other")
            return {name: visit(field, item, name, inner) for name, item in value.items()}
        return value

    changed = dict(fields)
    for field in sorted(fields, key=lambda field: (not field.startswith("env."), field.lower())):
        kind, _, key = field.partition(".")
        if kind in ("env", "header"):
            changed[field] = visit(field, fields[field], key, kind)
        elif not field.startswith("_"):
            changed[field] = visit(field, fields[field], key.partition(".")[2] or field, "other")
    return changed


def _strings(fields: Fields) -> list[_String]:
    strings = []

    def note(string: _String) -> str:
        strings.append(string)
        return string.text

    _rewrite(fields, note)
    return strings


def _setting(string: _String) -> tuple[str, str, int]:
    """The role and the key of the value in a string, and where it starts: `--env=A=b` sets the variable A."""
    _, text, key, role = string
    if role != "argument":
        return role, key, 0
    at = 0
    if flag := small(r"(--?[\w.-]+)=").match(text):
        key, at = flag[1], flag.end()
    elif text.startswith("--") or small(r"-[A-Za-z]$").match(text):
        return role, "", 0
    if key in ("-H", "--header", "--headers") and (header := small(r"([\w-]+): *").match(text, at)):
        return "header", header[1], header.end()
    if name_cue(key) <= Cue.NONE and (variable := small(r"([A-Za-z_]\w*)=(?!=|$)").match(text, at)):
        is_env = key in ("-e", "--env") or variable[1].isupper()
        if key not in ("-e", "--env") and " " in text:
            return role, key, at  # a shell's command line
        if opaque_length(variable[1]) < 12:
            return "env" if is_env else role, variable[1], variable.end()
    return role, key, at


def _found(finder: Finder, lead: str, text: str) -> list[Span]:
    """What the finder sees in `text` when `lead` stands before it."""
    spans = (found[:2] for found in finder.find(lead + text))
    return [(start - len(lead), end - len(lead)) for start, end in clear_of(spans, [(0, len(lead))])]


def _default_spans(reference: Any, key: str, finder: Finder) -> list[Span]:
    """What is secret in the default of `${VARIABLE:-default}`, which is a value of `key` too."""
    default, start = reference["default"], reference.start("default")
    if not default:
        return []
    found = _found(finder, "", default)
    if "{{" in default:
        return [(start + span[0], start + span[1]) for span in found]
    names = [reference["variable"], *([key] if name_cue(key) > Cue.NONE else [])]
    is_plain = not found and all(is_harmless(name, default) for name in names)
    return [] if is_plain else [reference.span("default")]


def _unnamed_spans(string: _String) -> Iterator[Span]:
    """Strings that the finder allows in prose, but that in a server's entry are likely credentials."""
    field, text, key, _ = string
    is_password = key == "-p" and is_strong(text) and not small(_PORT_OR_PACKAGE).fullmatch(text)
    is_token = key in ("-k", "-t") and text.isalnum() and opaque_length(text) >= 20
    if (is_password or is_token) and not is_place(text):
        yield 0, len(text)
    for login in small(r"(?:://[\w.-]*:|^\w+/)([^\s/@]{6,100})@\w").finditer(text):
        if is_strong(login[1]) and not is_example(login[1]):
            yield login.span(1)
    for part in small(r"([\w-]{1,40})[/=]([\w-]{12,}=*)").finditer(text) if field == "url" else ():
        cue, value = name_cue(part[1]), part[2]
        is_named = cue > Cue.NONE and "=" in part[0]
        is_mixed = cue == Cue.NONE and not (value.islower() or value.isupper())
        shortest = 12 if is_named else 20
        if (is_named or is_mixed) and opaque_length(value) >= shortest and not is_example(value):
            yield part.span(2)


def _secret_spans(string: _String, finder: Finder) -> list[Span]:
    text = string.text
    role, key, at = _setting(string)
    cue = name_cue(key)
    # These are secret until shown to be harmless; the rest only where the finder says so.
    is_guarded = role in ("env", "header") or cue > Cue.KEY or (cue == Cue.KEY and key.endswith("-key"))
    if is_guarded and (scheme := small(_SCHEME).match(text, at)):
        at, key = scheme.end(), "token"
    lead = f"{string.key} " if string.role == "argument" else f"{string.key}: "
    references = list(small(_REFERENCE).finditer(text))
    holes = [reference.span() for reference in references]
    spans = clear_of(_found(finder, lead, text), holes)
    spans += clear_of(_unnamed_spans(string), holes)
    spans += [span for reference in references for span in _default_spans(reference, key, finder)]
    if is_guarded and not references:
        is_secret = any(end > at for _, end in spans) or not is_harmless(key, text[at:])
        if is_secret and not finder.allows(text[at:]):
            spans.append((at, len(text)))
    elif is_guarded and cue != Cue.PUBLIC and "://" not in text:
        for start, end in clear_of([(at, len(text))], holes):
            words = small(r"[^\s;,:=]+").finditer(text, start, end)
            spans += [word.span() for word in words if word[0][0] not in "/\\" and is_distinctive(word[0])]
    return [(start, end) for start, end in joined(spans) if not finder.allows(text[start:end])]


def _variable(*words: str) -> str:
    name = small(r"[^A-Za-z0-9_]+").sub("_", "_".join(words)).strip("_")[:NAME_LIMIT] or "SECRET"
    return f"_{name}" if name[0].isdigit() else name


def _site(server: str, string: _String, span: Span, spans: list[Span]) -> Site:
    """Names the value at `span` by its place alone. `spans` are all that is masked in the string."""
    shape = replace_spans(string.text[: span[0]], [(*other, BLANK) for other in spans if other[1] <= span[0]])
    role, key, _ = _setting(string._replace(text=shape + BLANK))
    left = shape[-100:]
    if default := small(r"\$\{(\w+):-$").search(left):
        name = _variable(default[1])
    elif role == "env" and BLANK not in shape and "${" not in shape:
        name = _variable(key)
    else:
        if small(r"://[^/]*:$").search(left):
            key = "password"
        elif parameter := small(r"""([A-Za-z][\w-]*)["']?(?:=|: ?["'])$""").search(left):
            key = parameter[1]
        elif "://" in left:
            key = "token"
        words = [word for word in words_of(key) if len(word) > 1] or ["secret"]
        own = words_of(server) or ["mcp"]
        name = _variable(*(words if words[: len(own)] == own else own + words)).upper()
    places = ((string.field, string.key, shape), (string.field, name), name)
    return Site(name, places, string.text[span[0] : span[1]])


def _as_reference(masked: str, values: Mapping[str, str], variables: Variables) -> str:
    """`masked` with its values, and a reference for each that is lacking."""
    for name in names_in(masked):
        if values.get(name, "").startswith(OWN_LINE):
            return values[name][1:]

    def fill(found: Any) -> str:
        opening, name = found[1], found[2] or found[3]
        if not opening:
            return values.get(name, f"${{{variables.get(name, name)}}}")
        # References do not nest, so a lacking default is left out.
        return f"{opening}:-{values[name]}}}" if name in values else f"{opening}}}"

    return small(_MASKED_DEFAULT).sub(fill, masked)


def _with_placeholders(fields: Fields, old: list[_String], variables: Variables) -> dict[str, Any]:
    """`fields` with the references that were written for lacking values as placeholders again."""
    written = [
        (string.field, found[0], _as_reference(found[0], {}, variables))
        for string in old
        for found in small(_MASKED_DEFAULT).finditer(string.text)
    ]

    def restore(string: _String) -> str:
        text = string.text
        for other in old:
            is_same_place = other.field == string.field and other.key == string.key
            if is_same_place and _as_reference(other.text, {}, variables) == text:
                return other.text
        for field, masked, reference in written:
            # A reference that the user wrote to a variable of that name is left alone.
            own = [other.text for other in old if reference in other.text]
            if not own or (field == string.field and string.text not in own):
                text = text.replace(reference, masked)
        return text

    return _rewrite(fields, restore) if written else dict(fields)


def _successors(old: list[_String], filled: list[_String], new: list[_String]) -> Iterator[tuple[int, int]]:
    """For each of the `old` strings that has a placeholder, the string that it has become."""
    pairs = matches(filled, new)
    yield from ((at, now) for at, now in pairs if filled[at] != old[at])
    stretches = list(gaps(pairs, range(len(old)), range(len(new))))
    free = dict.fromkeys(now for _, added in stretches for now in added)
    for removed, added in stretches:
        for at in (at for at in removed if names_in(old[at].text)):
            field, text, key, role = old[at]
            near = [now for now in added if now in free and new[now].field == field]
            anywhere = [*near, *(now for now in free if new[now].field == field)]
            is_named = role in ("env", "header") or (key and text.startswith("{{secret:"))
            in_place = near[at - removed[0] :] if len(removed) == len(added) else []
            found = (
                [now for now in anywhere if new[now].text == filled[at].text]
                or [now for now in anywhere if is_named and new[now].key == key]
                or [now for now in anywhere if is_same_setting(text, new[now].text)]
                or [now for now in near if text[0] != "{" and starts_alike(text, new[now].text)]
                or [now for now in in_place[:1] if text[0] == "{" and not new[now].text.startswith("-")]
            )
            if found:
                del free[found[0]]
                yield at, found[0]


def _untyped(
    fields: Fields, old: list[_String], values: Mapping[str, str], owns: Owns, finder: Finder
) -> tuple[dict[str, Any], dict[str, str]]:
    """`fields` with the placeholders of other devices' values that were typed over, and what was typed."""
    new = _strings(fields)
    typed: dict[str, str] = {}
    texts = [string.text for string in new]

    def with_values(string: _String) -> _String:
        lacking = {name: placeholder(name) for name in names_in(string.text)}
        return string._replace(text=_as_reference(string.text, lacking | dict(values), {}))

    filled = list(map(with_values, old))
    for at, now in _successors(old, filled, new):
        text, names = old[at].text, guarded(old[at].text, values, owns)
        if not names or any(finder.allows(values[name]) for name in names if name in values):
            continue
        held = held_in(text, values)
        if found := held if texts[now] == filled[at].text else typed_values(text, texts[now], names, values):
            texts[now] = text
            typed |= found
    restored = iter(texts)
    return _rewrite(fields, lambda _: next(restored)), typed


def _held_spans(string: _String, old: list[_String], values: Mapping[str, str]) -> Iterator[Span]:
    """Values that stand where a placeholder stood, or that stood in this field under one."""
    field = [other for other in old if other.field == string.field]
    if any(other.text == string.text and other.key == string.key for other in field):
        return
    for other in field:
        parts = literal_parts(other.text)
        is_placed = other.key == string.key and (other.key or any(parts))
        for start, end in typed_over(parts, string.text) if is_placed else ():
            if not small(_REFERENCE).search(string.text, start, end):
                yield start, end
        for name in names_in(other.text):
            value = values.get(name, "")
            if is_placed and value == string.text[len(parts[0]) :][: len(value)] and value:
                yield len(parts[0]), len(parts[0]) + len(value)
            elif value and not is_distinctive(value) and not any(value in each.text for each in field):
                yield from occurrences(value, string.text)


def _secret_numbers(fields: Fields, before: Fields, finder: Finder) -> dict[str, str]:
    """As text, the variables that are a secret written as a number. A program gets text either way."""
    numbers = {field: str(value) for field, value in fields.items() if type(value) is int}
    return {
        field: text
        for field, text, key, role in _strings(numbers)
        if role == "env"
        and (names_in(str(before.get(field))) or name_cue(key) > Cue.KEY or _found(finder, f"{key}=", text))
        and _secret_spans(_String(field, text, key, role), finder)
    }


def mask_server(
    name: str,
    fields: Fields,
    finder: Finder,
    values: Mapping[str, str],
    before: Fields,
    *,
    variables: Variables | None = None,
    owns: Owns = lambda name: True,
) -> tuple[dict[str, Any], dict[str, str]]:
    """A server's fields with placeholders, and the values that they stand for.

    `values` and `before` are the values and the masked fields that this slot held last.
    """
    old, fields = _strings(before), {**fields, **_secret_numbers(fields, before, finder)}
    fields, typed = _untyped(_with_placeholders(fields, old, variables or {}), old, values, owns, finder)
    values = {n: v for n, v in (dict(values) | typed).items() if n not in typed or is_distinctive(v)}
    strings = _strings(fields)
    found = [_secret_spans(string, finder) for string in strings]
    secrets = [
        string.text[start:end] for string, spans in zip(strings, found, strict=True) for start, end in spans
    ]
    known = KnownValues(value for value in (*values.values(), *secrets) if not finder.allows(value))
    hidden = []
    for string, spans in zip(strings, found, strict=True):
        more = [*_held_spans(string, old, values), *known.spans(string.text)]
        more = [span for span in more if not finder.allows(string.text[span[0] : span[1]])]
        hidden.append(_settled(string, joined(spans + clear_of(more, hidden_spans(string.text))), finder))
    sites = [
        _site(name, string, span, joined(spans + hidden_spans(string.text)))
        for string, spans in zip(strings, hidden, strict=True)
        for span in spans
    ]
    old_sites = [
        _site(name, string, (start, end), hidden_spans(string.text))._replace(name=old_name)
        for string in old
        for start, end, old_name in placeholders_in(string.text)
    ]
    reserved = {literal for string in strings for literal in names_in(string.text)}
    names = choose_names(sites, old_sites, values, reserved)
    next_name, next_spans = iter(names), iter(hidden)

    def mask(string: _String) -> str:
        return replace_spans(string.text, [(*at, placeholder(next(next_name))) for at in next(next_spans)])

    return _rewrite(fields, mask), {name: site.value for name, site in zip(names, sites, strict=True)} | typed


def _settled(string: _String, spans: list[Span], finder: Finder) -> list[Span]:
    """`spans`, and any secret that the finder sees only once they are masked."""
    while spans:
        replacements = [(*span, placeholder("X")) for span in spans]
        more = _secret_spans(string._replace(text=replace_spans(string.text, replacements)), finder)
        if not more:
            break
        spans = joined(spans + unmasked_spans(more, replacements))
    return spans


def unmask_server(
    fields: Fields, values: Mapping[str, str], variables: Variables | None = None
) -> tuple[dict[str, Any], list[str]]:
    """A server's fields with their values, and the names of the lacking ones, which became references."""
    names = dict.fromkeys(name for string in _strings(fields) for name in names_in(string.text))
    unmasked = _rewrite(fields, lambda string: _as_reference(string.text, values, variables or {}))
    return unmasked, [name for name in names if name not in values]
