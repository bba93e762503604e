// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm/query/job_fields.h"

#include <pwd.h>

#include "job/id.h"
#include "slurm/common/nodes.h"
#include "slurm/parse/file_name.h"
#include "slurm/parse/hostlist.h"

#define DAY_S 86400

const char *format_date(time_t date)
{
	const char *format = variable("SLURM_TIME_FORMAT");
	char text[TEXT_SIZE] = "";

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
	strftime(text, sizeof(text), strchr(format, '%') ? format : "%FT%T", localtime(&date));
#pragma GCC diagnostic pop
	return date ? brief_text("%s", text) : "Unknown";
}

const char *format_duration(u64 seconds, bool is_short)
{
	u64 hours = seconds / 3600 % 24, minutes = seconds / 60 % 60;

	if (seconds >= DAY_S)
		return brief_text("%llu-%02llu:%02llu:%02llu", seconds / DAY_S, hours, minutes,
				  seconds % 60);
	if (hours || !is_short)
		return brief_text("%0*llu:%02llu:%02llu", is_short ? 1 : 2, hours, minutes,
				  seconds % 60);
	return brief_text("%llu:%02llu", minutes, seconds % 60);
}

const char *format_memory(u64 mib)
{
	const char *unit = "MGT";

	for (; mib && !(mib % 1024) && unit[1]; unit++)
		mib /= 1024;
	return mib ? brief_text("%llu%c", mib, *unit) : "0";
}

u64 job_elapsed_s(const struct slurm_job *job)
{
	u64 start = count_at(job->record, "started"),
	    end = count_at(job->record, "ended") ?: time(NULL);

	return start ? end - min(start, end) : 0;
}

u32 job_cpus(const struct slurm_job *job)
{
	json_t *names = flag_at(job->request, "exclusive") ? job_nodes(job) : NULL, *name;
	u32 cpus = 0;
	size_t i;

	json_array_foreach(names, i, name)
		cpus += node_capacity(nodes_find(json_string_value(name)), "cpus");
	json_decref(names);
	return cpus ?: count_at(job->record, "cpus") ?: 1;
}

static const char *show_member(const json_t *object, const char *key)
{
	const json_t *value = json_object_get(object, key);

	return json_is_number(value) ? brief_text("%.0f", json_number_value(value)) :
				       json_string_value(value);
}

const char *show_record(const void *row, const char *key)
{
	return show_member(((const struct slurm_job *)row)->record, key);
}

const char *show_request(const void *row, const char *key)
{
	return show_member(((const struct slurm_job *)row)->request, key);
}

const char *show_field(const void *row, const char *name)
{
	return field_value(field_find(job_fields, 0, name), row);
}

static const char *request_or_empty(const void *row, const char *key)
{
	return show_request(row, key) ?: "";
}

static const char *request_or_one(const void *row, const char *key)
{
	return brief_text("%u", count_at(((const struct slurm_job *)row)->request, key) ?: 1);
}

SHOW(number)
{
	return brief_text("%llu", JOB->number);
}

SHOW(array_number)
{
	return brief_text("%llu", task_array(JOB->number) ?: JOB->number);
}

SHOW(indices)
{
	return JOB->indices ?: show_record(row, "index") ?: "N/A";
}

SHOW(id)
{
	if (JOB->indices)
		return brief_text("%llu_[%s]", JOB->number, JOB->indices);
	return task_array(JOB->number) ? show_record(row, "id") : number(row, NULL);
}

SHOW(partition)
{
	return job_partition(JOB);
}

SHOW(state)
{
	return argument ? state_code(JOB->state) : state_name(JOB->state);
}

