"""The five semantic tools. They are given clear, in-scope files alone, and so cannot tell anything of the rest."""

from tovio.symbols.answers import change_impact, project_context, search_symbols, symbol_context, symbol_relations

__all__ = ["change_impact", "project_context", "search_symbols", "symbol_context", "symbol_relations"]
