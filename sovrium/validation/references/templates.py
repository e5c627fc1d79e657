"""The Handlebars templates of automations: their helpers, and the paths that they read."""

from __future__ import annotations

import re

from sovrium.findings import quoted
from sovrium.model.releases import V18
from sovrium.validation.index import Names, Table, fault

from .records import check_path

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from sovrium.validation.index import Findings, Index
    from sovrium.walk import Node

    # What a path can reach: a table's record, anything (None), or a mapping. The key "*" says that it has other keys.
    Payload = Table | dict[str, Any] | None

_HELPERS = """
    if unless each with lookup log
    add addDays and at base64Decode base64Encode boolean camelCase capitalize ceil coalesce concat contains
    currentDateTime dateDiff decodeUri default divide encodeUri eq escapeHtml extractDomain extractEmail extractNumber
    extractPath extractUrl first floor formatCurrency formatDate gt gte ifValue join json kebabCase keys last length
    lowercase lt lte md5 modulo multiply ne not now number or pascalCase regex replace round sha256 slice slugify
    snakeCase split string stripHtml substring subtract subtractDays titleCase today toFixed trim truncate typeof
    unique uppercase urlDecode urlEncode values
"""
_LATER_HELPERS = """
    abs addHours addMinutes addMonths addYears chunk clamp count dayOfWeek decodeUriComponent encodeUriComponent endOf
    endsWith extractEmails extractNumbers extractUrls flatten formatNumber fromTimestamp get ifEmpty includes isEven
    isOdd isWeekday isWeekend matchAll max min omit padEnd padStart parseDate percentage pick pluralize repeat
    replaceAll reverse reverseArray safeHtml sentenceCase startOf startsWith stringify subtractHours subtractMinutes
    subtractMonths subtractYears switch timestamp toBoolean toNumber toString totp trimEnd trimStart unescapeHtml
    urlPath wordCount
"""
_TAG = re.compile(r"\{\{([^{}]*+)\}(\}?)")
_TOKEN = re.compile(r""""[^"]*+"|'[^']*+'|[()]|[^\s()"']++""")
_LITERALS = ("true", "false", "null", "undefined", "this", "else")


def templates_read_what_is_there(index: Index) -> Findings:
    helpers = Names.listed("helper", (_HELPERS if index.held == V18 else _HELPERS + _LATER_HELPERS).split())
    steps: dict[object, list[Node]] = {}
    for step in index.marked("action"):
        steps.setdefault(step.path[:2], []).append(step)
    runs: dict[object, _Run] = {}
    for node in index.texts:
        if node.path[0] not in ("automations", "actions") or "{{" not in (node.text or ""):
            continue
        if (automation := node.path[:2]) not in runs:
            runs[automation] = _Run(index, [*node.ancestors()][-1], steps.get(automation, []))
        for kind, name in dict.fromkeys(_names(node.text or "")):
            if kind == "unclosed":
                yield fault(node, "A template that starts with {{ ends with one }, and needs two.", "unclosed-template")
            elif kind == "helper":
                yield from helpers.check_name(name, node)
            elif kind == "argument" and name == "now":
                yield fault(node, "As an argument, `now` finds nothing. Write (now).", "unknown-reference")
            elif kind == "argument" or name not in helpers.declared:
                yield from runs[automation].check(name, node, in_block=kind == "in block")


def _names(text: str) -> Iterator[tuple[str, str]]:
    """Each name in a template, as a "helper", an "argument", a "value", or "in block" of #each or #with."""
    blocks: list[bool] = []  # for each open block, whether a name in it starts from the block's own value
    depth = 0
    for tag, closed in _TAG.findall(text):
        code = tag.strip("~ \t\r\n")
        if not closed:
            yield from [("unclosed", "")] if code.startswith(("trigger.", "steps.", "loop.")) else []
        elif code.startswith("/"):
            depth -= blocks.pop() if blocks else 0
        elif not code.startswith(("!", ">")):
            tokens = _TOKEN.findall(code.lstrip("#^&").removeprefix("else ").partition(" as |")[0])
            for position, token in enumerate(tokens):
                name = token.rpartition("=")[2]
                if not (name[:1].isalpha() or name[:1] == "_") or token[0] in "\"'" or name in _LITERALS:
                    continue
                if (position and tokens[position - 1] == "(") or (position == 0 and len(tokens) > 1):
                    yield "helper", name
                else:
                    yield "in block" if depth else "argument" if position else "value", name
            if code.startswith(("#", "^")) and tokens:
                blocks.append(tokens[0] not in ("if", "unless"))
                depth += blocks[-1]


