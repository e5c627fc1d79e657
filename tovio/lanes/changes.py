"""Changes: commits with their provenance, where it is authentic."""

import json
from collections.abc import Callable, Iterator
from functools import cache, cached_property, lru_cache
from typing import Any, NamedTuple

from tovio.errors import TovioError, require_format
from tovio.git.objects import Commit, Entry, without_git_signature
from tovio.git.repository import Repository
from tovio.trust.branch import Trust
from tovio.trust.crypto import digest, random_id
from tovio.trust.tokens import Token, check_chain, parse_token, timestamp
from tovio.trust.trailers import read_signed, without_trailers

FORMAT = "tovio-change-v1"
FORMAT_1_1 = "tovio-change-v1.1"  # a human's commit that has `originals` or `renames`
CHANGE_ID_DIGITS = 12

_TEXT = {"type": "string"}
_TEXTS = {"type": "array", "items": _TEXT}
_MODE, _OID = {"type": "string", "pattern": "^[0-7]{5,6}$"}, {"type": "string", "pattern": "^[0-9a-f]{40,64}$"}
_SIDE = {"type": ["array", "null"], "prefixItems": [_MODE, _OID], "minItems": 2, "maxItems": 2}
_CONFLICT = {"type": "array", "prefixItems": [_TEXT, _TEXT, _SIDE, _SIDE, _SIDE], "minItems": 5, "maxItems": 5}
_PROPERTIES = {
    "change_id": {"type": "string", "pattern": f"^chg:[0-9a-f]{{{CHANGE_ID_DIGITS}}}$"},
    "chain": {"type": "array", "minItems": 1},
    "conflicts": {"type": "array", "items": _CONFLICT},
    "resolves": _TEXTS,
    "sealed_rationale": _TEXTS | {"minItems": 3, "maxItems": 3},
}
_FIELDS = {"required": ["change_id", "lane", "signer"], "properties": _PROPERTIES, "additionalProperties": _TEXT}
_ORIGINAL = {
    "type": "object",
    "required": ["id"],
    "properties": {"id": _OID, "trailers": _FIELDS | {"type": "object"}},
    "additionalProperties": _TEXTS,
}
_ADDED_IN_1_1 = {
    "originals": {"type": "array", "items": _ORIGINAL, "minItems": 1},
    "renames": {"type": "array", "items": _TEXTS | {"minItems": 2, "maxItems": 2}},
    "chain": False,
}
_SHAPES = {FORMAT: _FIELDS, FORMAT_1_1: _FIELDS | {"properties": _PROPERTIES | _ADDED_IN_1_1}}
_PROVENANCE = "model", "task", "prompt_hash", "session_id", "tool_manifest_hash"


@cache
def _shape_checker(version: str) -> Callable[[object], object]:
    from mcpcore.jsonschema import Validator

    return Validator(_SHAPES[version]).violations


class Original(NamedTuple):
    """A commit whose changes a carried commit holds. The human who carried it has verified it, and vouches for this."""

    ids: list[str]  # its own, and those of the commits that carried it before
    fields: dict[str, Any]
    chain: tuple[Token, ...]
    paths: list[str]  # what it changed, if it was made with plain git and has no chain
    before_revocation: list[str]  # the keys in its chain that were revoked only after it was made


class Conflict(NamedTuple):
    """A path that a merge could not settle. `ours` is the lane's side, which the tree keeps meanwhile."""

    path: str
    kind: str
    base: Entry | None
    ours: Entry | None
    theirs: Entry | None


