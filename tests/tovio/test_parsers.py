"""Whatever anyone may have written is read, or refused from the catalogue: never with another exception."""

import contextlib
import json

from hypothesis import given, settings
from hypothesis import strategies as st

from tovio.core.changes import Change
from tovio.core.objects import parse_commit
from tovio.core.paging import position_of
from tovio.core.sealing import seal_of
from tovio.core.tokens import parse_presented
from tovio.core.trailers import read_signed, sign_commit
from tovio.errors import TovioError

values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=8) | st.sampled_from(["\ud800", "9999-12-31", "**"]),
    lambda inner: st.lists(inner, max_size=5) | st.dictionaries(st.text(max_size=3), inner, max_size=2),
    max_leaves=8,
)


def test_a_signed_commit_with_any_trailers_or_claims_is_read_without_a_crash(project):
    agent = project.hire("a", "**", can_delegate=True)
    child = project.connect(agent.call("issue_sub_token", name="c", scope=["**"])["token"])
    session, oid = child.session, child.commit({"x": "x"}, reasoning_summary="Why")["git_commit"]
    trust, honest = session.permit().trust, read_signed(session.repo.commit(oid)).fields
    root, leaf = session.tokens.tokens
    names = [*honest, "conflicts", "resolves", "sealed_rationale"]

    @settings(max_examples=300)
    @given(
        st.dictionaries(st.sampled_from(names), values, max_size=2),
        st.dictionaries(st.sampled_from(leaf._fields), values, max_size=1),
        st.text(),
    )
    def check(fields, claims, message):
        token = leaf._replace(**claims).signed_by(agent.session.keys)._asdict()
        trailers = honest | {"chain": [root._asdict(), token]} | fields
        raw = sign_commit(session.keys, "a", "a", "0" * 40, [], message, trailers)
        signed = read_signed(parse_commit(oid, raw))
        assert signed.message == message.strip()
        assert all(signed.fields[k] == v for k, v in trailers.items() if v and isinstance(v, str | list))
        change = Change(parse_commit(oid, raw), trust)
        assert json.dumps([change.summary, change.conflicts_on(leaf.lane)]) and bool(change.problem) != bool(
            change.fields
        )
        with contextlib.suppress(TovioError):
            parse_presented(json.dumps({"secret": fields.get("lane"), "token": token}).encode().hex())

    check()


@given(st.binary(max_size=60), st.text(max_size=20))
def test_any_blob_cursor_or_token_is_read_without_a_crash(data, text):
    for read, given_value in (seal_of, b"\0tovio-sealed-" + data), (position_of, text), (parse_presented, data.hex()):
        with contextlib.suppress(TovioError):
            read(given_value)
