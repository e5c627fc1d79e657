"""`tovio human`: adding and removing the people whom the repository trusts."""

from __future__ import annotations

from tovio.aliases import Json
from tovio.errors import TovioError
from tovio.git.repository import Repository
from tovio.human.human import Human
from tovio.trust.branch import BRANCH, current_trust
from tovio.trust.identity import Identity, ensure_identity, human_did, parse_public_key
from tovio.trust.policy_keys import new_rationale_key, rotate_key


def add_human(human: Human, public_key: str) -> Json:
    newcomer = parse_public_key(public_key)
    did = human_did(newcomer.signing_key)
    with human.editing_trust(f"Add the human {newcomer.name}") as state:
        if human.trust.is_human(did):
            raise TovioError("exists", what="human", name=newcomer.name)
        state.humans[did] = newcomer
    return {"human": did, "name": newcomer.name}


def remove_human(human: Human, name: str) -> Json:
    """Stop trusting a human. They keep the keys that they had, so every key is replaced."""
    with human.editing_trust("Remove a human, and rotate every key") as state:
        others = {did: each for did, each in state.humans.items() if not each.removed and did != human.signer.did}
        found = [did for did, each in others.items() if name in (did, each.name)]
        if not found:
            raise TovioError("not-found", what="other human", name=name)
        if len(found) > 1:
            raise TovioError("bad-arguments", problem=f"Several humans have that name. Give one of: {', '.join(found)}")
        state.humans[found[0]] = others[found[0]]._replace(removed=True)
        for policy in state.policies:
            rotate_key(human.signer, state, policy)
        new_rationale_key(human.signer, state)
    return {"removed": found[0], "rotated": list(state.policies)}


def show_human(repo: Repository) -> Json:
    identity = own_identity(repo)
    everyone = current_trust(repo).state.humans if repo.tip_anywhere(BRANCH) else {}
    humans = [{"name": each.name, "did": did} for did, each in everyone.items() if not each.removed]
    return {"name": identity.name, "did": identity.did, "public_key": identity.public_key, "humans": humans}


def own_identity(repo: Repository) -> Identity:
    return ensure_identity(repo.git.run("config", "user.name", no=(1,)))
