"""The package's layers, checked against every import, including those inside functions."""

import ast
import graphlib

import pytest
from helpers import ROOT

# Each row may import only itself and the rows before it.
LAYERS = [
    *([name] for name in ("common", "games", "records", "search", "classic", "nets", "agents", "arena", "training")),
    ["compare"],
    ["frontends"],
    ["cli", "api", "benchmarks", "__init__", "__main__"],
]
RANKS = {name: rank for rank, names in enumerate(LAYERS) for name in names}
FILES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for path in (ROOT / "go_rl").rglob("*.py")
}


def layer_of(module):
    return module.split(".")[1] if "." in module else "__init__"


def is_within(module, package):
    return f"{module}.".startswith(f"{package}.")


@pytest.fixture(scope="module")
def statements():
    """The import statements of each module."""
    trees = {module: ast.parse(path.read_bytes()) for module, path in FILES.items()}
    return {
        module: [node for node in ast.walk(tree) if isinstance(node, ast.Import | ast.ImportFrom)]
        for module, tree in trees.items()
    }


@pytest.fixture(scope="module")
def imports(statements):
    """The modules that each module imports. `from package import module` counts as importing only that module."""

    def target(node, name):
        if isinstance(node, ast.Import):
            return name
        return f"{node.module}.{name}" if f"{node.module}.{name}" in FILES else node.module

    return {
        module: {target(node, alias.name) for node in nodes for alias in node.names}
        for module, nodes in statements.items()
    }


def test_each_layer_imports_only_earlier_layers(imports):
    assert {layer_of(module) for module in FILES} == set(RANKS)
    assert not [
        f"{module} imports {other}"
        for module, others in imports.items()
        for other in others
        if is_within(other, "go_rl") and RANKS[layer_of(other)] > RANKS[layer_of(module)]
    ]


def test_no_modules_import_each_other_in_a_cycle(imports):
    graphlib.TopologicalSorter(imports).prepare()  # Its CycleError names the cycle.


def test_the_search_imports_neither_torch_nor_go(imports, statements):
    modules = [module for module in FILES if is_within(module, "go_rl.search")]
    assert modules
    for module in modules:
        assert not [
            other for other in imports[module] if is_within(other, "torch") or is_within(other, "go_rl.games.go")
        ]
        assert not {"Go", "require_go"} & {alias.name for node in statements[module] for alias in node.names}


def test_our_modules_are_imported_in_the_form_that_the_source_digest_follows(statements):
    """That form is `from go_rl... import`. Any other could leave a stale kernel or record in a cache."""
    assert not [
        f"{module}: {ast.unparse(node)}"
        for module, nodes in statements.items()
        for node in nodes
        if (node.level if isinstance(node, ast.ImportFrom) else any("go_rl." in each.name for each in node.names))
    ]
