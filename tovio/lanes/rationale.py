"""Why a change was made: in clear, or sealed to its author and, through a key of the repository, to every human."""

from __future__ import annotations

from tovio.lanes.changes import Change
from tovio.trust.branch import Trust
from tovio.trust.crypto import KeyPair, wrap
from tovio.trust.sealing import Keyring

_PURPOSE = "tovio rationale"


def seal_rationale(trust: Trust, author: KeyPair, text: str) -> list[str]:
    """The repository key's id, the text wrapped to that key, and the text wrapped to the author."""
    current = trust.state.rationale["current"]
    recipients = current.exchange_key, author.exchange_key
    return [current.key, *(wrap(recipient, _PURPOSE, text.encode()) for recipient in recipients)]


def rationale_for_agent(change: Change, keys: KeyPair) -> str | None:
    sealed = change.fields.get("sealed_rationale")
    if sealed and change.chain and change.chain[-1].signing_key == keys.signing_key:
        return keys.unwrap(_PURPOSE, sealed[2]).decode(errors="replace")
    return change.fields.get("rationale")


def rationale_for_human(change: Change, keyring: Keyring) -> str | None:
    sealed = change.fields.get("sealed_rationale")
    if sealed and keyring.has(sealed[0]):
        return KeyPair(keyring.key(sealed[0], "rationale")).unwrap(_PURPOSE, sealed[1]).decode(errors="replace")
    return change.fields.get("rationale")
