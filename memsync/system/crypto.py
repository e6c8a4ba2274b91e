"""A key that signs and that secrets can be sent to. A device, an invite and a recovery key each are one."""

import hashlib
import hmac
import os
from functools import cached_property
from typing import Any

from cryptography.exceptions import InvalidSignature, InvalidTag
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey

_WRAPPING = b"memsync recovery key"


class DeviceKey:
    def __init__(self, seed: bytes | None = None) -> None:
        self.seed = seed or os.urandom(32)
        self._key = Ed25519PrivateKey.from_private_bytes(self.seed)
        self.public = self._key.public_key().public_bytes_raw().hex()
        self.id = device_id(self.public)

    def sign(self, data: bytes) -> str:
        return self._key.sign(data).hex()

    @cached_property
    def _box(self) -> X25519PrivateKey:
        return X25519PrivateKey.from_private_bytes(derived(self.seed, "box"))

    @property
    def box(self) -> str:
        """The public key for `wrap`."""
        return self._box.public_key().public_bytes_raw().hex()

    def unwrap(self, wrapped: str) -> bytes | None:
        try:
            return bytes(_suite().decrypt(bytes.fromhex(wrapped), self._box, _WRAPPING))
        except (InvalidTag, ValueError):
            return None


def wrap(secret: bytes, box: str) -> str:
    return bytes(
        _suite().encrypt(secret, X25519PublicKey.from_public_bytes(bytes.fromhex(box)), _WRAPPING)
    ).hex()


def _suite() -> Any:
    from cryptography.hazmat.primitives import hpke

    return hpke.Suite(hpke.KEM.X25519, hpke.KDF.HKDF_SHA256, hpke.AEAD.AES_256_GCM)


def derived(secret: bytes, purpose: str, digest: str = "sha256") -> bytes:
    """An independent key for one purpose, from a uniformly random secret."""
    return hmac.digest(secret, f"memsync {purpose}".encode(), digest)


def device_id(public_key: str) -> str:
    return hashlib.sha256(bytes.fromhex(public_key)).hexdigest()[:20]


def is_signed(public_key: str, signature: str, data: bytes) -> bool:
    try:
        Ed25519PublicKey.from_public_bytes(bytes.fromhex(public_key)).verify(bytes.fromhex(signature), data)
    except (InvalidSignature, ValueError):
        return False
    return True
