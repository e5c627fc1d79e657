"""The JSON Schemas of what a server sends, by revision. As in the official schemas, unknown members are allowed."""

import functools

from conformance.checks.validator import TYPES
from conformance.protocol import ACKNOWLEDGED, LOG_LEVELS, MODERN
from conformance.values import Object


def _object(required: Object | None = None, /, **optional: Object) -> Object:
    return {"type": "object", "properties": (required or {}) | optional, "required": list(required or ())}


def _array(items: Object) -> Object:
    return {"type": "array", "items": items}


def _either(*branches: Object) -> Object:
    return {"anyOf": list(branches)}


STRING: Object = {"type": "string"}
NUMBER: Object = {"type": "number"}
INTEGER: Object = {"type": "integer"}
BOOLEAN: Object = {"type": "boolean"}
OBJECT: Object = {"type": "object"}
URI = STRING | {"x-syntax": "a URI"}
BASE64 = STRING | {"x-syntax": "Base64"}
ID = {"type": ["string", "integer"]}
ROLE = {"enum": ["user", "assistant"]}

_JSONRPC = {"jsonrpc": {"const": "2.0"}}
REQUEST = _object(_JSONRPC | {"method": STRING}, id=ID, params=OBJECT)
RESPONSE = _object(_JSONRPC, result=OBJECT)
ERROR = _object({"code": INTEGER, "message": STRING})
CACHE_HINTS = _object({"ttlMs": INTEGER | {"minimum": 0}, "cacheScope": {"enum": ["public", "private"]}})
INPUT_REQUIRED = _either(_object({"requestState": STRING}), _object({"inputRequests": OBJECT}))
VERSION_DATA = _object({"supported": _array(STRING), "requested": STRING})
CAPABILITY_DATA = _object({"requiredCapabilities": OBJECT})

# What holds of a schema in every dialect from draft 6 on.
_SUBSCHEMA = {"$ref": "#"}
_TYPE_NAME = {"enum": list(TYPES)}
JSON_SCHEMA = {
    "type": ["object", "boolean"],
    "properties": {
        "type": _either(_TYPE_NAME, _array(_TYPE_NAME)),
        "required": _array(STRING),
        "enum": {"type": "array"},
        "items": _either(_SUBSCHEMA, _array(_SUBSCHEMA)),
        **dict.fromkeys(["$ref", "$schema", "title", "description", "pattern", "format"], STRING),
        **dict.fromkeys(["minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems"], NUMBER),
        **dict.fromkeys(["additionalProperties", "not", "if", "then", "else"], _SUBSCHEMA),
        **dict.fromkeys(["allOf", "anyOf", "oneOf"], _array(_SUBSCHEMA)),
        **dict.fromkeys(["properties", "$defs"], OBJECT | {"additionalProperties": _SUBSCHEMA}),
    },
}


@functools.cache
def schemas(revision: str) -> dict[str, Object]:
    """The result of each method, the params of each notification, and `serverInfo`."""

    def since(first: str, **members: Object) -> Object:
        return members if revision >= first else {}

    modern = revision == MODERN
    meta, title = since("2025-06-18", _meta=OBJECT), since("2025-06-18", title=STRING)
    icon = _object({"src": URI}, mimeType=STRING, sizes=_array(STRING), theme={"enum": ["light", "dark"]})
    icons = since("2025-11-25", icons=_array(icon))
    described = {"description": STRING, **title, **meta, **icons}
    annotations = _object(
        audience=_array(ROLE),
        priority=NUMBER | {"minimum": 0, "maximum": 1},
        **since("2025-06-18", lastModified=STRING),
    )

    locatable = {"mimeType": STRING, "annotations": annotations, **described}
    contents = _either(
        _object({"uri": URI, "blob": BASE64}, mimeType=STRING, **meta),
        _object({"uri": URI, "text": STRING}, mimeType=STRING, **meta),
    )
    media = {"data": BASE64, "mimeType": STRING}
    kinds = {"text": {"text": STRING}, "image": media, "resource": {"resource": contents}}
    blocks = [
        _object({"type": {"const": kind}, **members}, annotations=annotations, **meta)
        for kind, members in (kinds | since("2025-03-26", audio=media)).items()
    ]
    link = _object({"type": {"const": "resource_link"}, "uri": URI, "name": STRING}, size=INTEGER, **locatable)
    block = _either(*blocks, *since("2025-06-18", link=link).values())

    legacy_root = {"properties": OBJECT | {"additionalProperties": OBJECT}, "required": _array(STRING)}
    object_schema = _object({"type": {"const": "object"}}, **({} if modern else legacy_root))
    hints = dict.fromkeys(["readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint"], BOOLEAN)
    tool = _object(
        {"name": STRING, "inputSchema": object_schema},
        **described,
        **since("2025-03-26", annotations=_object(title=STRING, **hints)),
        **since("2025-06-18", outputSchema=OBJECT if modern else object_schema),
    )
    argument = _object({"name": STRING}, description=STRING, required=BOOLEAN, **title)

    changing = _object(listChanged=BOOLEAN)
    capabilities = _object(
        tools=changing,
        prompts=changing,
        resources=_object(listChanged=BOOLEAN, subscribe=BOOLEAN),
        logging=OBJECT,
        experimental=OBJECT | {"additionalProperties": OBJECT},
        **since("2025-03-26", completions=OBJECT),
        **since(MODERN, extensions=OBJECT | {"additionalProperties": OBJECT}),
    )
    server = _object(
        {"name": STRING, "version": STRING}, **title, **icons, **since("2025-11-25", description=STRING, websiteUrl=URI)
    )
    opening = {"protocolVersion": STRING, "capabilities": capabilities, "serverInfo": server}
    discovery = {"supportedVersions": _array(STRING), "capabilities": capabilities}
    completion = _object({"values": _array(STRING) | {"maxItems": 100}}, total=INTEGER, hasMore=BOOLEAN)

    def page(key: str, item: Object) -> Object:
        return _object({key: _array(item)}, nextCursor=STRING, _meta=OBJECT)

    return {
        "serverInfo": server,
        "initialize": _object(opening, instructions=STRING, _meta=OBJECT),
        "server/discover": _object(discovery, instructions=STRING, _meta=OBJECT),
        "tools/list": page("tools", tool),
        "tools/call": _object(
            {"content": _array(block)},
            isError=BOOLEAN,
            _meta=OBJECT,
            **since("2025-06-18", structuredContent={} if modern else OBJECT),
        ),
        "resources/list": page("resources", _object({"uri": URI, "name": STRING}, size=INTEGER, **locatable)),
        "resources/templates/list": page(
            "resourceTemplates", _object({"uriTemplate": STRING, "name": STRING}, **locatable)
        ),
        "resources/read": _object({"contents": _array(contents)}, _meta=OBJECT),
        "prompts/list": page("prompts", _object({"name": STRING}, arguments=_array(argument), **described)),
        "prompts/get": _object(
            {"messages": _array(_object({"role": ROLE, "content": block}))}, description=STRING, _meta=OBJECT
        ),
        "completion/complete": _object({"completion": completion}, _meta=OBJECT),
        "notifications/message": _object({"level": {"enum": list(LOG_LEVELS)}, "data": {}}, logger=STRING),
        "notifications/progress": _object(
            {"progressToken": ID, "progress": NUMBER}, total=NUMBER, **since("2025-03-26", message=STRING)
        ),
        "notifications/resources/updated": _object({"uri": URI}),
        ACKNOWLEDGED: _object({"notifications": OBJECT}),
    }
