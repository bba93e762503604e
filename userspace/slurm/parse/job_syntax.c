// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm/parse/job_syntax.h"

static const struct option_syntax common = {
	.supported =
		"begin/b= chdir/D= clusters|cluster/M= comment= constraint/C= cpus-per-gpu= "
		"cpus-per-task/c= dependency/d= distribution/m= exclude/x= exclusive? gpus/G= "
		"gpus-per-node= gpus-per-task= gres= hold/H job-name/J= mem= mem-per-cpu= "
		"mem-per-gpu= mincpus= nice? nodelist/w= nodes/N= ntasks/n= ntasks-per-gpu= "
		"ntasks-per-node|tasks-per-node= overcommit/O partition/p= quiet/Q signal= time/t=",
	.ignored =
		"account/A= acctg-freq= contiguous core-spec/S= cores-per-socket= cpu-freq= "
		"delay-boot= extra-node-info/B= gpu-bind= gpu-freq= gres-flags= hint= mail-type= "
		"mail-user= mcs-label= mem-bind|mem_bind= network= no-kill/k? ntasks-per-core= "
		"ntasks-per-socket= oversubscribe/s power= prefer= priority= profile= qos/q= "
		"sockets-per-node= spread-job switches= thread-spec= threads-per-core= time-min= "
		"tmp= use-min-nodes verbose/v wckey=",
	.refused = "bb= bbf= cluster-constraint= container= deadline= gid= gpus-per-socket= "
		   "licenses/L= nodefile/F= reboot reservation= uid=",
	.variables =
		"*ACCOUNT:account *CLUSTERS:clusters SLURM_CLUSTERS:clusters "
		"*CONSTRAINT:constraint *CONTAINER:container *CPUS_PER_GPU:cpus-per-gpu "
		"*DISTRIBUTION:distribution *EXCLUSIVE:exclusive *GPUS:gpus "
		"*GPUS_PER_NODE:gpus-per-node *GPUS_PER_TASK:gpus-per-task *GRES:gres "
		"*MEM_PER_CPU:mem-per-cpu *MEM_PER_GPU:mem-per-gpu *MEM_PER_NODE:mem "
		"*OVERCOMMIT:overcommit *PARTITION:partition *QOS:qos *RESERVATION:reservation "
		"*SIGNAL:signal *TIMELIMIT:time",
};

const struct option_syntax sbatch_syntax = {
	.supported =
		"array/a= error/e= export= ignore-pbs input/i= no-requeue open-mode= output/o= "
		"parsable requeue wait/W wrap=",
	.ignored = "get-user-env? kill-on-invalid-dep= propagate? wait-all-nodes=",
	.refused = "batch= export-file= test-only",
	.variables = "*ARRAY_INX:array *ERROR:error *EXPORT:export *IGNORE_PBS:ignore-pbs "
		     "*INPUT:input *JOB_NAME:job-name *NO_REQUEUE:no-requeue *OPEN_MODE:open-mode "
		     "*OUTPUT:output *REQUEUE:requeue *WAIT:wait",
	.more = &common,
};

const struct option_syntax salloc_syntax = {
	.supported = "immediate/I? no-shell",
	.ignored = "bell get-user-env? no-bell wait-all-nodes=",
	.refused = "kill-command/K? x11?",
	.variables = "*IMMEDIATE:immediate",
	.more = &common,
};

const struct option_syntax srun_syntax = {
	.supported =
		"error/e= exact export= immediate/I? input/i= jobid= kill-on-bad-exit/K? label/l "
		"mpi= open-mode= output/o= overlap preserve-env/E pty relative/r= unbuffered/u",
	.ignored = "accel-bind= cpu-bind|cpu_bind= disable-status/X external-launcher msg-timeout= "
		   "propagate? quit-on-interrupt resv-ports? slurmd-debug= threads/T= whole",
	.refused =
		"bcast? bcast-exclude= compress? epilog= het-group= multi-prog no-allocate/Z prolog= "
		"send-libs? task-epilog= task-prolog= test-only wait/W= x11?",
	.variables =
		"SRUN_CPUS_PER_TASK:cpus-per-task SRUN_EXPORT_ENV:export *EXPORT_ENV:export "
		"*EXACT:exact *IMMEDIATE:immediate *JOB_ID:jobid *JOBID:jobid *JOB_NAME:job-name "
		"*JOB_NUM_NODES:nodes *NNODES:nodes *KILL_BAD_EXIT:kill-on-bad-exit *LABELIO:label "
		"*MPI_TYPE:mpi *NTASKS:ntasks *NPROCS:ntasks *NTASKS_PER_NODE:ntasks-per-node "
		"*OPEN_MODE:open-mode *OVERLAP:overlap *STDERRMODE:error *STDINMODE:input "
		"*STDOUTMODE:output",
	.more = &common,
};
