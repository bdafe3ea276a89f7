"""Imports point down the layers, and each process loads only what it needs."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

import parens
from tests.files import CLEAN

PACKAGE = Path(parens.__file__).parent
LAYERS = [
    "cli", "estimators", "reporting", "experiments", "storage", "ensembles", "parallel", "learners",
    "data",
]  # fmt: skip
ONLY_IN = {"mpi4py": "parallel", "h5py": "storage", "matplotlib": "reporting"}
HEAVY = {"pandas", "sklearn", "matplotlib", "h5py", "scipy", "mpi4py"}


def imports(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path} has a relative import"
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


@pytest.mark.parametrize("layer", LAYERS)
def test_imports_point_down(layer):
    allowed = {*LAYERS[LAYERS.index(layer) :], "__version__"}
    for path in (PACKAGE / layer).rglob("*.py"):
        for top, *rest in imports(path):
            assert top != "parens" or rest[0] in allowed, f"{path} imports parens.{rest[0]}"
            assert ONLY_IN.get(top, layer) == layer, f"{path} imports {top}"


def loaded_by(code):
    script = f"import sys\n{code}\nprint(*sys.modules)"
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, check=True, text=True
    )
    return set(done.stdout.splitlines()[-1].split())


def test_a_command_can_limit_threads_before_numpy_loads():
    assert "numpy" not in loaded_by("import parens.bag")


@pytest.mark.parametrize("name", ["bag", "boost", "subspace", "blend", "predict", "study"])
def test_help_loads_no_slow_library(name):
    code = f"from parens.cli.main import run\nrun([{name!r}, '--help'], None)"
    assert not HEAVY & loaded_by(code)


def test_a_small_job_and_its_model_load_only_what_they_use(tmp_path):
    def loaded(*argv):
        start = "from parens.cli.main import run\nfrom parens.parallel.tasks import Pool"
        return loaded_by(f"{start}\nassert run({list(map(str, argv))}, Pool()) == 0")

    data, model = tmp_path / "data.csv", tmp_path / "model.h5"
    data.write_text(CLEAN, encoding="utf-8")
    assert HEAVY & loaded("bag", data, "--repeats", 1, "--save", model) == {"h5py"}
    unused = {"parens.ensembles.blend", "parens.learners.mixture", "parens.experiments.trial"}
    assert (HEAVY | unused) & loaded("predict", model, data) == {"h5py"}


def test_a_worker_loads_only_what_it_computes_with():
    modules = ["parallel.pool", "experiments.evaluation", "ensembles.bagging", "ensembles.boosting"]
    modules += ["learners.kernels", "learners.mixture", "learners.neighbours"]
    assert not HEAVY & loaded_by("\n".join(f"import parens.{module}" for module in modules))


def test_no_two_records_share_a_name():
    """Files name records by class alone."""
    code = """
import importlib, pkgutil, parens
from parens.data.record import Record
for module in pkgutil.walk_packages(parens.__path__, "parens."):
    if not module.name.startswith("parens.parallel"):
        importlib.import_module(module.name)
def family(kind):
    return {kind}.union(*map(family, kind.__subclasses__()))
assert family(Record) - {Record} == set(Record.kinds.values())
"""
    assert "parens.storage.models" in loaded_by(code)