class _Run:
    """What the templates of one automation can read."""

    def __init__(self, index: Index, automation: Node, steps: list[Node]) -> None:
        self._index = index
        self._is_template = automation.path[0] == "actions"  # whose steps and trigger are those of each use
        self._trigger = _payload(index, automation["trigger"])
        self._has_any_body = (
            automation["trigger"]["type"].text == "webhook" and "requestSchema" not in automation["trigger"]
        )
        self._rank = {step.path: rank for rank, step in enumerate(steps)}
        self._named = {step["name"].text or "": rank for rank, step in enumerate(steps)}
        self._keys: dict[str, Names] = {}  # of each mapping in which a template has missed, by its dotted path
        self._steps = Names.listed("step", self._named)
        self._roots = Names.listed("reference", ["trigger", "steps", "loop", "loop.item", *self._named])

    def check(self, path: str, node: Node, *, in_block: bool) -> Findings:
        root, *rest = [step.strip("[]") for step in path.replace("/", ".").replace("[", ".[").split(".") if step]
        around = [each for each in node.ancestors() if each.path in self._rank]
        if root == "trigger":
            findings = list(self._follow(self._trigger, rest, "trigger", node))
            yield from findings or (_check_copied(rest[-1], node) if rest and self._has_any_body else ())
        elif self._is_template or not around:
            return
        elif root == "steps":
            yield from self._check_step(rest[0], around[0], node, self._steps) if rest else ()
        elif root == "loop" and "loop" not in self._named:
            if any(step["type"].text == "loop" for step in around):
                yield from self._follow({"item": None, "index": None}, rest, "loop", node)
            else:
                yield fault(node, "`loop` finds nothing outside a loop's actions.", "unknown-reference")
        elif not in_block and root != "this" and around[0]["operator"].text != "generatePdf":  # which has own `data`
            yield from self._check_step(root, around[0], node, self._roots)

    def _check_step(self, name: str, step: Node, node: Node, known: Names) -> Findings:
        if name not in self._named:
            yield from known.check_name(name, node)
        elif self._named[name] >= self._rank[step.path]:
            yield fault(node, f"The step {quoted(name)} has not run yet, so it has no result.", "unknown-step")

    def _follow(self, payload: Payload, steps: list[str], path: str, node: Node) -> Findings:
        if isinstance(payload, Table):
            yield from check_path(self._index, payload, steps, node)
        elif payload is not None and steps:
            step, *rest = steps
            if step in payload:
                yield from self._follow(payload[step], rest, f"{path}.{step}", node)
                return
            if path not in self._keys:
                self._keys[path] = Names.listed("reference", [key for key in payload if key != "*"], f" after {path}")
            known = self._keys[path]
            is_open = "*" in payload and not (rest and payload["*"] == "scalars")
            yield from known.check_spelling(step, node) if is_open else known.check_name(step, node)


def _check_copied(key: str, node: Node) -> Findings:
    """A body with no schema may have any key, but one that is copied to a field mostly has the name of that field."""
    if node.path[-2] == "data" and (meant := Names.listed("field", [str(node.path[-1])]).vocabulary.slip_of(key)):
        message = f"The body's key {quoted(key)} is nearly the name of its field. Did you mean {quoted(meant)}?"
        yield fault(node, f"{message} If not, declare it in the trigger's requestSchema.", "unknown-reference")


def _payload(index: Index, trigger: Node) -> Payload:
    """What stands under `trigger` in a template."""
    kind, table = trigger["type"].text, index.table(trigger["table"])
    if kind == "record":
        # The manual differs on whether a field also stands directly under `data`.
        data: dict[str, Any] = {**dict.fromkeys(table.shown.declared), "record": table, "records": None}
        if any(event.text == "update" for event in trigger["events"]):
            data["previousRecord"] = table
        return {"data": data if table.fields.complete else None, "record": table}
    if kind == "webhook":
        body, query = _properties(trigger["requestSchema"]), _properties(trigger["querySchema"])
        request = {"body": body, "query": query, **dict.fromkeys(("headers", "method", "path", "ip"))}
        return {"data": (body or {"*": "scalars"}) | request}
    if kind == "manual":
        return {"input": _properties(trigger["inputSchema"])}
    if kind == "automation-call":
        return {"input": _properties(trigger["inputSchema"]), "caller": None, "depth": None}
    if kind == "comment":
        author = dict.fromkeys(("id", "email", "name"))
        comment = {**dict.fromkeys(("id", "body", "parentCommentId")), "author": author}
        others = dict.fromkeys(("threadParticipants", "mentions", "mentionedEmails"))
        return {"comment": comment, "record": table, **others}
    return {"data": {"automationName": None, "*": None} if kind == "automation-failure" else None, "*": None}


def _properties(schema: Node) -> dict[str, Any] | None:
    """The keys that a JSON Schema declares, if it declares any."""
    return {str(member.path[-1]): _properties(member) for member in schema["properties"].members()} or None


CHECKS = (templates_read_what_is_there,)
