import numpy as np
import pytest

from parens.data.reading.formats import delimited
from tests.files import CLEAN, Files


@pytest.fixture
def files(tmp_path):
    return Files(tmp_path)


@pytest.fixture(scope="session")
def clean(tmp_path_factory):
    return Files(tmp_path_factory.mktemp("clean")).read(CLEAN)


@pytest.fixture(params=["python", "pandas"])
def either_parser(request, monkeypatch):
    """Small files are also read as large ones are."""
    if request.param == "pandas":
        monkeypatch.setattr(delimited, "PANDAS_IMPORT", -np.inf)
