import ast
import sys

import pytest

import mcpcore
from tests.support import ROOT

PUBLIC = {"mcpcore", "mcpcore.enforcement", "mcpcore.jsonschema", "mcpcore.testing"}
MAY_IMPORT = {
    "jsonrpc_stdio": set(),
    "mcpcore": {"jsonrpc_stdio"},
    "sovrium": {"mcpcore", "yaml", "psycopg"},
    "tovio": {"mcpcore", "blake3", "cryptography", "tree_sitter"},
    "conformance": set(),
}


def imports(path):
    """Each absolute import as its module and the names taken from it, wherever in the file it stands."""
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from ((alias.name, []) for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield node.module, [alias.name for alias in node.names]


@pytest.mark.parametrize("package", MAY_IMPORT)
def test_imports_point_down_only(package):
    for path in (ROOT / package).rglob("*.py"):
        allowed = {
            package,
            "_typeshed",
            "typing_extensions",
            *MAY_IMPORT[package],
            *(["mcpcore"] if path.name == "everything.py" else []),
        }
        assert {module.partition(".")[0] for module, _ in imports(path)} - sys.stdlib_module_names <= allowed, path


@pytest.mark.parametrize("package", ["sovrium", "tovio", "conformance"])
def test_the_products_use_only_what_the_library_exports(package):
    for path in (ROOT / package).rglob("*.py"):
        for module, names in imports(path):
            if module.partition(".")[0] == "mcpcore":
                assert module in PUBLIC, path
                assert set(names) <= {"__version__", *__import__(module, fromlist=["__all__"]).__all__}, path


def test_every_exported_name_loads():
    assert [getattr(mcpcore, name).__name__ for name in mcpcore.__all__] == mcpcore.__all__
    assert not hasattr(mcpcore, "Nothing")
