"""Whatever is wrong with a write, and wherever, the secrets in it stay out of the refusal."""

import json

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

pytestmark = pytest.mark.slow

MARKER = "sk_live_MARKER"
CALL = {"name": "call", "type": "webhook", "operator": "send"} | {
    "props": {"url": f"https://me:{MARKER}@example.com", "secret": MARKER, "headers": {"Authorization": MARKER}}
}
APP = {
    "name": "shop",
    "env": [{"key": "API_KEY", "default": MARKER}],
    "connections": [
        {"name": "a", "type": "apiKey", "props": {"key": MARKER}},
        {"name": "b", "type": "basic", "props": {"username": "me", "password": MARKER}},
        {
            "name": "c",
            "type": "oauth2",
            "props": {"clientId": "c", "clientSecret": MARKER, "extraTokenParams": {"a": MARKER}},
        },
    ],
    "tables": [
        {
            "name": "items",
            "fields": [{"name": "title", "type": "url"}],
            "webhooks": [
                {
                    "name": "w",
                    "url": "https://example.com",
                    "events": ["create"],
                    "auth": {"type": "bearer", "token": MARKER},
                }
            ],
        }
    ],
    "actions": [{"name": "template", "action": CALL}],
    "automations": [
        {
            "name": "a",
            "trigger": {
                "type": "webhook",
                "method": "POST",
                "secret": MARKER,
                "auth": {"type": "basic", "password": MARKER},
            },
            "actions": [
                {"name": "each", "type": "loop", "operator": "each", "props": {"items": "x", "actions": [CALL]}}
            ],
        }
    ],
    "scripts": {"config": {"token": MARKER}},
}
SLIPS = [
    lambda key, value: {f"{key}x": value},
    lambda key, value: {key: [value]},
    lambda key, value: {key: {"API_KEY": value}},
    lambda key, value: {key: json.dumps(value)},
    lambda key, value: {f"{key}:{json.dumps(value)}": None},
]


@st.composite
def with_a_slip(draw, value):
    """The value with one slip somewhere on the way to a secret."""
    steps = range(len(value)) if isinstance(value, list) else value
    step = draw(st.sampled_from([step for step in steps if MARKER in json.dumps(value[step])]))
    if isinstance(value, list):
        return [*value[:step], draw(with_a_slip(value[step])), *value[step + 1 :]]
    rest = {key: inner for key, inner in value.items() if key != step}
    if isinstance(value[step], str) or draw(st.integers(0, 3)) == 3:
        return rest | draw(st.sampled_from(SLIPS))(step, value[step])
    return rest | {step: draw(with_a_slip(value[step]))}


def test_a_marker_in_any_secret_position_and_any_wrong_shape_never_comes_back(session, folder):
    answers = []

    @settings(max_examples=200)
    @given(with_a_slip(APP), st.sampled_from(["", "", "", f'token: "{MARKER}', f"\ttoken: {MARKER}"]))
    def write(document, last_line):
        folder.save("app.yaml", json.dumps(APP))
        answers.append(session.attempt("app.yaml", yaml.safe_dump(document) + last_line))
        assert "MARKER" not in json.dumps(answers[-1])

    folder.save("app.yaml", json.dumps(APP))
    assert session.ask("validate")["valid"]
    write()
    assert sum("findings" in answer for answer in answers) > 100
    assert "MARKER" not in session.stderr
