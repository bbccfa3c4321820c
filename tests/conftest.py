import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from filelock import FileLock
from hypothesis import settings

SHARED = Path(__file__).resolve().parents[2] / "shared" / "data"

# Before NumPy loads: idle BLAS threads spin, and slow the tests that run beside them.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder of real footage as it is shipped: `clips`, `sfu`, `weizmann` and `packed`."""
    if not SHARED.is_dir():
        pytest.skip("needs real footage in ../shared/data")
    return SHARED


@pytest.fixture(scope="session")
def data(shared):
    """The real data sets in their publishers' layouts, unpacked once a machine."""
    folder = Path(os.environ.get("SALIFLOW_TEST_DATA", Path(tempfile.gettempdir()) / "saliflow-test-data"))
    with FileLock(f"{folder}.lock"):
        if not (folder / "clips").is_dir():
            subprocess.run([sys.executable, shared / "unpack", folder], check=True)
    return folder
