"""The five semantic tools, which find definitions, callers and tests.

`index` keeps the facts that `tovio.syntax` finds in each file. `resolver` works out what a name means, `graph` and
`callers` turn that into edges, and `tools` turns edges into results. Only `tools` and `workspace` know of an agent.
The rest are given the clear files that it may read and no others, so no answer can depend on another file.
"""

from tovio.symbols.tools import change_impact, project_context, search_symbols, symbol_context, symbol_relations

__all__ = ["change_impact", "project_context", "search_symbols", "symbol_context", "symbol_relations"]
