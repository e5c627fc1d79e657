"""Making the keys that the trust branch holds, and wrapping them to its humans."""

from __future__ import annotations

import os

from tovio.trust.crypto import KeyPair, random_id
from tovio.trust.identity import Identity, parse_public_key
from tovio.trust.sealing import KEY_SIZE, human_keyring, wrap_key
from tovio.trust.state import RationaleKey, State


def first_state(founder: Identity) -> State:
    state = State._make({} for _ in State._fields)
    state.humans[founder.did] = parse_public_key(founder.public_key)
    new_rationale_key(founder, state)
    return state


def new_key(maker: Identity, state: State, policy: str) -> tuple[str, bytes]:
    """A key that is wrapped to its maker. Committing the state shares it with the other humans."""
    key_id, key = random_id(), os.urandom(KEY_SIZE)
    state.keys[key_id] = policy
    state.wraps[f"{key_id} {maker.did}"] = wrap_key(maker.exchange_key, key_id, key)
    return key_id, key


def rotate_key(maker: Identity, state: State, policy: str) -> None:
    state.policies[policy] = state.policies[policy]._replace(key=new_key(maker, state, policy)[0])


def new_rationale_key(maker: Identity, state: State) -> None:
    key_id, key = new_key(maker, state, "")  # no policy has that name, so no token is ever given the key
    state.rationale["current"] = RationaleKey(key_id, KeyPair(key).exchange_key)


def share_keys(holder: Identity, state: State) -> None:
    """Leave each key that the holder has wrapped to every human, and none wrapped to anyone else."""
    keyring, wraps = human_keyring(holder, state), {}
    for did, human in state.humans.items():
        for key_id, policy in state.keys.items() if not human.removed else ():
            if wrapped := state.wraps.get(name := f"{key_id} {did}"):
                wraps[name] = wrapped
            elif keyring.has(key_id):
                wraps[name] = wrap_key(human.exchange_key, key_id, keyring.key(key_id, policy))
    state.wraps.clear()
    state.wraps.update(wraps)
