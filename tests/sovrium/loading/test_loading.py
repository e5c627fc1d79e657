"""YAML, JSON and TypeScript files, as people save them and as they break them, and the `$ref`s between them."""

import json
import os
import unicodedata

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from sovrium.loading import Unreadable, load, parse, typescript
from sovrium.project import _PROTECTED, Project
from tests.sovrium.assistant import SAMPLE, Desk, files_of, fill, judge

ANYTHING = "name: crm\ncomponents: [{name: a, type: text, props: {a: %s}}]"  # a place for any value
INFINITY = float("inf")
JSON_VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-(2**70), 2**70)
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text(),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.text(), inner, max_size=4),
)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        (
            "[no, on, Off, y, 12:30, 2024-01-15, 1_000, 0b11, =, tRue, <<]",
            ["no", "on", "Off", "y", "12:30", "2024-01-15", "1_000", "0b11", "=", "tRue", "<<"],
        ),
        ("%YAML 1.1\n---\non: yes", {"on": "yes"}),
        ("%YAML 1.2\n---\n[true, False, NULL, ~, '~', '1']", [True, False, None, None, "~", "1"]),
        ("[010, 0o10, 1e3, 0x1F, +1, .5, 1., 1.0, -.inf]", [10, 8, 1000, 31, 1, 0.5, 1, 1, -INFINITY]),
        ("9" * 5000, INFINITY),
        ("{1: a, true: b, null: c, 010: d}", {"1": "a", "true": "b", "null": "c", "10": "d"}),
        ("[!!str 1, !!int '2', !!binary aGk=, ! 4]", ["1", 2, "aGk=", "4"]),
        (
            "- &a {x: 1, y: 1}\n- &b {y: 2, z: 2}\n- {x: 0, <<: [*a, *b]}",
            [{"x": 1, "y": 1}, {"y": 2, "z": 2}, {"x": 0, "y": 1, "z": 2}],
        ),
        ("[&a 1, &a 2, *a, {'<<': 3}]", [1, 2, 2, {"<<": 3}]),
        ("a\n---\nb", ["a", "b"]),
        ("- a\u2028b\n- |\n  c\x85d", ["a\u2028b", "c\x85d"]),
        ("a: |\n  b\n  \t\n  c", {"a": "b\n\t\nc"}),
        ("# nothing", None),
    ],
    ids=lambda case: str(case)[:30],
)
def test_yaml_is_read_as_version_1_2(text, value):
    assert repr(parse("a.yaml", text.encode()).value) == repr(value)


@given(JSON_VALUES, st.sampled_from([None, 2, "\t"]), st.booleans())
def test_json_is_read_as_json_reads_it(value, indent, ensure_ascii):
    assert parse("a.json", json.dumps(value, indent=indent, ensure_ascii=ensure_ascii).encode()).value == value


@settings(max_examples=400)
@given(st.binary() | st.text("ab1 \t\n-:,[]{}&*!|>'\"#?<%\\é").map(str.encode), st.sampled_from(["a.yaml", "a.json"]))
def test_any_bytes_give_a_value_or_a_position(data, name):
    try:
        json.dumps(parse(name, data).value)
    except Unreadable as error:
        assert min(error.position) >= 1


SAVINGS = {
    "BOM": lambda text: text.encode("utf-8-sig"),
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "PowerShell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "UTF-16 BE": lambda text: ("\ufeff" + text).encode("utf-16-be"),
    "document markers": lambda text: f"---\n{text}...\n",
    "no last newline": str.rstrip,
    "trailing blanks": lambda text: text.replace("\n", " \t\n"),
    "four spaces": lambda text: yaml.safe_dump(yaml.safe_load(text), indent=4, sort_keys=False, allow_unicode=True),
    "all quoted": lambda text: yaml.safe_dump(yaml.safe_load(text), default_style='"'),
    "JSON with tabs": lambda text: json.dumps(yaml.safe_load(text), indent="\t", ensure_ascii=False),
}


@pytest.mark.parametrize("save", SAVINGS.values(), ids=SAVINGS)
def test_a_config_as_people_save_it_reads_as_the_clean_one(desk, save):
    files = {name: text.replace("Pipeline", "Opportunités 日本 😀") for name, text in files_of(SAMPLE).items()}
    clean = desk.on(files).ask("read")["config"]
    assert clean["pages"][1]["meta"]["title"] == "Opportunités 日本 😀"
    assert desk.on({name: save(text) for name, text in files.items()}).ask("read")["config"] == clean
    assert desk.ask("validate") == {"valid": True, "findings": [], "notices": []}


