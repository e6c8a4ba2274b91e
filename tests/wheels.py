"""Check that installing needs no compiler on any supported system: `python -m tests.wheels`.

pip takes the newest version even if it has to build it. So each system's versions are chosen with
builds allowed, and exactly those must then have wheels.
"""

import os
import subprocess
import sys
from itertools import product
from pathlib import Path

PROJECT = Path(__file__).parents[1] / "pyproject.toml"
PYTHONS = ("3.11", "3.12", "3.13", "3.14")
SYSTEMS = (
    *("x86_64-apple-darwin", "aarch64-apple-darwin", "x86_64-pc-windows-msvc"),
    *("x86_64-manylinux_2_28", "aarch64-manylinux_2_28"),
)
OLDEST_MACOS = "13.0"
# Where the `semantic` extra needs a later macOS, or with None cannot be installed. ONNX Runtime decides that.
SEMANTIC_MACOS = {("aarch64-apple-darwin", "3.14"): "14.0", ("x86_64-apple-darwin", "3.14"): None}


def resolve(system, python, macos, *arguments, given=""):
    command = [
        sys.executable,
        "-m",
        "uv",
        "pip",
        "compile",
        "--quiet",
        "--no-header",
        "--no-python-downloads",
    ]
    command += ["--python", sys.executable, "--python-platform", system, "--python-version", python]
    variables = os.environ | {"MACOSX_DEPLOYMENT_TARGET": macos}
    return subprocess.run([*command, *arguments], input=given, env=variables, capture_output=True, text=True)


def problem(system, python, macos, *extras):
    done = resolve(system, python, macos, PROJECT, *(f"--extra={each}" for each in extras))
    if not done.returncode:
        done = resolve(system, python, macos, "-", "--only-binary", ":all:", given=done.stdout)
    return " ".join(done.stderr.split()) or "uv failed" if done.returncode else ""


def main():
    failed = False
    for system, python in product(SYSTEMS, PYTHONS):
        macos = SEMANTIC_MACOS.get((system, python), OLDEST_MACOS)
        found = macos and problem(system, python, macos, "serve", "semantic")
        limit = ""
        if macos != OLDEST_MACOS:
            found = found or problem(system, python, OLDEST_MACOS, "serve")
            limit = f"; the semantic extra {f'needs macOS {macos}' if macos else 'cannot be installed'}"
        print(f"{system}, Python {python}: {found or 'wheels only'}{limit}")
        failed |= bool(found)
    sys.exit(failed)


if __name__ == "__main__":
    main()
