"""No secret reaches an answer, a refusal or stderr, whatever shape the config is in."""

import json
import re
from functools import reduce

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from sovrium.redaction import redact, secrets
from tests.sovrium import assistant
from tests.sovrium.assistant import Desk, changed

pytestmark = pytest.mark.slow

MARKER = "Zq7marker"
STEPS = "automations.0.actions."
USER_NAMES = ["connections.0.props.username", "automations.0.trigger.auth.username"]
EVERYTHING = reduce(lambda document, path: changed(document, path, "$env.A"), USER_NAMES, assistant.EVERYTHING)
POSITIONS = [
    *USER_NAMES,
    "connections.0.props.password",
    "connections.1.props.key",
    "connections.2.props.token",
    *(f"connections.3.props.{key}" for key in ("clientSecret", "extraAuthParams.a", "extraTokenParams.b")),
    *(f"tables.1.webhooks.{key}" for key in ("0.auth.secret", "1.auth.key", "2.auth.token")),
    *(f"automations.0.trigger.auth.{key}" for key in ("token", "key", "secret", "password")),
    "automations.0.trigger.secret",
    "automations.0.trigger.response.headers.X-Signed",
    "automations.3.triggers.1.secret",
    "links.0.password",
    STEPS + "0.props.headers.Authorization",
    STEPS + "2.props.actions.0.props.paths.0.actions.0.props.secret",
    STEPS + "3.props.password",
    "actions.0.action.props.secret",
    "env.0.default",
    "scripts.config.mapsKey",
    "pages.0.scripts.config.trackerId",
    "pages.0.components.4.children.1.action.headers.X-Key",
]
# Where the format leaves a mapping open, only the name of its key gives a secret away.
BY_NAME = [STEPS + "0.props.body.client_secret"]
URLS = [
    f"https://user:{MARKER}@example.com/a",
    f"postgres://user:p@ss/{MARKER}@db:5432/app",
    f"redis://:{MARKER}@cache",
    f"https://{MARKER}@github.com/a.git",
    f"https://example.com/a?page=1&api_key={MARKER}#top",
    f"https://user:{MARKER}@example.com/$env.PATH",
    f"https://hooks.slack.com/services/T0/B0/{MARKER}",
]


def at(document, path):
    return reduce(lambda value, step: value[int(step) if isinstance(value, list) else step], path.split("."), document)


def misspelled(value, step):
    return {key + key[-1] * (key == step): value[key] for key in value} if isinstance(value, dict) else [value]


# Each takes a mapping or list on the way to the secret, and the step from it that leads on.
MISSHAPINGS = [
    misspelled,
    lambda value, step: [value],
    lambda value, step: {"extra": value},
    lambda value, step: dict(enumerate(value)) if isinstance(value, list) else list(value.values()),
    lambda value, step: value[int(step)] if isinstance(value, list) else misspelled(value, "type"),
    lambda value, step: value | {"type": "unheard-of"} if isinstance(value, dict) else json.dumps(value),
    lambda value, step: json.dumps(value),
]
SYNTAX_SLIPS = ['"{}', "'{}", "{}: x: y", "*{}", "@{}", "[{}", "{{{{{}}}}}", '"\\{}"', "{}\n\t- x", "!{} [", "{}\x07"]
SYNTAX_SLIPS += [
    "{{token:{}}}",
    "{{token {}}}",
    "{{$ref: {}}}",
    "{{$ref: 'https://u:{}@h/a.yaml'}}",
    "[{}]",
    "&{} [*x]",
]


@pytest.fixture(scope="module")
def writer(tmp_path_factory):
    with Desk(tmp_path_factory.mktemp("secrets") / "crm", env={"MCP_CONFIG_WRITE": 1, "LIVE": MARKER}) as desk:
        yield desk


def assert_kept(writer, text, marker=MARKER):
    """Offer the text as a write, then put it on disk and call the read tools."""
    assert marker in text
    digest = writer.on("name: crm").ask("read_file", path="app.yaml")["sha256"]
    answers = [writer.ask("write_file", path="app.yaml", content=text, expectedSha=digest)]
    answers += [
        writer.on(text).ask("read"),
        writer.ask("validate"),
        writer.ask("status"),
        writer.ask("schema", path="env"),
    ]
    assert not re.findall(f".{{0,80}}{marker}", json.dumps(answers) + writer.stderr)


def only_section(document, path):
    section = path.partition(".")[0]
    return {"name": "crm", section: document[section]}


@pytest.mark.parametrize("path", POSITIONS + BY_NAME)
def test_a_hardcoded_secret_becomes_a_placeholder_and_all_around_it_stays(path):
    document = changed(EVERYTHING, path, MARKER)
    assert redact(document, {}) == changed(EVERYTHING, path, "***")
    assert [(".".join(map(str, where)), value) for where, value in secrets(document, {}).items()] == [(path, MARKER)]


