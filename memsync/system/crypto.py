"""A key that signs and that secrets can be sent to. A device, an invite and a recovery key each are one.

cryptography takes 10 ms to load and a sync that exchanges nothing needs none of it, so it is loaded on use.
"""

import hashlib
import hmac
import os
from collections.abc import Callable
from typing import Any

_WRAPPING = b"memsync recovery key"


class DeviceKey:
    def __init__(self, seed: bytes | None = None) -> None:
        from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

        self.seed = seed or os.urandom(32)
        self._key = Ed25519PrivateKey.from_private_bytes(self.seed)
        self.public = self._key.public_key().public_bytes_raw().hex()
        self.id = device_id(self.public)

    def sign(self, data: bytes) -> str:
        return self._key.sign(data).hex()

    def _box(self) -> Any:
        from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey

        return X25519PrivateKey.from_private_bytes(derived(self.seed, "box"))

    @property
    def box(self) -> str:
        """The public key for `wrap`."""
        return bytes(self._box().public_key().public_bytes_raw()).hex()

    def unwrap(self, wrapped: str) -> bytes | None:
        return decrypted(lambda: _suite().decrypt(bytes.fromhex(wrapped), self._box(), _WRAPPING))


def wrap(secret: bytes, box: str) -> str:
    from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PublicKey

    public = X25519PublicKey.from_public_bytes(bytes.fromhex(box))
    return bytes(_suite().encrypt(secret, public, _WRAPPING)).hex()


def cipher(secret: bytes) -> Any:
    from cryptography.hazmat.primitives.ciphers.aead import AESSIV

    return AESSIV(derived(secret, "seal", "sha512"))


def decrypted(decrypt: Callable[[], bytes]) -> bytes | None:
    from cryptography.exceptions import InvalidTag

    try:
        return decrypt()
    except (InvalidTag, ValueError):
        return None


def _suite() -> Any:
    from cryptography.hazmat.primitives import hpke

    return hpke.Suite(hpke.KEM.X25519, hpke.KDF.HKDF_SHA256, hpke.AEAD.AES_256_GCM)


def derived(secret: bytes, purpose: str, digest: str = "sha256") -> bytes:
    """An independent key for one purpose, from a uniformly random secret."""
    return hmac.digest(secret, f"memsync {purpose}".encode(), digest)


def device_id(public_key: str) -> str:
    return hashlib.sha256(bytes.fromhex(public_key)).hexdigest()[:20]


def is_signed(public_key: str, signature: str, data: bytes) -> bool:
    from cryptography.exceptions import InvalidSignature
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

    try:
        Ed25519PublicKey.from_public_bytes(bytes.fromhex(public_key)).verify(bytes.fromhex(signature), data)
    except (InvalidSignature, ValueError):
        return False
    return True
