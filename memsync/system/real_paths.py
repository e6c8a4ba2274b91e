"""Resolving the links in many paths that share their folders."""

import os


class RealPaths(dict[str, str]):
    """Each path's `os.path.realpath`. A folder is looked at only once, so keep this no longer than a step."""

    def __missing__(self, path: str) -> str:
        folder, name = os.path.split(path)
        # Windows also has junctions, and respells each name as it is on disk.
        if os.name == "nt" or name in ("", os.curdir, os.pardir):
            self[path] = os.path.realpath(path)
        else:
            inside = os.path.join(self[folder], name)
            self[path] = os.path.realpath(path) if os.path.islink(inside) else inside
        return self[path]
