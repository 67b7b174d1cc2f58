"""Commits that the system makes fail, before and after their file is visible."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

FAILING_FOLDER_SYNC = """
#include <errno.h>
#include <sys/stat.h>
int fsync(int descriptor) {
    struct stat file;
    fstat(descriptor, &file);
    errno = EIO;
    return S_ISDIR(file.st_mode) ? -1 : 0;
}
"""


def test_a_commit_that_is_visible_but_not_durable_says_so(dtype, tmp_path):
    pq.write_table(pa.table({"id": [1, 2]}), tmp_path / "a.parquet")
    compiler = ["cc", "-shared", "-fPIC", "-xc", "-", "-o", tmp_path / "fsync.so"]
    subprocess.run(compiler, input=FAILING_FOLDER_SYNC, text=True, check=True)
    arguments = ["convert", tmp_path / "a.parquet", tmp_path / "out", "--append", "--key", "a"]
    environment = {"LD_PRELOAD": tmp_path / "fsync.so"}
    failed = subprocess.run([dtype.path, *arguments], env=environment, capture_output=True, text=True)
    assert failed.returncode == 3 and "the rows are committed" in failed.stderr
    assert "Wrote nothing" in dtype(*arguments).stdout
    assert pq.read_table(tmp_path / "out")["id"].to_pylist() == [1, 2]


def test_a_folder_that_cannot_be_synced_is_refused_before_anything_is_visible(dtype):
    with tempfile.TemporaryDirectory() as name:
        (folder := Path(name)).chmod(0o755)
        pq.write_table(pa.table({"id": [1, 2]}), folder / "a.parquet")
        (drop := folder / "drop").mkdir()
        drop.chmod(0o333)
        command = [shutil.copy(dtype.path, folder), "convert", "a.parquet", "drop/new", "--append"]
        user = 65534 if os.geteuid() == 0 else None  # Root may open any folder.
        failed = subprocess.run(command, cwd=folder, user=user, capture_output=True, text=True)
        drop.chmod(0o755)
        assert (failed.returncode, list(drop.iterdir())) == (1, [])
        assert "durable" in failed.stderr
