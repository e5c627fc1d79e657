"""Files that YAML or JSON would misread, or refuse with no word of the cause."""

import json
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sovrium.loading import parse
from tests.sovrium.assistant import SAMPLE, judge
from tests.support import ROOT


@pytest.mark.parametrize(
    "text",
    ["name: shop\n---\n", "---\nname: shop\n---", "---\n---\nname: shop\n...\n", "name: shop\n---\n# end\n---\n"],
)
def test_an_empty_document_does_not_count(text):
    assert judge(text).valid


@pytest.mark.parametrize(
    ("text", "value"),
    [
        (r'"\ud83d\ude80 \uD83C\uDF89"', "🚀 🎉"),
        (r'"\\ud83d\\ude80 \\\ud83d\ude80"', "\\ud83d\\ude80 \\🚀"),
        (r"""['\ud83d\ude80', \ud83d\ude80, {"\ud83d\ude80": 1}]""", [r"\ud83d\ude80", r"\ud83d\ude80", {"🚀": 1}]),
    ],
)
def test_a_surrogate_pair_in_double_quotes_is_its_character(text, value):
    assert parse("a.yaml", text.encode()).value == value


@given(st.lists(st.text(st.sampled_from('\\ud83de80🚀"é '))))
def test_json_that_is_pasted_into_yaml_is_read_as_json_reads_it(texts):
    assert parse("a.yaml", json.dumps(texts).encode()).value == texts


@pytest.mark.parametrize(
    ("name", "text", "line", "words"),
    [
        ("app.yaml", "name: &app.name shop", 1, "anchor's name may have only these characters"),
        ("app.yaml", "name: a\ndescription: &app:name shop", 2, "anchor's name may have only these characters"),
        ("app.yaml", "name: a\nauth: &café\n  a: b", 2, "anchor's name may have only these characters"),
        ("app.yaml", 'name: a\ndescription: "\\ud83d"', 2, "half of a surrogate pair"),
        ("app.yaml", "name: a\ndescription: !include about.md", 2, "The YAML tag !include"),
        ("app.yaml", "name: a\ndescription: !hunter2 x", 2, "A YAML tag (a word after !)"),
        ("app.yaml", "name: a\ntables: !merge [a, b]", 2, "YAML tag"),
        ("app.yaml", "name: a\nauth: !!python/object:a.B {}", 2, "YAML tag"),
        ("app.yaml", "```yaml\nname: a\n```", 1, "Markdown code fence"),
        ("app.yaml", "Here it is:\n\n~~~\nname: a\n~~~", 3, "Markdown code fence"),
        ("app.json", '```json\n{"name": "a"}\n```', 1, "Markdown code fence"),
        ("app.yaml", "name: a\n<<<<<<< HEAD\nbadge: true\n=======\n>>>>>>> b", 2, "merge conflict"),
        ("app.yaml", "name: a\n// the tables\ntables: []", 2, "A comment in YAML starts with #"),
        ("app.json", '{\n// the name\n"name": "a"}', 2, "JSON has no comments"),
        ("app.json", '{"name": "a" /* it */}', 1, "JSON has no comments"),
        ("app.json", '{"name": "a",\n"tables": [1, ]}', 2, "no comma after the last item"),
        ("app.json", "{'name': 'a'}", 1, "straight double quotes"),
    ],
)
def test_a_slip_gives_one_finding_that_names_its_cause(name, text, line, words):
    (finding,) = judge(text, name).findings
    assert (finding.line, words in finding.message) == (line, True), finding.message


@pytest.mark.parametrize("verb", ["validate", "mcp"])
def test_a_pyyaml_without_libyaml_is_one_line_that_says_so(verb):
    program = "import sys; sys.modules['yaml._yaml'] = None; from sovrium.cli import main; sys.exit(main())"
    command = [sys.executable, "-c", program, verb, "--project", SAMPLE]
    done = subprocess.run(command, cwd=ROOT, input="", capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (1, "")
    assert done.stderr.splitlines()[-1].startswith("sovrium: This PyYAML was built without libyaml")
