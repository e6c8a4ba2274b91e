"""This device's name and key. The key is kept apart from the state, which may be thrown away."""

import os
from functools import cached_property
from typing import TYPE_CHECKING

import orjson

from memsync.errors import MemsyncError
from memsync.local.paths import Paths
from memsync.local.writes import read_if_there, replace_file

if TYPE_CHECKING:
    from memsync.remote.keys import DeviceKey


class Device:
    def __init__(self, paths: Paths, name: str) -> None:
        self.name = name
        self._path = os.path.join(paths.data, "device.key")
        self._stored = read_if_there(self._path)
        if not self._stored:
            self.renew()
            return
        try:
            saved = orjson.loads(self._stored)
            self.id: str = saved["id"]
            self._seed = bytes.fromhex(saved["seed"])
        except (ValueError, KeyError, TypeError):
            raise MemsyncError(f"{self._path} is damaged; remove it and this device takes a new id") from None

    @cached_property
    def key(self) -> "DeviceKey":
        from memsync.remote.keys import DeviceKey

        return DeviceKey(self._seed)

    def renew(self) -> None:
        """Take a new key, and with it a new id and folder."""
        self._seed = os.urandom(32)
        vars(self).pop("key", None)
        self.id = self.key.id

    def save(self) -> None:
        data = orjson.dumps({"id": self.id, "seed": self._seed.hex()}) + b"\n"
        if data != self._stored:
            replace_file(self._path, self._stored, data, private=True)
            self._stored = data
