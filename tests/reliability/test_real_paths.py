import itertools
import os

import pytest

from memsync.system.real_paths import RealPaths


@pytest.mark.skipif(os.name == "nt", reason="making a link needs a privilege there")
def test_every_path_resolves_as_the_system_resolves_it(tmp_path):
    (tmp_path / "folder/folder").mkdir(parents=True)
    for folder in (tmp_path, tmp_path / "folder"):
        (folder / "file").touch()
        (folder / "link").symlink_to(tmp_path / "folder/folder")
        (folder / "up").symlink_to("..")
        (folder / "broken").symlink_to("nothing/there")
    names, real = ("folder", "file", "link", "up", "broken", "missing", "..", ".", ""), RealPaths()
    for parts in itertools.product(names, repeat=4):
        path = os.path.join(tmp_path, *parts)
        assert real[path] == os.path.realpath(path)