SHOW(reason)
{
	static const struct {
		const char *ours, *slurm;
	} waits[] = { { "resources", "Resources" },	   { "turn", "Priority" },
		      { "dependency", "Dependency" },	   { "held", "JobHeldUser" },
		      { "limit", "AssocGrpCpuLimit" },	   { "requirement", "BadConstraints" },
		      { "unreachable", "ReqNodeNotAvail" } };
	static const char *const ends[] = { [STATE_FAILED] = "NonZeroExitCode",
					    [STATE_TIMEOUT] = "TimeLimit",
					    [STATE_NODE_FAIL] = "NodeDown",
					    [STATE_OUT_OF_MEMORY] = "OutOfMemory" };
	const char *ours = text_at(JOB->record, "reason");

	if (!strcmp(ours, "limit") && count_at(JOB->request, "array_limit"))
		return "JobArrayTaskLimit";
	for (size_t i = 0; i < ARRAY_SIZE(waits); i++)
		if (!strcmp(ours, waits[i].ours))
			return waits[i].slurm;
	return ends[JOB->state] ?: "None";
}

SHOW(node_list)
{
	json_t *names = job_nodes(JOB);
	char *list = hostlist_compress(names);
	const char *text = brief_text("%s", list);

	json_decref(names);
	free(list);
	return text;
}

SHOW(nodes_or_reason)
{
	return JOB->state == STATE_RUNNING || JOB->state == STATE_COMPLETED ||
			       JOB->state == STATE_CANCELLED ?
		       node_list(row, NULL) :
		       brief_text("(%s)", reason(row, NULL));
}

SHOW(node_count)
{
	json_t *names = job_nodes(JOB);
	u32 count = json_array_size(names) ?: count_at(JOB->request, "nodes") ?: 1;

	json_decref(names);
	return brief_text("%u", count);
}

SHOW(first_node)
{
	return show_record(row, "node") ?: "n/a";
}

SHOW(cpus)
{
	return brief_text("%u", job_cpus(JOB));
}

SHOW(cpus_per_node)
{
	return brief_text("%u",
			  count_at(JOB->record, "cpus") / (count_at(JOB->request, "nodes") ?: 1) ?:
												   1);
}

SHOW(memory)
{
	u64 all = (u64)number_at(JOB->record, "memory") >> 20;

	return format_memory((argument ? count_at(JOB->request, argument) : 0) ?:
				     all / (count_at(JOB->request, "nodes") ?: 1));
}

SHOW(gres)
{
	u32 gpus = count_at(JOB->record, "gpus") / (count_at(JOB->request, "nodes") ?: 1);

	return gpus ? brief_text("gres:gpu:%u", gpus) : "N/A";
}

SHOW(tres)
{
	char text[TEXT_SIZE];

	format_into(text, "cpu=%u", job_cpus(JOB));
	if (number_at(JOB->record, "memory"))
		append_into(text, ",mem=%s",
			    format_memory((u64)number_at(JOB->record, "memory") >> 20));
	append_into(text, ",node=%s,billing=%u", node_count(row, NULL), job_cpus(JOB));
	if (count_at(JOB->record, "gpus"))
		append_into(text, ",gres/gpu=%u", count_at(JOB->record, "gpus"));
	return brief_text("%s", text);
}

/* In these three, an argument chooses the long form. */
SHOW(time_used)
{
	return format_duration(job_elapsed_s(JOB), !argument);
}

SHOW(time_limit)
{
	u32 limit_s = count_at(JOB->record, "time_limit");

	return limit_s ? format_duration(limit_s, !argument) : "UNLIMITED";
}

SHOW(time_left)
{
	u64 limit_s = count_at(JOB->record, "time_limit");

	return limit_s ? format_duration(limit_s - min(limit_s, job_elapsed_s(JOB)), !argument) :
			 "UNLIMITED";
}

SHOW(submit_time)
{
	return format_date(count_at(JOB->record, "submitted"));
}

/* In these two, the argument stands for a time that is not known. */
SHOW(start_time)
{
	time_t start = count_at(JOB->record, "started") ?: count_at(JOB->record, "expected_start");

	return start ? format_date(start) : argument;
}

