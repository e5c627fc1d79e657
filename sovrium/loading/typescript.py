"""Evaluates `app.ts` in Bun or Node.js. What the module prints or throws is dropped: it may hold a secret."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Mapping

from .syntax import parse
from .tree import MAX_FILE_BYTES, Tree, Unreadable

TIME_LIMIT = 10

_NEEDS = "Reading a .ts config needs Bun, or Node.js 22.18 or later, on PATH."
_RUNTIMES = {"bun": ["--no-install", "--eval"], "node": ["--input-type=module", "--eval"]}
_UNSUPPORTED, _NO_EXPORT = 71, 73  # as the script exits
_SCRIPT = """
import fs from "node:fs"; import module from "node:module"; import url from "node:url";
const { SOVRIUM_TS_INPUT: input, SOVRIUM_TS_OUTPUT: output } = process.env;
const end = (code, text) => { fs.writeFileSync(output, text); process.exit(code); };
if (!process.versions.bun) {
  if (!process.features.typescript) end(71, "");
  // Bun, for which these projects are written, lets an import leave out its extension.
  module.registerHooks?.({ resolve(name, context, next) {
    for (const ending of name.startsWith(".") ? ["", ".ts", "/index.ts"] : []) {
      try { return next(name + ending, context); } catch {}
    }
    return next(name, context);
  } });
}
import(url.pathToFileURL(input).href)
  .then(({ default: config }) => config && typeof config === "object" ? end(0, JSON.stringify(config)) : end(73, ""))
  .catch((error) => end(72, `${error?.code ?? error?.name}\\n${error?.stack}`));
"""
_RELATIVE_IMPORT = re.compile(rb"""\b(?:from|import|require)[\s(]{0,80}["'](\.\.?(?:/[^"'\0\n]{0,1000})?)["']""")
_ENDINGS = ("", ".ts", ".tsx", ".js", ".json", "/index.ts", "/index.js")
_CAUSES = {
    "ERR_MODULE_NOT_FOUND": "it imports a module that is not installed",
    "ERR_INVALID_TYPESCRIPT_SYNTAX": "it has a syntax error",
    "ERR_UNSUPPORTED_TYPESCRIPT_SYNTAX": "it uses syntax, such as an enum, that needs Bun",
    "SyntaxError": "it has a syntax error",
    "ReferenceError": "it uses a name that is not defined",
}


def evaluate(path: str, environ: Mapping[str, str]) -> Tree:
    """The module's default export. Raises `Unreadable`."""
    found = ((shutil.which(name, path=environ.get("PATH")), flags) for name, flags in _RUNTIMES.items())
    command = next(([program, *flags, _SCRIPT] for program, flags in found if program), None)
    if command is None:
        raise Unreadable(_NEEDS)
    with tempfile.TemporaryDirectory() as folder, open(os.path.join(folder, "config.json"), "w+b") as output:
        try:
            code = subprocess.run(
                command,
                cwd=os.path.dirname(path),
                env={**environ, "SOVRIUM_TS_INPUT": path, "SOVRIUM_TS_OUTPUT": output.name},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                timeout=TIME_LIMIT,
            ).returncode
        except subprocess.TimeoutExpired:
            raise Unreadable(f"The module did not finish within the limit of {TIME_LIMIT} seconds.") from None
        except OSError as error:
            raise Unreadable(f"{command[0]} could not be run: {error.strerror}.") from None
        data = output.read(MAX_FILE_BYTES + 1)
    if code == _UNSUPPORTED:
        raise Unreadable(_NEEDS)
    if code == _NO_EXPORT:
        raise Unreadable("The module must have the config, an object, as its default export.")
    if code or not data:
        raise _failure(data.decode(errors="replace"), os.path.basename(path))
    tree = parse(".json", data)
    # Positions in the JSON say nothing about the module, and `$ref` means nothing in it.
    tree.positions, tree.includes, tree.start = {}, [], (0, 0)
    return tree


def imported(path: str, source: bytes) -> Iterator[str]:
    """The files that a module imports by relative paths. For one that is not there, each place where it may appear."""
    for specifier in map(os.fsdecode, _RELATIVE_IMPORT.findall(source)):
        stem = os.path.join(os.path.dirname(path), specifier.removesuffix(".js"))  # TypeScript says .js for .ts too
        candidates = [os.path.normpath(stem + ending) for ending in _ENDINGS]
        yield from list(filter(os.path.isfile, candidates)) or candidates


def _failure(report: str, file: str) -> Unreadable:
    cause = _CAUSES.get(report.partition("\n")[0], "it ended with an error")
    where = re.search(rf"[/\\]{re.escape(file)}:(\d{{1,6}})(?::(\d{{1,6}}))?", report)
    position = (int(where[1]), int(where[2] or 1)) if where else (1, 1)
    return Unreadable(f"The module could not be evaluated: {cause}. Run it yourself to see the error.", position)