@pytest.mark.parametrize(
    ("name", "content", "line", "cause"),
    [
        ("a.yaml", "strategies:\n\t- type: magicLink", 2, "tabs"),
        ("a.yaml", "é: 😀😀\nb:\n  c: 1\n\td: 2", 4, "tabs"),
        ("a.yaml", "a: 1\nfiles: **/*.py", 2, "starts with *"),
        ("a.yaml", "a: 1\nb: *nowhere", 2, "names no anchor"),
        ("a.yaml", "a: &self [*self]", 1, "names no anchor"),
        ("a.yaml", "a: 1\nto: {{trigger.email}}", 2, "starts with {{"),
        ("a.yaml", "subject: Won: a deal", 1, "holds ': '"),
        ("a.yaml", "a: 'open\nb: 2\nc: 3", 1, "never closed"),
        ("a.yaml", 'path: "C:\\data"', 1, "backslash"),
        ("a.yaml", "a: 1\nb 2\nc: 3", 2, "colon"),
        ("a.yaml", "a:\xa01\nb: 2", 2, "no-break space"),
        ("a.yaml", "a: 1\n<<: 2", 2, "merge key"),
        ("a.yaml", "a: é\nb: \x07", 2, "control characters"),
        ("a.yaml", "a: 1\nb: café".encode("cp1252"), 2, "Save it as UTF-8"),
        ("a.json", '{\n"a": 1, // no\n}', 2, "Invalid JSON"),
        ("a.json", '{\n"a":\nNaN}', 3, "NaN"),
        ("a.json", "", 1, "Invalid JSON"),
    ],
)
def test_a_file_that_does_not_parse_gives_one_finding_with_file_line_and_cause(desk, name, content, line, cause):
    finding = desk.on({"app.yaml": f"name: crm\nauth: {{$ref: {name}}}", name: content}).only_finding()
    assert (finding["path"], finding["sourceFile"], finding["line"]) == ("auth", name, line)
    assert cause in finding["message"]
    assert desk.ask("read")["findings"] == [finding]


@pytest.mark.parametrize(
    ("name", "content"), [("a.yaml", "full: true\nfull: false"), ("a.json", '{"full": true,\n"full": false}')]
)
def test_of_duplicate_keys_the_last_wins_with_a_notice(desk, name, content):
    desk.on({"app.yaml": f"name: crm\nllms: {{$ref: {name}}}", name: content})
    assert desk.ask("read")["config"]["llms"] == {"full": False}
    (notice,) = desk.ask("validate")["notices"]
    assert notice.startswith("duplicate-key: The key 'full'")
    assert notice.endswith(f"({name}:2:1)")


def test_a_ref_stands_anywhere_starts_from_its_own_file_and_may_be_used_twice(desk):
    files = {
        "app.yaml": ANYTHING % "[$ref: a/one.yml, {$ref: './a/../two [x].json'}, $ref: a\\empty.yaml]",
        "a/one.yml": "deep: {$ref: '../two [x].json'}\nkept: {$ref: name, vars: {}}",
        "two [x].json": "[2]",
        "a/empty.yaml": "",
    }
    answer = desk.on(files).ask("read")
    assert answer["config"]["components"][0]["props"]["a"] == [
        {"deep": [2], "kept": {"$ref": "name", "vars": {}}},
        [2],
        None,
    ]
    assert answer["files"] == [str(desk.folder.resolve() / name) for name in files]


def test_a_ref_finds_a_name_in_the_other_unicode_form(desk):
    files = {"app.yaml": "$ref: café.yaml", unicodedata.normalize("NFD", "café.yaml"): "name: found"}
    assert desk.on(files).ask("read")["config"] == {"name": "found"}


