"""TOVIO's semantic tools on a real pipe, against bare tree-sitter parsing and against `git grep`.

The repository holds 1,500 files of installed packages and the standard library; growth is measured, once, on ten
copies of them that differ by a comment. The bare parse runs on one core, and the first index on all and then on one.
"""

import os
import random
import shutil
import statistics
import sysconfig
import tempfile
import time
from collections import defaultdict
from contextlib import ExitStack
from itertools import islice
from pathlib import Path

import tree_sitter
import tree_sitter_python

from tests.benchmarks.tovio_symbols_accuracy import python_sources
from tests.tovio.project import Project

FILES, ROUNDS, NAMES = 1500, 3, 60
PACKAGES = "h11 mcp _pytest hypothesis pydantic starlette uvicorn jedi parso coverage cryptography psycopg yaml anyio"


def corpus():
    sources = python_sources(*PACKAGES.split())
    library = Path(sysconfig.get_path("stdlib"))
    files = (file for file in sorted(library.rglob("*.py")) if {"site-packages", "test"}.isdisjoint(file.parts))
    for file in islice(files, max(FILES - len(sources), 0)):
        sources[f"lib/{file.relative_to(library).as_posix()}"] = file.read_bytes()
    return sources


def timed(action, *arguments, **keywords):
    began = time.perf_counter()
    action(*arguments, **keywords)
    return time.perf_counter() - began


def parse(sources):
    parser = tree_sitter.Parser(tree_sitter.Language(tree_sitter_python.language()))
    for source in sources.values():
        parser.parse(source)


class Repository:
    def __init__(self, folder, closing, sources):
        self.project = Project(Path(folder, "code"), Path(folder, "home"), closing).create(files=None)
        self.project.git("config", "gc.auto", "0")  # it would run in the background, during the timings
        self.project.commit(sources)
        self.project.git("gc", "-q")
        self.token = self.project.agent("reader", "**")

    def first_answer(self):
        """From starting a server to its first list of callers."""
        self.agent = self.project.serve(self.token)
        [found] = self.agent.call("search_symbols", query="Connection.next_event", limit=1)["symbols"]
        self.agent.call("symbol_relations", moniker=found["moniker"], relation="callers")

    def first_index(self):
        shutil.rmtree(self.project.path / ".git/tovio/cache", ignore_errors=True)
        return timed(self.first_answer)

    def first_index_on_one_core(self):
        cores = os.sched_getaffinity(0)
        os.sched_setaffinity(0, [min(cores)])  # the server inherits it
        try:
            return self.first_index()
        finally:
            os.sched_setaffinity(0, cores)


def queries(symbol):
    name, moniker = symbol["name"], symbol["moniker"]
    return {
        "search_symbols": ("search_symbols", {"query": name}),
        "search_symbols, with a typo": ("search_symbols", {"query": name[:2] + "q" + name[3:]}),
        "symbol_context": ("symbol_context", {"monikers": [moniker]}),
        **{
            f"symbol_relations, {relation}": ("symbol_relations", {"moniker": moniker, "relation": relation})
            for relation in ("callers", "tested_by", "supertypes")
        },
        "change_impact": ("change_impact", {"monikers": [moniker]}),
        "project_context": ("project_context", {"paths": [symbol["path"]]}),
    }


def compare_with_grep(repository, sources):
    """Each kind of query gets a new server, so that none is sped up by what another has resolved."""
    chance, symbols = random.Random(7), []
    for path in chance.sample(sorted(sources), 4 * NAMES):
        found = repository.agent.call("symbol_context", paths=[path])["symbols"]
        found = [symbol for symbol in found if symbol["kind"] in ("function", "method", "class")]
        symbols += chance.sample(found, min(1, len(found)))
    print("\n| query, as a share of `git grep` | median | 90th percentile | worst | faster in |\n|---|--:|--:|--:|--:|")
    greps, first_edits = [], []
    for title in queries(symbols[0]):
        repository.first_answer()
        agent, ratios = repository.agent, defaultdict(list)
        agent.write("first.py", f"# {title}\n")
        first_edits.append(timed(agent.call, "search_symbols", query="first"))
        for symbol in symbols[:NAMES]:
            tool, arguments = queries(symbol)[title]
            greps.append(timed(repository.project.git, "grep", "-n", "-F", "-e", symbol["name"]))
            ratios[title].append(timed(agent.call, tool, **arguments) / greps[-1])
            added = f"\n\ndef added_{len(greps)}():\n    return {symbol['name']}()\n"
            agent.write(symbol["path"], sources[symbol["path"]].decode(errors="replace") + added)
            ratios["... after an edit to its file"].append(timed(agent.call, tool, **arguments) / greps[-1])
        for row, values in ratios.items():
            high, faster = statistics.quantiles(values, n=10)[-1], sum(value < 1 for value in values)
            cells = (f"{value:.2f}x" for value in (statistics.median(values), high, max(values)))
            print(f"| {row} | {' | '.join(cells)} | {faster} of {len(values)} |")
        agent.call("discard_changes")
    grep, first_edit = (statistics.median(seconds) * 1000 for seconds in (greps, first_edits))
    print(f"\n`git grep` took {grep:.1f} ms. Not in the table is a server's first query after any edit in a language,")
    print(f"which loads the grammar: {first_edit:.0f} ms.")


def main():
    for variable in ("PYTHONDONTWRITEBYTECODE", "PYTHONUNBUFFERED"):
        os.environ.pop(variable, None)
    sources = corpus()
    other = {f"{n}/{path}": source + b"\n# %d\n" % n for n in range(10) for path, source in sources.items()}
    with tempfile.TemporaryDirectory() as one, tempfile.TemporaryDirectory() as two, ExitStack() as closing:
        usual, scaled = Repository(one, closing, sources), Repository(two, closing, other)
        rounds = [
            (timed(parse, sources), usual.first_index_on_one_core(), usual.first_index(), timed(usual.first_answer))
            for _ in range(ROUNDS)
        ]
        parsing, alone, first, again = map(statistics.median, zip(*rounds, strict=True))
        tenfold = scaled.first_index()
        print(f"{len(sources):,} files, {sum(map(len, sources.values())) / 1e6:.0f} MB, parsed in {parsing:.2f} s.\n")
        print("| from starting a server to its first answer | seconds | ratio |\n|---|--:|--:|")
        print(f"| with no index, to bare parsing | {first:.2f} | {first / parsing:.2f}x |")
        print(f"| with no index and one core, to bare parsing | {alone:.2f} | {alone / parsing:.2f}x |")
        print(f"| with an index, to bare parsing | {again:.2f} | {again / parsing:.2f}x |")
        print(f"| with no index and ten times the files, to the first row | {tenfold:.2f} | {tenfold / first:.1f}x |")
        compare_with_grep(usual, sources)


if __name__ == "__main__":
    main()
