"""What is never an added file, on the device that sends it and on those that receive it."""

import os
import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from functools import cached_property
from itertools import product

from memsync.agents.lookup import expand
from memsync.agents.settings import FILES
from memsync.agents.table import Row
from memsync.home import Home
from memsync.model.keys import GLOBAL, stays_inside
from memsync.places import credentials
from memsync.places.added.paths import path_of
from memsync.places.base import Place
from memsync.places.folders.targets import is_local, is_private_folder, is_the_systems
from memsync.places.projects.kept import KeptFiles
from memsync.places.projects.ownership import is_own_file
from memsync.store.store import Store
from memsync.system.environment import is_text, is_within, upwards
from memsync.system.real_paths import RealPaths

CREDENTIALS = "it holds credentials"
OURS = "it is memsync's own"
AGENTS_STATE = "it is an agent's login, settings, history or cache"
SYNCED = "memsync syncs that already, as another kind of item"
LOCAL = "it belongs to this machine"
KEPT = "it is part of a project that stays on this device"

_IN_HOME = """
    .ssh .gnupg .aws .azure .kube .docker .oci .password-store .secrets .pki .mcp-auth .netrc .authinfo
    .npmrc .yarnrc.yml .pypirc .git-credentials .pgpass .my.cnf .mylogin.cnf .s3cfg .boto .vault-token
    .databrickscfg .terraformrc .terraform.d .pulumi .fly .wrangler .1password .Xauthority .m2/settings.xml
    .gradle/gradle.properties .cargo/credentials .cargo/credentials.toml .gem/credentials .bundle/config
    .cache/huggingface .huggingface .local/share/keyrings .local/share/kwalletd .local/share/opencode
    .local/share/fish .local/share/atuin .mozilla .thunderbird Library/Keychains Library/Cookies
    AppData/Roaming/Microsoft AppData/Local/Microsoft .local/share/password-store .local/share/gopass
    .local/share/gnupg .kaggle .cloudflared .doppler .railway .vercel .netlify .snowflake .snowsql
    .dbt/profiles.yml .nuget/NuGet .aliyun .gsutil .sfdx .sf .supabase .modal.toml .msmtprc .fetchmailrc
    .histfile .zhistory .history .zsh_sessions .bash_sessions .viminfo snap/chromium
"""
# In the folder where each system keeps programs' settings.
_CONFIG_FOLDERS = (".config", "Library/Application Support", "AppData/Roaming", "AppData/Local")
_IN_CONFIG = """
    gcloud gh hub glab-cli github-copilot git/credentials op 1Password Bitwarden keepassxc rclone sops age
    doctl hcloud configstore netlify stripe containers/auth.json google-chrome chromium Google BraveSoftware
    microsoft-edge Firefox Mozilla Slack discord Signal Code/User/globalStorage Cursor/User/globalStorage
    gopass doppler ngrok .wrangler tea helm/registry scw vivaldi opera com.vercel.cli
"""
# How a folder is named in a backup, for a second account, and by chezmoi or stow.
_COPY = r"(?:[-_. ]?(?:bak|backup|old|orig|copy|saved?|work|personal|\d+|~)(?![a-z])[^/]*)?"
_DOT = r"(?<=/)(?:[a-z]+_)*dot[-_]"
_LOGIN_FILES = r"\.claude\.json.*|\.?(\w+-)?(auth|credentials|secrets)(-profiles)?\.json|oauth_creds\.json"
_LOGIN_FILES += r"|.*tokens?\.json|google_accounts\.json|.+\.env|\.\w+_history"
# At the top of any agent's folder.
_OF_AGENTS = r"(.*settings(\.local)?|.*config|policy.*|requirements|hooks|projects|state|trusted.*|openclaw)"
_OF_AGENTS += r"\.(jsonc?|toml)(\..*)?|history.*|.*\.(db|sqlite).*|installation_id|credentials|identity"
_OF_AGENTS += r"|projects|(archived_)?sessions?(-\w+)?|chats|conversations|todos|file-history|backups|ide"
_OF_AGENTS += r"|shell.snapshots|(installed-)?plugins|plugin-data|extensions|(\w+-)?cache|\.?tmp|logs?|debug"
_OF_AGENTS += r"|mcp-(oauth|secrets).*|data|cookies.*|local (storage|state)"


def _any_of(names: Iterable[str]) -> str:
    return f"(?:{'|'.join(re.escape(name.casefold()) for name in names)})"


# At any depth, as in a backup, among dotfiles, or in a Snap's or Flatpak's own home.
_IN_ANY_CONFIG = rf"(?:\.config|\.var/app/[^/]+/config)/{_any_of(_IN_CONFIG.split())}"
_CREDENTIALS_ANYWHERE = f"/(?:{_any_of(_IN_HOME.split())}|{_IN_ANY_CONFIG}){_COPY}/"


