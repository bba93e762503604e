#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# A short run of what "make soak" does, with each kind of fault but two. agent/pauses.sh has those.

source ../lib/faults.sh
source ../lib/soak.sh
source ../lib/soak_arrays.sh

test_every_job_is_accounted_for() {
	own_machines 0
	soak 280 "${SEED:-1}"
}

test_every_task_runs_once_and_in_order() {
	own_machines 0
	soak_arrays 900 "${SEED:-1}"
}

run_tests
