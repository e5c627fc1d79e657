"""Capability tokens: what they say, how they are signed, and when a chain of them is sound. No I/O."""

import json
import os
import re
import time
from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple, Self

from mcpcore.enforcement import Grant
from tovio.errors import TovioError
from tovio.trust.branch import Trust
from tovio.trust.crypto import KeyPair, canonical, is_signed
from tovio.trust.operations import DELEGATE

FORMAT = "tovio-capability-v1"
FORMAT_WITH_READ_SCOPE = "tovio-capability-v1.1"
LANE_PREFIX = "agent/"
MAX_LANE_LENGTH = 200
MAX_TEXT_LENGTH = 4000

NAME = re.compile(r"(?!.*\.\.|.*\.lock\Z)[A-Za-z0-9]([A-Za-z0-9._-]{0,62}[A-Za-z0-9])?")
_SECRET = re.compile(r"cap_[0-9a-z]{32}")
_SECRET_ALPHABET = "0123456789abcdefghjkmnpqrstvwxyz"


class Token(NamedTuple):
    """The public half of a token. Its holder has the secret from which both of its keys derive."""

    version: str
    id: str
    agent: str
    signing_key: str
    exchange_key: str
    authorized_by: str  # the human at the root of the chain
    parent: str | None  # the signing key of the token that issued this one
    scope: list[str]
    lane: str
    base: str
    allowed_ops: list[str]
    denied_ops: list[str]
    can_issue_sub_tokens: bool
    secret_clearance: bool
    grants: list[str]  # names of policies
    model: str | None
    task: str | None
    issued_at: str
    expires_at: str
    signature: str
    read_scope: list[str] = []  # noqa: RUF012 (a token is never changed in place)

    @property
    def name(self) -> str:
        return self.lane.removeprefix(LANE_PREFIX)

    def as_grant(self, *, revoked: bool = False) -> Grant:
        return Grant(
            self.scope,
            read_scope=self.read_scope,
            allow=self.allowed_ops,
            deny=self.denied_ops + [DELEGATE] * (not self.can_issue_sub_tokens),
            privileges=[f"key:{policy}" for policy in self.grants] + ["clearance"] * self.secret_clearance,
            expires_at=seconds_of(self.expires_at),
            revoked=revoked,
        )

    def signed_by(self, issuer: KeyPair) -> Self:
        token = self._replace(version=FORMAT_WITH_READ_SCOPE if self.read_scope else FORMAT)
        return token._replace(signature=issuer.sign(FORMAT, token._claims()))

    def is_signed_by(self, signing_key: str) -> bool:
        return is_signed(signing_key, FORMAT, self._claims(), self.signature)

    def as_json(self) -> dict[str, Any]:
        """The form in which the token is signed and stored. It has `read_scope` only if that is not empty."""
        return {name: value for name, value in self._asdict().items() if value or name != "read_scope"}

    def _claims(self) -> bytes:
        return canonical({**self.as_json(), "signature": None}).encode()


def parse_token(value: Any) -> Token:
    """A token from JSON that anyone may have written."""
    if isinstance(value, dict) and value.get("version") not in (FORMAT, FORMAT_WITH_READ_SCOPE):
        raise invalid(f"has the version `{str(value.get('version'))[:80]}`, not `{FORMAT}`")
    try:
        token = Token(**value)
        if all(map(_is_a, token, Token.__annotations__.values())) and token.as_grant():
            return token
    except (TypeError, ValueError):
        pass
    raise invalid("is malformed")


def _is_a(value: object, kind: Any) -> bool:
    if kind == list[str]:
        return isinstance(value, list) and all(isinstance(item, str) for item in value)
    return isinstance(value, kind)


def check_chain(chain: Sequence[Token], trust: Trust) -> None:
    """Each token is signed by the one before it, which may delegate, and the first by someone who is or was a human.

    Narrowing needs no check here, since a permit allows only what every token of the chain does.
    """
    human = trust.state.humans.get(chain[0].authorized_by)
    if not human or chain[0].parent:
        raise invalid("is not rooted in one of this repository's humans")
    issuer: Token | None = None
    for token in chain:
        if not token.is_signed_by(issuer.signing_key if issuer else human.signing_key):
            raise invalid("is wrongly signed")
        prefix = f"{issuer.lane}+" if issuer else LANE_PREFIX
        is_named = token.lane.startswith(prefix) and NAME.fullmatch(token.lane.removeprefix(prefix))
        if not is_named or token.agent != agent_did(token.lane):
            raise invalid("names a lane that its issuer cannot give")
        if issuer:
            descent = issuer.signing_key, issuer.lane, issuer.authorized_by
            if (token.parent, token.base, token.authorized_by) != descent:
                raise invalid("does not derive from the token before it")
            if DELEGATE not in issuer.as_grant().operations:
                raise invalid("was issued by a token that may not delegate")
        issuer = token


def invalid(problem: str) -> TovioError:
    return TovioError("invalid-token", problem=problem)


def agent_did(lane: str) -> str:
    return f"did:tovio:{lane}"


def lane_named(name: str) -> str:
    """A lane's branch, from that or from its agent's name."""
    if not all(map(NAME.fullmatch, name.removeprefix(LANE_PREFIX).split("+"))):
        raise TovioError("not-found", what="agent or lane", name=name)
    return LANE_PREFIX + name.removeprefix(LANE_PREFIX)


def is_within(lane: str, ancestor: str) -> bool:
    """Whether the lane is that one, or belongs to a sub-agent of it at any depth."""
    return f"{lane}+".startswith(f"{ancestor}+")


def new_secret() -> str:
    return "cap_" + "".join(_SECRET_ALPHABET[byte % 32] for byte in os.urandom(32))


def as_leaf(secret: str, token: Token) -> str:
    """What a sub-agent is given: its signed token and its secret, as hex."""
    return canonical({"secret": secret, "token": token.as_json()}).encode().hex()


def parse_presented(text: str) -> tuple[KeyPair, Token | None]:
    """The holder's keys, from either form of a token, and the signed leaf if it came with one."""
    secret, leaf = text.strip(), None
    try:
        if not secret.startswith("cap_"):
            stored = json.loads(bytes.fromhex(secret))
            secret, leaf = stored["secret"], parse_token(stored["token"])
        if _SECRET.fullmatch(secret):
            return KeyPair(secret.encode()), leaf
    except (ValueError, KeyError, TypeError, RecursionError):
        pass
    raise invalid("is malformed")


def timestamp(seconds: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


def seconds_of(text: str) -> float:
    return datetime.fromisoformat(text).timestamp()
