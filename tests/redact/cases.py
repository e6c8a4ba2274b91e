"""Seeded texts that hold one fake secret, or something that only looks like one.

Every value is drawn when the case is made. In a template, `§` is the value's place.
"""

import base64
import random
import re
import string
import uuid
from typing import NamedTuple

ALPHABETS = {
    "a": string.ascii_letters + string.digits,
    "u": string.ascii_letters + string.digits + "-_",
    "b": string.ascii_letters + string.digits + "+/",
    "l": string.ascii_lowercase + string.digits,
    "C": string.ascii_uppercase + string.digits,
    "h": "0123456789abcdef",
    "d": string.digits,
    "s": "!#%&*@^",
}
WORDS = ["badger", "copper", "drizzle", "ember", "fjord", "glacier", "hazel", "juniper", "marble", "saffron"]


class Case(NamedTuple):
    text: str
    value: str


def draw(shape, seed=0):
    """A value of this shape: `<a20>` is 20 letters and digits, `<W>` and `<w>` a word, `<U>` a UUID."""
    rng = random.Random(f"{seed} {shape}")
    words = iter(rng.sample(WORDS, 6))

    def part(found):
        kind, count = found[1], found[2]
        if kind == "U":
            return str(uuid.UUID(int=rng.getrandbits(128), version=4))
        if kind in "Ww":
            return next(words).title() if kind == "W" else next(words)
        return "".join(rng.choices(ALPHABETS[kind], k=int(count)))

    return re.sub(r"<([aublChdsUWw])(\d*)>", part, shape)


def armoured(label, seed=0, size=400):
    body = base64.b64encode(random.Random(seed).randbytes(size)).decode()
    lines = [body[at : at + 64] for at in range(0, len(body), 64)]
    return "\n".join([f"-----BEGIN {label}-----", *lines, f"-----END {label}-----"])


def cases(rows, seed):
    for shapes, templates in rows:
        for template in templates:
            for shape in shapes.split():
                value = draw(shape, f"{seed} {template}")
                yield Case(f"# Notes\n\n{template.replace('§', value)}\n\nMore text.\n", value)


def leaks(case, masked):
    """Whether any eight characters of the secret are still there."""
    rest = case.text.replace(case.value, "")
    pieces = (case.value[at : at + 8] for at in range(max(1, len(case.value) - 7)))
    return any(piece in masked and piece not in rest for piece in pieces)
