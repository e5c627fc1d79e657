"""Taking a write out of a file that has been edited since, among lines that look alike."""

import copy

import yaml
from hypothesis import given
from hypothesis import strategies as st

from sovrium.editing.revert import revert

ITEMS = [{"type": "text", "id": number, "required": True, "props": {"size": 1}} for number in range(6)]
EDITS = st.sampled_from(["add before", "add after", "remove", "set", "unset"])


def text(edits):
    """The items, with an edit at some positions."""
    items = []
    for position, item in enumerate(copy.deepcopy(ITEMS)):
        new = copy.deepcopy(item) | {"id": position + 10}
        items += {
            None: [item],
            "add before": [new, item],
            "add after": [item, new],
            "remove": [],
            "set": [item | {"required": False}],
            "unset": [{key: item[key] for key in ("type", "id", "props")}],
        }[edits.get(position)]
    return yaml.safe_dump({"items": items}, sort_keys=False).encode()


@given(st.permutations(range(6)), EDITS, EDITS)
def test_the_write_goes_and_an_edit_of_another_item_stays(positions, by_tool, by_hand):
    one, other = positions[:2]
    result = revert("a.yaml", text({}), text({one: by_tool}), text({one: by_tool, other: by_hand}))
    if by_tool == "remove" and abs(one - other) == 1:  # an item added in its place may come before or after it
        assert sorted(result.split(b"- ")) == sorted(text({other: by_hand}).split(b"- "))
    else:
        assert result == text({other: by_hand})


def test_a_write_of_many_lines_is_taken_out_from_between_edits_by_hand():
    def lines(by_tool, by_hand):
        return "".join(f"a{n}: {by_tool}\nb{n}: 0\nc{n}: {by_hand}\nd{n}: 0\n" for n in range(1000)).encode()

    assert revert("a.yaml", lines(0, 0), lines(1, 0), lines(1, 2)) == lines(0, 2)
