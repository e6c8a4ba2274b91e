"""save."""

import typer

from memsync.cli.free_text import TextCommand
from memsync.cli.memory.common import Agent, Scope, Text, Topic, Type, done, given_text, opened
from memsync.memory import topics

app = typer.Typer()


@app.command(cls=TextCommand)
def save(type_: Type, topic: Topic, text: Text = None, scope: Scope = "", agent: Agent = "") -> None:
    """Save an entry that every agent can find, on every device."""
    with opened(agent, changes=True) as here:
        saved = topics.save(here, given_text(text), type_, topic, scope)
        commit = f" Commit {here.paths.show(saved['path'])} to share it." * (saved["scope"] == "project")
        done(saved, f"Saved {saved['id']} in {saved['topic']} ({saved['scope']}).{commit}")
