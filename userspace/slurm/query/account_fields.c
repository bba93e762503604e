// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm/query/account_fields.h"

#include <pwd.h>

#include "job/state.h"

/* A field of squeue that the script's row leaves empty. */
SHOW(of_job)
{
	return JOB->is_batch_step ? NULL : show_field(row, argument);
}

SHOW(id)
{
	return brief_text("%s%s", show_field(row, argument), JOB->is_batch_step ? ".batch" : "");
}

SHOW(name)
{
	return JOB->is_batch_step ? "batch" : show_record(row, "name");
}

SHOW(state)
{
	const char *killer = strstr(text_at(JOB->record, "note"), NOTE_KILLED_BY);
	const struct passwd *account = NULL;

	if (JOB->is_batch_step && JOB->state != STATE_OUT_OF_MEMORY &&
	    count_at(JOB->record, "signal"))
		return state_name(STATE_CANCELLED);
	if (killer && !JOB->is_batch_step) {
		killer += strlen(NOTE_KILLED_BY);
		account = getpwnam(brief_text("%.*s", (int)strcspn(killer, ";"), killer));
	}
	return account && JOB->state == STATE_CANCELLED ?
		       brief_text("CANCELLED by %u", account->pw_uid) :
		       state_name(JOB->state);
}

SHOW(date)
{
	return format_date(count_at(JOB->record, argument));
}

SHOW(node_list)
{
	return show_record(row, "node") ?
		       show_field(row, JOB->is_batch_step ? "BatchHost" : "NodeList") :
		       "None assigned";
}

/* In these, an argument chooses a plain number. */
static const char *show_seconds(u64 seconds, const char *argument)
{
	return argument ? brief_text("%llu", seconds) : format_duration(seconds, false);
}

SHOW(elapsed)
{
	return show_seconds(job_elapsed_s(JOB), argument);
}

SHOW(reserved_cpu_time)
{
	return show_seconds(job_elapsed_s(JOB) * job_cpus(JOB), argument);
}

SHOW(time_limit)
{
	u32 limit_s = count_at(JOB->record, "time_limit");

	if (JOB->is_batch_step)
		return NULL;
	return limit_s ? show_seconds(argument ? limit_s / 60 : limit_s, argument) :
			 "Partition_Limit";
}

SHOW(used_cpu_time)
{
	u64 ms = (u64)(1000 * number_at(JOB->record, "cpu_seconds"));

	if (!ms || ms >= 3600000)
		return format_duration(ms / 1000, false);
	return brief_text("%02llu:%02llu.%03llu", ms / 60000, ms / 1000 % 60, ms % 1000);
}

SHOW(peak_memory)
{
	return JOB->is_batch_step ?
		       brief_text("%.0fK", number_at(JOB->record, "peak_memory") / 1024) :
		       NULL;
}

SHOW(memory)
{
	return JOB->is_batch_step ? NULL :
				    format_memory((u64)number_at(JOB->record, "memory") >> 20);
}

SHOW(tasks)
{
	return JOB->is_batch_step ? "1" : NULL;
}

/* Those with no value are not measured. */
const struct field account_fields[] = {
	{ 0, "Account", NULL, show_field, "Account", 10 },
	{ 0, "AllocCPUS", NULL, show_field, "NumCPUs", 10 },
	{ 0, "AllocNodes", NULL, show_field, "NumNodes", 10 },
	{ 0, "AllocTRES", NULL, show_field, "tres", 10 },
	{ 0, "AssocID", .width = 10 },
	{ 0, "AveCPU", .width = 10 },
	{ 0, "AvePages", .width = 10 },
	{ 0, "AveRSS", .width = 10 },
	{ 0, "AveVMSize", .width = 10 },
	{ 0, "Cluster", NULL, NULL, CLUSTER_NAME, 10 },
	{ 0, "Comment", NULL, of_job, "Comment", 14 },
	{ 0, "Constraints", NULL, of_job, "Feature", 19 },
	{ 0, "CPUTime", NULL, reserved_cpu_time, NULL, 10 },
	{ 0, "CPUTimeRAW", NULL, reserved_cpu_time, "raw", 10 },
	{ 0, "DerivedExitCode", NULL, NULL, "0:0", 15 },
	{ 0, "Elapsed", NULL, elapsed, NULL, 10 },
	{ 0, "ElapsedRaw", NULL, elapsed, "raw", 10 },
	{ 0, "Eligible", NULL, date, "submitted", 19 },
	{ 0, "End", NULL, date, "ended", 19 },
	{ 0, "ExitCode", NULL, show_field, "exit_code", 8 },
	{ 0, "GID", .width = 10 },
	{ 0, "Group", .width = 10 },
	{ 0, "JobID", NULL, id, "JobArrayID", -12 },
	{ 0, "JobIDRaw", NULL, id, "JobID", -12 },
	{ 0, "JobName", NULL, name, NULL, 10 },
	{ 0, "MaxDiskRead", .width = 12 },
	{ 0, "MaxDiskWrite", .width = 12 },
	{ 0, "MaxRSS", NULL, peak_memory, NULL, 10 },
	{ 0, "MaxRSSNode", .width = 10 },
	{ 0, "MaxRSSTask", .width = 10 },
	{ 0, "MaxVMSize", .width = 10 },
	{ 0, "MaxVMSizeNode", .width = 13 },
	{ 0, "MaxVMSizeTask", .width = 13 },
	{ 0, "MinCPU", .width = 10 },
	{ 0, "MinCPUNode", .width = 10 },
	{ 0, "MinCPUTask", .width = 10 },
	{ 0, "NCPUS", NULL, show_field, "NumCPUs", 10 },
	{ 0, "NNodes", NULL, show_field, "NumNodes", 8 },
	{ 0, "NodeList", NULL, node_list, NULL, 15 },
	{ 0, "NTasks", NULL, tasks, NULL, 8 },
	{ 0, "Partition", NULL, of_job, "Partition", 10 },
	{ 0, "Priority", NULL, of_job, "Priority", 10 },
	{ 0, "QOS", NULL, of_job, "QOS", 10 },
	{ 0, "QOSRAW", .width = 10 },
	{ 0, "Reason", NULL, of_job, "Reason", 22 },
	{ 0, "ReqCPUS", NULL, show_record, "cpus", 8 },
	{ 0, "ReqMem", NULL, memory, NULL, 10 },
	{ 0, "ReqNodes", NULL, show_field, "NumNodes", 8 },
	{ 0, "ReqTRES", NULL, of_job, "tres", 10 },
	{ 0, "Reserved", .width = 10 },
	{ 0, "ResvCPU", .width = 10 },
	{ 0, "ResvCPURAW", .width = 10 },
	{ 0, "Start", NULL, date, "started", 19 },
	{ 0, "State", NULL, state, NULL, 10 },
	{ 0, "Submit", NULL, date, "submitted", 19 },
	{ 0, "Suspended", .width = 10 },
	{ 0, "SystemCPU", .width = 10 },
	{ 0, "Timelimit", NULL, time_limit, NULL, 10 },
	{ 0, "TimelimitRaw", NULL, time_limit, "raw", 12 },
	{ 0, "TotalCPU", NULL, used_cpu_time, NULL, 10 },
	{ 0, "UID", NULL, of_job, "UserID", 6 },
	{ 0, "User", NULL, of_job, "UserName", 9 },
	{ 0, "UserCPU", .width = 10 },
	{ 0, "WCKey", NULL, of_job, "WCKey", 10 },
	{ 0, "WorkDir", NULL, of_job, "WorkDir", 20 },
	{},
};
