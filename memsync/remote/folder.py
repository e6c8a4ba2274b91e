"""One device's folder in the repository: a signed manifest over immutable segments."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import orjson

from memsync.remote.keys import DeviceKey, device_id, is_signed

FORMAT = 1
MANIFEST = "device.json"
SEGMENT_BYTES = 4 << 20
_SMALL_BYTES = 1 << 20
_FOLD_AT = 12
_FOLD_AT_LEAST = 8

Files = dict[str, bytes | str]  # new bytes, or the id of a blob that the repository has


class FolderError(Exception):
    """Why a folder is set aside."""


@dataclass
class Manifest:
    name: str
    counter: int = 0
    at: int = 0
    segments: dict[str, dict[str, Any]] = field(default_factory=dict)  # path -> sha256 and size
    signature: str = ""

    def signed(self, key: DeviceKey) -> bytes:
        body = {"format": FORMAT, "public_key": key.public} | vars(self)
        self.signature = body["signature"] = key.sign(_signed_part(body))
        return orjson.dumps(body, option=orjson.OPT_SORT_KEYS | orjson.OPT_INDENT_2) + b"\n"

    @classmethod
    def verified(cls, data: bytes, device: str) -> "Manifest":
        try:
            body = orjson.loads(data)
            if body["format"] > FORMAT:
                raise FolderError("a newer memsync wrote it; upgrade with `memsync update`")
            if device_id(body["public_key"]) != device:
                raise FolderError("its key is not that device's")
            if not is_signed(body["public_key"], body["signature"], _signed_part(body)):
                raise FolderError("its signature is wrong")
            segments = {
                path: {"sha256": str(entry["sha256"]), "size": int(entry["size"])}
                for path, entry in body["segments"].items()
            }
            return cls(str(body["name"]), int(body["counter"]), int(body["at"]), segments, body["signature"])
        except (ValueError, TypeError, KeyError, AttributeError):
            raise FolderError(f"its {MANIFEST} cannot be read") from None

    def lines_of(self, path: str, data: bytes) -> list[bytes]:
        if hashlib.sha256(data).hexdigest() != self.segments[path]["sha256"]:
            raise FolderError(f"{path} is not what its device signed")
        return [line for line in data.split(b"\n") if line]

    def append(self, files: Files, area: str, lines: list[bytes], read: Callable[[str], bytes]) -> None:
        """Add records to the folder as new segments, folding the newest small ones into them."""
        mine = sorted((path for path in self.segments if path.startswith(area + "/")), key=_number)
        number = _number(mine[-1]) if mine else 0
        for path in self._to_fold(mine):
            old = files.pop(path)
            lines = self.lines_of(path, read(old) if isinstance(old, str) else old) + lines
            del self.segments[path]
        for chunk in _chunks(lines):
            number += 1
            path = f"{area}/{number:06}.jsonl"
            files[path] = chunk
            self.segments[path] = {"sha256": hashlib.sha256(chunk).hexdigest(), "size": len(chunk)}

    def _to_fold(self, paths: list[str]) -> list[str]:
        """Newest first. A larger segment joins only once the rest outweigh it, so each is sent few times."""
        small = [path for path in reversed(paths) if self.segments[path]["size"] < _SMALL_BYTES]
        if len(small) < _FOLD_AT:
            return []
        total = 0
        for count, path in enumerate(small):
            if count >= _FOLD_AT_LEAST and self.segments[path]["size"] > total:
                return small[:count]
            total += self.segments[path]["size"]
        return small


def _signed_part(body: dict[str, Any]) -> bytes:
    return orjson.dumps({k: v for k, v in body.items() if k != "signature"}, option=orjson.OPT_SORT_KEYS)


def _number(path: str) -> int:
    return int(path.rpartition("/")[2].removesuffix(".jsonl"))


def _chunks(lines: list[bytes]) -> list[bytes]:
    chunks: list[list[bytes]] = []
    size = SEGMENT_BYTES
    for line in lines:
        if size >= SEGMENT_BYTES:
            chunks.append([])
            size = 0
        chunks[-1].append(line)
        size += len(line)
    return [b"\n".join(chunk) + b"\n" for chunk in chunks]
