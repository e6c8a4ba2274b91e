import pytest
from hypothesis import given
from hypothesis import strategies as st

from memsync.errors import UnreadableError
from memsync.formats.text import decode, encode

FILES = st.text("ab \r\n\ufeff\u2028é").map(str.encode)


@pytest.mark.parametrize(
    ("data", "text", "style"),
    [
        (b"", "", ""),
        (b"a\nb\n", "a\nb\n", ""),
        (b"\xef\xbb\xbfa\r\nb", "a\nb\n", "bom crlf open"),
        (b"\xef\xbb\xbf", "", "bom"),
        (b"a\rb\r", "a\nb\n", "cr"),
        (b"tr -d '\r'\n", "tr -d '\r'\n", ""),
    ],
)
def test_the_style_alone_gives_the_same_bytes_elsewhere(data, text, style):
    assert decode(data) == (text, style)
    assert encode(text, style, None) == data


@given(FILES)
def test_an_unchanged_file_keeps_its_bytes(data):
    text, style = decode(data)
    assert "\r\n" not in text
    assert not text.startswith("\ufeff")
    assert text[-1:] in ("", "\n")
    assert encode(text, style, data) == data


@given(st.lists(st.sampled_from(["a\n", "b\n", "\n"])).map("".join), FILES)
def test_any_text_reads_back_from_over_any_file(text, old):
    assert decode(encode(text, "", old))[0] == text


def test_the_replaced_file_decides_the_style():
    assert encode("a\nb\n", "", b"\xef\xbb\xbfa\r\nz") == b"\xef\xbb\xbfa\r\nb"
    assert encode("a\nb\n", "bom crlf", b"a\n") == b"a\nb\n"
    assert encode("a\n", "crlf", b"") == encode("a\n", "crlf", b"\xff") == b"a\r\n"


def test_unchanged_lines_keep_mixed_ends():
    assert encode("new\na\nb\nd\n", "", b"a\r\nb\nc\r\nd\r\n") == b"new\r\na\r\nb\nd\r\n"


@pytest.mark.parametrize(("data", "line"), [("a\ncafé".encode("cp1252"), 2), ("a".encode("utf-16"), 1)])
def test_other_encodings_are_refused(data, line):
    with pytest.raises(UnreadableError, match=rf"not UTF-8 text \(line {line}\)"):
        decode(data)