@pytest.mark.parametrize(
    ("reference", "cause", "escapes"),
    [
        ("missing.yaml", "does not exist", False),
        ("app.yaml", "cycle: app.yaml -> app.yaml", False),
        ("again/again/app.yaml", "cycle", False),
        ("inside.yaml#/llms", "no fragment", False),
        ("app.ts", "must name a .yaml", False),
        ("https://example.com/a.yaml", "not a URL", False),
        ("a\0.yaml", "control character", False),
        ("pipe.yaml", "not a regular file", False),
        ("folder.yaml", "not a regular file", False),
        ("n" * 300 + ".yaml", "cannot be read", False),
        ("../crm-old/a.yaml", "outside the project", True),
        ("out/a.yaml", "outside the project", True),
        ("link.yaml", "outside the project", True),
        (".ENV.yaml", "protected location, .env", True),
        ("sub/.Git./x.yaml", "protected location, .git/", True),
        ("hidden.yaml", "protected location, .claude/", True),
        (".git/back.yaml", "protected location, .git/", True),
        (".mcp.json", "protected location", True),
        ("my [data]/a.yaml", "the data directory", True),
        ("run/status.json", "the lock directory", True),
    ],
    ids=lambda case: str(case)[:20],
)
def test_a_ref_that_cannot_or_may_not_be_followed_is_a_finding_and_is_not_read(tmp_path, reference, cause, escapes):
    files = {f"crm/{name}": "{}" for name in ("inside.yaml", ".ENV.yaml", ".claude/a.yaml", ".git/x", "folder.yaml/x")}
    files |= {"crm-old/a.yaml": "{}", "crm/app.yaml": f"name: crm\nllms:\n  $ref: {json.dumps(reference)}"}
    folder = fill(tmp_path, files) / "crm"
    links = {"out": "../crm-old", "link.yaml": "../crm-old/a.yaml", "hidden.yaml": ".claude/a.yaml", "again": "."}
    for name, target in (links | {".git/back.yaml": "../inside.yaml"}).items():
        (folder / name).symlink_to(target)
    os.mkfifo(folder / "pipe.yaml")
    config = load(Project(folder, {"SOVRIUM_DATA_DIR": "my [data]", "SOVRIUM_LOCK_DIR": "run"}))
    (finding,) = config.findings
    assert (finding.place, finding.escapes) == ("app.yaml:3:3", escapes)
    assert cause in finding.message
    assert [file.name for file in config.files] == ["app.yaml"]


def test_a_root_file_that_links_to_a_protected_location_is_not_read(desk):
    desk.on({".env": "name: crm"})
    (desk.folder / "app.yaml").symlink_to(".env")
    assert "protected location" in desk.only_finding()["message"]


def test_an_overlay_reaches_a_file_that_is_included_through_a_link(tmp_path):
    fill(tmp_path, {"app.yaml": "$ref: link.yaml", "real.yaml": "name: old"})
    (tmp_path / "link.yaml").symlink_to("real.yaml")
    assert load(Project(tmp_path), {"real.yaml": b"name: new"}).document == {"name": "new"}
    assert load(Project(tmp_path)).document == {"name": "old"}


def test_a_broken_file_does_not_hide_the_faults_of_the_others(desk):
    files = files_of(SAMPLE) | {"tables/companies.yaml": "name: ["}
    files["pages/header.yaml"] = files["pages/header.yaml"].replace("element", "elemnt")
    findings = desk.on(files).ask("validate")["findings"]
    assert [finding["sourceFile"] for finding in findings] == ["tables/companies.yaml", "pages/header.yaml"]


def test_a_broken_file_that_is_included_twice_gives_one_finding(desk):
    assert (
        desk.on(files_of(SAMPLE) | {"pages/header.yaml": "type: ["}).only_finding()["sourceFile"] == "pages/header.yaml"
    )


LIMITS = {
    "aliases": ({"0.yaml": "- &a0 x\n" + "".join(f"- &a{n + 1} [{f'*a{n}, ' * 10}]\n" for n in range(9))}, "16 MB"),
    "refs": ({f"{n}.yaml": f"- $ref: {n + 1}.yaml\n" * 10 for n in range(9)} | {"9.yaml": "x"}, "16 MB"),
    "long aliases": ({"0.yaml": f"[&a {'x' * 10**6}{', *a' * 100}]"}, "16 MB"),
    "YAML depth": ({"0.yaml": "[" * 10**5}, "100 levels"),
    "JSON depth": ({"0.yaml": "$ref: a.json", "a.json": "[" * 10**5}, "100 levels"),
    "alias depth": ({"0.yaml": "- &a0 x\n" + "".join(f"- &a{n + 1} [*a{n}]\n" for n in range(200))}, "100 levels"),
    "ref depth": ({f"{n}.yaml": f"[[[[$ref: {n + 1}.yaml]]]]" for n in range(30)} | {"30.yaml": "x"}, "100 levels"),
    "ref chain": ({f"{n}.yaml": f"$ref: {n + 1}.yaml" for n in range(150)}, "limit of"),
    "many large files": (
        {"0.yaml": [{"$ref": f"{n}.yaml"} for n in "abcd"]} | {f"{n}.yaml": b"#" * (6 << 20) for n in "abcd"},
        "for a whole config",
    ),
    "files": (
        {"0.yaml": [{"$ref": f"{n}.json"} for n in range(5001)]} | {f"{n}.json": "1" for n in range(5001)},
        "5000",
    ),
    "file size": ({"0.yaml": b"#" * (9 << 20)}, "8 MB"),
}


@pytest.mark.parametrize(("files", "limit"), LIMITS.values(), ids=LIMITS)
def test_input_past_a_limit_gives_a_finding_that_names_it(desk, files, limit):
    assert limit in desk.on({"app.yaml": ANYTHING % "{$ref: 0.yaml}", **files}).only_finding()["message"]


