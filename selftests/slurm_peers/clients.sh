#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# Workflow tools, unchanged, with their Slurm back ends. Each gets a right answer, sees a failure,
# and cancels its jobs. The Python ones' workflows are in clients/.

clients=${clients:-$(../../../tools/setup slurm && ../../../tools/slurm clients)} || exit
export clients
source ../lib/isolate.sh
source ../lib/slurm.sh

workflows=$(realpath ../../../selftests/slurm_peers/clients)
USER=$(id -un)
export USER PYTHONDONTWRITEBYTECODE=1
# shellcheck disable=SC2034 # for await
await_timeout_s=300

# run_pytest COUNT ARGUMENT...: COUNT tests pass, and leave no job.
run_pytest() {
	PATH=$PATH:$clients/bin "$clients/bin/python" -m pytest -p no:cacheprovider --basetemp "$PWD/files" \
		"${@:2}" | tee log
	expect_match "= $1 passed" "$(tail -n 1 log)"
	await prints '' squeue -h
}

test_dask_jobqueue() {
	run_pytest 3 "$workflows/test_dask.py"
}

# Its package lacks the conftest.py that names the cluster and gives the fixtures.
test_dask_jobqueues_own_slurm_tests() {
	cp -r "$clients"/lib/python3.12/site-packages/dask_jobqueue/tests/{__init__.py,test_slurm.py,slurm_runner} .
	# Its authors' containers all have this directory.
	sed -i "s|/shared_space|$PWD|" slurm_runner/basic.py
	printf '%s\n' 'import dask_jobqueue' \
		'from distributed.utils_test import cleanup, loop, loop_in_thread' >conftest.py
	run_pytest "$(grep -c '^def test_' test_slurm.py)" test_slurm.py
}

test_submitit() {
	PYTHONPATH=$workflows run_pytest 5 "$workflows/test_submitit.py"
}

test_parsl() {
	PYTHONPATH=$workflows run_pytest 3 "$workflows/test_parsl.py"
}

test_snakemake_gets_the_answer() {
	snakemake --slurm -j 3 -s "$workflows/Snakefile" sum
	expect_equal 14 "$(<sum)"
	expect_equal 4 "$(find .snakemake/slurm_logs -name '*.log' | wc -l)"
}

test_snakemake_sees_a_failure() {
	expect_exit 1 'Error in rule broken' snakemake --slurm -j 1 -s "$workflows/Snakefile" broken
}

test_snakemake_cancels_its_jobs() {
	spawn snakemake --slurm -j 1 -s "$workflows/Snakefile" endless
	await test -s started
	kill -INT $!
	id=$(<started)
	reach CANCELLED
}

ip link set lo up
# One of dask-jobqueue's tests needs these.
ip -batch - <<-EOF
	link add eth0 up type veth peer other
	link set other up
	address add 192.0.2.1/24 dev eth0 label eth0:scheduler
	address add 192.0.2.2/24 dev eth0 label eth0:worker
EOF
start_lab 8G
run_tests
