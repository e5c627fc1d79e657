"""Values that the client keeps for us, so that no worker has to. It can read them, but not alter them."""

from __future__ import annotations

import hashlib
import hmac
import json
import time
from base64 import urlsafe_b64decode, urlsafe_b64encode

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_FORMAT = "v1"


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:32]


def sign(secret: bytes, value: object, purpose: object, seconds: float) -> str:
    body = urlsafe_b64encode(json.dumps([int(time.time() + seconds), value], separators=(",", ":")).encode()).decode()
    return _with_signature(secret, body, purpose)


def verify(secret: bytes, signed: str, purpose: object) -> Any:
    """The value, or `None` unless it was signed with this secret for this purpose and is still good."""
    body = signed.partition(".")[2].partition(".")[0]
    if not (signed.isascii() and hmac.compare_digest(signed, _with_signature(secret, body, purpose))):
        return None
    expires, value = json.loads(urlsafe_b64decode(body))
    return value if time.time() < expires else None


def _with_signature(secret: bytes, body: str, purpose: object) -> str:
    text = f"{_FORMAT}.{body}"
    return f"{text}.{hmac.digest(secret, f'{text}.{digest(purpose)}'.encode(), 'sha256').hex()}"
