"""Reading JSON with the C module under `json`, which itself takes longer to load than a hook to run."""

import _json


class _Plain:
    strict = False
    object_hook = object_pairs_hook = None
    parse_float = parse_int = parse_constant = str


def parse(data: bytes) -> object:
    """None for what is not JSON. Numbers may come as text."""
    text = data.decode(errors="surrogateescape").lstrip("\ufeff \t\r\n") or "{}"
    try:
        return _json.make_scanner(_Plain)(text, 0)[0]  # type: ignore[arg-type]
    except Exception:
        import json  # it tells bad input from a Python whose private scanner has changed

        try:
            return json.loads(text)
        except (ValueError, RecursionError):
            return None
