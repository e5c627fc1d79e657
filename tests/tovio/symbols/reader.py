"""An agent's view of the symbols, put shortly enough to compare with a table."""

from textwrap import dedent


def files_in(text):
    """Files written one after another, each under a line `--- path`."""
    parts = [part.partition("\n") for part in ("\n" + dedent(text)).split("\n--- ")[1:]]
    return {path: content + "\n" for path, _, content in parts}


def short(symbols):
    """Monikers, with "?" after a guess."""
    return {symbol["moniker"] + "?" * symbol.get("guess", False) for symbol in symbols}


class Reader:
    def __init__(self, agent):
        self.agent = agent

    def outline(self, path):
        symbols = self.agent.pages("symbol_context", "symbols", paths=[path])
        return [f"{symbol['kind']} {symbol['moniker'].removeprefix(path + '#')}" for symbol in symbols[1:]]

    def related(self, moniker, relation):
        return short(self.agent.pages("symbol_relations", "symbols", moniker=moniker, relation=relation))

    def callers(self, moniker):
        return self.related(moniker, "callers")

    def tests(self, moniker):
        return self.related(moniker, "tested_by")

    def supertypes(self, moniker):
        return self.related(moniker, "supertypes")

    def search(self, query, **options):
        return [symbol["moniker"] for symbol in self.agent.call("search_symbols", query=query, **options)["symbols"]]
