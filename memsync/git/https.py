"""A git service reached over smart HTTP, with the user's proxy, certificates and logins."""

import os
import ssl
import warnings
from collections.abc import Callable, Iterable
from contextlib import suppress
from ipaddress import ip_address, ip_network
from typing import Any, TypeVar
from urllib.parse import unquote, urljoin, urlsplit

import urllib3
from urllib3 import BaseHTTPResponse, exceptions

from memsync.git.failures import RemoteError, failure
from memsync.git.gitconfig import OFF, GitConfig
from memsync.git.limits import CHUNK, DRAIN_FACTOR, Deadline
from memsync.git.logins import Login, logins
from memsync.git.urls import is_http, public_url
from memsync.git.wire import PUSH, Session
from memsync.system.environment import UNATTENDED, Environment

T = TypeVar("T")
Settings = dict[str, str]  # git's `http.*` settings for one URL

AGENT = "git/2.0 (memsync)"  # Some hosts speak smart HTTP only to agents that start with "git/".
MAX_REDIRECTS = 5
REFUSALS = (203, 401, 403, 404)  # Azure DevOps sends its sign-in page with 203.
BUSY = (408, 429, 500, 502, 503, 504)


def _basic(user: str, password: str) -> str:
    return urllib3.make_headers(basic_auth=f"{user}:{password}", basic_auth_encoding="utf-8")["authorization"]


def _origin(url: str) -> tuple[str, str]:
    parts = urlsplit(public_url(url))
    return parts.scheme, parts.netloc.lower()


def _proxy(url: str, settings: Settings, environment: Environment) -> str:
    scheme, host = _origin(url)
    names = (f"{scheme}_proxy", f"{scheme.upper()}_PROXY", "all_proxy", "ALL_PROXY")
    proxy = settings.get("proxy", next(filter(None, map(environment.get, names)), ""))
    if not proxy:
        return ""
    # Loading urllib.request is slow, and only a run with a proxy needs it.
    from urllib.request import proxy_bypass_environment  # type: ignore[attr-defined]

    direct = environment.get("no_proxy") or environment.get("NO_PROXY")
    if proxy_bypass_environment(host, {"no": direct}) or _in_networks(urlsplit(url).hostname, direct):
        return ""
    return proxy if "://" in proxy else "http://" + proxy


def _in_networks(host: str | None, networks: str) -> bool:
    for network in networks.split(","):
        with suppress(ValueError):
            if ip_address(host or "") in ip_network(network.strip(), strict=False):
                return True
    return False


def _tls(settings: Settings, environment: Environment, anonymous: bool, proxy: str) -> dict[str, Any]:
    options: dict[str, Any] = {}
    files = {"ca_certs": "CAInfo", "ca_cert_dir": "CAPath", "cert_file": "Cert", "key_file": "Key"}
    for option, name in files.items():
        path = environment.get(f"GIT_SSL_{name.upper()}") or settings.get(f"ssl{name.lower()}")
        if path and (option.startswith("ca_") or not anonymous):
            options[option] = environment.absolute(path)
            if not os.path.exists(options[option]):
                raise RemoteError(f"http.ssl{name} names {path}, which does not exist. Correct that setting.")
    is_off = settings.get("sslverify", "").lower() in OFF or "GIT_SSL_NO_VERIFY" in environment.variables
    # Asking whether a repository is public gives nothing away, but for the login of a proxy behind TLS.
    if is_off or (anonymous and not proxy.startswith("https")):
        warnings.simplefilter("ignore", exceptions.InsecureRequestWarning)
        return options | {"cert_reqs": "CERT_NONE"}
    # Git for Windows names its own bundle in every installation, and ignores that under schannel.
    is_asked_for = settings.get("schannelusesslcainfo", "no").lower() not in OFF
    is_pinned = "ca_certs" in options and (settings.get("sslbackend") != "schannel" or is_asked_for)
    return options | {"ssl_context": _context(is_pinned)}


def _context(is_pinned: bool) -> ssl.SSLContext:
    """It accepts what git does. From Python 3.13 on, urllib3's own refuses many a private CA."""
    if is_pinned:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    else:
        import truststore

        context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # A trusted certificate need not be a root.
    context.post_handshake_auth = True
    return context


