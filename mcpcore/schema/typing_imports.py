"""Finds the names that a module imports only under `if TYPE_CHECKING:`, and then uses in string annotations."""

from __future__ import annotations

import ast
import linecache
import sys
from functools import lru_cache
from importlib import import_module
from importlib.util import resolve_name
from typing import Any

_LIBRARY = __name__.partition(".")[0]
# For code that has no source file to read, such as what `python -c` runs.
_USUAL = {"Context": (_LIBRARY, "Context"), "Permit": (f"{_LIBRARY}.enforcement", "Permit"), _LIBRARY: (_LIBRARY, None)}


class NotImported(NameError):
    """An annotation uses a name from a `module` that only a type checker imports."""

    def __init__(self, name: str, module: str) -> None:
        super().__init__(f"{name!r} is imported from {module} only for type checking: import it at run time too")
        self.module = module


def imported_for_typing(name: str, namespace: dict[str, Any]) -> Any:
    """Gives the object, or raises `NameError`.

    The author may have put the import off for a reason. So it is carried out only if the module is loaded already, or
    is ours or Python's.
    """
    source = "".join(linecache.getlines(namespace.get("__file__") or "", namespace))
    imports = _USUAL | _imports(source)
    if name not in imports:
        raise NameError(f"name {name!r} is not defined")
    module, attribute = imports[name]
    try:
        module = resolve_name(module, namespace.get("__package__"))
        if module in sys.modules or module.partition(".")[0] in (_LIBRARY, *sys.stdlib_module_names):
            loaded = import_module(module)
            if attribute is None:
                return loaded
            return getattr(loaded, attribute) if hasattr(loaded, attribute) else sys.modules[f"{module}.{attribute}"]
    except (ImportError, KeyError):
        pass
    raise NotImported(name, module)


@lru_cache(maxsize=8)
def _imports(source: str) -> dict[str, tuple[str, str | None]]:
    """The module and the attribute that each imported name stands for."""
    imports: dict[str, tuple[str, str | None]] = {}
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.ImportFrom):
            module = "." * node.level + (node.module or "")
            imports |= {alias.asname or alias.name: (module, alias.name) for alias in node.names}
        elif isinstance(node, ast.Import):
            for alias in node.names:
                module = alias.name if alias.asname else alias.name.partition(".")[0]
                imports[alias.asname or module] = module, None
    return imports
