"""This device's spaces, and what each claims. A space is the whole engine, with folders of its own."""

import os
from fnmatch import fnmatchcase
from functools import cached_property

import orjson

from memsync.errors import MemsyncError
from memsync.system.config import Config
from memsync.system.crypto import cipher, decrypted
from memsync.system.environment import Paths, is_within
from memsync.system.writes import read_if_there, replace_file


class Spaces:
    """As one of them sees them. The default space's name is "". A claim that cannot be read is an error."""

    def __init__(self, paths: Paths, config: Config) -> None:
        self._paths = paths
        self._config = config
        self.own = paths.space

    @cached_property
    def configs(self) -> dict[str, Config]:
        """By name. Where there is no named space, only this one's."""
        names = self._paths.spaces()
        others = [name for name in ("", *names) if name != self.own]
        return {name: Config.load(self._paths.of(name).config) for name in others} | {self.own: self._config}

    @property
    def are_several(self) -> bool:
        return len(self.configs) > 1

    @property
    def projects(self) -> dict[str, list[str]]:
        """The patterns of each space that claims projects."""
        found = {name: each.get("claims.projects") for name, each in self.configs.items() if name}
        return {name: patterns for name, patterns in found.items() if patterns}

    def folders(self, name: str) -> dict[str, str]:
        """The agents' folders that a space claims, by the variable that names each."""
        return dict(self.configs[name].get("claims.folders", {})) if name else {}

    @property
    def has_global(self) -> bool:
        """A space that claims only projects gets nothing global."""
        return not self.own or bool(self.folders(self.own))

    @cached_property
    def held(self) -> dict[str, str]:
        """The patterns that the default space holds back, each with its space, or "" for `keep_local`."""
        path = self._paths.of("").held
        if not (sealed := read_if_there(path)):
            return {}
        key = read_if_there(f"{path}.key") or b""
        if not (data := decrypted(lambda: cipher(key).decrypt(sealed, None))):
            raise MemsyncError(
                f"{path}, the list of projects that may not leave, is damaged or lacks its key"
            )
        return dict(orjson.loads(data))

    def hold(self, patterns: dict[str, str], *, dry_run: bool) -> bool:
        """True if that is a change. They are stored sealed, so that no search of this device finds them."""
        if patterns == self.held:
            return False
        self.held, path = patterns, self._paths.of("").held
        if not dry_run:
            if not (key := read_if_there(f"{path}.key")):
                replace_file(f"{path}.key", key, key := os.urandom(32), private=True)
            sealed = cipher(key).encrypt(orjson.dumps(patterns), None)
            replace_file(path, read_if_there(path), sealed, private=True)
        return True

    @property
    def kept(self) -> list[str]:
        """The patterns of projects that may not leave through this space."""
        patterns, own = list(self._config.get("projects.keep_local", ())), self.projects.get(self.own, ())
        if self.own:  # a claim overrides only a pattern that would keep all of it
            inherited = self.configs[""].get("projects.keep_local", ())
            held = self.held.items()
            inherited = [*inherited, *(p for p, at in held if not at or (at != self.own and self.has_global))]
            patterns += [each for each in inherited if not any(covers(each, claim) for claim in own)]
        else:
            patterns += self.held
        return patterns + [
            each for name, theirs in self.projects.items() if name != self.own for each in theirs
        ]

    @property
    def keep_any(self) -> bool:
        """Whether some project may not leave through this space."""
        return bool(self.own or self.kept)

    @property
    def keep_mixed(self) -> bool:
        """Whether what mixes all projects and accounts must stay on this device."""
        return self.keep_any or self.are_several or os.path.exists(self._paths.accounts)

    @property
    def usual_variables(self) -> dict[str, str]:
        """Where the agents' folders are, apart from those that are claimed."""
        default = self.configs[""]
        return dict((default if default.remote else self._config).get("environment", {}))

    @property
    def accounts(self) -> list[tuple[str, str, str]]:
        """Each variable with a folder that a space has for it, and that space. Empty with one space."""
        claimed = [(*pair, name) for name in self.configs for pair in self.folders(name).items()]
        return claimed and [*claimed, *((*pair, "") for pair in self.usual_variables.items())]

    def of_folder(self, path: str) -> str:
        """The space that claims an agent's folder with this path in it."""
        claims = ((name, each) for name in self.configs for each in self.folders(name).values())
        inside = (name for name, at in claims if is_within(path, at) or is_within(path, os.path.realpath(at)))
        return next(inside, "")

    def signs(self) -> list[str]:
        """The paths whose change could change what belongs to this space."""
        others = [self._paths.of(name) for name in self.configs if name != self.own]
        claimed = [each.claimed for each in others if each.space in self.projects]
        claimed += [self._paths.of("").held] if self.own else []
        return [self._paths.spaces_folder, *(each.config for each in others), *claimed]


def covers(pattern: str, other: str) -> bool:
    """Whether a pattern of projects takes in all that another does, as far as their spelling shows."""
    pattern, other = pattern.lower().rstrip("/"), other.lower().rstrip("/")
    forms = (pattern, f"{pattern}/*", f"*/{pattern}", f"*/{pattern}/*")
    return any(fnmatchcase(other, form) for form in forms)
