"""TOVIO's symbols on other people's code, judged by Python's `ast`, jedi and the TypeScript compiler.

A caller is the innermost definition that calls a function or names it. The last two columns are of packages on which
nothing was tuned. The Python packages come with the `test` extra, and the npm ones are installed under the temporary
directory. SEED in the environment draws another sample, and VERBOSE lists the misses.
"""

import ast
import importlib.util
import json
import os
import random
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from collections import defaultdict
from contextlib import ExitStack
from functools import cache
from pathlib import Path

import jedi

from tests.benchmarks.tables import print_table
from tests.tovio.project import Project

SAMPLE = 200
NPM_FOLDER = Path(tempfile.gettempdir()) / "mcpcore-symbols-bench"
NPM_PACKAGES = ["typescript@5.9.3", "rxjs@7.8.2", "@tanstack/query-core@5.62.0"]
VERBOSE = "VERBOSE" in os.environ
CORPORA = [
    (["h11", "mcp", "_pytest"], "rxjs"),
    (["starlette", "uvicorn", "coverage", "parso"], "@tanstack/query-core"),
]


def python_sources(*packages):
    folders = [Path(importlib.util.find_spec(package).origin).parent for package in packages]
    return {
        file.relative_to(folder.parent).as_posix(): file.read_bytes()
        for folder in folders
        for file in sorted(folder.rglob("*.py"))
    }


def typescript_sources(package):
    folder = NPM_FOLDER / "node_modules" / package
    if not folder.exists():
        install = [shutil.which("npm"), "install", "--no-audit", "--no-fund", "--prefix", NPM_FOLDER, *NPM_PACKAGES]
        subprocess.run(install, check=True, stdout=sys.stderr)
    files = (file for file in sorted(folder.glob("src/**/*.ts")) if "__tests__" not in file.parts)
    return {file.relative_to(folder).as_posix(): file.read_bytes() for file in files}


class PythonOracle:
    """A definition is (path, name, line, is a function). A use is (target, path, caller or None), by index."""

    def __init__(self, root):
        self.root, self.definitions, self._mentions, self._aliases = root, [], [], defaultdict(set)
        for file in sorted(root.rglob("*.py")):
            self._visit(ast.parse(file.read_bytes()), file.relative_to(root).as_posix(), None, True)

    def _visit(self, node, path, caller, is_outer):
        match node:
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                caller, is_outer = len(self.definitions), isinstance(node, ast.ClassDef)
                self.definitions.append((path, node.name, node.lineno, not is_outer))
            case ast.Assign(targets=[ast.Name(name), *_]) | ast.AnnAssign(target=ast.Name(name)) if is_outer:
                caller = len(self.definitions)
                self.definitions.append((path, name, node.lineno, False))
            case ast.Name(name, ast.Load()) | ast.Attribute(attr=name):
                self._mentions.append((name, path, node.end_lineno, node.end_col_offset, caller))
            case ast.alias(name, str(alias)):
                self._aliases[name].add(alias)
        for child in ast.iter_child_nodes(node):
            self._visit(child, path, caller, is_outer)

    def uses(self, names):
        names = names.union(*(self._aliases[name] for name in names))
        # jedi follows some imports to the installed copy of the same file.
        numbers = {
            (root / path, name, line): at
            for at, (path, name, line, _) in enumerate(self.definitions)
            for root in (self.root, Path(sysconfig.get_path("purelib")))
        }
        project = jedi.Project(self.root, sys_path=[str(self.root), *sys.path])
        script_of = cache(lambda path: jedi.Script(path=self.root / path, project=project))
        for name, path, line, end, caller in self._mentions:
            if name in names:
                column = len((self.root / path).read_bytes().splitlines()[line - 1][:end].decode())
                try:
                    meanings = script_of(path).goto(line, column, follow_imports=True)
                except AttributeError:  # jedi 0.20 fails on some unpackings of a tuple
                    meanings = []
                for found in meanings:
                    if (place := (found.module_path, found.name, found.line)) in numbers:
                        yield numbers[place], path, caller


class TypeScriptOracle:
    def __init__(self, root):
        script = Path(__file__).with_name("tovio_symbols_oracle.cjs")
        command = [shutil.which("node"), script, NPM_FOLDER / "node_modules/typescript", root]
        found = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
        self.definitions, self._uses = found["definitions"], found["uses"]

    def uses(self, names):
        return self._uses


