"""The shape of the code: what each package may import, and the layers inside it. Type-only imports count too."""

import ast
import sys
from functools import cache
from graphlib import TopologicalSorter

import pytest

import mcpcore
from tests.support import ROOT

MAY_IMPORT = {
    "jsonrpc_stdio": set(),
    "mcpcore": {"jsonrpc_stdio"},
    "sovrium": {"mcpcore", "yaml", "psycopg"},
    "tovio": {"mcpcore", "blake3", "cryptography", "tree_sitter"},
    "conformance": set(),
}
TYPE_ONLY = {"_typeshed", "typing_extensions"}
PUBLIC = {"mcpcore", *(f"mcpcore.{name}" for name in ("client", "enforcement", "extensions", "jsonschema", "testing"))}

# From the top down. A module imports only from its own folder and from the layers below, not from those beside it.
LAYERS = {
    "mcpcore": """
        __main__ testing
        client
        __init__
        server
        stdio_async
        stdio http
        sigterm
        extensions
        engine
        features
        schema
        protocol
        enforcement jsonschema
        errors
    """,
    "sovrium": """
        __main__
        cli
        server
        tools
        instance
        editing
        workspace
        validation
        redaction schema database
        walk
        model
        loading
        runstate transaction
        disk
        project
        errors
        findings
        credentials spelling
        __init__
    """,
    "tovio": """
        __main__
        cli
        server
        tools drivers
        human symbols
        agent
        checks syntax
        gitfilter
        lanes
        trust
        git
        database
        errors permissions
        aliases
        __init__
    """,
    "conformance": """
        __main__ everything everything_client
        report
        verdict
        checks driver
        record
        transcript
        protocol values
        __init__
    """,
}
# A schema holds schemas, and a type holds types.
RECURSIVE = ("mcpcore.jsonschema", "mcpcore.schema")
MAX_MODULES = 18


@cache
def modules(package):
    """Each module's file, by its dotted name. A folder's own module ends in `.__init__`."""
    return {".".join(path.relative_to(ROOT).with_suffix("").parts): path for path in (ROOT / package).rglob("*.py")}


@cache
def imports(module):
    """Each import in a module, wherever it stands, as an absolute module and the names taken from it."""
    found = []
    for node in ast.walk(ast.parse(modules(module.partition(".")[0])[module].read_bytes())):
        if isinstance(node, ast.Import):
            found += [(alias.name, []) for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            parts = [*module.split(".")[: -node.level or 0], *filter(None, [node.module])]
            found.append((".".join(parts), [alias.name for alias in node.names]))
    return found


def inner_imports(module):
    """The modules of the same package that a module imports."""
    known = modules(module.partition(".")[0])
    return {
        next(
            each
            for each in (f"{source}.{name}", f"{source}.{name}.__init__", source, f"{source}.__init__")
            if each in known
        )
        for source, names in imports(module)
        if source in known or f"{source}.__init__" in known
        for name in names or [""]
    } - {module}


@pytest.mark.parametrize("package", MAY_IMPORT)
def test_imports_between_packages_point_down(package):
    for module in modules(package):
        allowed = {package, *TYPE_ONLY, *MAY_IMPORT[package], *sys.stdlib_module_names}
        if module.startswith("conformance.everything"):  # these are judged, and do no judging
            allowed.add("mcpcore")
        assert {source.partition(".")[0] for source, _ in imports(module)} <= allowed, module


@pytest.mark.parametrize("package", LAYERS)
def test_imports_inside_a_package_point_down(package):
    depth = {name: n for n, layer in enumerate(LAYERS[package].splitlines()) for name in layer.split()}
    assert {module.split(".")[1] for module in modules(package)} <= depth.keys(), "give it a place in LAYERS"
    assert not [
        f"{module} imports {imported}"
        for module in modules(package)
        for imported in inner_imports(module)
        if (own := module.split(".")[1]) != (other := imported.split(".")[1]) and depth[other] <= depth[own]
    ]


@pytest.mark.parametrize("package", MAY_IMPORT)
def test_there_is_no_import_circle(package):
    def node(module):
        return next((folder for folder in RECURSIVE if module.startswith(f"{folder}.")), module)

    graph = TopologicalSorter()
    for module in modules(package):
        graph.add(node(module), *{*map(node, inner_imports(module))} - {node(module)})
    graph.prepare()  # raises CycleError, which names the circle


@pytest.mark.parametrize("package", MAY_IMPORT)
def test_each_folder_is_small_and_says_what_lives_there(package):
    for folder in {path.parent for path in modules(package).values()}:
        assert len(list(folder.glob("[!_]*.py"))) <= MAX_MODULES, folder
        assert ast.get_docstring(ast.parse((folder / "__init__.py").read_bytes())), folder


@pytest.mark.parametrize("package", ["sovrium", "tovio", "conformance"])
def test_the_products_use_only_what_the_library_exports(package):
    for module in modules(package):
        for source, names in imports(module):
            if source.partition(".")[0] == "mcpcore":
                assert source in PUBLIC, module
                assert set(names) <= {"__version__", *__import__(source, fromlist=["__all__"]).__all__}, module


def test_every_exported_name_loads():
    assert [getattr(mcpcore, name).__name__ for name in mcpcore.__all__] == mcpcore.__all__
    assert not hasattr(mcpcore, "Nothing")
