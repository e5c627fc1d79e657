"""Signed git commits: fields as trailers, the last of which signs every byte of the commit before it."""

import json
import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from tovio.git.objects import Commit, format_commit
from tovio.git.process import encode
from tovio.trust.crypto import KeyPair, canonical, is_signed

_PURPOSE = "tovio commit"
_SIGNATURE_SIZE = len("Tovio-Signature: \n") + 128


class Signed(NamedTuple):
    """What a commit claims. Nothing in it is to be believed until `is_by` has said so."""

    message: str
    fields: dict[str, Any]
    covered: bytes
    signature: str

    def is_by(self, signing_key: str) -> bool:
        return is_signed(signing_key, _PURPOSE, self.covered, self.signature)


def sign_commit(
    signer: KeyPair, name: str, did: str, tree: str, parents: Iterable[str], message: str, fields: Mapping[str, object]
) -> bytes:
    """The commit object. Empty fields are left out."""
    return with_trailers(signer, format_commit(tree, parents, name, did, message.strip()), fields)


def with_trailers(signer: KeyPair, commit: bytes, fields: Mapping[str, object]) -> bytes:
    """A commit object with the fields and a signature added to its message."""
    # Ours is always the last paragraph, and a value is always one line, so no text can pass for a trailer.
    lines = [f"Tovio-{key.title().replace('_', '-')}: {_spell(value)}\n" for key, value in fields.items() if value]
    covered = commit + encode(f"\n\n{''.join(lines)}")
    return covered + encode(f"Tovio-Signature: {signer.sign(_PURPOSE, covered)}\n")


def read_signed(commit: Commit) -> Signed | None:
    """None unless the commit ends in well-formed trailers and a signature."""
    signature = re.fullmatch(rb"Tovio-Signature: ([0-9a-f]{128})\n", commit.raw[-_SIGNATURE_SIZE:])
    if not signature:
        return None
    message, _, paragraph = commit.message[:-_SIGNATURE_SIZE].rpartition("\n\n")
    fields = {}
    for line in paragraph.split("\n")[:-1]:
        if not (trailer := re.fullmatch(r"Tovio-([A-Za-z-]+): (.+)", line)):
            return None
        key, value = trailer.groups()
        try:
            fields[key.lower().replace("-", "_")] = value if _is_plain(value) else json.loads(value)
        except (ValueError, RecursionError):
            return None
    return Signed(message, fields, commit.raw[:-_SIGNATURE_SIZE], signature[1].decode())


def without_trailers(message: str) -> str:
    """A message without the trailers that a squash or a rebase copied into it: they can name paths."""
    return re.sub(r"(?m)^[ \t]*Tovio-[A-Za-z-]+: .*\n?", "", message).strip()


def _spell(value: object) -> str:
    return value if isinstance(value, str) and _is_plain(value) else canonical(value)


def _is_plain(text: str) -> bool:
    """Whether the text can stand in a trailer as it is, and be told from JSON's quotes and brackets."""
    return text[:1].isalnum() and text.isascii() and text.isprintable() and not text.endswith(" ")
