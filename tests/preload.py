"""Imported once by the fork server, so that each command under test starts at once."""

import importlib
import pkgutil

import memsync

for module in pkgutil.walk_packages(memsync.__path__, "memsync."):
    if not module.name.endswith((".serve", "__main__")):
        importlib.import_module(module.name)
