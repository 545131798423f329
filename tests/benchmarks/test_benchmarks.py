"""The benchmarks outside the wheel: they start, and what they report is consistent."""

import os
import subprocess
import sys

import numpy as np
import pytest

from benchmarks.searches import SearchCase, against_blas, approximate_row, exact_rows


@pytest.mark.parametrize("name", ["line", "maps", "peers", "search", "studio"])
def test_a_folder_without_the_real_data_is_named(name, tmp_path, pytestconfig):
    command = sys.executable, "-m", "benchmarks", name
    environment = os.environ | {"OKSA_SHARED": str(tmp_path)}
    done = subprocess.run(command, cwd=pytestconfig.rootpath / "tools", env=environment, capture_output=True, text=True)
    assert done.returncode == 1
    assert done.stderr.startswith(f"error: {tmp_path}/peers/peers.py does not exist")


def test_the_search_tables_count_what_the_searches_skip_and_miss():
    vectors = np.random.default_rng(0).normal(size=(900, 6)).astype(np.float32)
    case = SearchCase(vectors, vectors[:300], (12, 8), 6)
    assert np.array_equal(case.by_blas(), case.search("fastest").nearest(case.vectors)[0])
    assert against_blas(case)["map"] == "12x8"
    excluded = {row["search"]: row["nodes excluded, %"] for row in exact_rows(case)}
    assert excluded["exhaustive"] == 0 < excluded["dhss"] < excluded["fastest"]
    narrow, wide = (approximate_row(case, name)["not the best node (O), %"] for name in ("mean-tree:1", "mean-tree:16"))
    assert narrow > wide
