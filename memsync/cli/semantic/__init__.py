"""semantic install, status, embed and remove."""

import contextlib
import math
import os
import sys
from typing import Annotated

from rich.console import Console
from rich.progress import Progress
from typer import Option, Typer

from memsync.cli.home import load_home, locate
from memsync.errors import MemsyncError
from memsync.fast.log import Logged
from memsync.fast.queue import start_embedder
from memsync.home import Home
from memsync.memory import here, indexing
from memsync.memory.semantic import embedding, installing, model
from memsync.system.lock import BusyError
from memsync.terminal import emit, flags

app = Typer()
semantic = Typer(help="Search by meaning too, with a small model that runs on this device.")
app.add_typer(semantic, name="semantic")

_NONE = "there is no model, so search goes by words alone; `memsync semantic install` fetches one"
_NICENESS = 10  # any lower, and others would wait while it has the index's lock


@semantic.command()
def install(
    folder: Annotated[
        str, Option("--from", metavar="FOLDER", help="Copy the model from here, and use no network.")
    ] = "",
) -> None:
    """Fetch the model (24 MB) from the Hugging Face hub, and start embedding in the background."""
    environment, paths = locate()
    installing.install(paths, folder and environment.absolute(folder), quiet=flags.quiet or flags.json)
    for each in embedding.spaces(paths):
        if os.path.exists(each.database):
            start_embedder(each, environment)
    origin = model.label(paths)[1]
    emit({"model": origin}, f"Installed {origin}. `memsync semantic status` shows how much is embedded.")


@semantic.command()
def status() -> None:
    """Show the model, and how many passages have a vector."""
    home = load_home()
    if not os.path.isdir(home.paths.model):
        emit({"model": None}, f"Off: {_NONE}.")
        return
    model.installed(home.paths)
    _refresh(home)
    origin, (done, total) = model.label(home.paths)[1], embedding.progress(home.paths)
    document = {"model": origin, "embedded": done, "passages": total}
    emit(document, f"On, with {origin}. {done} of {total} passages are embedded.")


@semantic.command()
def embed(detached: Annotated[bool, Option("--detached", hidden=True)] = False) -> None:
    """Make the missing vectors now, instead of in the background."""
    home = load_home()
    if detached:
        with Logged(home.paths, "embedding"), contextlib.suppress(BusyError):
            os.closerange(3, 256)  # an agent may be waiting on one
            os.chdir(home.paths.home)  # so that the session's folder can be removed
            _refresh(home)  # at full speed, since a search would wait for it
            _give_way()
            embedding.catch_up(home.paths, 0, lambda done, total: None)
        return
    if not os.path.isdir(home.paths.model):
        raise MemsyncError(_NONE)
    _refresh(home)
    with Progress(console=Console(stderr=True), transient=True, disable=flags.quiet or flags.json) as bar:
        task = bar.add_task("Embedding", total=None)
        embedding.catch_up(
            home.paths, math.inf, lambda at, of: bar.update(task, completed=at, total=of), check=True
        )
    status()


@semantic.command()
def remove() -> None:
    """Delete the model and all vectors. Search goes by words alone again."""
    installing.remove(locate()[1])
    emit({"model": None}, "Removed the model and the vectors.")


def _refresh(home: Home) -> None:
    if os.path.exists(home.paths.database):
        with here.opened(home, "") as spot, indexing.current(spot):
            pass


def _give_way() -> None:
    if sys.platform == "win32":
        import psutil

        psutil.Process().nice(psutil.BELOW_NORMAL_PRIORITY_CLASS)
    else:
        os.nice(_NICENESS)
