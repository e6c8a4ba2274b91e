"""The real model, from the hub."""

import os
import re

from tests.memory.helpers import found, joined, save
from tests.world import PROGRAM

# Read before the fixture clears the environment.
HUB = {
    name: value
    for name, value in os.environ.items()
    if re.fullmatch(r"(?i)HF_HUB_.*|HF_ENDPOINT|SSL_CERT_.*|(https|no)_proxy", name)
}
TEXTS = [
    "We keep customer records in PostgreSQL, and back them up every night.",
    "Sam dislikes long answers. Two sentences are enough.",
    "The flaky login test waits on a timer.",
    "Сборка падает, если на диске нет места.",
]


def test_the_model_is_fetched_once_and_then_nothing_uses_the_network(world, sandbox):
    (a,) = joined(world, "a")
    for text in TEXTS:
        save(a, text)
    assert "100%" in a.run("semantic", "install", env=HUB | {"TQDM_POSITION": "-1"})  # as in a terminal
    before, trace = a.files(), world.root / "trace"
    for words in (["semantic", "embed"], ["search", "which database stores our clients' data?"]):
        traced = ["strace", "-f", "-o", trace, "-e", "trace=socket", PROGRAM, *words]
        outcome = sandbox.run(a, *traced, env={"MEMSYNC_BACKGROUND": "0"})
        assert "exited" in trace.read_text() and "AF_INET" not in trace.read_text()
    assert "PostgreSQL" in outcome.output
    assert a.files() == before  # ONNX Runtime's telemetry would have made an id for this device
    for unlike in ("volcanoes of Iceland", "рецепт борща", "3fa94c01be77"):
        assert found(a, unlike) == []
