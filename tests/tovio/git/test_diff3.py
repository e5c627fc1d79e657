"""The diff and the three-way merge of texts, held against git's."""

import random
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tovio.git import diff3

pytestmark = pytest.mark.slow

texts = st.lists(st.sampled_from([b"a\n", b"b\n", b"c\r\n", b"\n", b"d\re\n"]), max_size=12)
endings = st.sampled_from([b"", b"no newline"])


@st.composite
def edited(draw, base, mark):
    """The base with lines deleted, replaced and inserted. New lines are unique, but both sides may add the same."""
    result = []
    for number, line in enumerate([*base, None]):
        action = draw(st.sampled_from(["keep"] * 5 + ["delete", "replace", "insert", "same", "both"]))
        result += [b"same %d\n" % number] * (action in ("same", "both"))
        result += [b"%s %d\n" % (mark, number)] * (action in ("replace", "insert", "both"))
        result += [line] * (line is not None and action not in ("delete", "replace"))
    return result


def keeping(side, *versions):
    pieces = diff3.merge(*map(b"".join, versions))
    return diff3.join(pieces, [getattr(region, side) for region in diff3.regions_of(pieces)])


@settings(max_examples=200)
@given(st.data(), st.integers(0, 14))
def test_one_side_in_every_region_is_what_git_merge_file_gives(tmp_path_factory, data, size):
    base = [b"base %d\n" % number for number in range(size)]
    versions = {"ours": data.draw(edited(base, b"ours")), "base": base, "theirs": data.draw(edited(base, b"theirs"))}
    folder = tmp_path_factory.getbasetemp()
    for name, version in versions.items():
        (folder / name).write_bytes(b"".join(version))
    for side in "ours", "theirs":
        merged = subprocess.run(
            ["git", "merge-file", "-p", f"--{side}", *versions], cwd=folder, capture_output=True, check=True
        )
        assert keeping(side, base, versions["ours"], versions["theirs"]) == merged.stdout


@settings(max_examples=500)
@given(st.data(), texts, endings)
def test_no_added_line_is_lost_outside_a_conflict(data, base, ending):
    ours, theirs = (
        [*data.draw(st.one_of(edited(base, mark), texts)), data.draw(endings)] for mark in (b"ours", b"theirs")
    )
    base = [*base, ending]
    for side, version in ("ours", ours), ("theirs", theirs):
        old, new = diff3.split(b"".join(base)), diff3.split(b"".join(version))
        added = [line for hunk in diff3.hunks(old, new) for line in new[hunk.new_start : hunk.new_stop]]
        assert set(new) - set(old) <= set(added)
        merged = iter(diff3.split(keeping(side, base, ours, theirs)))
        assert all(line in merged for line in added)  # each of them, in order
    assert keeping("theirs", base, ours, base) == keeping("theirs", base, ours, ours) == b"".join(ours)


@settings(max_examples=500)
@given(texts, texts)
def test_hunks_turn_the_old_text_into_the_new(old, new):
    result = list(old)
    for hunk in reversed(diff3.hunks(old, new)):
        result[hunk.start : hunk.stop] = new[hunk.new_start : hunk.new_stop]
    assert result == new


def test_a_long_text_with_no_unique_line_still_gets_small_hunks_and_noise_gets_one():
    chance = random.Random(0)
    old, noise = ([chance.choice([b"0\n", b"1\n", b"2\n"]) for _ in range(50_000)] for _ in range(2))
    new = old[:100] + old[101:40_000] + [b"1\n"] + old[40_000:]
    assert sum(h.stop - h.start + h.new_stop - h.new_start for h in diff3.hunks(old, new)) == 2
    assert len(diff3.hunks(old, noise)) == 1


@pytest.mark.parametrize("is_deletion", [False, True])
def test_an_edit_that_both_sides_made_among_equal_lines_is_made_once(is_deletion):
    before, after = (b"x\nx\nx\n", b"x\nx\n") if is_deletion else (b"x\n", b"x\nx\n")
    base, ours, theirs = b"a\nb\n" + before, b"a\nb\n" + after, b"b\na\nb\n" + after
    assert b"".join(diff3.merge(base, ours, theirs)) == theirs
