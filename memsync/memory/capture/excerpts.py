"""Making a short, safe line out of a message."""

from memsync.redact.find import Finder
from memsync.redact.kept import kept_spans
from memsync.redact.mask import mask_text
from memsync.redact.placeholders import replace_spans
from memsync.redact.scan import small

_WINDOW = 12_000  # characters of a message that are searched for secrets
_EDGE = 4_000  # the end of a full window, where a secret may stand that is too incomplete to be found
# Agents send their own context as the user, inside tags, and may wrap what the user typed.
_TYPED = r"(?s)<(user_query|USER_REQUEST)>(.*?)(?:</\1>|\Z)"
_OPENING = r"\s*<([A-Za-z]+[-_][\w-]*)[^<>]{0,200}>"
_NOT_TYPED = ("# AGENTS.md instructions", "[Request interrupted", "Caveat: The messages below")
_BETWEEN = "\n\x1e\n"


def without_private(text: str) -> str:
    spans = kept_spans(text)
    return replace_spans(text, [(start, end, " ") for start, end in spans]) if spans else text


def window(text: str) -> str:
    """As much of a message as `masked` looks at."""
    return without_private(text).strip()[:_WINDOW]


def typed(parts: list[str]) -> str:
    """What the person typed, without the context that the agent adds to their message."""
    text = without_private(_BETWEEN.join(parts))  # a span may begin in one part and end in another
    if wrapped := small(_TYPED).search(text):
        return wrapped[2]
    own = map(_past_context, text.split(_BETWEEN))
    return "\n".join(part for part in own if not part.startswith(_NOT_TYPED))


def _past_context(text: str) -> str:
    start = 0
    while opening := small(_OPENING).match(text, start):
        closing = f"</{opening[1]}>"
        if (end := text.find(closing, opening.end())) < 0:
            break
        start = end + len(closing)
    return text[start:].lstrip()


def masked(text: str, finder: Finder, *, lines: bool = False) -> str:
    """Mask a window, and tidy it into one line or `lines`. `finder` learns the secrets in it."""
    is_full = len(text) >= _WINDOW
    text = _mask(text, finder)
    if is_full:
        text = cut(text, max(len(text) - _EDGE, 0))
    parts = text.split("\n") if lines else [text]
    tidied = (" ".join(small(r"[\x00-\x1f\x7f-\x9f]").sub(" ", part).split()) for part in parts)
    tidy = "\n".join(filter(None, tidied))
    return tidy if tidy == text else _mask(tidy, finder)  # tidying may have joined the parts of a secret


def _mask(text: str, finder: Finder) -> str:
    text, values = mask_text(text, finder, {}, "")
    finder.learn(values.values())
    return text


def cut(text: str, length: int) -> str:
    """Masked text cut short, between words where it has any, and never inside a placeholder."""
    if len(text) <= length:
        return text
    head = text[:length]
    if head.rfind("{{") > head.rfind("}}"):
        head = head[: head.rfind("{{")]
    elif head.rfind(" ") > length // 2:
        head = head[: head.rfind(" ")]
    return head.rstrip() + "…"