def _pool(url: str, settings: Settings, environment: Environment, anonymous: bool) -> urllib3.PoolManager:
    proxy = _proxy(url, settings, environment)
    options = _tls(settings, environment, anonymous, proxy) if _origin(url)[0] == "https" else {}
    if not proxy:
        return urllib3.PoolManager(**options)
    try:
        if proxy.startswith("socks"):
            from urllib3.contrib.socks import SOCKSProxyManager

            return SOCKSProxyManager(proxy, **options)
        parts = urlsplit(proxy)
        login = _basic(unquote(parts.username or ""), unquote(parts.password or ""))
        headers = {"Proxy-Authorization": login} if parts.username else {}
        if parts.scheme == "https" and "ssl_context" in options:
            options["proxy_ssl_context"] = _context(is_pinned=False)
        return urllib3.ProxyManager(public_url(proxy), proxy_headers=headers, **options)
    except ValueError:
        raise RemoteError("The proxy's URL is malformed. Check http.proxy and HTTPS_PROXY.") from None


def _explain(url: str, error: BaseException) -> RemoteError:
    """urllib3's own messages can quote a proxy's password, so only the innermost cause is shown."""
    cause = error
    while inner := cause.__cause__ or next((arg for arg in cause.args if isinstance(arg, Exception)), None):
        cause = inner
    if isinstance(cause, ssl.SSLCertVerificationError):
        return failure("certificate", url, getattr(cause, "verify_message", ""))
    if "Tunnel connection failed: 4" in str(cause):
        return failure("proxy login" if ": 407" in str(cause) else "other", url, f"proxy: {cause}")
    reason = getattr(cause, "reason", None)
    # A cut connection does not always get the class that is meant for it.
    is_cut = isinstance(cause, ssl.SSLEOFError | ssl.SSLZeroReturnError)
    is_cut |= reason == "UNEXPECTED_EOF_WHILE_READING"
    if isinstance(cause, ssl.SSLError) and not is_cut:
        return failure("other", url, f"TLS: {reason or 'failed'}")
    if isinstance(error, exceptions.LocationValueError):
        return failure("malformed", url)
    dropped = "timed out" if isinstance(cause, TimeoutError) else "the connection was dropped"
    return failure("offline", url, getattr(cause, "strerror", None) or dropped)


