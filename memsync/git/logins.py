"""The logins to try for an http(s) remote, in order. None is written anywhere."""

import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from netrc import NetrcParseError, netrc
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from memsync.git.failures import failure
from memsync.git.gitconfig import GitConfig
from memsync.git.urls import public_url
from memsync.system.environment import Environment

HOST_TOKENS = {"github.com": ("GH_TOKEN", "GITHUB_TOKEN"), "gitlab.com": ("GITLAB_TOKEN",)}


class Login(NamedTuple):
    user: str
    password: str
    typed: dict[str, str] | None = None  # What a person typed, to store in git's helper once it works.

    def __repr__(self) -> str:
        return "Login(...)"


def _tokens(url: str, environment: Environment, redirected: bool) -> Iterator[Login]:
    parts = urlsplit(url)
    names = [] if redirected else ["MEMSYNC_TOKEN"]
    if parts.scheme == "https" and parts.port in (None, 443):
        names += HOST_TOKENS.get(parts.hostname or "", ())
    for name in names:
        if token := environment.get(name).strip():
            user, colon, password = token.partition(":")
            yield Login(user, password) if colon else Login("x-access-token", token)


def logins(url: str, config: GitConfig, redirected: bool) -> Iterator[Login | None]:
    """None stands for no login. Each source is consulted only when those before it have been refused."""
    parts = urlsplit(url)
    user = unquote(parts.username or "")
    if parts.password is not None:
        yield Login(user, unquote(parts.password))
    yield from _tokens(url, config.environment, redirected)

    def from_git(ask: bool) -> Iterator[Login]:
        fields = {"url": public_url(url)} | ({"username": user} if user and user.isprintable() else {})
        try:
            found = config.credential("fill", fields, ask)
        except TimeoutError:
            raise failure("http login", url, "the credential helper did not answer in time") from None
        if "password" in found:
            yield Login(found.get("username", ""), found["password"], found if ask else None)

    yield from from_git(ask=False)
    with suppress(OSError, NetrcParseError, UnicodeError):
        path = os.path.join(config.environment.home, ".netrc")
        found = os.stat(path)  # netrc checks who can read the file only when it chooses the path itself.
        is_private = sys.platform == "win32" or (found.st_uid == os.getuid() and not found.st_mode & 0o077)
        if is_private and (entry := netrc(path).authenticators(parts.hostname or "")):
            yield Login(entry[0], entry[2])
    if user and parts.password is None:
        yield Login(user, "")  # A token in place of the user name.
    yield None
    if config.interactive:
        yield from from_git(ask=True)
