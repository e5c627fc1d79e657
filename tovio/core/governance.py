"""What humans publish on the trust branch: who they are, policies and their keys, and conventions."""

from __future__ import annotations

import os
import shutil
from collections.abc import Collection
from pathlib import Path

from mcpcore.enforcement import InvalidGlob, Prohibition
from tovio.core import attributes, hooks, worktree
from tovio.core.human import Human
from tovio.core.identity import Identity, ensure_identity, human_did, parse_public_key
from tovio.core.keys import KeyPair, random_id
from tovio.core.paging import Json
from tovio.core.registry import check_globs, check_name
from tovio.core.repository import Repository
from tovio.core.sealing import KEY_SIZE, wrap_key
from tovio.core.tree import printable
from tovio.core.trust import BRANCH, SECTIONS, State, Trust, current_trust
from tovio.errors import TovioError


def first_state(founder: Identity) -> State:
    state: State = {section: {} for section in SECTIONS}
    state["humans"][founder.did] = parse_public_key(founder.public_key) | {"removed": False}
    _new_rationale_key(founder, state)
    return state


def add_human(human: Human, public_key: str) -> Json:
    newcomer = parse_public_key(public_key)
    did = human_did(newcomer["signing_key"])
    with human.amending(f"Add the human {newcomer['name']}") as state:
        if human.trust.is_human(did):
            raise TovioError("exists", what="human", name=newcomer["name"])
        state["humans"][did] = newcomer | {"removed": False}
    return {"human": did, "name": newcomer["name"]}


def remove_human(human: Human, name: str) -> Json:
    """They keep the keys that they had, so every key is replaced."""
    with human.amending("Remove a human, and rotate every key") as state:
        others = {did: each for did, each in state["humans"].items() if not each["removed"] and did != human.signer.did}
        found = [did for did, each in others.items() if name in (did, each["name"])]
        if not found:
            raise TovioError("not-found", what="other human", name=name)
        if len(found) > 1:
            raise TovioError("bad-arguments", problem=f"Several humans have that name. Give one of: {', '.join(found)}")
        state["humans"][found[0]]["removed"] = True
        for policy, terms in state["policies"].items():
            terms["key"], _ = _new_key(human.signer, state, policy)
        _new_rationale_key(human.signer, state)
    return {"removed": found[0], "rotated": list(state["policies"])} | _unsent(human.repo)


def show_human(repo: Repository) -> Json:
    identity = own_identity(repo)
    everyone = current_trust(repo).state["humans"] if repo.tip_anywhere(BRANCH) else {}
    humans = [{"name": each["name"], "did": did} for did, each in everyone.items() if not each["removed"]]
    return {"name": identity.name, "did": identity.did, "public_key": identity.public_key, "humans": humans}


def own_identity(repo: Repository) -> Identity:
    return ensure_identity(repo.git.run("config", "user.name", no=(1,)))


def add_policy(human: Human, name: str, globs: list[str], clearance: bool) -> Json:
    """With the same terms as before, it only seals what has come under the policy in clear."""
    repo = human.repo
    check_name(name)
    _check_policy_globs(repo, globs)
    files = worktree.states(repo)
    with human.amending(f"Add the policy {name}") as state:
        terms = {"globs": globs, "clearance": clearance}
        if name not in state["policies"]:
            if other := overlapping(globs, state):
                raise TovioError("policies-overlap", policy=name, other=other)
            state["policies"][name] = terms | {"key": _new_key(human.signer, state, name)[0]}
        elif state["policies"][name] | terms != state["policies"][name]:
            raise TovioError("exists", what="policy", name=name)
    shutil.rmtree(repo.cache_directory, ignore_errors=True)  # it may hold names from files now protected
    sealed = list(map(printable, worktree.seal_index(human, name, files)))
    result = {"policy": name, "paths": globs, "clearance": clearance, "sealed": sealed}
    if sealed:
        result["note"] = (
            "Sealed versions are staged: commit them. History still has the clear ones, so change those secrets."
        )
    return result | _near_misses(human.trust, globs, files) | hooks.install(repo) | _unsent(repo)