class Change:
    """A commit. It has `fields` only if it is signed by an agent (then it has a `chain` too) or by a human.

    Otherwise `problem` says why not. A carried commit is signed by a human, and has `originals`; its `chain` and its
    provenance are those of the last agent among them.
    """

    def __init__(self, commit: Commit, trust: Trust) -> None:
        self.commit = commit
        self.fields: dict[str, Any] = {}
        self.chain: tuple[Token, ...] = ()
        self.originals: list[Original] = []
        self.signed_by = ""  # the DID of the agent or the human
        self.message = without_trailers(commit.message)
        try:
            self.problem = self._authenticate(trust)
        except TovioError as error:
            self.problem = f"cannot be authenticated: {error}"
        # A commit made with plain git has its id stand in.
        self.id: str = self.fields.get("change_id") or f"chg:{commit.oid[:CHANGE_ID_DIGITS]}"

    def _authenticate(self, trust: Trust) -> str | None:
        signed = read_signed(self.commit)
        if not signed:
            return "is not signed by TOVIO (if it is your own, name it with --accept)"
        fields = signed.fields
        if fields.get("format") != FORMAT:
            require_format(fields.get("format"), FORMAT_1_1)
        if _shape_checker(fields["format"])(fields):
            return "has malformed trailers"
        if chain := _chain_in(fields, trust):
            if not _agrees(fields, chain[-1]):
                return "has trailers that differ from its token"
            key = chain[-1].signing_key
        else:
            member = trust.state.humans.get(fields["signer"])
            key = member.signing_key if member else ""
            signed = signed._replace(covered=without_git_signature(signed.covered))
        if not signed.is_by(key):
            return "does not match its signature"
        originals = [_original(entry, trust) for entry in fields.get("originals", ()) if fields["format"] == FORMAT_1_1]
        if not all(_agrees(each.fields, each.chain[-1]) for each in originals if each.chain):
            return "has trailers that differ from its token"
        self.signed_by, self.originals, self.message = fields["signer"], originals, signed.message
        signed_ones = [each for each in originals if each.chain]
        for last in sorted(signed_ones, key=lambda each: each.fields["lane"] == fields["lane"])[-1:]:
            shown = "signer", "rationale", "sealed_rationale", *_PROVENANCE
            fields, chain = fields | {name: last.fields[name] for name in shown if name in last.fields}, last.chain
        self.fields, self.chain = fields, chain
        return None

    @property
    def original_ids(self) -> set[str]:
        """The change ids under which an agent first made its changes."""
        return {original.fields["change_id"] for original in self.originals if original.chain} or {self.id}

    @property
    def subject(self) -> str:
        return self.message.partition("\n")[0]

    @property
    def hash(self) -> str:
        return digest(self.commit.raw)

    def conflicts_on(self, lane: str) -> dict[str, Conflict]:
        """The conflicts that are open if this is the lane's tip. Each commit repeats those that it leaves open."""
        rows = self.fields.get("conflicts", ()) if self.fields.get("lane") == lane else ()
        return {path: Conflict(path, kind, *(s and Entry(*s) for s in sides)) for path, kind, *sides in rows}

    @cached_property
    def summary(self) -> dict[str, Any]:
        """What any token may know of the change: no path, and so no scope."""
        provenance, originals = None, [original.ids[0] for original in self.originals]
        if self.chain:
            provenance = {
                "agent": self.chain[-1].agent,
                "authorized_by": self.chain[0].authorized_by,
                "delegation_chain": [token.id for token in self.chain],
                **{k: self.fields.get(k) for k in _PROVENANCE},
                **({"carried_by": self.signed_by, "originals": originals} if originals else {}),
            }
        return {
            "change_id": self.id,
            "git_commit": self.commit.oid,
            "author": self.fields.get("signer") or self.commit.author,
            "message": self.message,
            "timestamp": timestamp(self.commit.time),
            "provenance": provenance,
        }


def _chain_in(fields: dict[str, Any], trust: Trust) -> tuple[Token, ...]:
    return _checked_chain(json.dumps(fields["chain"]), trust) if "chain" in fields else ()


@lru_cache(maxsize=64)  # every commit of a lane carries the same one
def _checked_chain(text: str, trust: Trust) -> tuple[Token, ...]:
    chain = tuple(map(parse_token, json.loads(text)))
    check_chain(chain, trust)
    return chain


def _agrees(fields: dict[str, Any], leaf: Token) -> bool:
    claimed = fields["signer"], fields["lane"], fields.get("model"), fields.get("task")
    return claimed == (leaf.agent, leaf.lane, leaf.model, leaf.task)


def _original(entry: dict[str, Any], trust: Trust) -> Original:
    ids, fields = [entry["id"], *entry.get("carried_as", ())], entry.get("trailers", {})
    return Original(ids, fields, _chain_in(fields, trust), entry.get("paths", []), entry.get("before_revocation", []))


def record(lane: str, signer: str, **fields: object) -> dict[str, object]:
    """The trailers of a new change."""
    change_id = f"chg:{random_id(CHANGE_ID_DIGITS // 2)}"
    return {"format": FORMAT, "change_id": change_id, "lane": lane, "signer": signer, **fields}


@lru_cache(maxsize=1024)
def read_change(repo: Repository, trust: Trust, oid: str) -> Change:
    return Change(repo.commit(oid), trust)


def history(repo: Repository, trust: Trust, oid: str | None) -> Iterator[Change]:
    """The commit and its first parents, newest first."""
    while oid:
        yield read_change(repo, trust, oid)
        oid = repo.first_parent(oid)


def find_change(repo: Repository, trust: Trust, name: str, *revisions: str) -> Change:
    """The change with this change id, `blake3:` hash or git id, among those that the revisions reach."""
    scheme, _, digits = name.strip().rpartition(":")

    def by_git_id(*options: str) -> Iterator[Change]:
        for oid in repo.git.lines("rev-list", *options, *revisions, "--"):
            if oid.startswith(digits):
                yield read_change(repo, trust, oid)

    def by_trailer(trailer: str) -> Iterator[Change]:
        for oid in repo.git.lines("rev-list", "--fixed-strings", f"--grep={trailer}", *revisions, "--"):
            change = read_change(repo, trust, oid)
            if any(known.startswith(f"{scheme}:{digits}") for known in (change.id, change.hash)):
                yield change

    searches = {
        "": [by_git_id()],
        "blake3": [by_trailer("Tovio-Signature: ")],
        # A search by trailer that finds nothing reads all of history, so recent plain commits are tried before it.
        "chg": [by_git_id("--max-count=500"), by_trailer(f"Tovio-Change-Id: chg:{digits}"), by_git_id()],
    }
    if revisions and len(digits) >= 6 and not digits.strip("0123456789abcdef"):
        for search in searches.get(scheme, ()):
            if change := next(search, None):
                return change
    raise TovioError("not-found", what="change", name=name[:100])