SHOW(end_time)
{
	time_t start = count_at(JOB->record, "started"),
	       limit_s = count_at(JOB->record, "time_limit");
	time_t end = count_at(JOB->record, "ended") ?: start && limit_s ? start + limit_s : 0;

	return end ? format_date(end) : argument;
}

SHOW(dependencies)
{
	char text[8 * TEXT_SIZE] = "";
	const json_t *dependency;
	size_t i;

	json_array_foreach(json_object_get(JOB->record, "dependencies"), i, dependency) {
		const char *kind = text_at(dependency, "kind");

		if (!flag_at(dependency, "met"))
			append_into(text, "%safter%s:%s(unfulfilled)", *text ? "," : "",
				    !strcmp(kind, "after")     ? "ok" :
				    !strcmp(kind, "after-any") ? "any" :
								 "notok",
				    text_at(dependency, "id"));
	}
	return *text ? brief_text("%s", text) : NULL;
}

SHOW(command)
{
	return JOB->request ? show_request(row, "command") : show_record(row, "command");
}

SHOW(nice_value)
{
	return brief_text("%d", -(int)number_at(JOB->record, "priority"));
}

SHOW(priority)
{
	return flag_at(JOB->record, "held") ? "0" : "1";
}

SHOW(user_id)
{
	const struct passwd *account = getpwnam(text_at(JOB->record, "user"));

	return account ? brief_text("%u", account->pw_uid) : NULL;
}

SHOW(user_and_id)
{
	return brief_text("%s(%s)", text_at(JOB->record, "user"), user_id(row, NULL) ?: "");
}

SHOW(is_batch)
{
	return strcmp(text_at(JOB->request, "slurm"), "sbatch") ? "0" : "1";
}

SHOW(may_requeue)
{
	if (!JOB->request)
		return flag_at(JOB->record, "detached") ? "1" : "0";
	return flag_at(JOB->request, "no_requeue") ? "0" : is_batch(row, NULL);
}

SHOW(exit_codes)
{
	u32 status = count_at(JOB->record, "exit_status"), signal = count_at(JOB->record, "signal");

	if (JOB->state == STATE_OUT_OF_MEMORY)
		return "0:125";
	if (JOB->state != STATE_FAILED && !JOB->is_batch_step)
		return "0:0";
	return brief_text("%u:%u", status ?: JOB->state == STATE_FAILED && !signal, signal);
}

SHOW(file)
{
	const char *pattern = show_request(row, argument),
		   *directory = text_at(JOB->record, "directory");
	struct file_name_values values = { .job = JOB->number,
					   .array = task_array(JOB->number),
					   .index = task_index(JOB->number),
					   .name = text_at(JOB->record, "name"),
					   .user = text_at(JOB->record, "user"),
					   .node = show_record(row, "node") ?: "%N" };
	const char *text;
	char *name;

	pattern = pattern ?: !strcmp(argument, "input") ? "/dev/null" : show_request(row, "output");
	if (!pattern)
		return NULL;
	name = file_name_expand(pattern, &values);
	text = *name == '/' ? brief_text("%s", name) : brief_text("%s/%s", directory, name);
	free(name);
	return text;
}

