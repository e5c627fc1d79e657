"""Runs the benchmarks and prints the tables of docs/performance.md. Needs Linux, npm and a machine with nothing to do.

example: python -m tests.benchmarks --write library_stdio
"""

import argparse
import importlib
import io
import re
from contextlib import redirect_stdout

from tests.benchmarks.chart import draw
from tests.support import ROOT

PAGE = ROOT / "docs/performance.md"
# The page says which benchmarks there are, and where the tables of each belong.
SECTION = re.compile(r"<!-- (\w+) -->\n.*?<!-- end -->", re.DOTALL)


def main():
    names = SECTION.findall(PAGE.read_text())
    parser = argparse.ArgumentParser("python -m tests.benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(names)}; all by default")
    parser.add_argument("--write", action="store_true", help="put the tables into the page, and draw its chart")
    options = parser.parse_args()
    if unknown := set(options.names) - set(names):
        parser.error(f"there is no benchmark {unknown.pop()!r}")
    for name in options.names or names:
        print(f"\n## {name}", flush=True)
        with redirect_stdout(io.StringIO()) as tables:
            figures = importlib.import_module(f"tests.benchmarks.{name}").main()
        print(tables.getvalue(), flush=True)
        if options.write:
            page = PAGE.read_text()
            [old] = (section[0] for section in SECTION.finditer(page) if section[1] == name)
            PAGE.write_text(page.replace(old, f"<!-- {name} -->\n\n{tables.getvalue().strip()}\n\n<!-- end -->"))
            if name == "library_stdio":
                PAGE.with_suffix(".svg").write_text(draw(figures))


main()