class Refusals:
    """A path is judged as it is spelt and as its links resolve, in any letter case."""

    def __init__(self, home: Home, store: Store, places: Iterable[Place] = ()) -> None:
        """`places` adds those of projects to what every agent keeps in the home."""
        self._home = home
        self._store = store
        self._places = places
        self._kept = KeptFiles(home, store)
        self._real = RealPaths()  # of the places that are refused

    def why(self, name: str, *, is_folder: bool = False) -> str:
        """Why a path under the home is refused; "" if it is not."""
        if ".git" in name.split("/"):
            return "it is git's own"
        if not (stays_inside(name) and is_text(name)):
            return "its name cannot be carried to other systems"
        path = path_of(self._home, name)
        if is_the_systems(self._home, os.path.realpath(path)):
            return "it is a link to one of the system's files"
        if not is_own_file(self._home, path):
            return "it belongs to another space; see `memsync spaces`"
        if path in self._kept:
            return KEPT
        return next(filter(None, (self._why(each, is_folder) for each in _spellings(path))), "")

    def why_not_whole(self, name: str) -> str:
        """For a folder that is about to be added. What comes into it later is merely left out."""
        inner = [*self._closed.items(), *((path, AGENTS_STATE) for path in self._roots)]
        inner += [(path, SYNCED) for path, _ in self._rows]
        for folder, (path, why) in product(_spellings(path_of(self._home, name)), inner):
            if path != folder and is_within(path, folder) and os.path.lexists(path):
                return f"{path.replace(self._home.paths.home.casefold(), '~', 1)} is in it, and {why}"
        return self.why(name, is_folder=True)

    def _why(self, path: str, is_folder: bool) -> str:
        parts = path.removeprefix(self._home.paths.home.casefold() + os.sep).split(os.sep)
        if (path + os.sep).startswith(self._closed_starts):
            return next(why for closed, why in self._closed.items() if is_within(path + os.sep, closed))
        near = (each for folder in upwards(path) for each in self._rows_in.get(folder, ()))
        if any(_holds(at, row, path, is_folder) for at, row in near) or path in self._imports:
            return SYNCED
        if any(map(is_private_folder, parts)) or credentials.is_by_name(parts[-1]):
            return CREDENTIALS
        spelt = re.sub(_DOT, ".", f"/{'/'.join(parts)}/")
        if re.search(_CREDENTIALS_ANYWHERE, spelt):
            return CREDENTIALS
        if re.fullmatch(_LOGIN_FILES, parts[-1]) and not is_folder:
            return CREDENTIALS
        tops = (path[len(root) + 1 :].split(os.sep)[0] for root in self._roots if is_within(path, root))
        if any(not top or re.fullmatch(_OF_AGENTS, top) for top in tops):
            return AGENTS_STATE
        if any(re.fullmatch(_OF_AGENTS, top) for top in re.findall(self._in_any_root, spelt)):
            return AGENTS_STATE
        return LOCAL if any(map(is_local, parts)) else ""

    @cached_property
    def _closed(self) -> dict[str, str]:
        home, paths = self._home, self._home.paths.of("")
        settings = [path_of(home, each) for each in _CONFIG_FOLDERS]
        settings.append(os.path.dirname(os.path.dirname(paths.config)))  # wherever XDG_CONFIG_HOME has put it
        theirs = [path_of(home, each) for each in _IN_HOME.split()]
        theirs += [
            os.path.join(top, *each.split("/")) for top in set(settings) for each in _IN_CONFIG.split()
        ]
        ours = [os.path.dirname(paths.config), paths.config, paths.state, paths.data, paths.cache]
        ours += filter(os.path.isabs, [home.config.remote.removeprefix("file://")])
        pairs = [*((path, CREDENTIALS) for path in theirs), *((path, OURS) for path in ours)]
        return {each: why for path, why in pairs for each in _spellings(path, self._real)}

    @cached_property
    def _closed_starts(self) -> tuple[str, ...]:
        """There are hundreds, and each file of an added folder is compared with them all."""
        return tuple(path.rstrip(os.sep) + os.sep for path in self._closed)

    @cached_property
    def _roots(self) -> set[str]:
        roots = {each["root"] for each in self._home.agents.roots.values()} - {"", self._home.paths.home}
        return {each for root in roots for each in _spellings(root, self._real)}

    @cached_property
    def _in_any_root(self) -> str:
        """Finds what is at the top of a folder that is named like an agent's."""
        names = [name for name in map(os.path.basename, self._roots) if name.startswith(".")]
        return f"/{_any_of(sorted(names))}{_COPY}/([^/]+)"

    @cached_property
    def _rows(self) -> list[tuple[str, Row]]:
        """Of every known agent, since another device may have it."""
        agents = self._home.agents
        rows = [
            (expand(row.path, agents.roots[name]), row)
            for name, agent in agents.known.items()
            for row in (*agent.rows, *FILES.get(name, ()))
            if row.tier in ("global", "agent")
        ]
        rows += [(place.path, place.row) for place in self._places if place.checkout]
        return [
            (each, row) for path, row in rows if os.path.isabs(path) for each in _spellings(path, self._real)
        ]

    @cached_property
    def _rows_in(self) -> dict[str, list[tuple[str, Row]]]:
        """By the folder above any wildcard, so that a file is not compared with every project's rows."""
        found: dict[str, list[tuple[str, Row]]] = {}
        for at, row in self._rows:
            found.setdefault(os.path.dirname(re.split(r"[*?[]", at)[0]), []).append((at, row))
        return found

    @cached_property
    def _imports(self) -> set[str]:
        names = [name for name, item in self._store.collection(GLOBAL, "import").items() if not item.deleted]
        return {os.path.join(root, *name.casefold().split("/")) for root in self._roots for name in names}


def _spellings(path: str, known: RealPaths | None = None) -> Iterator[str]:
    yield path.casefold()
    if (real := os.path.realpath(path) if known is None else known[path]) != path:
        yield real.casefold()


def _holds(at: str, row: Row, path: str, is_folder: bool) -> bool:
    if path == at or row.name or row.pointer:
        return path == at or ("*" in row.path and fnmatchcase(path, at))
    if not (is_within(path, at) if row.deep else os.path.dirname(path) == at):
        return False
    return row.deep if is_folder else path.endswith(row.suffix.casefold())
