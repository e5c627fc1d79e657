"""`tovio policy`: protecting paths, and rotating the keys that seal them."""

from __future__ import annotations

import shutil
from collections.abc import Collection, Iterable
from pathlib import Path

from mcpcore.enforcement import InvalidGlob, Prohibition
from tovio.aliases import Json
from tovio.errors import TovioError
from tovio.git.repository import Repository
from tovio.git.tree import printable
from tovio.gitfilter import attributes, gitattributes, hooks, worktree
from tovio.gitfilter.overrides import staged_override
from tovio.human.human import Human
from tovio.trust.branch import Trust
from tovio.trust.policy_keys import new_key, rotate_key
from tovio.trust.registry import check_globs, check_name
from tovio.trust.state import Policy, State


def add_policy(human: Human, name: str, globs: list[str], clearance: bool) -> Json:
    """Add a policy. If it exists with the same terms, this only seals the clear files that have come under it."""
    repo = human.repo
    check_name(name)
    if name not in human.trust.policies or human.trust.policies[name].globs != globs:
        _check_policy_globs(repo, globs)
    files = worktree.states(repo, [*human.trust.protected, *globs])
    with human.editing_trust(f"Add the policy {name}") as state:
        if name not in state.policies:
            if other := overlapping(globs, state.policies.values()):
                raise TovioError("policies-overlap", policy=name, other=other)
            state.policies[name] = Policy(name, globs, clearance, new_key(human.signer, state, name)[0])
        elif (state.policies[name].globs, state.policies[name].clearance) != (globs, clearance):
            raise TovioError("exists", what="policy", name=name)
    shutil.rmtree(repo.cache_directory, ignore_errors=True)  # it may hold names from files now protected
    result: Json = {"policy": name, "paths": globs, "clearance": clearance, "sealed": []}
    return result | protect_files(human, files) | _near_misses(human.trust, globs, files) | hooks.install(repo)


def protect_files(human: Human, before: dict[str, str] | None = None) -> Json:
    """Stages the policies' lines in `.gitattributes`, and a sealed version of each file that needs one."""
    repo, trust = human.repo, human.trust
    sealed = list(map(printable, worktree.seal_index(repo, trust, human.keyring, before)))
    notes = []
    if gitattributes.stage(repo, add=trust.protected):
        notes.append("A change to .gitattributes is staged: commit it, so that every clone refuses plaintext there.")
    if sealed:
        notes.append(
            "Sealed versions are staged: commit them. History still has the clear ones, if there were any, "
            "so change those secrets."
        )
    return ({"sealed": sealed} if sealed else {}) | ({"note": " ".join(notes)} if notes else {})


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
        if "/" not in (bare := glob.replace("\\", "/").rstrip("/")) and bare not in ("**", ".", ""):
            problem = f"`{glob}` is ambiguous. Write `/{glob}` for the root alone, or `**/{glob}` for every directory."
            raise TovioError("bad-arguments", problem=problem)
    attributes.lines_for(globs)
    refuse_overrides(repo, globs)


def refuse_overrides(repo: Repository, globs: Collection[str]) -> None:
    if problem := staged_override(repo, globs):
        raise TovioError("bad-arguments", problem=problem)


def _near_misses(trust: Trust, globs: list[str], files: Collection[str]) -> Json:
    """Files that were probably meant: from a subdirectory, or by a shell's expansion."""
    unanchored = Prohibition([f"**/{glob}" for glob in globs if len(glob) < 500 and glob[0] != "/"])
    if missed := [printable(path) for path in files if unanchored.match(path) and not trust.policy_for(path)]:
        warning = "A glob starts at the repository's root, so these stay in clear. `**/NAME` is NAME in any directory."
        return {"not_covered": missed, "warning": warning}
    if all(glob in files for glob in globs):
        return {
            "warning": "Only these files are covered, not new ones beside them. Quote a glob, or the shell expands it."
        }
    return {}


def overlapping(globs: list[str], policies: Iterable[Policy]) -> str | None:
    """A policy under which some of these paths could fall."""
    paths = Prohibition(globs)
    return next((policy.name for policy in policies if paths.overlaps(Prohibition(policy.globs))), None)


def remove_policy(human: Human, name: str) -> Json:
    with human.editing_trust(f"Remove the policy {name}") as state:
        globs = _policy(state, name).globs
        state.retired.update(dict.fromkeys(globs, name))
        del state.policies[name]
    note = "Its files stay sealed until they next change; then they are stored in clear."
    if gitattributes.stage(human.repo, remove=globs):
        note += " A change to .gitattributes is staged: commit it."
    return {"removed": name, "note": note}


def rotate_policy(human: Human, name: str) -> Json:
    with human.editing_trust(f"Rotate the key of the policy {name}") as state:
        rotate_key(human.signer, state, _policy(state, name).name)
    return {"policy": name, "key": state.policies[name].key}


def list_policies(human: Human) -> Json:
    policies = human.trust.policies.values()
    return {"policies": [{"name": p.name, "paths": p.globs, "clearance": p.clearance, "key": p.key} for p in policies]}


def _policy(state: State, name: str) -> Policy:
    if name not in state.policies:
        raise TovioError("not-found", what="policy", name=name)
    return state.policies[name]
