"""Seeded texts that hold one fake secret, or something that only looks like one.

tuned.txt holds the templates that the rules were written for. No rule was written or changed for those in
held_out.txt: once one is, move them over and write new ones.

In both, `== secret` or `== harmless` starts a group and lists the shapes of its values (`=+` goes on with the
list); each later line is a template. `§` is the value's place, `↵` a line break, and `¤` the variable's name
of a shape written `NAME¤shape`. A template that starts with `mcp` is a server. Values are drawn at run time.
"""

import base64
import json
import random
import re
import string
import uuid
from pathlib import Path
from typing import NamedTuple

ALPHABETS = {
    "a": string.ascii_letters + string.digits,
    "u": string.ascii_letters + string.digits + "-_",
    "b": string.ascii_letters + string.digits + "+/",
    "l": string.ascii_lowercase + string.digits,
    "C": string.ascii_uppercase + string.digits,
    "h": "0123456789abcdef",
    "H": "0123456789ABCDEF",
    "d": string.digits,
    "s": "!#%&*@^",
}
WORDS = ["badger", "copper", "drizzle", "ember", "fjord", "glacier", "hazel", "juniper", "marble", "saffron"]


class Case(NamedTuple):
    text: str
    value: str  # empty for a look-alike
    template: str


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

    return re.sub(r"<([aublChHdsUWw])(\d*)>", part, shape)


def armoured(label, seed=0, size=400):
    body = base64.b64encode(random.Random(seed).randbytes(size)).decode()
    lines = [body[at : at + 64] for at in range(0, len(body), 64)]
    return "\n".join([f"-----BEGIN {label}-----", *lines, f"-----END {label}-----"])


def _case(kind, shape, template, seed):
    name, _, shape = shape.rpartition("¤")
    value = draw(shape, f"{seed} {template}")
    text = draw(template, seed).replace("↵", "\n").replace("¤", name).replace("§", value)
    is_server = text.startswith("mcp {")
    text = json.dumps(json.loads(text[4:]), indent=2) if is_server else f"# Notes\n\n{text}\n\nMore text.\n"
    return Case(text, value if kind == "secret" else "", template)


def cases(name, seed):
    """Each template of a file with up to four of its shapes, so that no group outweighs the rest."""
    text = (Path(__file__).parent / name).read_text("utf-8").replace("\n=+", "")
    for group in f"\n{text}".split("\n== ")[1:]:
        heading, *templates = group.strip().split("\n")
        kind, *shapes = heading.split()
        for template in templates:
            chosen = random.Random(f"{seed} {template}").sample(shapes, min(len(shapes), 4))
            for shape in chosen or [""]:
                yield _case(kind, shape, template, seed)


def leaks(case, masked):
    """Whether any eight characters of the secret are still there."""
    rest = case.text.replace(case.value, "")
    pieces = (case.value[at : at + 8] for at in range(max(1, len(case.value) - 7)))
    return any(piece in masked and piece not in rest for piece in pieces)