WITHIN_LIMITS = {
    "aliases": {"0.yaml": f"[&a {'x' * 10**6}{', *a' * 15}]"},
    "depth": {"0.yaml": "[" * 96 + "]" * 96},
    "ref chain": {f"{n}.yaml": f"$ref: {n + 1}.yaml" for n in range(98)} | {"98.yaml": "x"},
    "files": {"0.yaml": [{"$ref": f"{n}.json"} for n in range(4998)]} | {f"{n}.json": "1" for n in range(4998)},
    "file size": {"0.yaml": b"1 " + b"#" * ((8 << 20) - 2)},
}


@pytest.mark.parametrize("files", WITHIN_LIMITS.values(), ids=WITHIN_LIMITS)
def test_input_just_within_a_limit_is_valid(desk, files):
    assert desk.on({"app.yaml": ANYTHING % "{$ref: 0.yaml}", **files}).ask("validate")["valid"]


def test_components_nested_up_to_the_limit_are_judged_and_read(desk):
    component = {"type": "txet"}
    for _ in range(47):
        component = {"type": "container", "children": [component]}
    desk.on(json.dumps({"name": "crm", "pages": [{"name": "a", "path": "/", "components": [component]}]}))
    assert "Did you mean 'text'?" in desk.only_finding()["message"]
    assert "txet" in json.dumps(desk.ask("read"))


def test_a_config_that_is_no_mapping_is_told_so():
    assert judge("").findings[0].message.startswith("Expected a mapping (object) for the config, but found null")


@pytest.fixture(scope="module")
def node_desk(tmp_path_factory, node_bin):
    with Desk(tmp_path_factory.mktemp("typescript") / "my app #1", env={"PATH": node_bin}) as desk:
        yield desk


def test_app_ts_is_evaluated_with_its_imports_and_what_it_prints_stays_out_of_the_stream(node_desk):
    app = """
        import type { AppConfig } from "sovrium";
        import { description } from "./parts/text";
        console.log("noise"); console.error("noise"); setInterval(() => {}, 1000);
        export default { name: "crm", description, scripts: { config: { $ref: "kept.yaml" } } } satisfies AppConfig;
    """
    node_desk.on({"app.ts": app, "parts/text.ts": "export const description: string = 'café';"})
    assert node_desk.ask("read")["config"] == {
        "name": "crm",
        "description": "café",
        "scripts": {"config": {"$ref": "***"}},
    }
    assert "noise" not in node_desk.stderr
    (node_desk.folder / "parts/text.ts").write_text("export const description = 1;")
    finding = node_desk.only_finding()
    assert (finding["path"], finding["sourceFile"], "line" in finding) == ("description", "app.ts", False)


@pytest.mark.parametrize(
    ("source", "cause", "line"),
    [
        ("\nthrow new Error('sk_live_123')", "ended with an error", 2),
        ("\n\nexport default { token: 'sk_live_123' ", "syntax error", 3),
        ("import x from 'sk_live_123'; export default x", "not installed", 1),
        ("export const config = {}", "default export", 1),
        ("process.exit(0)", "ended with an error", 1),
    ],
)
def test_an_app_ts_that_fails_gives_one_finding_that_quotes_none_of_it(node_desk, source, cause, line):
    finding = node_desk.on({"app.ts": source}).only_finding()
    assert cause in finding["message"]
    assert finding["line"] == line
    assert "sk_live" not in json.dumps(finding) + node_desk.stderr


def test_app_ts_has_a_time_limit(tmp_path, node_bin, monkeypatch):
    monkeypatch.setattr(typescript, "TIME_LIMIT", 0.3)
    (finding,) = load(Project(fill(tmp_path, {"app.ts": "for (;;);"}), {"PATH": str(node_bin)})).findings
    assert "did not finish" in finding.message


def test_without_a_runtime_one_finding_says_what_app_ts_needs(tmp_path, node_bin):
    fill(tmp_path, {"app.ts": "export default { name: 'crm' }"})
    for environ in ({"PATH": str(tmp_path)}, {"PATH": str(node_bin), "NODE_OPTIONS": "--no-experimental-strip-types"}):
        (finding,) = load(Project(tmp_path, environ)).findings
        assert "needs Bun, or Node.js 22.18" in finding.message


@pytest.mark.parametrize("glob", _PROTECTED)
def test_no_protected_location_passes_for_an_ordinary_name(glob, tmp_path):
    assert Project(tmp_path, {}).protection(glob.replace("**", "a").replace("*", "")) == _PROTECTED[glob]
