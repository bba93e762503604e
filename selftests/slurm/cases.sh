#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# The cases that slurm_peers/cases.sh also runs on Slurm itself.

source ../lib/isolate.sh
source ../lib/slurm.sh

test_sbatch() {
	check_cases loadshare sbatch
}

test_srun_and_salloc() {
	check_cases loadshare srun
}

test_queries_and_control() {
	check_cases loadshare queries
}

ip link set lo up
start_lab 1000M
run_tests