@settings(max_examples=250)
@given(st.sampled_from([path for path in POSITIONS if not path.startswith("automations.2")]), st.data())
def test_a_secret_never_shows_in_any_position_or_any_wrong_shape_of_it(writer, path, data):
    document, steps = changed(only_section(EVERYTHING, path), path, MARKER), path.split(".")
    for depth in sorted(data.draw(st.sets(st.integers(0, len(steps) - 1), max_size=2)), reverse=True):
        parent = ".".join(["root", *steps[:depth]])
        misshapen = data.draw(st.sampled_from(MISSHAPINGS))(at({"root": document}, parent), steps[depth])
        document = changed({"root": document}, parent, misshapen)["root"]
    assert_kept(writer, yaml.dump(document, Dumper=yaml.CSafeDumper))


@settings(max_examples=80)
@given(
    st.sampled_from([path for path in POSITIONS if not path.startswith("automations.2")]), st.sampled_from(SYNTAX_SLIPS)
)
def test_a_secret_never_shows_from_a_line_that_is_not_the_yaml_it_was_meant_to_be(writer, path, slip):
    text = yaml.dump(changed(only_section(EVERYTHING, path), path, MARKER), Dumper=yaml.CSafeDumper)
    assert_kept(writer, text.replace(MARKER, slip.format(MARKER)))


@pytest.mark.parametrize(
    "text",
    [
        "env: {{API_KEY: {0}}}\ndescription: uses {0}",
        "env: [API_KEY={}]",
        "env: [{{key: API_KEY={0}}}, {{key: API_KEY={0}}}]",
        "env: [{{key: {0}}}, {{key: {0}}}]",
        "env: [{{key: API_KEY, value: {}}}]",
        "env: {{API_KEY={0}, API_KEY={0}}}",
        "env: [{{key: LIVE}}]\ndescription: pasted {} here",
        "env: [{{key: A, default: {0}}}]\ndescription: pasted {0} here",
        "connections: [{{name: a, type: bearer, props: {{token: &t {}}}}}]\ndescription: *t",
        "connections:\n- name: a\n  type: bearer\n    token {}",
        "auth: {{strategies: [{{type: oauth, providers: [github], clientSecret: {}}}]}}",
    ],
)
def test_a_secret_never_shows_from_the_places_where_people_put_it_by_mistake(writer, text):
    assert_kept(writer, "name: crm\n" + text.format(MARKER))


def test_a_secret_that_yaml_reads_as_a_number_never_shows(writer):
    for text in ("env: {PIN: 90417723}", "connections: [{name: a, type: bearer, props: {token: 90417723}}]"):
        assert_kept(writer, f"name: crm\n{text}", "90417723")


@pytest.mark.parametrize("url", URLS)
def test_a_credential_in_a_url_never_shows(writer, url):
    assert_kept(
        writer, json.dumps(changed(changed(EVERYTHING, STEPS + "0.props.url", url), "tables.1.webhooks.0.url", url))
    )


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("https://me:pw@example.com/a?token=t&page=1", "https://me:***@example.com/a?token=***&page=1"),
        ("https://me:$env.PW@example.com/?key={{trigger.key}}", None),
        ("https://example.com:8080/@me?monkey=1", None),
        ("https://fonts.example.com/css2?family=Inter:wght@400", None),
    ],
)
def test_the_rest_of_a_url_stays(url, shown):
    assert redact({"description": url}, {}) == {"description": shown or url}


@pytest.mark.parametrize(
    ("body", "shown"),
    [
        ("client_secret=abc&scope=all", "client_secret=***&scope=all"),
        ("scope=all&password=abc", "scope=all&password=***"),
        ('{"apiKey": "a\\"bc", "page": "1"}', '{"apiKey": "***", "page": "1"}'),
        ("const token = 'abc';", "const token = '***';"),
        ({"credentials": {"user": "me", "pass": "abc"}}, {"credentials": {"user": "***", "pass": "***"}}),
        ({"password": 90417723, "token": ["abc"]}, {"password": "***", "token": ["***"]}),
        ('{"token": "{{trigger.token}}", "secret": "$env.A"}', None),
        ({"properties": {"password": {"type": "string"}}, "secret": True}, None),
    ],
)
def test_a_credential_in_a_requests_body_is_hidden_however_the_body_is_written(body, shown):
    path = STEPS + "0.props.body"
    assert at(redact(changed(EVERYTHING, path, body), {}), path) == (shown or body)


def test_what_is_not_secret_stays():
    assert redact(EVERYTHING, {"REGION": "shop", "MAPS_KEY": "a"}) == EVERYTHING
    mistyped = changed(EVERYTHING, "pages.0.components.4.type", "contianer")
    assert at(redact(mistyped, {}), "pages.0.components.4.children") == at(EVERYTHING, "pages.0.components.4.children")


def test_numbers_that_json_lacks_come_back_as_null(desk):
    text = f"name: crm\ncomponents: [{{name: a, type: text, props: {{a: [.inf, .nan, 1.5, {'9' * 400}]}}}}]"
    assert desk.on(text).ask("read")["config"]["components"][0]["props"]["a"] == [
        None,
        None,
        1.5,
        None,
    ]
