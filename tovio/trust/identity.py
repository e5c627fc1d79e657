"""A human's own keys, which live outside every repository."""

from __future__ import annotations

import json
import os
import re
import sys

from tovio.errors import TovioError, require_format
from tovio.trust.crypto import KeyPair, digest, random_id, wrap
from tovio.trust.state import Member

FORMAT = "tovio-identity-v1"
_PUBLIC_KEY = r"tovio-human-v1:([0-9a-f]{64})([0-9a-f]{64}):([\w.-]{1,64})"


class Identity(KeyPair):
    def __init__(self, secret: bytes, name: str) -> None:
        super().__init__(secret)
        self.name = name
        self.did = human_did(self.signing_key)

    @property
    def public_key(self) -> str:
        """One word, to hand to someone who will run `tovio human add`."""
        return f"tovio-human-v1:{self.signing_key}{self.exchange_key}:{self.name}"


def human_did(signing_key: str) -> str:
    return "did:tovio:human/" + digest(signing_key.encode())[-32:]


def parse_public_key(text: str) -> Member:
    if not (match := re.fullmatch(_PUBLIC_KEY, text.strip())):
        raise TovioError("bad-arguments", problem="That is not a public key as `tovio human show` prints it.")
    try:
        wrap(match[2], "a test of the key", b"")
    except ValueError:
        raise TovioError("bad-arguments", problem="Nothing can be encrypted to that public key.") from None
    return Member(name=match[3], signing_key=match[1], exchange_key=match[2])


def identity_path() -> str:
    if sys.platform == "win32":
        config = os.environ.get("APPDATA") or "~/AppData/Roaming"
    elif sys.platform == "darwin":
        config = "~/Library/Application Support"
    else:
        config = os.environ.get("XDG_CONFIG_HOME") or "~/.config"
    home = os.environ.get("TOVIO_HOME") or os.path.join(config, "tovio")
    return os.path.abspath(os.path.expanduser(os.path.join(home, "identity.json")))


def load_identity() -> Identity | None:
    path = identity_path()
    try:
        with open(path, "rb") as file:
            stored = json.load(file)
        require_format(stored["version"], FORMAT)
        return Identity(bytes.fromhex(stored["secret"]), stored["name"])
    except FileNotFoundError:
        return None
    except (ValueError, KeyError, TypeError):
        raise TovioError("storage", problem=f"{path} is damaged. Restore it from a backup.") from None


def ensure_identity(full_name: str) -> Identity:
    """The identity, made under this name if there is none yet."""
    while not (identity := load_identity()):
        path = identity_path()
        os.makedirs(os.path.dirname(path), mode=0o700, exist_ok=True)
        name = re.sub(r"[^\w.-]+", "-", full_name.lower()).strip("-.")[:64] or "human"
        draft = f"{path}.{random_id()}"
        try:
            with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w") as file:
                json.dump({"version": FORMAT, "name": name, "secret": random_id(32)}, file)
                file.flush()
                os.fsync(file.fileno())
            os.link(draft, path)  # unlike a rename, this never replaces keys that another process has just made
        except FileExistsError:
            pass
        finally:
            if os.path.exists(draft):
                os.unlink(draft)
    return identity
