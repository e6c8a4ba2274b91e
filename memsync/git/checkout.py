"""What memsync needs to know of the user's own checkouts."""

import os
import re
import sys
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from typing import BinaryIO, NamedTuple

from memsync.errors import UnreadableError
from memsync.git import programs, urls
from memsync.system.environment import Environment, upwards
from memsync.system.stamps import stamp_of
from memsync.system.writes import read_if_there, replace_file

TRACKED, MODIFIED, LOOSE, IGNORED = "tracked", "modified", "loose", "ignored"
_GIT_SECONDS = 10
_MANY = 20
# By config file and alias, so that ssh runs once for many projects.
_ssh_hosts: dict[tuple[str, str], str] = {}


class Tree(NamedTuple):
    """One work tree. Outside git, a folder is its own tree and has no git folders."""

    root: str
    git_dir: str = ""
    common_dir: str = ""

    @property
    def main_root(self) -> str:
        """The root of the main work tree, after which agents name their memory folders."""
        if self.git_dir == self.common_dir:
            return self.root
        is_bare = os.path.basename(self.common_dir) != ".git"
        return self.common_dir if is_bare else os.path.dirname(self.common_dir)


def find_tree(folder: str) -> Tree:
    for root in upwards(folder):
        git_dir = os.path.join(root, ".git")
        if os.path.isfile(git_dir):
            git_dir = _follow(git_dir, root)
            common = os.path.join(git_dir, "commondir")
            return Tree(root, git_dir, _follow(common, git_dir) if os.path.isfile(common) else git_dir)
        if os.path.isfile(os.path.join(git_dir, "HEAD")):
            return Tree(root, git_dir, git_dir)
    return Tree(folder)


def _follow(file: str, start: str) -> str:
    target = os.fsdecode(read_if_there(file) or b"").removeprefix("gitdir:").strip()
    return os.path.realpath(os.path.join(start, target))


def normalise_url(url: str) -> str:
    """`host/path`, the same for the ssh and https forms, with no credentials.

    Project ids are made of it and are stored, so its answer must not change, even for a malformed URL.
    """
    has_scheme = re.match(r"\w[\w+.-]*://", url)
    rest = urls.split(url, short_form=not has_scheme, shortest_host=2)[2]  # One letter is a Windows drive.
    match = re.match(r"([^/:]*)(?::\d*)?([^?#]*)" if has_scheme else r"([^:]*):(.*)", rest)
    host, path = match.groups() if match else ("", url)
    path = path.replace("\\", "/").rstrip("/").removesuffix(".git")
    if not host:
        return path
    host = host.lower()
    for prefix in ("www.", "ssh.", "altssh."):
        host = host.removeprefix(prefix)
    if host == "dev.azure.com":  # its two forms differ in more than the host
        path = path.lstrip("/").removeprefix("v3/").replace("/_git/", "/")
    return f"{host}/{path.lstrip('/').lower()}"


