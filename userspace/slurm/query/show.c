// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm/query/show.h"

#include <stdint.h>

#include "base/words.h"
#include "job/id.h"
#include "slurm/parse/hostlist.h"
#include "slurm/query/job_fields.h"
#include "slurm/query/node_fields.h"

/* With no id, a job that has ended is still shown for so long. */
#define ENDED_SHOWN_S 300

/* Each word is a KEY=VALUE. A value that begins with % is the name of a field. */
static const char *const job_lines[] = {
	"JobName=%Name",
	"UserId=%UserAndID MCS_label=N/A",
	"Priority=%Priority Nice=%Nice Account=%Account QOS=%QOS",
	"JobState=%State Reason=%Reason Dependency=%Dependency",
	"Requeue=%Requeue Restarts=%RestartCnt BatchFlag=%BatchFlag Reboot=0 ExitCode=%exit_code",
	"RunTime=%LongUsed TimeLimit=%LongLimit TimeMin=N/A",
	"SubmitTime=%SubmitTime EligibleTime=%EligibleTime",
	"StartTime=%LongStart EndTime=%LongEnd Deadline=N/A",
	"Partition=%Partition AllocNode:Sid=%AllocNodes",
	"ReqNodeList=%ReqNodes ExcNodeList=%ExcNodes",
	"NodeList=%NodeList",
	"BatchHost=%BatchHost",
	"NumNodes=%NumNodes NumCPUs=%NumCPUs NumTasks=%NumTasks CPUs/Task=%cpus-per-task",
	"TRES=%tres",
	"MinCPUsNode=%MinCPUs MinMemoryNode=%NodeMemory MinTmpDiskNode=0",
	"Features=%Feature",
	"Command=%Command",
	"WorkDir=%WorkDir",
	"Comment=%Comment",
	"StdErr=%StdErr",
	"StdIn=%StdIn",
	"StdOut=%StdOut",
	"TresPerNode=%tres-per-node",
	NULL,
};

static const char *const node_lines[] = {
	"NodeName=%NodeHost Arch=%Arch CoresPerSocket=1",
	"CPUAlloc=%AllocatedCPUs CPUEfctv=%CPUs CPUTot=%CPUs CPULoad=%CPUsLoad",
	"AvailableFeatures=%Features",
	"ActiveFeatures=%Features",
	"Gres=%Gres",
	"NodeAddr=%NodeAddr NodeHostName=%NodeHost Version=%Version",
	"RealMemory=%Memory AllocMem=%AllocMem FreeMem=%FreeMem Sockets=%Sockets Boards=1",
	"State=%StateFlags ThreadsPerCore=1 TmpDisk=0 Weight=1",
	"Partitions=%Partitions",
	"CfgTRES=%TRES",
	"AllocTRES=%AllocatedTRES",
	NULL,
};

static const char *const partition_lines[] = {
	"PartitionName=%PartitionName",
	"AllowGroups=ALL AllowAccounts=ALL AllowQos=ALL",
	"AllocNodes=ALL Default=%Default QoS=N/A",
	"DefaultTime=NONE Hidden=NO",
	"MaxNodes=UNLIMITED MaxTime=UNLIMITED MinNodes=0",
	"Nodes=%NodeList",
	"State=UP TotalCPUs=%TotalCPUs TotalNodes=%Nodes",
	NULL,
};

static void print_entry(const char *const *lines, const struct field *fields, const void *row,
			bool is_one_line)
{
	char word[PATH_MAX];

	for (const char *separator = ""; *lines; lines++, separator = is_one_line ? " " : "\n   ")
		for (const char *rest = *lines; next_word(&rest, word); separator = " ") {
			char *name = word, *key = strsep(&name, "%");
			char *value = printable_copy(
				name ? field_value(field_find(fields, 0, name), row) ?: "(null)" :
				       "",
				SIZE_MAX);

			printf("%s%s%s", separator, key, value);
			free(value);
		}
	puts(is_one_line ? "" : "\n");
}