def _check_policy_globs(repo: Repository, globs: list[str]) -> None:
    """Refuse what would protect less than it seems to."""
    check_globs(globs)
    try:
        Prohibition(globs)
    except InvalidGlob as error:
        raise TovioError("bad-arguments", problem=str(error)) from None
    for glob in globs:
        if glob.startswith("!") or any(Path(glob).is_relative_to(root) for root in repo.roots if Path(root).name):
            problem = f"`{glob}` would protect nothing. A glob starts at the repository's root, and is never negated."
            raise TovioError("bad-arguments", problem=problem)
    attributes.lines_for(globs)


def _near_misses(trust: Trust, globs: list[str], files: Collection[str]) -> Json:
    """Files that were probably meant: by the habit of .gitignore, from a subdirectory, or by a shell's expansion."""
    unanchored = Prohibition([f"**/{glob}" for glob in globs if len(glob) < 500])
    if missed := [printable(path) for path in files if unanchored.match(path) and not trust.policy_for(path)]:
        warning = "A glob starts at the repository's root, so these stay in clear. `**/NAME` is NAME in any directory."
        return {"not_covered": missed, "warning": warning}
    if all(glob in files and "/" in glob for glob in globs):
        return {
            "warning": "Only these files are covered, not new ones beside them. Quote a glob, or the shell expands it."
        }
    return {}


def _unsent(repo: Repository) -> Json:
    """`git push` sends sealed files, but not the branch that has their keys."""
    return {"next": "Run `tovio sync`: until then, the new key is in this clone alone."} if repo.remotes() else {}


def overlapping(globs: list[str], state: State) -> str | None:
    """A policy under which some of these paths could fall."""
    paths = Prohibition(globs)
    return next(
        (name for name, terms in state["policies"].items() if paths.overlaps(Prohibition(terms["globs"]))), None
    )


def remove_policy(human: Human, name: str) -> Json:
    with human.amending(f"Remove the policy {name}") as state:
        state["retired"] |= dict.fromkeys(_policy(state, name)["globs"], name)
        del state["policies"][name]
    return {"removed": name, "note": "Its files stay sealed until they next change; then they are stored in clear."}


def rotate_policy(human: Human, name: str) -> Json:
    with human.amending(f"Rotate the key of the policy {name}") as state:
        policy = _policy(state, name)
        policy["key"], _ = _new_key(human.signer, state, name)
    return {"policy": name, "key": policy["key"]} | _unsent(human.repo)


def list_policies(human: Human) -> Json:
    policies = human.trust.policies.values()
    return {"policies": [{"name": p.name, "paths": p.globs, "clearance": p.clearance, "key": p.key} for p in policies]}


def add_convention(human: Human, glob: str, text: str) -> Json:
    check_globs([glob])
    with human.amending("Publish a convention") as state:
        state["conventions"][glob] = text
    return {"glob": glob, "text": text}


def remove_convention(human: Human, glob: str) -> Json:
    with human.amending("Withdraw a convention") as state:
        if state["conventions"].pop(glob, None) is None:
            raise TovioError("not-found", what="convention for", name=glob)
    return {"removed": glob}


def list_conventions(human: Human) -> Json:
    return {"conventions": [{"glob": glob, "text": text} for glob, text in human.trust.state["conventions"].items()]}


def _policy(state: State, name: str) -> Json:
    if name not in state["policies"]:
        raise TovioError("not-found", what="policy", name=name)
    policy: Json = state["policies"][name]
    return policy


def _new_key(maker: Identity, state: State, policy: str) -> tuple[str, bytes]:
    """A key that is wrapped to its maker. Committing the state shares it with the other humans."""
    key_id, key = random_id(), os.urandom(KEY_SIZE)
    state["keys"][key_id] = policy
    state["wraps"][f"{key_id} {maker.did}"] = wrap_key(maker.exchange_key, key_id, key)
    return key_id, key


def _new_rationale_key(maker: Identity, state: State) -> None:
    key_id, key = _new_key(maker, state, "")  # no policy has that name, so no token is ever given the key
    state["rationale"]["current"] = {"key": key_id, "exchange_key": KeyPair(key).exchange_key}
