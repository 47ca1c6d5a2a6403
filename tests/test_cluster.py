"""The PostgreSQL and Dask examples of book/search.md, run as printed against real servers."""

import os
import re
import shutil
import subprocess
import sys
from contextlib import chdir, closing
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from builder import ROOT
from soesn.search import loop

ON_DEBIAN = Path("/usr/lib/postgresql").glob("*/bin/postgres")  # It keeps them off the PATH.
SERVER = shutil.which("postgres") or max(ON_DEBIAN, default=None)

pytestmark = pytest.mark.skipif(
    not SERVER or sys.platform == "win32", reason="needs the PostgreSQL server, on Unix"
)


def example(holding):
    blocks = re.findall("```python\n(.*?)```", (ROOT / "book/search.md").read_text("utf-8"), re.S)
    (block,) = (block for block in blocks if holding in block)
    return block


@pytest.fixture(scope="module")
def socket_folder():
    """Start a server that listens only on a socket in the returned folder."""
    user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root.
    # Not tmp_path, which is closed to other users and may be too long for a socket's name.
    with TemporaryDirectory(dir="/tmp") as folder:

        def run(program, *arguments):
            command = [Path(SERVER).resolve().with_name(program), "-D", "data", *arguments]
            subprocess.run(command, cwd=folder, user=user, check=True)

        if user:
            shutil.chown(folder, user)
        run("initdb", "--username=reader", "--auth=trust", "--no-sync", "--no-locale", "-EUTF8")
        options = f"-c listen_addresses= -c fsync=off -k {folder} -p 5432"
        run("pg_ctl", "start", "--log=log", f"--options={options}")
        try:
            yield folder
        finally:
            run("pg_ctl", "stop", "--mode=immediate")


@pytest.fixture
def database(socket_folder, tmp_path, monkeypatch):
    """Point the examples at the server, and return a connection of the test's own."""
    psycopg = pytest.importorskip("psycopg")
    address = f"reader@/postgres?host={socket_folder}&port=5432"
    monkeypatch.setenv("STUDY_DATABASE", f"postgresql+psycopg://{address}")
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    monkeypatch.chdir(tmp_path)
    with closing(psycopg.connect(f"postgresql://{address}", autocommit=True)) as connection:
        yield connection


def check_that_others_did_the_work(code, database, monkeypatch):
    """Run an example in this process, which may not train, and look for its study in the server."""
    monkeypatch.setattr(loop, "_run", lambda *_: pytest.fail("this process trained a model"))
    names = {}
    exec(code, names)
    result, validation = names["result"], names["validation"]

    states = database.execute(
        "SELECT state FROM trials JOIN studies USING (study_id) WHERE study_name = %s",
        [result.study.study_name],
    )
    assert states.fetchall() == [("COMPLETE",)] * 4
    assert result.trials.job.is_unique
    assert result.best_model.score(validation.X, validation.y) == result.study.best_value
    assert not list(Path().rglob("study.db"))


def test_a_study_in_postgresql_is_shared_between_processes(database, monkeypatch):
    code = example('folder="studies/shared"')
    subprocess.run([sys.executable, "-c", code], check=True)
    check_that_others_did_the_work(code, database, monkeypatch)


def test_a_dask_cluster_works_on_one_study(database, tmp_path_factory, monkeypatch):
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with chdir(tmp_path_factory.mktemp("workers")):  # As on other machines, they start elsewhere.
        cluster = distributed.LocalCluster(n_workers=2, **options)
    with cluster:
        monkeypatch.setenv("DASK_SCHEDULER_ADDRESS", cluster.scheduler_address)
        check_that_others_did_the_work(example('backend="dask"'), database, monkeypatch)
