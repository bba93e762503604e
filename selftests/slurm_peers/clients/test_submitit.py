# SPDX-License-Identifier: GPL-2.0-or-later
import os
import time

import pytest
import submitit
from waiting import wait_until


@pytest.fixture
def executor(tmp_path):
    it = submitit.AutoExecutor(folder=tmp_path)
    assert it.cluster == "slurm"
    return it


def place():
    job = submitit.JobEnvironment()
    return job.global_rank, job.local_rank, job.num_tasks, job.hostnames[job.node] == os.environ["LOADSHARE_NODE"]


class Resumed(submitit.helpers.Checkpointable):
    runs = 0

    def __call__(self):
        self.runs += 1
        if self.runs == 1:
            time.sleep(600)
        return self.runs, os.environ["SLURM_RESTART_COUNT"]


def test_an_array(executor):
    executor.update_parameters(slurm_array_parallelism=2)
    jobs = executor.map_array(pow, range(6), [2] * 6)
    assert [job.result() for job in jobs] == [0, 1, 4, 9, 16, 25]
    wait_until(lambda: {job.get_info()["State"] for job in jobs} == {"COMPLETED"})


def test_a_timeout_is_requeued(executor):
    executor.update_parameters(timeout_min=1, slurm_signal_delay_s=45)
    assert executor.submit(Resumed()).result() == (2, "1")


def test_several_tasks_on_two_nodes(executor):
    executor.update_parameters(nodes=2, tasks_per_node=2)
    assert executor.submit(place).results() == [(rank, rank % 2, 4, True) for rank in range(4)]


def test_a_failure(executor):
    job = executor.submit(int, "text")
    with pytest.raises(submitit.core.utils.FailedJobError, match="ValueError"):
        job.result()
    wait_until(lambda: job.get_info()["State"] == "FAILED")


def test_a_cancel(executor):
    job = executor.submit(time.sleep, 600)
    wait_until(lambda: job.get_info()["State"] == "RUNNING")
    job.cancel()
    wait_until(lambda: job.get_info()["State"].startswith("CANCELLED"))
