"""Turning text into a vector, with a sentence-transformers model in ONNX form."""

import os
import zlib
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from memsync.errors import MemsyncError
from memsync.system.environment import Paths
from memsync.system.stamps import numbers_of

WEIGHTS, TOKENIZER, LABEL = "model.onnx", "tokenizer.json", "label"  # the label is its checksum and origin
_EXTRA = ("onnxruntime", "tokenizers", "numpy", "huggingface_hub")
_MOST_TOKENS = 256
_LETTERS_A_TOKEN = 2.2  # English has over 4. An id, or a script that the model hardly knows, has under 2.


class Model:
    def __init__(self, folder: str) -> None:
        require_extra()
        # ONNX Runtime reports its use to Microsoft unless this is set before it loads.
        os.putenv("ORT_DISABLE_TELEMETRY", "1")
        os.putenv("OPENBLAS_NUM_THREADS", "1")
        import onnxruntime
        import tokenizers

        onnxruntime.disable_telemetry_events()  # older releases on Windows
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 4
        try:
            weights, vocabulary = (Path(folder, name).read_bytes() for name in (WEIGHTS, TOKENIZER))
            self.checksum = zlib.crc32(weights, zlib.crc32(vocabulary))
            tokenizer = tokenizers.Tokenizer.from_file(os.path.join(folder, TOKENIZER))
            tokenizer.padding, tokenizer.truncation = None, tokenizers.Truncation(max_length=_MOST_TOKENS)
            self._tokenizer = tokenizer.compile()
            self._session = onnxruntime.InferenceSession(weights, options, ["CPUExecutionProvider"])
            self.dimensions = len(self.vector("a trial"))
        except Exception as error:  # these libraries' errors have no other base
            raise MemsyncError(f"the model cannot be loaded: {' '.join(str(error).split())[:200]}") from error

    def vector(self, text: str) -> Any:
        """Of length 1. One text at a time: in a quantised model, those of a batch change each other."""
        import numpy

        ids = numpy.array([self._tokenizer.encode(text).ids], numpy.int64)
        given = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
        inputs = {each.name: given[each.name] for each in self._session.get_inputs()}
        mean = numpy.atleast_2d(self._session.run(None, inputs)[0][0]).mean(axis=0, dtype=numpy.float32)
        return mean / (numpy.linalg.norm(mean) or 1)

    def understands(self, text: str) -> bool:
        """Texts that it can only spell out all look alike to it."""
        ids = self._tokenizer.encode(text, add_special_tokens=False).ids
        tokens = (self._tokenizer.decode([each]) for each in ids)  # an unknown one is empty
        letters = [number for each in tokens if (number := sum(map(str.isalpha, each))) or not each]
        return sum(letters) >= _LETTERS_A_TOKEN * len(letters) > 0


def require_extra() -> None:
    if not all(map(find_spec, _EXTRA)):
        raise MemsyncError("search by meaning needs an extra; install memsync as `memsync[semantic]`")


def label(paths: Paths) -> tuple[str, str]:
    """The installed model's checksum and where it came from, or empty strings."""
    try:
        checksum, _, origin = Path(paths.model, LABEL).read_text("utf-8", "replace").partition(" ")
    except OSError:
        return "", ""
    return checksum, origin


def installed(paths: Paths) -> Model:
    """A server loads it once, and again when it has changed."""
    stamps = tuple(numbers_of(os.path.join(paths.model, name)) for name in (WEIGHTS, TOKENIZER))
    require_extra()
    model = _loaded(paths.model, stamps)
    if not model or str(model.checksum) != label(paths)[0]:
        raise MemsyncError(
            f"the model in {paths.show(paths.model)} is damaged; run `memsync semantic install`"
        )
    return model


@lru_cache(1)
def _loaded(folder: str, _stamps: object) -> Model | None:
    try:
        return Model(folder)
    except MemsyncError:
        return None
