import os
import platform
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from oksa_fastpath.kernels.compiled import aligned, read_only

CLASSIC_DIGEST = """
import hashlib
import numpy as np
from oksa_fastpath.features.classic import LBP_CODES, BlockStatistics, classic_settings
from oksa_fastpath.networks.dense import DenseNetwork
from oksa_fastpath.networks.layers import Layer
from oksa_fastpath.search import make_search

rng = np.random.default_rng(0)
pixels, spans = rng.integers(0, 256, (320, 700, 3), np.uint8), np.tile(np.int32([5, 690]), (320, 1))
features = np.empty((10, 22, 64), np.float32)
BlockStatistics(32, 3, classic_settings(32, 3).centiles, LBP_CODES, True).measure(pixels, spans, 0, 10, features)
vectors = DenseNetwork([Layer(rng.random((64, 8), np.float32), np.zeros(8, np.float32))])(features.reshape(-1, 64))
found = make_search("fastest", vectors[:60], 10, 6, np.arange(60)).nearest(vectors)
print(hashlib.sha256(b"".join(each.tobytes() for each in (features, vectors, *found))).hexdigest())
"""

# The block features are the detector network's outputs, and the descriptions hold the patch classifier's.
LEARNED_DIGEST = """
import hashlib
from oksa_fastpath import Inspector, Recipe
from oksa_fastpath.images import read_image

for recipe in {recipes!r}:
    found = Inspector(Recipe.load(recipe)).inspect_face(read_image({board!r}))
    assert found.face.defects
    blocks, descriptions = found.blocks, [candidate.description for candidate in found.candidates]
    on_piece = blocks.nodes >= 0
    arrays = blocks.features.values[on_piece], blocks.vectors[on_piece], blocks.nodes, *descriptions
    print([hashlib.sha256(each.tobytes()).hexdigest() for each in arrays], [each.bbox for each in found.face.defects])
"""

NETWORK_DIGEST = """
import hashlib
import numpy as np
from oksa_fastpath import Recipe
from oksa_fastpath.networks.network import Network

outputs = Network(Recipe.load({recipe!r}).features.detector).run(
    np.random.default_rng(0).integers(0, 256, (1, 72, 200, 3), np.uint8)
)
print(outputs.any(), hashlib.sha256(outputs.tobytes()).hexdigest())
"""
STORED = Path(__file__).parents[2] / "stored/format-1"
on_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="AVX2 is of x86")


def run(code, cwd=None, **environment):
    command = [sys.executable, "-B", "-c", code]
    return subprocess.check_output(command, cwd=cwd, env=os.environ | environment, text=True).strip()


@on_x86
@pytest.mark.parametrize("features", ["classic", "learned"])
def test_code_for_plain_avx2_gives_the_same_bits(features, learned_file):
    recipes = [str(STORED / "learned.oksa"), str(learned_file)]  # in 16 bits, and in 8
    learned = LEARNED_DIGEST.format(recipes=recipes, board=str(STORED / "board.png"))
    digest = CLASSIC_DIGEST if features == "classic" else learned
    assert run(digest, NUMBA_CPU_NAME="haswell", NUMBA_CPU_FEATURES="+avx2,+fma") == run(digest)


def test_the_8_bit_products_that_any_processor_can_run_give_the_same_bits(learned_file):
    digest = NETWORK_DIGEST.format(recipe=str(learned_file))
    assert run(digest, NUMBA_CPU_NAME="generic", NUMBA_CPU_FEATURES="") == (own := run(digest))
    assert own.startswith("True")


def test_a_cached_kernel_follows_a_change_to_a_step_in_another_file(tmp_path):
    imports = "from oksa_fastpath.kernels.compiled import kernel, step\n"
    (tmp_path / "outer.py").write_text(f"{imports}from inner import inner\n@kernel\ndef outer(): return inner()")
    code = "from outer import outer; print(outer(), outer.stats.cache_hits.total())"
    answers = []
    for value in 1, 1, 2:
        (tmp_path / "inner.py").write_text(f"{imports}@step\ndef inner(): return {value}")
        answers.append(run(code, tmp_path, NUMBA_CACHE_DIR=str(tmp_path / "cache")))
    assert answers == ["1 0", "1 1", "2 0"]


def test_a_cached_kernel_outlives_a_new_name_for_the_type_of_its_argument(tmp_path):
    for name in "Old", "New":
        (tmp_path / "summing.py").write_text(
            "from collections import namedtuple\nfrom oksa_fastpath.kernels.compiled import kernel\n"
            f"{name} = namedtuple('{name}', 'a b')\n@kernel\ndef add(pair): return pair.a + pair.b"
        )
        assert run(f"from summing import *; print(add({name}(1, 2)))", tmp_path, NUMBA_CACHE_DIR=str(tmp_path)) == "3"


def test_the_callers_array_stays_writeable_and_buffers_start_on_a_cache_line():
    array = np.zeros(4, np.uint8)
    assert not read_only(array).flags.writeable
    assert array.flags.writeable
    assert all(aligned(count, np.float32).ctypes.data % 64 == 0 for count in range(1, 20))


def call_cached_kernel(folder, value, before="", **environment):
    """Give what a kernel that returns `value` answers in a new process, and whether it came from the cache."""
    source = f"from oksa_fastpath.kernels.compiled import kernel\n@kernel\ndef answer(): return {value}"
    if not (path := folder / "answering.py").exists() or path.read_text() != source:
        path.write_text(source)
    code = f"from answering import answer; {before}\nprint(answer(), answer.stats.cache_hits.total())"
    return run(code, folder, **{"NUMBA_CACHE_DIR": str(folder / "cache")} | environment)


def test_a_truncated_cache_file_is_rebuilt(tmp_path):
    assert call_cached_kernel(tmp_path, 1) == "1 0"
    for pattern in "*.nbi", "*.nbc":
        [path] = tmp_path.rglob(pattern)
        os.truncate(path, path.stat().st_size // 2)
        assert [call_cached_kernel(tmp_path, 1) for _ in range(2)] == ["1 0", "1 1"]


def test_a_disk_that_fills_between_index_and_code_leaves_no_earlier_code_in_use(tmp_path):
    assert call_cached_kernel(tmp_path, 1) == "1 0"
    index, code = (next(tmp_path.rglob(pattern)).stat().st_size for pattern in ("*.nbi", "*.nbc"))
    room = (index + code) // 2
    assert index < room < code
    full_disk = f"import resource; resource.setrlimit(resource.RLIMIT_FSIZE, ({room}, {room}))"
    assert [call_cached_kernel(tmp_path, 2, before) for before in (full_disk, "")] == ["2 0", "2 0"]


def test_a_kernel_runs_without_any_folder_for_its_cache(tmp_path):
    nowhere = {"NUMBA_CACHE_DIR": f"{os.devnull}/cache", "NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator"}
    assert call_cached_kernel(tmp_path, 1, **nowhere) == "1 0"
    assert not list(tmp_path.rglob("*.nbi"))
