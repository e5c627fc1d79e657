"""Key pairs that derive from one secret, and what they do: sign, and unwrap what was wrapped to them.

Every signature and wrap is bound to a purpose, so that none can be replayed as something else.
"""

from __future__ import annotations

import json
import os
from functools import cached_property, lru_cache

from blake3 import blake3
from cryptography.exceptions import InvalidSignature, InvalidTag
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey

from tovio.errors import TovioError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305

_NONCE = bytes(12)  # each wrap has a key of its own, from a new ephemeral pair


class KeyPair:
    """An Ed25519 pair and an X25519 pair. Public keys, signatures and wraps are hex."""

    def __init__(self, secret: bytes) -> None:
        self._secret = secret
        self._signing = Ed25519PrivateKey.from_private_bytes(self._derive("signing"))
        self.signing_key = self._signing.public_key().public_bytes_raw().hex()

    @cached_property
    def _exchange(self) -> X25519PrivateKey:
        return X25519PrivateKey.from_private_bytes(self._derive("exchange"))

    @property
    def exchange_key(self) -> str:
        return self._exchange.public_key().public_bytes_raw().hex()

    def sign(self, purpose: str, data: bytes) -> str:
        return self._signing.sign(purpose.encode() + b"\0" + data).hex()

    def unwrap(self, purpose: str, wrapped: str) -> bytes:
        try:
            data = bytes.fromhex(wrapped)
            shared = self._exchange.exchange(X25519PublicKey.from_public_bytes(data[:32]))
            return _cipher(shared, data[:32], self.exchange_key).decrypt(_NONCE, data[32:], purpose.encode())
        except (ValueError, InvalidTag):
            raise TovioError("seal-broken") from None

    def _derive(self, use: str) -> bytes:
        return blake3(self._secret, derive_key_context=f"tovio v1 {use} key").digest()


@lru_cache(maxsize=64)  # every commit of a lane carries the same chain of tokens
def is_signed(signing_key: str, purpose: str, data: bytes, signature: str) -> bool:
    try:
        key = Ed25519PublicKey.from_public_bytes(bytes.fromhex(signing_key))
        key.verify(bytes.fromhex(signature), purpose.encode() + b"\0" + data)
    except (ValueError, InvalidSignature):
        return False
    return True


def wrap(exchange_key: str, purpose: str, data: bytes) -> str:
    """Encrypt so that only the holder of the key pair can read."""
    ephemeral = X25519PrivateKey.generate()
    public = ephemeral.public_key().public_bytes_raw()
    shared = ephemeral.exchange(X25519PublicKey.from_public_bytes(bytes.fromhex(exchange_key)))
    return (public + _cipher(shared, public, exchange_key).encrypt(_NONCE, data, purpose.encode())).hex()


def _cipher(shared: bytes, ephemeral: bytes, recipient: str) -> ChaCha20Poly1305:
    from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305
    from cryptography.hazmat.primitives.hashes import SHA256
    from cryptography.hazmat.primitives.kdf.hkdf import HKDF

    salt = ephemeral + bytes.fromhex(recipient)
    return ChaCha20Poly1305(HKDF(SHA256(), 32, salt, b"tovio v1 wrap").derive(shared))


def canonical(value: object) -> str:
    """The one JSON spelling of a value, which is what gets signed or hashed."""
    return json.dumps(value, sort_keys=True, separators=(",", ":"))


def digest(data: bytes) -> str:
    return "blake3:" + blake3(data).hexdigest()


def random_id(size: int = 8) -> str:
    return os.urandom(size).hex()
