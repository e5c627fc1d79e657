"""Whatever anyone may have written is read, or refused from the catalogue: never with another exception."""

import contextlib
import io
import json

from hypothesis import example, given, settings
from hypothesis import strategies as st

from tovio.agent.paging import position_of
from tovio.agent.permit import AgentPermit
from tovio.errors import TovioError
from tovio.git.objects import EXECUTABLE, FILE, SUBMODULE, SYMLINK, TREE, Entry, format_tree, parse_commit, parse_tree
from tovio.git.process import decode, encode
from tovio.lanes.changes import Change
from tovio.trust.sealing import seal_of
from tovio.trust.tokens import parse_presented
from tovio.trust.trailers import read_signed, sign_commit

values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=8) | st.sampled_from(["\ud800", "9999-12-31", "**"]),
    lambda inner: st.lists(inner, max_size=5) | st.dictionaries(st.text(max_size=3), inner, max_size=2),
    max_leaves=8,
)


def test_a_signed_commit_with_any_trailers_or_claims_is_read_without_a_crash(project):
    agent = project.hire("a", "**", can_delegate=True)
    child = project.connect(agent.call("issue_sub_token", name="c", scope=["**"])["token"])
    session, oid = child.session, child.commit({"x": "x"}, reasoning_summary="Why")["git_commit"]
    trust, honest = AgentPermit(session).trust, read_signed(session.repo.commit(oid)).fields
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


fragments = st.sampled_from(
    [b"tree ", b"parent ", b"author ", b"a" * 40, b"\n", b" <", b"> ", b"9" * 11, b"40000 ", b"\0"]
)


@given(st.lists(fragments | st.binary(max_size=4)).map(b"".join), st.sampled_from([b"", b"tree " + b"0" * 40 + b"\n"]))
@example(b"tree " + b"a" * 51, b"")
def test_any_object_is_read_as_a_commit_or_a_tree_without_a_crash(data, opening):
    assert format_tree(parse_tree(data, 20)).count(b"\0") <= data.count(b"\0")
    with contextlib.suppress(TovioError):
        commit = parse_commit("0" * 40, opening + data)
        assert all(map(bytes.fromhex, [commit.tree, *commit.parents])) and read_signed(commit) is None


def test_trees_are_written_and_read_as_git_does(project):
    repo = project.repository()
    names = st.lists(st.sampled_from([b"a", b".", b"0", b" ", b"\n", b"\xff", b"\xc3\xa9"]), min_size=1, max_size=3)
    oids = st.binary(min_size=20, max_size=20).map(bytes.hex)
    entries = st.builds(Entry, st.sampled_from([TREE, FILE, EXECUTABLE, SYMLINK, SUBMODULE]), oids)

    @settings(max_examples=40)
    @given(st.dictionaries(names.map(b"".join).map(decode), entries))
    def check(tree):
        kinds = {TREE: "tree", SUBMODULE: "commit"}
        rows = "".join(f"{mode} {kinds.get(mode, 'blob')} {oid}\t{name}\0" for name, (mode, oid) in tree.items())
        raw = repo.read(project.git("mktree", "-z", "--missing", stdin=encode(rows)))
        assert format_tree(tree) == raw and parse_tree(raw, 20) == tree

    check()


def test_a_reply_from_git_that_is_cut_off_anywhere_is_asked_for_again(project):
    repo, oid = project.repository(), project.tip("main:README.md")
    reply = f"{oid} blob 7\n# Shop\n\n".encode() * 2
    for length in range(0, len(reply), 7):
        with contextlib.closing(repo._reader._process.stdout) as pipe:
            repo._reader._process.stdout = cut_off = io.BytesIO(reply[:length])
            cut_off.fileno = pipe.fileno
            assert list(repo.read_many([oid, oid])) == [b"# Shop\n"] * 2