static int show_jobs(const char *ids, bool is_one_line)
{
	time_t since = ids ? 0 : time(NULL) - ENDED_SHOWN_S;
	struct slurm_jobs jobs =
		jobs_load(&(struct job_filter){ .ids = ids, .states = STATES_ALL, .since = since });
	size_t shown = 0;

	for (size_t i = 0; i < jobs.count; i++) {
		const struct slurm_job *job = &jobs.job[i];

		if (job->state > STATE_RUNNING && count_at(job->record, "ended") < since)
			continue;
		printf("JobId=%llu ", job->number);
		if (job->indices || task_array(job->number))
			printf("ArrayJobId=%s ArrayTaskId=%s ", show_field(job, "ArrayJobID"),
			       show_field(job, "ArrayTaskID"));
		print_entry(job_lines, job_fields, job, is_one_line);
		shown++;
	}
	if (!shown && ids)
		die("Invalid job id specified: there is no job %s", ids);
	if (!shown)
		puts("No jobs in the system");
	return 0;
}

static json_t *expand(const char *list)
{
	json_t *names = json_array();
	struct error why;

	if (hostlist_expand(list, names, &why))
		die("%.100s: %s", list, why.text);
	return names;
}

static int show_nodes(const char *list, bool is_one_line)
{
	const json_t *wanted = list ? expand(list) : nodes_all(), *item;
	size_t i;

	json_array_foreach(wanted, i, item) {
		const json_t *node = list ? nodes_find(json_string_value(item)) : item;

		if (!node) {
			printf("Node %s not found\n",
			       printable_copy(json_string_value(item), SIZE_MAX));
			return EXIT_FAILURE;
		}
		print_entry(node_lines, node_fields,
			    &(struct node_group){ "", json_pack("[O]", node) }, is_one_line);
	}
	return 0;
}

static int show_partitions(const char *wanted, bool is_one_line)
{
	json_t *name, *node;
	size_t i, j;

	if (wanted && !hostlist_has(nodes_partitions(), wanted))
		die("there is no partition %s", wanted);
	json_array_foreach(nodes_partitions(), i, name) {
		struct node_group group = { json_string_value(name), json_array() };

		json_array_foreach(nodes_all(), j, node)
			if (node_is_in(node, group.partition))
				json_array_append(group.nodes, node);
		if (list_allows(wanted, group.partition))
			print_entry(partition_lines, node_fields, &group, is_one_line);
	}
	return 0;
}

static int show_names(const char *what, const char *list)
{
	json_t *names = expand(list				    ?:
				       getenv("SLURM_JOB_NODELIST") ?:
								      variable("SLURM_NODELIST")),
	       *name;
	size_t i;

	if (!json_array_size(names))
		die("give a list of nodes");
	if (!strcasecmp(what, "hostlistsorted"))
		hostlist_sort(names);
	if (!strncasecmp(what, "hostl", strlen("hostl")))
		puts(printable_copy(hostlist_compress(names), SIZE_MAX));
	else
		json_array_foreach(names, i, name)
			puts(printable_copy(json_string_value(name), SIZE_MAX));
	return 0;
}

/* The settings that workflow tools look for. */
static int show_configuration(void)
{
	printf("%-23s = %s\n", "ClusterName", CLUSTER_NAME);
	printf("%-23s = %u\n", "MaxArraySize", TASK_INDEX_MAX + 1);
	printf("%-23s = %u sec\n", "MinJobAge", ENDED_SHOWN_S);
	printf("%-23s = %s\n", "SLURM_VERSION", SLURM_VERSION);
	return 0;
}

static bool is_short_for(const char *word, const char *whole)
{
	return *word && !strncasecmp(word, whole, strlen(word));
}

int scontrol_show(const char *what, const char *which, bool is_one_line)
{
	if (is_short_for(what, "jobs") || is_short_for(what, "jobid"))
		return show_jobs(which, is_one_line);
	if (is_short_for(what, "nodes") || is_short_for(what, "nodename"))
		return show_nodes(which, is_one_line);
	if (is_short_for(what, "partitions") || is_short_for(what, "partitionname"))
		return show_partitions(which, is_one_line);
	if (is_short_for(what, "hostnames") || is_short_for(what, "hostlistsorted"))
		return show_names(what, which);
	if (is_short_for(what, "configuration"))
		return show_configuration();
	die("'show %s' is not supported by loadshare", what);
}
