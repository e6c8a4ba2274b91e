"""Real git servers on loopback. The fixtures are in fixtures.py."""

import base64
import datetime
import getpass
import ipaddress
import os
import queue
import secrets
import shutil
import socket
import socketserver
import ssl
import subprocess
import sys
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

LOOPBACK = "127.0.0.1"


def need(program):
    if program == "sshd" and sys.platform != "linux":
        pytest.skip("the tests' ssh server is set up for Linux")
    path = shutil.which(program, path=os.environ["PATH"] + os.pathsep + "/usr/sbin")
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{program} is not installed")
    return path


def git(folder, *arguments, given=None):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    command = [need("git"), "-C", str(folder), *identity, *map(str, arguments)]
    done = subprocess.run(command, input=given and given.encode(), capture_output=True)  # text would get CRLF
    assert done.returncode == 0, done.stderr
    return done.stdout.decode().strip()


class Server(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 64

    def __init__(self, handler):
        super().__init__((LOOPBACK, 0), handler)
        self.port = self.server_address[1]
        self.connections = 0
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def verify_request(self, request, _):
        request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.connections += 1
        return True

    def handle_error(self, *_):
        """Clients hang up on purpose."""

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class Relay(Server):
    """Passes bytes on to a loopback port, `delay` seconds late in each direction.

    After `limit` more bytes it does its `fault`: "hang" or "drop". As a `proxy` it first expects CONNECT.
    It counts a round trip whenever a client that has spoken gets an answer.
    """

    def __init__(self, target, delay=0, proxy=False):
        self.target, self.delay, self.proxy = target, delay, proxy
        self.limit, self.fault = float("inf"), "hang"
        self.carried = self.round_trips = 0
        self.proxy_login = ""
        super().__init__(_RelayHandler)

    def fail_after(self, limit, fault):
        self.limit, self.fault = self.carried + limit, fault

    def mend(self):
        self.limit = float("inf")


class _RelayHandler(socketserver.BaseRequestHandler):
    is_asking = False

    def handle(self):
        if self.server.proxy:
            if base64.b64encode(self.server.proxy_login.encode()) not in self.request.recv(65536):
                self.request.sendall(b"HTTP/1.1 407 Proxy Authentication Required\r\n\r\n")
                return
            self.request.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
        with socket.create_connection((LOOPBACK, self.server.target)) as far:
            far.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            threading.Thread(target=self.carry, args=(far, self.request), daemon=True).start()
            self.carry(self.request, far)

    def carry(self, source, sink):
        relay, line, broken = self.server, queue.SimpleQueue(), False
        sender = threading.Thread(target=self.deliver, args=(line, sink), daemon=True)
        sender.start()
        with suppress(OSError):
            while data := source.recv(16384):
                relay.carried += len(data)
                broken = broken or relay.carried > relay.limit
                if not broken:
                    line.put((time.monotonic() + relay.delay, data))
                elif relay.fault == "drop":
                    break
        line.put(None)
        sender.join()
        for end in (source, sink):
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    def deliver(self, line, sink):
        with suppress(OSError):
            for due, data in iter(line.get, None):
                time.sleep(max(due - time.monotonic(), 0))
                self.server.round_trips += self.is_asking and sink is self.request
                self.is_asking = sink is not self.request
                sink.sendall(data)


class Sshd:
    """OpenSSH's server, with its own keys and an empty home."""

    def __init__(self, folder):
        self.folder = folder
        program = need("sshd")
        for name in ("host", "user", "stranger"):
            subprocess.run(
                [need("ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", folder / name], check=True
            )
        if os.getuid() == 0:
            os.makedirs("/run/sshd", exist_ok=True)
        with socket.create_server((LOOPBACK, 0)) as free:
            self.port = free.getsockname()[1]
        (folder / "known_hosts").write_text("test-host " + (folder / "host.pub").read_text())
        (folder / "sshd_config").write_text(
            f"ListenAddress {LOOPBACK}:{self.port}\nHostKey {folder}/host\n"
            f"AuthorizedKeysFile {folder}/user.pub\n"
            "PidFile none\nStrictModes no\nUsePAM no\nPermitUserRC no\nPasswordAuthentication no\n"
            "MaxStartups 64\nKbdInteractiveAuthentication no\nAcceptEnv GIT_PROTOCOL\n"
            f"SetEnv HOME={folder} GIT_CONFIG_NOSYSTEM=1 PATH={os.path.dirname(need('git'))}:/usr/bin:/bin\n"
        )
        log = folder / "log"
        log.touch()
        self._process = subprocess.Popen([program, "-D", "-f", folder / "sshd_config", "-E", log], env={})
        while "Server listening" not in log.read_text():
            assert self._process.poll() is None, log.read_text()
            time.sleep(0.01)

    def client_config(self, port, key="user"):
        """For `ssh -F`: ssh finds its usual files through the passwd entry, not through HOME."""
        return (
            f"Host *\nHostName {LOOPBACK}\nPort {port}\nUser {getpass.getuser()}\nHostKeyAlias test-host\n"
            f"IdentityFile {self.folder}/{key}\nIdentitiesOnly yes\nIdentityAgent none\n"
            f"UserKnownHostsFile {self.folder}/known_hosts\nGlobalKnownHostsFile /dev/null\n"
            "KexAlgorithms curve25519-sha256\n"  # The default's key generation takes most of a test's time.
        )

    def close(self):
        self._process.terminate()
        self._process.wait()


def make_certificate(path):
    """A self-signed certificate for loopback, with its key, in one file."""
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "memsync test")])
    now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
    builder = x509.CertificateBuilder(
        name, name, key.public_key(), x509.random_serial_number(), now - day, now + day
    )
    addresses = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address(LOOPBACK))])
    certificate = builder.add_extension(addresses, critical=False).sign(key, hashes.SHA256())
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    path.write_bytes(certificate.public_bytes(pem) + private)
    return path


