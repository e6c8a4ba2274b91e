"""A bare repository on disk: making one, finding one and reading its tip, with `os` alone."""

import os

from memsync.git.failures import RemoteError, failure

BRANCH = "refs/heads/main"
SIDE = "refs/memsync/"  # Side refs: no clone takes them, and a fetch only lists them.
CACHE = "repository.git"  # Within the cache folder.
HEAD = f"ref: {BRANCH}\n"
CONFIG = "[core]\n\trepositoryformatversion = 0\n\tbare = true\n"


def read_text(*path: str) -> str:
    """The text of one of git's small files. A missing file is empty."""
    try:
        with open(os.path.join(*path), encoding="utf-8", errors="replace") as file:
            return file.read()
    except (FileNotFoundError, NotADirectoryError):
        return ""


def write_text(folder: str, name: str, text: str) -> None:
    path = os.path.join(folder, name)
    with open(path + ".lock", "wb") as file:
        file.write(text.encode(errors="replace"))
    os.replace(path + ".lock", path)


def is_id(text: str) -> bool:
    return len(text) == 40 and not text.strip("0123456789abcdef")


def _git_folder(path: str) -> str | None:
    for folder in (os.path.join(path, ".git"), path, path + ".git"):
        if os.path.isfile(os.path.join(folder, "HEAD")) and os.path.isdir(os.path.join(folder, "objects")):
            return folder
    return None


def create_bare(path: str) -> None:
    """Make a repository that only this user can read. One that is already there is left as it is."""
    path = os.fspath(path)
    if _git_folder(path):
        return
    try:
        os.makedirs(path, 0o700, exist_ok=True)
        if set(os.listdir(path)) - {"objects", "refs", "config", "config.lock", "HEAD.lock"}:
            raise RemoteError(f"{path} holds other files. Choose an empty or new folder for the repository.")
        for folder in ("objects/pack", "objects/info", "refs/heads", "refs/tags"):
            os.makedirs(os.path.join(path, folder), exist_ok=True)
        write_text(path, "config", CONFIG)
        write_text(path, "HEAD", HEAD)  # Written last, because it makes the folder a repository.
    except OSError as error:
        raise failure("disk", path, error.strerror or "") from error


def _settings(folder: str) -> set[str]:
    return {"".join(line.lower().split()) for line in read_text(folder, "config").splitlines()}


def is_bare(folder: str) -> bool:
    return os.path.basename(folder) != ".git" and "bare=false" not in _settings(folder)


def _has_branch_checked_out(folder: str) -> bool:
    worktrees = os.path.join(folder, "worktrees")
    names = os.listdir(worktrees) if os.path.isdir(worktrees) else []
    places = [os.path.join(worktrees, name) for name in names]
    if not is_bare(folder):
        places.append(folder)
    return any(read_text(place, "HEAD") == HEAD for place in places)


def locate(path: str) -> str:
    """The git folder of the remote at `path`, if memsync can push to it."""
    try:
        folder = _git_folder(path)
        if folder is None:
            if os.listdir(path):
                raise failure("missing", path)
            raise failure("offline", path, "the folder is empty; is its disk mounted?")
        if _settings(folder) & {"objectformat=sha256", "refstorage=reftable"}:
            raise failure("format", path)
        if _has_branch_checked_out(folder):
            raise failure("checked out", path)
        return folder
    except OSError as error:
        raise disk_failure(path, error) from error


def disk_failure(path: str, error: OSError) -> RemoteError:
    if isinstance(error, FileNotFoundError) and not os.path.exists(path):
        return failure("offline", path, "no such folder; is its disk mounted?")
    if isinstance(error, TimeoutError | ConnectionError):
        return failure("offline", path, error.strerror or "")
    is_file = isinstance(error, NotADirectoryError) or os.path.isfile(path)
    return failure("missing" if is_file else "disk", path, error.strerror or "")


def read_tip(folder: str) -> str | None:
    try:
        # Loose first: `git pack-refs` writes the packed entry before it removes the loose one.
        tip = read_text(folder, BRANCH).strip()
        if not tip:
            lines = (line.partition(" ") for line in read_text(folder, "packed-refs").splitlines())
            tip = next((value for value, _, name in lines if name == BRANCH), "")
    except OSError as error:
        raise disk_failure(folder, error) from error
    if tip and not is_id(tip):
        raise failure("damaged", folder, "branch main names no commit")
    return tip or None


def read_side_refs(folder: str) -> dict[str, str]:
    """The commit of each, by its name without `SIDE`."""
    side = os.path.join(folder, SIDE)
    try:
        names = os.listdir(side) if os.path.isdir(side) else []
        files = (name for name in names if "." not in name and os.path.isfile(side + name))
        loose = {name: read_text(side, name).strip() for name in files}
        lines = (line.partition(" " + SIDE) for line in read_text(folder, "packed-refs").splitlines())
    except OSError as error:
        raise disk_failure(folder, error) from error
    found = {name: value for value, _, name in lines if name} | loose
    return {name: value for name, value in found.items() if is_id(value)}
