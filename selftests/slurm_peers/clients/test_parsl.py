# SPDX-License-Identifier: GPL-2.0-or-later
import parsl
import pytest
from parsl.executors import HighThroughputExecutor
from parsl.executors.errors import BadStateException
from parsl.launchers import SrunLauncher
from parsl.providers import SlurmProvider
from waiting import state, wait_until


def load(directory, **options):
    provider = SlurmProvider(launcher=SrunLauncher(), init_blocks=1, max_blocks=1, **options)
    executor = HighThroughputExecutor(address="127.0.0.1", max_workers_per_node=1, provider=provider)
    return parsl.load(parsl.Config(executors=[executor], run_dir=str(directory))), provider


@parsl.python_app
def square(number):
    import os

    return number * number, os.environ["SLURM_STEP_NUM_NODES"]


def test_two_nodes_get_the_answer(tmp_path):
    kernel, _ = load(tmp_path, nodes_per_block=2)
    with kernel:
        futures = [square(number) for number in range(10)]
        assert [future.result() for future in futures] == [(number**2, "2") for number in range(10)]


def test_a_job_that_fails_is_seen(tmp_path):
    kernel, _ = load(tmp_path, worker_init="exit 3")
    with kernel, pytest.raises(BadStateException, match="FAILED|MISSING"):
        square(1).result()


def test_its_job_is_cancelled_at_the_end(tmp_path):
    kernel, provider = load(tmp_path)
    with kernel:
        square(1).result()
        (job_id,) = provider.resources
        assert state(job_id) == "RUNNING"
    wait_until(lambda: state(job_id) == "CANCELLED")
