"""Why a remote could not be used, in one line that ends with the fix."""

from memsync.errors import UNREACHABLE, MemsyncError
from memsync.git.urls import public_url

MAX_QUOTE = 300


class RemoteError(MemsyncError):
    """`offline` failures pass by themselves. The others need a person."""

    def __init__(self, message: str, offline: bool = False, kind: str = "") -> None:
        super().__init__(message, UNREACHABLE)
        self.offline = offline
        self.kind = kind  # as given to `failure`


class MovedError(MemsyncError):
    """The branch is no longer where it was last seen. Fetch, then try again."""

    def __init__(self, message: str = "The remote changed during this sync. Run `memsync` again.") -> None:
        super().__init__(message, UNREACHABLE)


class DamagedError(MemsyncError):
    """A git object is missing, or is not what its id says."""


_MESSAGES = {
    "offline": "Cannot reach {url}{said}. The next sync will try again.",
    "secret": "The push protection of {url} took something for a secret{said}. "
    "Find it with `memsync secrets scan` and remove it, or allow it on the host.",
    "protected": "Branch main of {url} is protected{said}. Allow this push in the repository's settings.",
    "identity": "{url} wants commits that are signed, or from an address that it knows{said}. "
    "Run `git config --global memsync.useIdentity true`, and set user.name and user.email there too; "
    "to sign, also commit.gpgSign and user.signingKey, with a key that the host has.",
    "signing": "Cannot sign the commit for {url}{said}. "
    "Check that `git commit -S` works, and that an agent holds the key.",
    "checked out": "{url} has branch main checked out, and a push would upset its files. "
    "Use a bare repository: `git init --bare -b main PATH`.",
    "changed host key": "The ssh host key of {url} has changed. "
    "If the host announced that, remove the old key with `ssh-keygen -R HOST`.",
    "host key": "The ssh host key of {url} is not known here. "
    "Run `git ls-remote {url}` in a terminal and check the fingerprint.",
    "certificate": "The TLS certificate of {url} is not trusted{said}. "
    "For a private CA, run `git config --global http.sslCAInfo FILE`.",
    "ssh login": "{url} refused the ssh login. Load your key with `ssh-add`, and add it to the host.",
    "http login": "{url} refused the login{said}. "
    "Store a valid one in a git credential helper, or set MEMSYNC_TOKEN.",
    "proxy login": "The proxy for {url} refused the login. Check http.proxy and HTTPS_PROXY.",
    "read-only": "This login may not write to {url}{said}. Give it write access.",
    "missing": "There is no git repository at {url}, or this login cannot see it. "
    "Create it, or choose another with `memsync setup REMOTE`.",
    "public": "{url} was emptied or made anew, and anyone can read it without logging in. "
    "Make it private, or run `memsync setup --allow-public` if you mean this.",
    "malformed": "{url} is not a usable remote{said}. Give an ssh or https URL, or a path.",
    "format": "{url} uses SHA-256 or reftable, which memsync cannot. "
    "Use a repository made with `git init --bare --object-format=sha1 --ref-format=files`.",
    "limit": "{url} holds more than memsync will fetch{said}. Run `memsync gc` on a device that is set up "
    "already, to remove old versions of binary files, or remove your own files from the repository.",
    "damaged": "The repository at {url} is damaged{said}. "
    "Check it with `git fsck`, or move to a new one with `memsync setup REMOTE`.",
    "disk": "Cannot use {url}{said}. Check its permissions and free space.",
    "rejected": "{url} rejected the push{said}. Check the repository's rules and hooks.",
    "side refs": "{url} rejected a change to a ref under refs/memsync/{said}. "
    "Allow such refs in the repository's rules and hooks.",
    "other": "Cannot use {url}{said}. Check that `git ls-remote {url}` works.",
}

# What ssh, git and the large hosts say. The first match wins.
_READ_ONLY = (
    "read only",
    "read-only",
    "denied to ",
    "not allowed to push",
    "write access",
    "not authorized to write",
    "permission denied for writing",
    "genericcontribute",
    "is archived",
)
_REJECTIONS: dict[str, tuple[str, ...]] = {
    "secret": ("push protection", "cannot contain secrets", "secrets detected", "secret detected"),
    "identity": (
        "verified signature",
        "unverified commit",
        "must be signed",
        "not signed",
        "author's email",
        "author email",
        "committer's email",
        "committer email",
        "email address",
        "cannot push commits for",
        "is not a member of team",
    ),
    "protected": (
        "protected branch",
        "is protected",
        "gh006",
        "gh013",
        "non-fast-forward",
        "tf402455",
        "'forcepush' permission",
    ),
    "checked out": ("currently checked out",),
    "read-only": _READ_ONLY,
}
_SIGNS = {
    "changed host key": ("host identification has changed",),
    "host key": ("host key verification failed",),
    "ssh login": ("permission denied (", "too many authentication failures"),
    "read-only": _READ_ONLY,
    "missing": (
        "not appear to be a git repo",
        "repository not found",
        "cannot find repository",
        "not authorized to read",
        "not be found",
        "does not exist",
    ),
    "offline": (
        "could not resolve",
        "timed out",
        "not responding",
        "unreachable",
        "network is down",
        "no route to host",
        "connection refused",
        "connection reset",
        "connection closed",
        "closed by remote host",
        "broken pipe",
    ),
}


def failure(kind: str, url: str, said: str = "") -> RemoteError:
    # The other side's words could hold a URL with a password, or terminal escapes.
    words = " ".join(public_url(word) for word in said.split())
    quote = "".join(filter(str.isprintable, words))[:MAX_QUOTE].rstrip(".")
    message = _MESSAGES[kind].format(url=public_url(url), said=f" ({quote})" if quote else "")
    return RemoteError(message, kind == "offline", kind)


def _kind(said: str, table: dict[str, tuple[str, ...]], otherwise: str) -> str:
    lowered = said.lower()
    return next((kind for kind, signs in table.items() if any(sign in lowered for sign in signs)), otherwise)


def explain(url: str, said: str, otherwise: str) -> RemoteError:
    """The failure that the other side's words point to."""
    return failure(_kind(said, _SIGNS, otherwise), url, said)


def explain_rejection(url: str, said: str, otherwise: str = "rejected") -> RemoteError:
    kind = _kind(said, _REJECTIONS, otherwise)
    if kind == "protected" and otherwise != "rejected":  # Its message is about the branch.
        kind = otherwise
    if kind == "secret":  # The host may quote what it found. Only its link is safe to show.
        said = " ".join(word for word in said.split() if "/unblock-secret/" in word)
    return failure(kind, url, said)
