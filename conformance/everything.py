"""A server with every feature of MCP, under the names that the official conformance suite asks for.

python -m conformance.everything              # stdio
python -m conformance.everything --port 8000  # HTTP
"""

import argparse
import asyncio
import io
import os
import struct
import time
import wave
import zlib
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import mcpcore
from mcpcore import (
    Audio,
    Context,
    Elicit,
    Elicited,
    EmbeddedResource,
    Image,
    MissingCapability,
    Roots,
    Sample,
    Server,
    ToolError,
)
from mcpcore.extensions import start_task

server = Server("everything", version=mcpcore.__version__, notifies=True, secret=os.environ.get("MCP_SECRET"))


def _one_pixel_png() -> bytes:
    chunks = {b"IHDR": struct.pack(">IIBBBBB", 1, 1, 8, 0, 0, 0, 0), b"IDAT": zlib.compress(b"\0\0"), b"IEND": b""}
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        for kind, data in chunks.items()
    )


def _silent_wav() -> bytes:
    with wave.open(buffer := io.BytesIO(), "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(16))
    return buffer.getvalue()


PNG = _one_pixel_png()


def _form(**fields: str) -> dict[str, Any]:
    properties = {name: {"type": kind} for name, kind in fields.items()}
    return {"type": "object", "properties": properties, "required": list(fields)}


def _told(answer: Elicited) -> str:
    return f"action={answer.action}, content={answer.content}"


# Content


@server.tool
def test_simple_text() -> str:
    """Returns text."""
    return "Plain text."


@server.tool
def test_image_content() -> Image:
    """Returns an image."""
    return Image(PNG, "image/png")


@server.tool
def test_audio_content() -> Audio:
    """Returns a sound."""
    return Audio(_silent_wav(), "audio/wav")


@server.tool
def test_embedded_resource() -> EmbeddedResource:
    """Returns a resource's contents."""
    return EmbeddedResource("test://embedded-resource", "Text inside a resource.")


@server.tool
def test_multiple_content_types() -> list[object]:
    """Returns text, an image and a resource."""
    return ["Three kinds:", Image(PNG, "image/png"), EmbeddedResource("test://mixed", {"kinds": 3})]


@server.tool
def test_error_handling() -> str:
    """Always fails."""
    raise ToolError("This tool always fails.")


# Talking while working


@server.tool
def test_tool_with_progress(context: Context) -> str:
    """Reports progress three times."""
    for done in (0, 50, 100):
        context.progress(done, 100)
        time.sleep(0.05)
    return "Finished."


@server.tool("test_logging_tool")
@server.tool
async def test_tool_with_logging(context: Context) -> str:
    """Logs three times."""
    for stage in ("Starting", "Working", "Finishing"):
        context.log(stage)
        await asyncio.sleep(0.05)
    return "Finished."


@server.tool
def test_trigger_tool_change() -> str:
    """Announces a change to the list of tools."""
    server.tools["test_simple_text"] = server.tools["test_simple_text"]
    return "Announced."


@server.tool
def test_trigger_prompt_change() -> str:
    """Announces a change to the list of prompts."""
    server.prompts["test_simple_prompt"] = server.prompts["test_simple_prompt"]
    return "Announced."


# Asking the client


@dataclass
class Account:
    username: str
    email: str


@dataclass
class Profile:
    name: str = "John Doe"
    age: int = 30
    score: float = 95.5
    status: Literal["active", "inactive", "pending"] = "active"
    verified: bool = True


NAME = Elicit("What is your name?", _form(name="string"))
GREETING = Sample("Write a greeting.", max_tokens=50)


@server.tool(replay=True)
def test_sampling(prompt: str, context: Context) -> str:
    """Passes a prompt to the client's model."""
    return f"The model said: {context.sample(prompt, max_tokens=100).text}"


@server.tool(replay=True)
def test_missing_capability(context: Context) -> str:
    """Needs a client that can sample."""
    return "Sampling is there." if context.can_ask(GREETING) else context.sample("Hello?").text


@server.tool(replay=True)
def test_elicitation(message: str, context: Context) -> str:
    """Asks the user for an account."""
    return _told(context.elicit(message, Account))


@server.tool(replay=True)
def test_elicitation_sep1034_defaults(context: Context) -> str:
    """Asks with a form whose fields have defaults."""
    return _told(context.elicit("Check your profile.", Profile))


@server.tool(replay=True)
def test_elicitation_sep1330_enums(context: Context) -> str:
    """Asks with each kind of choice."""
    plain = {"type": "string", "enum": [f"option{n}" for n in (1, 2, 3)]}
    titled = [{"const": f"value{n}", "title": f"Value {n}"} for n in (1, 2, 3)]
    properties = {
        "untitledSingle": plain,
        "titledSingle": {"type": "string", "oneOf": titled},
        "legacyEnum": {"type": "string", "enum": ["opt1", "opt2", "opt3"], "enumNames": ["One", "Two", "Three"]},
        "untitledMulti": {"type": "array", "items": plain},
        "titledMulti": {"type": "array", "items": {"anyOf": titled}},
    }
    return _told(context.elicit("Choose.", {"type": "object", "properties": properties}))


@server.tool("test_streaming_elicitation", replay=True)
@server.tool("test_input_required_result_tampered_state", replay=True)
@server.tool(replay=True)
def test_input_required_result_elicitation(context: Context) -> str:
    """Greets the user by name."""
    answer = context.ask(user_name=NAME)["user_name"]
    return f"Hello, {answer.content['name']}!" if answer else "Hello, stranger!"


@server.tool(replay=True)
def test_input_required_result_sampling(context: Context) -> str:
    """Asks the client's model about a capital."""
    answers = context.ask(capital_question=Sample("What is the capital of France?", max_tokens=100))
    return f"The model said: {answers['capital_question'].text}"


@server.tool(replay=True)
def test_input_required_result_list_roots(context: Context) -> str:
    """Names the client's roots."""
    return "Roots: " + ", ".join(root["uri"] for root in context.ask(client_roots=Roots())["client_roots"])


@server.tool(replay=True)
def test_input_required_result_request_state(context: Context) -> str:
    """Asks for a confirmation."""
    return "state-ok: " + _told(context.ask(confirm=Elicit("Go on?", _form(ok="boolean")))["confirm"])


@server.tool(replay=True)
def test_input_required_result_multiple_inputs(context: Context) -> str:
    """Asks three things at once."""
    answers = context.ask(user_name=NAME, greeting=GREETING, client_roots=Roots())
    return f"{answers['greeting'].text} {_told(answers['user_name'])} in {len(answers['client_roots'])} roots"


@server.tool(replay=True)
def test_input_required_result_multi_round(context: Context) -> str:
    """Asks two things, one after the other."""
    name = context.ask(step1=NAME)["step1"]
    color = context.ask(step2=Elicit("Which color do you like?", _form(color="string")))["step2"]
    return f"{_told(name)}; {_told(color)}"


@server.tool(replay=True)
def test_input_required_result_capabilities(context: Context) -> str:
    """Asks only what the client can answer."""
    questions: dict[str, Elicit | Sample] = {"user_name": NAME, "greeting": GREETING}
    answers = context.ask(**{key: question for key, question in questions.items() if context.can_ask(question)})
    return f"Answered: {', '.join(answers)}"


# Tasks


@server.tool
def greet(name: str) -> str:
    """Is never a task."""
    return f"Hello, {name}!"


@server.tool(task=True)
async def slow_compute(seconds: float, label: str = "") -> str:
    """Takes its time."""
    await asyncio.sleep(seconds)
    return f"Computed {label}."


@server.tool(task="required")
async def failing_job() -> str:
    """Works for a moment, and fails."""
    await asyncio.sleep(0.1)
    raise ToolError("This job always fails.")


@server.tool(task=True)
def protocol_error_job() -> str:
    """Ends in a protocol error, since it needs what no client has."""
    raise MissingCapability({"experimental": {"example.com/nothing": {}}})


@server.tool(task=True, replay=True)
def confirm_delete(filename: str, context: Context) -> str:
    """Asks from inside a task."""
    return _told(context.elicit(f"Delete {filename}?", _form(confirm="boolean")))


@server.tool(task=True, replay=True)
def multi_input(context: Context) -> str:
    """Asks two things at once from inside a task."""
    answers = context.ask(name=NAME, confirm=Elicit("Go on?", _form(confirm="boolean")))
    return "; ".join(map(_told, answers.values()))


@server.tool(task="deferred", replay=True)
def test_tool_with_task(context: Context) -> str:
    """Asks first, and then becomes a task."""
    answer = context.ask(user_name=NAME)["user_name"]
    start_task(context)
    return _told(answer)


# Schemas and headers


@server.tool(
    input_schema={
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "type": "object",
        "$defs": {"address": {"$anchor": "addressDef", **_form(street="string", city="string")}},
        "properties": {
            "name": {"type": "string"},
            "address": {"$ref": "#/$defs/address"},
            "contactMethod": {"type": "string", "enum": ["phone", "email"]},
            "phone": {"type": "string"},
            "email": {"type": "string"},
        },
        "allOf": [{"anyOf": [{"required": ["phone"]}, {"required": ["email"]}]}],
        "if": {"properties": {"contactMethod": {"const": "phone"}}, "required": ["contactMethod"]},
        "then": {"required": ["phone"]},
        "else": {"required": ["email"]},
        "additionalProperties": False,
    }
)
def json_schema_2020_12_tool(**contact: object) -> dict[str, object]:
    """Takes a contact, under a schema written by hand."""
    return contact


@server.tool
def test_mirrored_argument(region: Annotated[str, {"x-mcp-header": "Region"}]) -> str:
    """Takes an argument that also travels in a header."""
    return f"Region: {region}"


# Resources


@server.resource("test://static-text", mime_type="text/plain")
@server.resource("test://watched-resource", mime_type="text/plain")
def text() -> str:
    """Some text."""
    return "The text of a resource."


@server.resource("test://static-binary", mime_type="image/png")
def picture() -> bytes:
    """A picture."""
    return PNG


@server.resource("test://template/{id}/data", mime_type="application/json")
def record(id: str) -> dict[str, str]:
    """A record, by its id."""
    return {"id": id}


# Prompts


@server.prompt
def test_simple_prompt() -> str:
    """A prompt with no arguments."""
    return "Say something."


@server.prompt(complete={"arg1": ["paris", "park", "party"]})
def test_prompt_with_arguments(arg1: str, arg2: str) -> str:
    """A prompt with two arguments."""
    return f"Compare {arg1} with {arg2}."


@server.prompt
def test_prompt_with_embedded_resource(resourceUri: str) -> list[object]:
    """A prompt that holds a resource."""
    return [EmbeddedResource(resourceUri, "Text inside a resource."), "Summarise it."]


@server.prompt
def test_prompt_with_image() -> list[object]:
    """A prompt that holds an image."""
    return [Image(PNG, "image/png"), "Describe it."]


@server.prompt
def test_input_required_result_prompt(context: Context) -> str:
    """A prompt that asks the user first."""
    return _told(context.ask(user_context=Elicit("What is this about?", _form(context="string")))["user_context"])


app = server.asgi()

if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        "python -m conformance.everything", description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--port", type=int, help="serve HTTP on this port of loopback, instead of stdio")
    parser.add_argument("--version", action="version", version=mcpcore.__version__)
    port = parser.parse_args().port
    if port is None:
        server.serve_stdio()
    else:
        try:
            server.serve_http(port)
        except (OSError, OverflowError) as error:
            parser.error(f"cannot listen on port {port}: {error}")
