# SPDX-License-Identifier: GPL-2.0-or-later
import os

import pytest
from dask_jobqueue import SLURMCluster
from distributed import Client, KilledWorker
from waiting import state, wait_until


@pytest.fixture
def cluster():
    options = {"host": "127.0.0.1", "dashboard_address": None, "allowed_failures": 0}
    with SLURMCluster(cores=2, processes=1, memory="1GB", nanny=False, scheduler_options=options) as it:
        yield it


def test_two_jobs_get_the_answer(cluster):
    cluster.scale(jobs=2)
    with Client(cluster) as client:
        client.wait_for_workers(2)
        assert len(set(client.run(os.getenv, "SLURM_JOB_ID").values())) == 2
        assert client.submit(sum, client.map(pow, range(100), [2] * 100)).result() == 328350


def test_a_job_that_dies_is_seen(cluster):
    cluster.scale(jobs=1)
    with Client(cluster) as client:
        job_id = client.submit(os.getenv, "SLURM_JOB_ID").result()
        with pytest.raises(KilledWorker):
            client.submit(os._exit, 3).result()
        wait_until(lambda: state(job_id) == "FAILED")


def test_waiting_jobs_are_cancelled():
    options = {"host": "127.0.0.1", "dashboard_address": None}
    with SLURMCluster(
        n_workers=2, cores=1, memory="1GB", job_extra_directives=["--hold"], scheduler_options=options
    ) as cluster:
        wait_until(lambda: len(cluster.workers) == 2)
        ids = [job.job_id for job in cluster.workers.values()]
        assert [state(job_id) for job_id in ids] == ["PENDING"] * 2
    assert [state(job_id) for job_id in ids] == ["CANCELLED"] * 2