def misremembered(name, chance):
    words = re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z0-9]+", name)
    at = chance.randrange(1, len(name) - 2)
    typos = [name[at + 1], "q" + name[at + 1], name[at] + "q" + name[at + 1], name[at + 1] + name[at]]
    return {
        "wrong case": name.swapcase(),
        "other style": "".join(map(str.title, words)) if "_" in name else "_".join(words).lower(),
        "a part": "_".join(words[1:] if chance.random() < 0.5 else words[:-1]),
        "one typo": name[:at] + chance.choice(typos) + name[at + 2 :],
    }


def share(part, whole):
    return f"{len(part & whole) / len(whole):.1%} of {len(whole)}"


def judge(sources, make_oracle):
    with tempfile.TemporaryDirectory() as folder, ExitStack() as closing:
        project = Project(Path(folder).resolve() / "code", Path(folder) / "home", closing).create(files=sources)
        agent, oracle, chance = (
            project.hire("reader", "**"),
            make_oracle(project.path),
            random.Random(int(os.environ.get("SEED", 7))),
        )
        ours = {(s["path"], s["name"], s["line"]): s["moniker"] for s in agent.pages("symbol_context", "symbols")}
        theirs = [tuple(definition[:3]) for definition in oracle.definitions]
        monikers = [ours.get(definition, definition) for definition in theirs]

        # A special method is called by syntax, such as `with` or `Class()`, of which neither oracle tells.
        functions = {
            moniker: name
            for moniker, (_, name, _, is_function) in zip(monikers, oracle.definitions, strict=True)
            if is_function and name.isidentifier() and not name.endswith("__") and moniker in ours.values()
        }
        sample = chance.sample(sorted(functions), SAMPLE)
        truth = {
            (monikers[target], f"{path}#" if caller is None else monikers[caller])
            for target, path, caller in oracle.uses({functions[moniker] for moniker in sample})
            if monikers[target] in sample
        }
        answers = {
            (moniker, caller["moniker"]): caller["guess"]
            for moniker in sample
            for caller in agent.pages("symbol_relations", "symbols", moniker=moniker, relation="callers")
        }
        certain = {edge for edge, guess in answers.items() if not guess}
        row = {
            "files": str(len(sources)),
            "definitions found": share(set(ours), set(theirs)),
            "callers: recall with guesses": share(set(answers), truth),
            "callers: precision with guesses": share(truth, set(answers)),
            "callers: recall without": share(certain, truth),
            "callers: precision without": share(truth, certain),
        }
        if VERBOSE:
            for title, items in [("unfound", set(theirs) - set(ours)), ("missed", truth - set(answers))]:
                print(*(f"{title}: {item}" for item in sorted(items, key=str)), sep="\n", file=sys.stderr)
            print(*(f"wrong: {edge}" for edge in sorted(certain - truth)), sep="\n", file=sys.stderr)

        # A name of one word has no part, and many definitions can share it.
        names = sorted({name for name in functions.values() if len(name) > 5 and re.search("[a-z][_A-Z]", name)})
        every_name = {name.replace("_", "").lower() for _, name, _ in theirs}
        asked, found = defaultdict(set), defaultdict(set)
        for name in chance.sample(names, min(SAMPLE, len(names))):
            for way, query in misremembered(name, chance).items():
                if way == "a part":
                    part = query.replace("_", "").lower()
                    holders = sum(part in other for other in every_name)
                    way += " that five names or fewer hold" if holders <= 5 else " that more hold"
                    if holders > 5:
                        way += ", and that is itself a name" if part in every_name else ", and that is no name"
                asked[way].add(name)
                if any(hit["name"] == name for hit in agent.call("search_symbols", query=query, limit=5)["symbols"]):
                    found[way].add(name)
                elif VERBOSE:
                    print(f"not found: {name} as {query}", file=sys.stderr)
        return row | {f"in the first five: {way}": share(found[way], asked[way]) for way in sorted(asked)}


def main():
    columns = {}
    for packages, npm_package in CORPORA:
        columns[", ".join(packages)] = judge(python_sources(*packages), PythonOracle)
        columns[npm_package] = judge(typescript_sources(npm_package), TypeScriptOracle)
    measures = next(iter(columns.values()))
    print_table("", columns, {row: [column.get(row, "n/a") for column in columns.values()] for row in measures})


if __name__ == "__main__":
    main()
