"""Has the remote moved?"""

from memsync.remote.bare import locate, read_tip
from memsync.remote.failures import failure
from memsync.remote.urls import local_path


def remote_tip(url: str, cache_dir: str, timeout: float = 20) -> str | None:
    if path := local_path(url):
        return read_tip(locate(path))
    raise failure("malformed", url)