def remotes(
    tree: Tree, environment: Environment, stamps: dict[str, str] | None = None, hops: int = 3
) -> list[str]:
    """The normalised URLs of a repository's remotes, `origin` first. `stamps` gets the files that decide."""
    from dulwich.config import ConfigFile, StackedConfig, apply_instead_of, get_win_system_paths

    read = {} if stamps is None else stamps
    read.setdefault(_ssh_config(environment), stamp_of(_ssh_config(environment)))

    def opened(path: str | os.PathLike[str]) -> BinaryIO:
        read.setdefault(os.fspath(path), stamp_of(os.fspath(path)))
        return open(path, "rb")

    def load(file: str) -> ConfigFile:
        is_in = partial(_is_in, tree, environment, os.path.dirname(file))
        conditions = {"gitdir:": partial(is_in, str), "gitdir/i:": partial(is_in, str.lower)}
        return ConfigFile.from_path(file, file_opener=opened, condition_matchers=conditions)

    files = [*_config_files(environment), *(get_win_system_paths() if sys.platform == "win32" else ())]
    try:
        config = load(os.path.join(tree.common_dir, "config"))
        stack = StackedConfig([config])
        for file in filter(None, files):
            with suppress(FileNotFoundError):
                stack.backends.append(load(file))
    except FileNotFoundError:
        return []
    except ValueError:
        raise UnreadableError("its git config cannot be read") from None
    sections = [section for section in config.sections() if section[0] == b"remote" and len(section) == 2]
    sections.sort(key=lambda section: section[1] != b"origin")
    named = (url for section in sections for url in config.get_multivar(section, b"url"))
    found = []
    for url in (each.decode(errors="replace") for each in named):
        if hops and os.path.isabs(url) and os.path.lexists(os.path.join(url, ".git")):
            # A clone of a clone is the same project.
            found += remotes(find_tree(url), environment, read, hops - 1)
        # Shorthands such as `gh:team/api` and ssh aliases are resolved, as other devices lack them.
        if "." in normalise_url(url).partition("/")[0]:
            found += _names(url, environment)
        found += _names(apply_instead_of(stack, url), environment)
    return list(dict.fromkeys(found))


def _names(url: str, environment: Environment) -> list[str]:
    host, _, path = normalise_url(url).partition("/")
    real = _ssh_host(host, environment) if host and not url.startswith("http") else host
    is_alias = "." not in host or host.startswith(real) or host.endswith(real)
    return [f"{name}/{path}" if path else name for name in ((real, host) if is_alias else (host, real))]


def _is_in(
    tree: Tree, environment: Environment, beside: str, fold: Callable[[str], str], pattern: str
) -> bool:
    """The condition `includeIf "gitdir:PATTERN"`, in a config file that lies in the folder `beside`."""
    from dulwich.config import match_glob_pattern

    start, _, rest = pattern.partition("/")
    if base := {"~": environment.home, ".": beside}.get(start):
        pattern = f"{os.path.realpath(base)}/{rest}".replace(os.sep, "/")
    pattern = ("" if os.path.isabs(pattern) else "**/") + pattern + "**" * pattern.endswith("/")
    return match_glob_pattern(fold(tree.git_dir.replace(os.sep, "/")), fold(pattern))


def _user_files(environment: Environment) -> list[str]:
    """Where git looks by default for the user's two config files, and for their ignore file."""
    home = environment.home
    folder = os.path.join(environment.get("XDG_CONFIG_HOME") or os.path.join(home, ".config"), "git")
    return [os.path.join(home, ".gitconfig"), os.path.join(folder, "config"), os.path.join(folder, "ignore")]


def _config_files(environment: Environment) -> list[str]:
    """The user's git config files, then the system's."""
    variables = environment.variables
    *own, _ = _user_files(environment)
    own = [variables["GIT_CONFIG_GLOBAL"]] if "GIT_CONFIG_GLOBAL" in variables else own
    system = "" if "GIT_CONFIG_NOSYSTEM" in variables else "/etc/gitconfig"
    return [*own, environment.get("GIT_CONFIG_SYSTEM", system)]


def _ssh_config(environment: Environment) -> str:
    return os.path.join(environment.home, ".ssh", "config")


def _ssh_host(alias: str, environment: Environment) -> str:
    """The host that the user's ssh config gives for a name."""
    config = _ssh_config(environment)
    text = (read_if_there(config) or b"").lower()
    if not re.fullmatch(r"\w[\w.-]*", alias) or (alias.encode() not in text and b"include" not in text):
        return alias
    if (config, alias) not in _ssh_hosts:
        _ssh_hosts[config, alias] = alias
        with suppress(TimeoutError):
            settings = programs.output(["ssh", "-F", config, "-G", alias], environment, _GIT_SECONDS)
            if named := re.search(r"(?m)^hostname (\S+)", settings):
                _ssh_hosts[config, alias] = normalise_url(f"ssh://{named[1]}/").rstrip("/")
    return _ssh_hosts[config, alias]


