"""What a docstring says of a parameter becomes its description, and no text is lost."""

import re
from collections import Counter
from typing import Annotated

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mcpcore import Resource, Tool


def described(docstring, kind=Tool, **options):
    def find(path: str, depth: int = 1):
        pass

    find.__doc__ = docstring
    tool = kind(find, **options)
    properties = tool.input_schema.get("properties", {})
    return tool.description, {name: each["description"] for name, each in properties.items() if "description" in each}


BOTH = {"path": "Where to look.", "depth": "How far, in levels."}


@pytest.mark.parametrize(
    "section",
    [
        "Args:\n    path (str): Where to look.\n    depth (int, optional): How far,\n        in levels.",
        "Parameters:\n- path: Where to look.\n- depth: How far,\n  in levels.",
        "**Arguments:**\n\n  * `path`: Where to look.\n\n  * `depth`: How far, in levels.",
        "Args:\npath: Where to look.\ndepth: How far, in levels.",
        "Parameters\n----------\npath : str\n    Where to look.\ndepth : int, optional\n    How far,\n    in levels.",
        ":param str path: Where to look.\n:param depth: How far,\n    in levels.\n:type depth: int",
    ],
)
@pytest.mark.parametrize("rest", ["Then it stops.", "Returns:\n    A list.", "Returns\n-------\nlist", ":return: It."])
def test_each_style(section, rest):
    assert described(f"Find.\n\n{section}\n\n{rest}") == (f"Find.\n\n{rest}", BOTH)


def test_a_heading_inside_an_arguments_text_belongs_to_it():
    docstring = """Find.

    Args:
        path: Where to look.
            Examples:
            - a/b
            - c
        depth: How far.
    """
    assert described(docstring) == ("Find.", {"path": "Where to look. Examples:\n- a/b\n- c", "depth": "How far."})


def test_a_section_may_begin_on_the_first_line():
    assert described("Args:\n        path: Where to look.\n    ") == ("", {"path": "Where to look."})


def test_what_names_no_parameter_stays_in_the_description():
    docstring = "Find.\n\nArgs:\n    path: Where.\n    colour: Gone since.\n    Mind the gap."
    assert described(docstring) == ("Find.\n\nArgs:\n    colour: Gone since.\n    Mind the gap.", {"path": "Where."})


def test_parentheses_that_say_more_than_the_type_are_kept():
    assert described("Find.\nArgs:\n  depth (int, default: 1): How far.")[1] == {"depth": "How far. (int, default: 1)"}


def test_an_entry_stays_where_the_parameter_has_a_description_already():
    def find(path: Annotated[str, "A path."]):
        """Find.

        Args:
            path: It must exist.
        """

    assert Tool(find).description.endswith("path: It must exist.")
    assert Tool(find).input_schema["properties"]["path"]["description"] == "A path."


def test_entries_stay_where_no_arguments_are_listed_from_them():
    docstring = "Find.\n\nArgs:\n    path: Where."
    assert described(docstring, input_schema={"type": "object"})[0] == docstring
    assert described(docstring, Resource)[0] == docstring


STARTS = ["Args:", "Parameters", "----", "Returns:", "path: W", "- depth: W", "depth (W): W", ":param path: W", "W", ""]
STARTS += ["other: W", "path : W", ":type path: W", "W: W", "path (W: W", "path W: W", "depth (W) W: W"]


@given(st.lists(st.tuples(st.integers(0, 3), st.sampled_from(STARTS)), max_size=12))
def test_every_word_is_shown_exactly_once(lines):
    serial = iter(range(100))
    docstring = re.sub("W", lambda _: f"word{next(serial)}", "\n".join("  " * depth + text for depth, text in lines))
    prose, descriptions = described(docstring)
    shown = " ".join([prose, *descriptions.values()])
    assert Counter(re.findall(r"word\d+", shown)) == Counter(re.findall(r"word\d+", docstring))


@pytest.mark.parametrize(
    "example",
    [
        "A config looks like this:\n\n    parameters:\n      path: /tmp",
        "```\nargs:\n  path: /tmp\n```",
        "Example::\n\n    :param path: /tmp",
    ],
)
def test_an_example_is_not_taken_for_a_section(example):
    docstring = f"Find.\n\n{example}\n\nArgs:\n    path: Where to look."
    assert described(docstring) == (f"Find.\n\n{example}", {"path": "Where to look."})


def test_an_entry_keeps_the_lines_that_its_author_did_not_indent():
    docstring = "Find.\n\nArgs:\n    path: Where\n    to look:\n    - depth: first\n    depth: How far."
    assert described(docstring) == ("Find.", {"path": "Where to look:\n- depth: first", "depth": "How far."})


@pytest.mark.parametrize("docstring", [":param path: Where to look.", "\n    :param path: Where to look.\n    "])
def test_an_entry_moves_even_if_it_is_the_only_line(docstring):
    assert described(docstring) == ("", {"path": "Where to look."})
