import os

import pytest

from memsync.git.checkout import normalise_url
from memsync.git.ssh import destination
from memsync.git.urls import absolute_url, has_credentials, local_path, public_url
from memsync.system.environment import Environment
from tests.git.steps import refusal

TOKEN = "t" * 30


@pytest.mark.parametrize(
    ("url", "public", "secret"),
    [
        ("https://me:pw@host/a.git", "https://host/a.git", True),
        ("https://me:p@w@host:8443/a.git", "https://host:8443/a.git", True),
        ("https://me:p/w@host/a.git", "https://host/a.git", True),
        (f"HTTPS://{TOKEN}@host/a.git", "HTTPS://host/a.git", True),
        (f"https://host/a.git?private_token={TOKEN}", "https://host/a.git", True),
        ("https://me@host/a.git", "https://host/a.git", False),
        ("https://[::1]:8443/@team/a.git", "https://[::1]:8443/@team/a.git", False),
        ("ssh://git:pw@host:22/a.git", "ssh://git@host:22/a.git", True),
        ("git:pw@host:a.git", "git@host:a.git", True),
        ("https:/me:pw@host/a.git", "https:/host/a.git", True),
        ("git@host:team/a.git", "git@host:team/a.git", False),
        ("git@host:mail/me@work.git", "git@host:mail/me@work.git", False),
        ("/disk/me@work:a.git", "/disk/me@work:a.git", False),
    ],
)
def test_credentials(url, public, secret):
    assert (public_url(url), has_credentials(url)) == (public, secret)


def test_paths(scratch_home):
    here = Environment.current()
    for url in ("a b.git", "./a b.git", "~/a b.git"):
        assert absolute_url(url, here) == local_path(url, here) == str(scratch_home / "a b.git")
    assert local_path((scratch_home / "a b.git").as_uri(), here) == str(scratch_home / "a b.git")
    assert local_path("./a:b", here) == f"{scratch_home}{os.sep}a:b"
    for url in ("host:a.git", "git@host:a/b", "https://host/a", ""):
        assert (local_path(url, here), absolute_url(url, here)) == (None, url)


@pytest.mark.parametrize(
    ("url", "parts"),
    [
        ("git@host:team/a.git", ("git@host", "", "team/a.git")),
        ("host:/a:b", ("host", "", "/a:b")),
        ("[git@host:2222]:a.git", ("git@host", "2222", "a.git")),
        ("git@[::1]:a.git", ("git@::1", "", "a.git")),
        ("ssh://git@host:2222/a%20b.git", ("git@host", "2222", "/a b.git")),
        ("git+ssh://[::1]:2222/~me/a.git", ("::1", "2222", "~me/a.git")),
        ("ssh://[::1]/a.git", ("::1", "", "/a.git")),
    ],
)
def test_ssh_addresses(url, parts):
    assert destination(url) == parts


@pytest.mark.parametrize(
    "url",
    [
        "",
        "https://",
        "https://[/a",
        "https://127.0.0.1:port/a",
        "https:/127.0.0.1/a",
        "htps://127.0.0.1/a",
        "git://127.0.0.1/a",
        "ssh://box",
        "ssh://box:0/a",
        "ssh://-V/a",
        "-V:a",
        "box:-a",
        "box:",
        "ext::true",
        "box:a\nb",
    ],
)
def test_a_malformed_url_is_refused_before_anything_runs(url, monkeypatch):
    monkeypatch.setenv("GIT_SSH_COMMAND", "touch ran; false")
    error = refusal(url)
    assert "not a usable remote" in str(error) and not error.offline
    assert not os.path.exists("ran")


@pytest.mark.parametrize(
    ("url", "project"),
    [
        ("git@GitHub.com:Team/API.git", "github.com/team/api"),
        ("https://me:pw@www.github.com:443/team/api/?tab=1", "github.com/team/api"),
        ("git@ssh.dev.azure.com:v3/org/team/api", "dev.azure.com/org/team/api"),
        ("https://org@dev.azure.com/org/team/_git/api", "dev.azure.com/org/team/api"),
        ("git@host:mail/me@work.git", "host/mail/me@work"),
        ("C:\\Work\\API.git", "C:/Work/API"),
        ("file:///Work/API.git/", "/Work/API"),
        ("ssh://[::1]/api", "[/:1]/api"),
        ("git@h:api", "git@h/api"),
        ("my host://api", "my host/api"),
    ],
)
def test_project_ids_stay_as_they_were_stored(url, project):
    assert normalise_url(url) == project