class Host:
    """One http(s) remote. Its connection and its accepted login serve both fetch and push."""

    def __init__(self, url: str, config: GitConfig, anonymous: bool = False, erases: bool = True) -> None:
        self._config = config
        self._anonymous = anonymous
        # A host's passing fault looks like an expired login, and a token is often shown only once.
        self._may_erase = erases and UNATTENDED not in config.environment.variables
        self.deadline = Deadline(config.timeout)
        self._settle(url, redirected=False)

    def _settle(self, url: str, redirected: bool) -> None:
        try:
            parts = urlsplit(url)
            usable = parts.hostname and parts.port != 0 and url.isprintable()
        except ValueError:
            usable = False
        if not usable:
            raise failure("malformed", url)
        self.url = public_url(url).rstrip("/")
        settings = self._config.http(url)
        self._pool = _pool(url, settings, self._config.environment, self._anonymous)
        if pinned := settings.get("pinnedpubkey"):
            from memsync.git.hosting.pins import pin

            pin(self._pool, pinned, self._config.environment)
        self._headers = urllib3.HTTPHeaderDict({"User-Agent": settings.get("useragent", AGENT)})
        self._headers["Pragma"] = "no-cache"
        if not self._anonymous and not redirected and settings.get("extraheader"):
            for header in [*self._config.values("http.extraheader"), settings["extraheader"]]:
                name, colon, value = header.partition(":")
                if colon and header.isprintable() and header.isascii():
                    self._headers[name.strip()] = value.strip()
        # A login goes with the first request: waiting to be asked for it would cost a round trip.
        self._logins = logins(url, self._config, redirected)
        if self._anonymous or "Authorization" in self._headers:
            self._logins = iter([None])
        self._login: Login | None = next(self._logins)

    def close(self) -> None:
        self._pool.clear()

    def wait(self, call: Callable[[], T]) -> T:
        try:
            return self.deadline.wait(call)
        except (OSError, exceptions.HTTPError) as error:
            raise _explain(self.url, error) from None

    def _request(self, path: str, body: Iterable[bytes] | None = None, **extra: str) -> BaseHTTPResponse:
        headers = self._headers | extra
        if self._login:
            headers["Authorization"] = _basic(self._login.user, self._login.password)
        self.deadline.restart()
        response = self.wait(
            lambda: self._pool.request(
                "GET" if body is None else "POST",
                f"{self.url}/{path}",
                body=body,
                headers=headers,
                preload_content=False,
                redirect=False,
                retries=False,
                timeout=self._config.timeout * DRAIN_FACTOR,  # Ends the thread after the deadline.
            )
        )
        if response.status == 401 and self._may_erase and self._login and self._login.from_git:
            self._may_erase = False  # git, too, erases one and no more.
            self._tell_helpers("reject")
        return response

    def _tell_helpers(self, verdict: str) -> None:
        """As git does: they keep a login that works, and erase one that is refused."""
        if self._login and self._login.from_git:
            with suppress(TimeoutError):
                self._config.credential(verdict, self._login.from_git)
            self.deadline.restart()
            self._login = self._login._replace(from_git=None)

    def _refusal(self, response: BaseHTTPResponse, service: str) -> RemoteError:
        kinds = {401: "http login", 403: "read-only" if service == PUSH else "http login", 407: "proxy login"}
        kinds |= {203: "http login", 404: "missing", 410: "missing", 413: "rejected"} | dict.fromkeys(
            BUSY, "offline"
        )
        return failure(kinds.get(response.status, "other"), self.url, f"HTTP {response.status}")

    def _follow(self, location: str, path: str) -> None:
        target = public_url(urljoin(f"{self.url}/{path}", location))
        downgrade = _origin(self.url)[0] == "https" and _origin(target)[0] != "https"
        if not target.endswith("/info/refs") or not is_http(target) or downgrade:
            raise failure("other", self.url, f"it redirects to {target}")
        target = target.removesuffix("/info/refs")
        if _origin(target) == _origin(self.url):
            self.url = target
        else:
            self.close()
            self._settle(target, redirected=True)  # Another host gets only its own logins.

    def _discard(self, response: BaseHTTPResponse) -> None:
        with suppress(RemoteError):
            self.wait(lambda: response.read(CHUNK))  # The connection is reused only if the body is read.
            response.close()

    def list_refs(self, service: str) -> BaseHTTPResponse:
        path = f"info/refs?service={service}"
        refusal = None
        redirects = 0
        while (response := self._request(path)).status != 200:
            self._discard(response)
            if (location := response.get_redirect_location()) and redirects < MAX_REDIRECTS:
                redirects += 1
                self._follow(location, path)
                continue
            if response.status not in REFUSALS:
                raise self._refusal(response, service)
            # The last try has no login and gets a 401, which would hide a more telling 403 or 404.
            if refusal is None or response.status != 401:
                refusal = self._refusal(response, service)
            try:
                self._login = next(self._logins)
            except StopIteration:
                raise refusal from None
        if not response.headers.get("Content-Type", "").startswith(f"application/x-{service}-advertisement"):
            response.close()
            raise failure("other", self.url, "it answers with a page, not as a git server")
        if service == PUSH or refusal or self._config.interactive:  # An idle sync starts no program for it.
            self._tell_helpers("approve")
        return response

    def post(self, service: str, request: bytes) -> BaseHTTPResponse:
        headers = {
            "Content-Type": f"application/x-{service}-request",
            "Accept": f"application/x-{service}-result",
            "Content-Length": str(len(request)),
        }
        response = self._request(service, self.deadline.sending(request), **headers)
        if response.status != 200:
            self._discard(response)
            raise self._refusal(response, service)
        return response


class HttpSession(Session):
    def __init__(self, host: Host, service: str) -> None:
        super().__init__(host.url, service)
        self._host = host
        self._response: BaseHTTPResponse | None = None

    def refs(self) -> dict[str, str]:
        refs = super().refs()
        if self.service == PUSH and self.finished:
            self.close()  # A fetch may need the connection before the push does.
        return refs

    def _next(self, response: BaseHTTPResponse) -> bytes:
        return self._host.wait(lambda: self._host.deadline.received(response.read1(CHUNK)))

    def receive(self) -> bytes:
        self._response = self._response or self._host.list_refs(self.service)
        if data := self._next(self._response):
            return data
        raise failure("offline", self.url, "the connection was dropped")

    def wait_on(self) -> None:
        self._host.deadline.restart()

    def send(self, request: bytes) -> None:
        self._release(finished=True)
        self._response = self._host.post(self.service, request)

    def close(self) -> None:
        self._release(self.finished)

    def _release(self, finished: bool) -> None:
        response, self._response = self._response, None
        if response is None:
            return
        with suppress(RemoteError):
            if finished and not self._next(response):  # Reading its end frees the connection for reuse.
                return
        with suppress(OSError, ValueError, RuntimeError):
            response.shutdown()  # Wakes a read that the deadline gave up on.
            response.close()
