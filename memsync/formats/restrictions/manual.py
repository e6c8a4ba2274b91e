"""The two ways in which a skill's own files keep it from the model.

What we add to a copy is marked, and is taken out again when the copy is read. So it never becomes the item's.
"""

import re

SKILL_FILE, POLICY_FILE = "SKILL.md", "agents/openai.yaml"
_MARK = b"# memsync: this skill is not for the model to start"
_FLAG = rb"disable-model-invocation"
_POLICY = rb"allow_implicit_invocation"
_OURS = rb"(?m)^[ \t]*%s(?:\. Was:([^\r\n]*))?\r?\n(?:policy:\r?\n)?[ \t]*(?:%s|%s):[^\r\n]*(\r?\n|\Z)"
HEAD = rb"(?s)(?:\xef\xbb\xbf)?---[ \t]*\r?\n(.*?\n)---"


def says_so(file: str, data: bytes) -> bool:
    if file == POLICY_FILE:
        return bool(re.search(rb"(?mi)^[^#\n]*%s['\"]?[ \t]*:\s*['\"]?(?:false|no|off)\b" % _POLICY, data))
    head = re.match(HEAD, data)
    return bool(
        head and re.search(rb"(?mi)^['\"]?%s['\"]?[ \t]*:\s*['\"]?(?:true|yes|on|1)\b" % _FLAG, head[1])
    )


def marked(file: str, data: bytes) -> bytes:
    """The file, saying so. One in a form that we do not edit comes back as it is."""
    end = b"\r\n" if b"\r\n" in data else b"\n"
    key, line = (_POLICY, b"%s: false") if file == POLICY_FILE else (_FLAG, b"%s: true")
    head = re.match(HEAD, data)
    if says_so(file, data) or not (head or file == POLICY_FILE):
        return data
    stop = head.end(1) if head and file == SKILL_FILE else len(data)
    if old := re.search(rb"(?m)^([ \t]*)%s:[ \t]*\S[^\r\n]*" % key, data[:stop]):
        new = old[1] + _MARK + b". Was:" + old[0] + end + old[1] + line % key
        return data[: old.start()] + new + data[old.end() :]
    if key in data[:stop]:
        return data
    if file == SKILL_FILE:
        return data[:stop] + _MARK + end + line % key + end + data[stop:]
    if policy := re.search(rb"(?m)^policy:[ \t]*(?:#.*)?\r?\n(?=(?:[ \t]*(?:#.*)?\r?\n)*([ \t]+)\w)", data):
        new = policy[1] + _MARK + end + policy[1] + line % key + end
        return data[: policy.end()] + new + data[policy.end() :]
    first = re.search(rb"(?m)^\w[\w-]*:|\A\Z", data)
    if not first or re.search(rb"(?m)^['\"]?policy|^\xef\xbb\xbf", data):
        return data
    new = _MARK + end + b"policy:" + end + b"  " + line % key + end
    return data[: first.start()] + new + data[first.start() :]


def unmarked(data: bytes) -> bytes:
    if _MARK not in data:
        return data
    return re.sub(_OURS % (_MARK, _FLAG, _POLICY), lambda ours: ours[1] + ours[2] if ours[1] else b"", data)
