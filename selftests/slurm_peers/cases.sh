#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# Checks that Slurm itself does what the cases of slurm/cases.sh say.

server=${server:-$(../../../tools/slurm server)} || exit
export server
source ../lib/isolate.sh
source ../lib/harness.sh
source ../lib/slurm_server.sh
source ../lib/slurm_cases.sh

test_sbatch() {
	check_cases slurm sbatch
}

test_srun_and_salloc() {
	check_cases slurm srun
}

test_queries_and_control() {
	check_cases slurm queries
}

size=(CPUs=4 RealMemory=1000)
prepare_slurm "$server"
start_accounting
printf 'NodeName=n2 Name=gpu File=/dev/%s\n' null zero >"$slurm/gres.conf"
# Its ids are made as long as ours, and a job with no --mem is not given all of a node's.
start_slurm 3 FirstJobId=7000000 DefMemPerCPU=1 SelectTypeParameters=CR_CPU_Memory GresTypes=gpu \
	AccountingStorageType=accounting_storage/slurmdbd AccountingStorageHost=127.0.0.1 \
	"$(slurm_node n1 "${size[@]}" Features=fast)" \
	"$(slurm_node n2 "${size[@]}" Features=fast,gpu Gres=gpu:2)" \
	"$(slurm_node n3 "${size[@]}" Features=big)" \
	'PartitionName=all Nodes=ALL Default=YES' 'PartitionName=big Nodes=n3' \
	'PartitionName=fast Nodes=n[1-2]' 'PartitionName=gpu Nodes=n2'
run_tests
