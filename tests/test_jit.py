import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import soesn

PROGRAM = """
import soesn._cpu.cnn, soesn.models.multiview.covariance, soesn.recurrence, soesn.sorn
print(soesn.rqa([0, 1, 2, 0, 1, 2, 0, 1], threshold=0.5).l_max)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="the user's cache does not follow HOME")
@pytest.mark.parametrize("writable", [True, False])
def test_compiled_code_runs_and_is_cached_only_where_it_can_be(tmp_path, writable):
    package, home = tmp_path / "soesn", tmp_path / "home"
    shutil.copytree(
        Path(soesn.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__")
    )
    if not writable:
        # A file in a folder's place stops even root, whom permissions would not.
        home.touch()
        for module in list(package.rglob("*.py")):
            (module.parent / "__pycache__").touch()
    environment = os.environ | {"HOME": str(home), "PYTHONPATH": str(tmp_path)}
    for name in ("NUMBA_CACHE_DIR", "XDG_CACHE_HOME"):
        environment.pop(name, None)
    output = subprocess.check_output(
        [sys.executable, "-c", PROGRAM], cwd=tmp_path, env=environment, text=True
    )
    assert output.strip() == "5"
    assert any(tmp_path.rglob("*.nbi")) == writable
