"""Install the real programs that these tests run: `python -m tests.conformance.install`."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

COMMAND = "python -m tests.conformance.install"
FOLDER = Path(os.environ.get("MEMSYNC_CONFORMANCE") or Path(__file__).parents[2] / ".conformance").resolve()
BIN = FOLDER / "node_modules" / ".bin"
CLAUDE_MEM = FOLDER / "node_modules" / "claude-mem"
PACKAGES = {
    "node": "24.24.0",
    "@anthropic-ai/claude-code": "2.1.358",
    "@openai/codex": "0.177.4",
    "@google/gemini-cli": "0.72.0",
    "opencode-ai": "1.19.5",
    "@github/copilot": "1.0.102",
    "@earendil-works/pi-coding-agent": "1.11.0",
    "cline": "3.0.76",
    "@qwen-code/qwen-code": "0.24.4",
    "@kilocode/cli": "7.7.7",
    "bun": "1.4.5",
    "claude-mem": "13.25.3",
    "zod": "4.6.7",  # claude-mem's worker imports it without declaring it
}
# Their install scripts put the native program in place. No other package's script is run.
NEED_SCRIPTS = ("node", "@anthropic-ai/claude-code", "opencode-ai", "bun")
OPTIONS = ("--ignore-scripts", "--no-audit", "--no-fund")
OPTIONS += ("--no-package-lock", "--omit-lockfile-registry-resolved")
PROGRAMS = ("node", "claude", "codex", "gemini", "opencode", "copilot", "pi", "cline", "qwen", "kilo", "bun")
GITEA, GITEA_VERSION = FOLDER / "gitea" / "bin" / "gitea", "1.25.5"
OLD, OLD_PACKAGE = FOLDER / "old", "@anthropic-ai/claude-code@2.0.77"  # a year older
OLD_CLAUDE = OLD / "node_modules" / ".bin" / "claude"
MANIFEST = FOLDER / "package.json"
STAMP = FOLDER / "installed.json"  # there once the manifest has been installed whole


def is_installed():
    complete = STAMP.exists() and all((BIN / name).exists() for name in PROGRAMS)
    return complete and json.loads(MANIFEST.read_text())["dependencies"] == PACKAGES


def has_gitea():
    return GITEA.exists() and any(GITEA.parents[1].glob(f"conda-meta/gitea-{GITEA_VERSION}-*.json"))


def install_gitea():
    if not (micromamba := shutil.which("micromamba")):
        sys.exit("micromamba is needed to install Gitea")
    shutil.rmtree(GITEA.parents[1], ignore_errors=True)
    options = ("-q", "-y", "-p", GITEA.parents[1], "--override-channels", "-c", "conda-forge")
    if subprocess.run([micromamba, "create", *options, f"gitea={GITEA_VERSION}"]).returncode:
        sys.exit(f"`micromamba create` failed in {FOLDER}")


def npm(*arguments, folder=FOLDER):
    if subprocess.run([shutil.which("npm"), *arguments, "--prefix", folder], cwd=FOLDER).returncode:
        sys.exit(f"`npm {arguments[0]}` failed in {folder}")


def main():
    if not is_installed():
        if not shutil.which("npm"):
            sys.exit("npm is needed to install the agents")
        FOLDER.mkdir(parents=True, exist_ok=True)
        STAMP.unlink(missing_ok=True)
        manifest = {"dependencies": PACKAGES, "allowScripts": dict.fromkeys(NEED_SCRIPTS, True)}
        MANIFEST.write_text(json.dumps(manifest, indent=2))
        npm("install", *OPTIONS)
        npm("rebuild", *NEED_SCRIPTS)
        STAMP.write_text(json.dumps(PACKAGES))
    if not OLD_CLAUDE.exists():
        npm("install", *OPTIONS, OLD_PACKAGE, folder=OLD)
    if not has_gitea():
        install_gitea()
    versions = PACKAGES | {"gitea": GITEA_VERSION}
    print(f"In {FOLDER}:", *(f"{name} {version}" for name, version in versions.items()), sep="\n  ")


if __name__ == "__main__":
    main()
