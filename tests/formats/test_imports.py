import pytest

from memsync.formats.imports import imports, is_pointer


def test_markdown_imports_outside_code():
    text = (
        "@AGENTS.md\nSee @./docs/a.md#setup, @~/my\\ notes.md and @docs/b.md.\n"
        "me@example.md, @types/node, `see @span.md` <!-- @comment.md -->\n"
        "````\n```\n@fenced.md\n````\n@AGENTS.md @last.md\n"
    )
    assert imports(text) == ["AGENTS.md", "./docs/a.md", "~/my notes.md", "docs/b.md", "last.md"]


@pytest.mark.parametrize("text", ["@AGENTS.md\n", "\n@a.md\n\n@b.md \n", "<!-- why -->\n@AGENTS.md\n"])
def test_pointers(text):
    assert is_pointer(text)


@pytest.mark.parametrize("text", ["", "\n", "@AGENTS.md\n- more\n", "See @AGENTS.md\n", "@someone\n"])
def test_content(text):
    assert not is_pointer(text)