class GitHttp(Server):
    """`git http-backend` over TLS. It wants `password`, except for reading while `public`."""

    def __init__(self, root, certificate):
        need("git")
        self.root, self.certificate = root, certificate
        self.password, self.read_password = secrets.token_hex(16), secrets.token_hex(16)
        self.public = False
        self.read_only_status = 403  # The answer to a push with `read_password`.
        self.moved = {}  # path prefix -> URL
        self.status = None  # The answer to every request, if set.
        self.users = None  # The only user names that are accepted, if set.
        self.is_azure = False  # It wants multi_ack, and refuses a login with its sign-in page.
        self.requests = []  # method, path, headers
        self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.tls.load_cert_chain(certificate)
        super().__init__(_GitHandler)

    def finish_request(self, request, address):
        with self.tls.wrap_socket(request, server_side=True) as secure:
            super().finish_request(secure, address)


class _GitHandler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *_):
        pass

    def answer(self, status, headers=(), body=b""):
        self.send_response(status)
        for name, value in [*headers, ("Content-Length", len(body))]:
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def serve(self):
        server = self.server
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        server.requests.append((self.command, self.path, self.headers))
        user, _, password = (
            base64.b64decode(self.headers.get("Authorization", "")[6:]).decode().partition(":")
        )
        if server.users and user not in server.users:
            password = ""
        reading = "receive-pack" not in self.path
        if server.status:
            return self.answer(server.status)
        for prefix, url in server.moved.items():
            if self.path.startswith(prefix):
                return self.answer(301, [("Location", url + self.path.removeprefix(prefix))])
        if password == server.read_password and not reading:
            return self.answer(server.read_only_status)
        if password not in (server.password, server.read_password) and not (server.public and reading):
            if server.is_azure:
                return self.answer(203, [("Content-Type", "text/html")], b"<title>Sign In</title>")
            return self.answer(401, [("WWW-Authenticate", 'Basic realm="git"')])
        if server.is_azure and reading and body and b" multi_ack" not in body.partition(b"\n")[0]:
            return self.answer(400, body=b"TF401041: Clients must support multi-ack.")
        path, _, query = self.path.partition("?")
        environment = {
            "PATH": os.environ["PATH"],
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_PROJECT_ROOT": str(server.root),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": self.headers.get("Git-Protocol", ""),
            "REMOTE_USER": "test",
            "REQUEST_METHOD": self.command,
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
        }
        done = subprocess.run(["git", "http-backend"], input=body, env=environment, capture_output=True)
        head, _, content = done.stdout.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        return self.answer(int(headers.pop("Status", "200")[:3]), headers.items(), content)

    do_GET = do_POST = serve  # noqa: N815