const struct field job_fields[] = {
	{ 'a', "Account", "ACCOUNT", show_request, "account" },
	{ 'A', "JobID", "JOBID", number },
	{ 'b', "tres-per-node", "TRES_PER_NODE", gres },
	{ 'B', "BatchHost", "EXEC_HOST", first_node },
	{ 'c', "MinCPUs", "MIN_CPUS", cpus_per_node },
	{ 'C', "NumCPUs", "CPUS", cpus },
	{ 'd', "MinTmpDisk", "MIN_TMP_DISK", NULL, "0" },
	{ 'D', "NumNodes", "NODES", node_count },
	{ 'e', "EndTime", "END_TIME", end_time, "N/A" },
	{ 'E', "Dependency", "DEPENDENCY", dependencies },
	{ 'f', "Feature", "FEATURES", show_request, "constraint" },
	{ 'F', "ArrayJobID", "ARRAY_JOB_ID", array_number },
	{ 'i', "JobArrayID", "JOBID", id },
	{ 'j', "Name", "NAME", show_record, "name" },
	{ 'k', "Comment", "COMMENT", show_request, "comment" },
	{ 'K', "ArrayTaskID", "ARRAY_TASK_ID", indices },
	{ 'l', "TimeLimit", "TIME_LIMIT", time_limit },
	{ 'L', "TimeLeft", "TIME_LEFT", time_left },
	{ 'm', "MinMemory", "MIN_MEMORY", memory, "memory_per_cpu" },
	{ 'M', "TimeUsed", "TIME", time_used },
	{ 'n', "ReqNodes", "REQ_NODES", request_or_empty, "nodelist" },
	{ 'N', "NodeList", "NODELIST", node_list },
	{ 'o', "Command", "COMMAND", command },
	{ 'p', "Priority", "PRIORITY", priority },
	{ 'P', "Partition", "PARTITION", partition },
	{ 'q', "QOS", "QOS", show_request, "qos" },
	{ 'Q', "PriorityLong", "PRIORITY", priority },
	{ 'r', "Reason", "REASON", reason },
	{ 'R', "ReasonList", "NODELIST(REASON)", nodes_or_reason },
	{ 'S', "StartTime", "START_TIME", start_time, "N/A" },
	{ 't', "StateCompact", "ST", state, "code" },
	{ 'T', "State", "STATE", state },
	{ 'u', "UserName", "USER", show_record, "user" },
	{ 'U', "UserID", "UID", user_id },
	{ 'v', "Reservation", "RESERVATION" },
	{ 'V', "SubmitTime", "SUBMIT_TIME", submit_time },
	{ 'w', "WCKey", "WCKEY", show_request, "wckey" },
	{ 'W', "Licenses", "LICENSES" },
	{ 'x', "ExcNodes", "EXC_NODES", request_or_empty, "exclude" },
	{ 'y', "Nice", "NICE", nice_value },
	{ 'Y', "SchedNodes", "SCHEDNODES" },
	{ 'Z', "WorkDir", "WORK_DIR", show_record, "directory" },
	{ 0, "AllocNodes", "ALLOC_NODES", show_record, "origin" },
	{ 0, "BatchFlag", "BATCH_FLAG", is_batch },
	{ 0, "Cluster", "CLUSTER", NULL, CLUSTER_NAME },
	{ 0, "cpus-per-task", "CPUS_PER_TASK", request_or_one, "cpus_per_task" },
	{ 0, "EligibleTime", "ELIGIBLE_TIME", submit_time },
	{ 0, "exit_code", "EXIT_CODE", exit_codes },
	{ 0, "Gres", "TRES_PER_NODE", gres },
	{ 0, "NumTasks", "TASKS", request_or_one, "tasks" },
	{ 0, "Requeue", "REQUEUE", may_requeue },
	{ 0, "RestartCnt", "RESTART_COUNT", show_record, "restarts" },
	{ 0, "StdErr", "STDERR", file, "error" },
	{ 0, "StdIn", "STDIN", file, "input" },
	{ 0, "StdOut", "STDOUT", file, "output" },
	{ 0, "tres", "TRES_ALLOC", tres },
	{ 0, "tres-alloc", "TRES_ALLOC", tres },
	{ 0, "LongEnd", NULL, end_time, "Unknown" },
	{ 0, "LongLimit", NULL, time_limit, "long" },
	{ 0, "LongStart", NULL, start_time, "Unknown" },
	{ 0, "LongUsed", NULL, time_used, "long" },
	{ 0, "NodeMemory", NULL, memory },
	{ 0, "UserAndID", NULL, user_and_id },
	{},
};
