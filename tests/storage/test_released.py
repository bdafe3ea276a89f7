"""Files written by each released format version go on opening, whole.

`python -m tests.storage.test_released` writes the folder for a new version. Never write an old one.
"""

import shutil
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from parens.storage import files
from parens.storage.files import FORMAT_VERSION
from tests.catalogue import MEMBERS
from tests.commands import as_csv, command, succeed, summary
from tests.storage.test_checkpoint import StoppedPool
from tests.tables import blobs, mixed

STORED = Path(__file__).parent / "stored"
MODELS = {
    **{name: ["bag", "--learner", name, "--members", 3] for name in MEMBERS},
    "boosted": ["boost", "--members", 3, "--select", "relief"],
    "subspace": ["subspace", "--members", 4, "--sampling", "mixture"],
    "blend": ["blend"],
}
JOB = ["boost", "table.csv", "--members", 4, "--folds", 2, "--repeats", 1, "--diversity"]


@pytest.fixture(params=sorted(STORED.glob("version-*")), ids=lambda folder: folder.name)
def stored(request, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(request.param, tmp_path / "copy"))


def test_the_current_version_has_its_files():
    assert (STORED / f"version-{FORMAT_VERSION}").is_dir()


@pytest.mark.parametrize("name", MODELS)
def test_a_model_predicts_as_it_did(name, stored):
    succeed("predict", f"{name}.h5", "table.csv", "--out", "now.csv")
    pd.testing.assert_frame_equal(pd.read_csv("now.csv"), pd.read_csv(f"{name}.csv"), atol=1e-5)


def test_a_checkpoint_resumes_to_the_stored_results(stored):
    assert 0 < summary("status", "unfinished.h5")["share_done"] < 1
    assert "Resuming" in succeed(*JOB, "--out", "unfinished.h5").err
    assert "already holds" in succeed(*JOB, "--out", "results.h5").err
    resumed, whole = (summary("status", name)["so_far"] for name in ("unfinished.h5", "results.h5"))
    assert resumed == whole
    assert "Kappa-error" in succeed("report", "results.h5").out


@pytest.mark.parametrize(
    ("job", "copies", "resumes"),
    [
        (["blend"], 2, False),
        (["blend"], 1, True),
        (["subspace", "--members", 4], 2, False),
        (["subspace", "--members", 4, "--features", 2, "--k", 3], 2, True),
        (["bag", "--members", 2, "--select", "forward"], 1, False),
        (["bag", "--members", 2, "--select", "forward", "--learner", "knn"], 2, True),
    ],
)
def test_work_by_a_method_since_corrected_is_done_again(
    job, copies, resumes, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    as_csv(blobs(30).take(np.arange(30).repeat(copies)), "table.csv")
    job = [*job, "table.csv", "--folds", 2, "--repeats", 1, "--out", "run.h5"]
    with monkeypatch.context() as patch:
        patch.setattr(files, "__version__", "0.1.0")
        command(*job, pool=StoppedPool(2))
    notes = succeed(*job).err
    assert ("Resuming" in notes, "since corrected" in notes) == (resumes, not resumes)


def write_stored_files():
    folder = STORED / f"version-{FORMAT_VERSION}"
    folder.mkdir(parents=True)
    with chdir(folder):
        as_csv(mixed(45), "table.csv")
        for name, argv in MODELS.items():
            succeed(*argv, "table.csv", "--folds", 0, "--save", f"{name}.h5")
            succeed("predict", f"{name}.h5", "table.csv", "--out", f"{name}.csv")
        succeed(*JOB, "--out", "results.h5")
        command(*JOB, "--out", "unfinished.h5", pool=StoppedPool(10))


if __name__ == "__main__":
    write_stored_files()
