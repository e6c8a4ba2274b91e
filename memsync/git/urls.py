"""Remote URLs, as git spells them."""

import os

from memsync.system.environment import Environment

# Hosts accept a token in place of the user name. None issues a shorter one.
REMOTE_VARIABLE = "MEMSYNC_REMOTE"
SHORTEST_TOKEN = 20


def is_http(url: str) -> bool:
    return url.lower().startswith(("http://", "https://"))


def _split(url: str) -> tuple[str, str, str]:
    """The text before the `user:password@` part, that part, and the text after it."""
    scheme, slashes, rest = url.partition("://")
    if not slashes and url.lower().startswith(("http:", "https:")):  # Mistyped, but it will be shown.
        scheme, slashes, rest = url.partition(":/" if ":/" in url else ":")
    if not slashes:
        login, _, place = url.partition("/")[0].rpartition("@")
        return ("", login, url[len(login) + 1 :]) if login and ":" in place else ("", "", url)
    authority = rest.partition("/")[0]
    port = authority.rpartition("]")[2].partition(":")[2]
    # A password pasted with its slashes unescaped looks like a bad port.
    within = rest if "@" not in authority and port and not port.isdigit() else authority
    login = within.rpartition("@")[0]
    return scheme + slashes, login, rest[len(login) + 1 :] if login else rest


def public_url(url: str) -> str:
    """The URL without credentials. An ssh user name is part of the address, and stays."""
    scheme, login, place = _split(url)
    if "http" in scheme.lower():
        return scheme + place.partition("?")[0].partition("#")[0]
    return f"{scheme}{login.partition(':')[0]}@{place}" if login else url


def has_credentials(url: str) -> bool:
    """Whether the URL holds a password or a token, and not just a user name."""
    _, login, place = _split(url)
    return ":" in login or (is_http(url) and (len(login) >= SHORTEST_TOKEN or "?" in place))


def _is_path(url: str) -> bool:
    before, colon, _ = url.partition(":")
    return not colon or "/" in before or bool(os.path.splitdrive(url)[0])


def local_path(url: str) -> str | None:
    """The absolute path that the URL names, if it is on this machine."""
    if url.startswith("file://"):
        path = url.removeprefix("file://").removeprefix("localhost")
        if "%" in path:
            from urllib.parse import unquote

            path = unquote(path)
        return os.path.abspath(path[1:] if os.path.splitdrive(path[1:])[0] else path)
    return os.path.abspath(os.path.expanduser(url)) if url and _is_path(url) else None


def absolute_url(url: str) -> str:
    """A URL that means the same from every working folder."""
    return url if "://" in url else local_path(url) or url


def with_credentials(url: str, environment: Environment) -> str:
    """The variable may hold the same URL with its credentials, which the config never does."""
    preset = environment.get(REMOTE_VARIABLE)
    return preset if preset and public_url(preset) == url else url
