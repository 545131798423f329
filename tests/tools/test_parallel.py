import itertools
import json
import os
import subprocess
import sys
import time
from contextlib import ExitStack

import joblib
import pytest
from distributed import Client

from oksa_fastpath.errors import OksaError
from oksa_tools.datasets import load_dataset
from oksa_tools.parallel import ITEMS_PER_WORKER, parallel_map
from oksa_tools.simulators.station import free_port
from oksa_tools.training import TrainingOptions, train


@pytest.fixture(scope="module")
def cluster():
    """Plain processes that are killed at the end. A LocalCluster fails when a busy machine is slow to close it."""
    port = free_port()
    address, local = f"tcp://127.0.0.1:{port}", "--host 127.0.0.1 --no-dashboard --dashboard-address 127.0.0.1:0"
    worker = f"worker {address} --no-nanny --nthreads 1 --memory-limit 0"
    patient = os.environ | {"DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT": "300s"}
    with ExitStack() as stack:
        for command in f"scheduler --port {port}", worker, worker:
            process = subprocess.Popen([sys.executable, "-m", "dask", *command.split(), *local.split()], env=patient)
            stack.enter_context(process)
            stack.callback(process.kill)
        with Client(address, timeout=300, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=300)
        yield address


@pytest.fixture(params=["one thread", "threads", "cluster"])
def where(request):
    if request.param == "cluster":
        return {"cluster": request.getfixturevalue("cluster")}
    return {"jobs": 1 if request.param == "one thread" else 2}


def test_answers_keep_their_order(where):
    def slow_square(number):
        time.sleep(0.002 * (number % 3))
        return number * number

    assert list(parallel_map(slow_square, range(80), **where)) == [number * number for number in range(80)]
    assert list(parallel_map(slow_square, [], **where)) == []


def test_an_endless_input_is_read_only_a_round_ahead(where):
    source = itertools.count()
    answers = parallel_map(abs, source, **where)
    assert next(answers) == 0
    time.sleep(0.1)
    assert next(source) <= 2 * ITEMS_PER_WORKER
    answers.close()


def test_a_users_fault_comes_after_the_answers_before_it(where):
    def refuse_from_five(number):
        if number >= 5:
            raise OksaError(f"image {number} is broken")
        return number

    answers = []
    with pytest.raises(OksaError, match="image 5 is broken"):
        answers.extend(parallel_map(refuse_from_five, range(40), **where))
    assert answers == [0, 1, 2, 3, 4]


def test_a_wrong_address_is_named():
    with pytest.raises(OksaError, match="cannot reach a Dask scheduler at nonsense://"):
        list(parallel_map(abs, [1], cluster="nonsense://127.0.0.1"))


def test_a_cluster_trains_the_same_recipe(cluster, boards_folder):
    def revision(address):
        options = TrainingOptions(features="classic", detection_size=(6, 4), recognition_size=(4, 3), cluster=address)
        return train(load_dataset(boards_folder).without_labels(), options).revision

    assert revision(cluster) == revision(None)


def test_a_cluster_evaluates_the_same_even_from_another_folder(cluster, oksa, recipe_file, boards_folder):
    command = "evaluate", recipe_file, boards_folder.name, "--json"
    here, there = (oksa(*command, *more, cwd=boards_folder.parent).stdout for more in ([], ["--cluster", cluster]))
    assert here == there
    assert json.loads(here)["detections"] > 50


FORKED = """
import os
from oksa_fastpath import OksaError
from oksa_tools.parallel import forked_map

def work(number):
    if number == 250:
        raise OksaError("no 250")
    return number, os.getpid()

answers = []
try:
    answers.extend(forked_map(work, range(300)))
except OksaError as error:
    print(error, [number for number, _ in answers] == list(range(250)), {pid for _, pid in answers} != {os.getpid()})
"""


def test_forked_workers_answer_in_order_up_to_a_refusal():
    printed = subprocess.check_output([sys.executable, "-c", FORKED], text=True)
    assert printed.split() == ["no", "250", "True", str(joblib.cpu_count() > 1)]
