"""Putting a model on this device, and taking it off. Only `install` uses the network."""

import contextlib
import hashlib
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from memsync.errors import UNREACHABLE, MemsyncError
from memsync.fast import index
from memsync.memory.semantic import embedding
from memsync.memory.semantic import model as models
from memsync.memory.semantic.model import LABEL, TOKENIZER, WEIGHTS, Model
from memsync.system.environment import Paths
from memsync.system.lock import Lock

DEFAULT, _REVISION = "Xenova/all-MiniLM-L6-v2", "751bff37182d3f1213fa05d7196b954e230abad9"
_SHA256 = {
    "onnx/model_quantized.onnx": "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1",
    TOKENIZER: "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0",
}
# What a file may be called in a folder, the best first.
_NAMES = {
    WEIGHTS: [f"{at}{name}" for name in ("model_quantized.onnx", WEIGHTS) for at in ("", "onnx/")],
    TOKENIZER: [TOKENIZER],
}
_WAIT = 120  # seconds, for the embedder to end its batch, or another installation to end


def install(paths: Paths, folder: str, *, quiet: bool) -> None:
    """From the folder, or else from the hub. The model that is there stays unless the new one works."""
    models.require_extra()
    if folder and not os.path.isdir(folder):
        raise MemsyncError(f"{folder} is not a folder; give the one with the model and its {TOKENIZER}")
    with _scratch(paths) as scratch:
        source, staged = Path(folder or _download(scratch, quiet)), Path(scratch, "staged")
        staged.mkdir()
        for name, names in _NAMES.items():
            if not (found := [source / each for each in names if (source / each).is_file()]):
                raise MemsyncError(f"{folder} has no {' or '.join(names)}")
            shutil.copyfile(found[0], staged / name)
        checksum = str(Model(str(staged)).checksum)
        (staged / LABEL).write_text(f"{checksum} {folder or DEFAULT}", "utf-8", "replace")
        if checksum != models.label(paths)[0]:
            remove(paths)
        shutil.rmtree(paths.model, ignore_errors=True)
        staged.rename(paths.model)


@contextlib.contextmanager
def _scratch(paths: Paths) -> Iterator[str]:
    """Always the same folder, so that what a killed installation left is cleared by the next."""
    folder = f"{paths.model}.new"
    with Lock(os.path.join(paths.of("").state, "model.lock"), _WAIT):
        shutil.rmtree(folder, ignore_errors=True)
        os.makedirs(os.path.dirname(folder), mode=0o700, exist_ok=True)
        os.mkdir(folder)
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)


def _download(folder: str, quiet: bool) -> str:
    from huggingface_hub import hf_hub_download, utils

    if quiet:
        utils.disable_progress_bars()
    for name, expected in _SHA256.items():
        try:
            path = hf_hub_download(DEFAULT, name, revision=_REVISION, local_dir=folder, token=False)
        except Exception as error:  # those of its HTTP library have no other base
            text = f"{DEFAULT} could not be fetched from the Hugging Face hub ({type(error).__name__})"
            raise MemsyncError(f"{text}; try again, or give a copy with --from", UNREACHABLE) from error
        if hashlib.sha256(Path(path).read_bytes()).hexdigest() != expected:
            raise MemsyncError(f"the hub's {name} of {DEFAULT} is not the one that memsync knows")
    return folder


def remove(paths: Paths) -> None:
    """The model, and every space's vectors."""
    with contextlib.suppress(FileNotFoundError):
        shutil.rmtree(paths.model)
    with embedding.lock(paths, _WAIT):
        for each in embedding.spaces(paths):
            index.discard_vectors(each)


def findings(paths: Paths) -> Iterator[tuple[bool, str, str]]:
    """For `doctor`."""
    if os.path.isdir(paths.model):
        models.installed(paths)
        done, total = embedding.progress(paths)
        yield True, f"{models.label(paths)[1]}; {done} of {total} passages are embedded", ""
    elif os.path.exists(paths.vectors):
        yield False, f"the model in {paths.show(paths.model)} is gone", "memsync semantic install"