def early_commit(tree: Tree, environment: Environment) -> str:
    """The root commit or, in a long history, an old one; "" when there is none, or no git to ask."""
    if not any(os.path.exists(os.path.join(tree.git_dir, name)) for name in ("index", "packed-refs")):
        return ""
    try:
        return run(tree, environment, "rev-list", "--max-count=1000", "--first-parent", "HEAD").split()[-1]
    except UnreadableError:
        return ""


def has_commit(tree: Tree, environment: Environment, commit: str) -> bool:
    return _succeeds(tree, environment, "cat-file", "-e", commit)


def file_states(tree: Tree, environment: Environment, paths: Iterable[str]) -> dict[str, str]:
    """The state of each file at or below these paths that git does not ignore, by folded path."""
    names = {path: path.rpartition("/")[2] for path in paths}
    # Git tries each pattern on each file, so a name that many folders have is asked for once.
    common = {
        name for name, times in Counter(names.values()).items() if times > _MANY and name.endswith(".md")
    }
    specs = [f":(icase,glob)**/{name}" for name in common]
    specs += [f":(icase,literal){path}" for path, name in names.items() if name not in common]
    listing = run(tree, environment, "ls-files", "-ztcmo", "--exclude-standard", "--", *specs)
    states = {"C": MODIFIED, "?": LOOSE}
    found: dict[str, str] = {}
    for line in filter(None, listing.split("\0")):
        path = line[2:].rstrip("/").casefold()
        if found.get(path) != MODIFIED:
            found[path] = states.get(line[0], TRACKED)
    return found


def ignore_files(tree: Tree, environment: Environment) -> list[str]:
    """The files outside the work tree that say what git ignores, or where to look for that."""
    *configs, default = _user_files(environment)
    named = run(tree, environment, "config", "--path", "--default", default, "core.excludesFile")
    own = [os.path.join(tree.common_dir, *name) for name in (["config"], ["info", "exclude"])]
    return [*own, *configs, named.strip()]


def could_be_committed(path: str, environment: Environment) -> bool:
    """Whether git tracks this file or would pick it up, as in a dotfiles repository."""
    tree = find_tree(os.path.dirname(path))
    return bool(tree.git_dir) and not _succeeds(tree, environment, "check-ignore", "-q", "--", path)


def exclude(tree: Tree, paths: Iterable[str]) -> None:
    """List files that arrive in a checkout in `.git/info/exclude`, so that they are never committed."""
    file = os.path.join(tree.common_dir, "info", "exclude")
    old = read_if_there(file)
    lines = ["/" + re.sub(r"([\\*?\[ ])", r"\\\1", path) for path in paths]
    new = [line for line in map(os.fsencode, dict.fromkeys(lines)) if line not in (old or b"").splitlines()]
    if new:
        start = old + b"\n" if old and not old.endswith(b"\n") else old or b""
        replace_file(file, old, start + b"".join(line + b"\n" for line in new))


def _succeeds(tree: Tree, environment: Environment, *arguments: str) -> bool:
    try:
        run(tree, environment, *arguments)
    except UnreadableError:
        return False
    return True


def run(tree: Tree, environment: Environment, *arguments: str) -> str:
    """What git prints in a checkout. Only git itself knows every ignore rule and index format."""
    environment = environment.with_variables({"GIT_NO_LAZY_FETCH": "1"})
    command = ["git", "--no-optional-locks", "-c", "core.fsmonitor=false", "-C", tree.root, *arguments]
    try:
        done = programs.finish(programs.start(command, environment), _GIT_SECONDS)
    except FileNotFoundError:
        raise UnreadableError("git is not installed") from None
    except TimeoutError:
        raise UnreadableError("git did not answer in time") from None
    if done.returncode:
        raise UnreadableError("git says: " + done.stderr.decode(errors="replace").partition("\n")[0])
    return done.stdout.decode(errors="replace")
