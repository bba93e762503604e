// SPDX-License-Identifier: GPL-2.0-or-later
/* Whether the current directory really is shared: a job on each node looks for a new file in it. */
#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <unistd.h>

#include "job/bring.h"
#include "lsctl/cluster/doctor.h"

/* Longer than a node waits for a hung mount. */
#define TIMEOUT_MS 12000
#define CHECK "directory"

struct probe {
	struct loadshare *handle;
	char directory[PATH_MAX];
	/* Empty if we cannot write here. */
	char marker[32];
	/* After one timeout the other nodes are skipped, so that the waits do not add up. */
	bool has_timed_out;
	/* jobs.bring is on. */
	bool brings;
};

/* Returns the wait status of a job that looks for the marker, or -errno. */
static int probe_from(const struct probe *probe, const char *node, bool brings)
{
	static const int stdio[] = { LOADSHARE_NULL, LOADSHARE_NULL, LOADSHARE_NULL };
	const char *argv[] = { "/usr/bin/test", "-e", *probe->marker ? probe->marker : ".", NULL };
	struct loadshare_job *job = must(loadshare_job_new(probe->handle));
	int status = 0, err = loadshare_job_set(job, "on", node);

	err = err ?: loadshare_job_set(job, brings ? "bring" : "no-bring", NULL);
	err = err ?: loadshare_job_start(job, (char **)argv, stdio);
	err = err ?: loadshare_job_wait(job, NULL, &status);
	loadshare_job_free(job);
	return err ?: status;
}

static json_t *unlisted(const struct probe *probe, const char *state)
{
	return finding_problem(
		CHECK,
		"let jobs bring it along, with '" BRING_COMMAND
		"'; or mount it on every node, over NFS for one; if it is shared, add it to jobs.shared_dirs",
		"%s %s, so jobs from here do not go there", probe->directory, state);
}

/* Without the node's name, so that nodes with the same reason share a finding. */
static const char *reason(const struct probe *probe)
{
	const char *why = loadshare_error(probe->handle);

	return strstr(why, ": ") ? strstr(why, ": ") + 2 : why;
}

static json_t *check_failure(struct probe *probe, int err, bool in_reach)
{
	probe->has_timed_out |= err == -ETIMEDOUT;
	if (!in_reach)
		return unlisted(probe, "is not known to be shared");
	if (err == -ETIMEDOUT)
		return finding_skipped(CHECK, "a trial job had to wait, here or on another node");
	return finding_problem(
		CHECK,
		"mount it there at the same path, unless that names another cause; 'lsctl run --on NODE ls' tries again",
		"a trial job failed: %s", reason(probe));
}

static json_t *check_bringing(struct probe *probe, const char *node, bool may_run)
{
	int status;

	if (!may_run)
		return finding_skipped(CHECK, NEEDS_ACCOUNT);
	status = probe->has_timed_out ? -ETIMEDOUT : probe_from(probe, node, true);
	if (!status)
		return finding_ok(CHECK, "%s is not shared, and jobs bring it along",
				  probe->directory);
	if (status == -ETIMEDOUT)
		return check_failure(probe, status, true);
	return finding_problem(
		CHECK,
		"install sshfs there and openssh-sftp-server here, and let users have user namespaces and /dev/fuse",
		"a trial job failed: %s",
		status < 0 ? reason(probe) : "it did not see a new file here");
}

/* @in_reach is whether placement assumes that the directory is shared with @node. */
static json_t *check_node(struct probe *probe, const char *node, bool in_reach, bool may_run)
{
	int status;

	if (probe->brings && !in_reach)
		return check_bringing(probe, node, may_run);
	if (!may_run)
		return in_reach ? finding_skipped(CHECK, NEEDS_ACCOUNT) :
				  unlisted(probe, "is not known to be shared");
	status = probe->has_timed_out ? -ETIMEDOUT : probe_from(probe, node, false);
	if (status < 0)
		return check_failure(probe, status, in_reach);
	if (status && !in_reach)
		return unlisted(probe, "is not shared");
	if (status)
		return finding_problem(
			CHECK, "mount it there, or take it out of jobs.shared_dirs",
			"%s counts as shared, but a new file in it cannot be seen there",
			probe->directory);
	if (!in_reach)
		return unlisted(probe, *probe->marker ? "is shared but not in jobs.shared_dirs" :
							"is not known to be shared");
	return finding_ok(CHECK, "%s %s", probe->directory,
			  *probe->marker ? "is shared" : "counts as shared, and is there");
}

static bool is_bringing_on(struct loadshare *handle)
{
	char *json = NULL;
	bool is_on = !loadshare_get(handle, "jobs.bring", &json) && strstr(json, "\"yes\"");

	free(json);
	return is_on;
}

void check_directory(struct loadshare *handle, json_t *reports, json_t *findings)
{
	struct probe probe = { .handle = handle, .marker = ".lsctl-doctor-XXXXXX" };
	sigset_t endings, before;
	const char *node;
	json_t *report;
	int fd;

	if (!getcwd(probe.directory, sizeof(probe.directory)))
		return;
	probe.brings = path_can_be_brought(probe.directory) && is_bringing_on(handle);
	/* Ctrl-C waits until the marker is gone again. */
	sigemptyset(&endings);
	sigaddset(&endings, SIGINT);
	sigaddset(&endings, SIGTERM);
	sigprocmask(SIG_BLOCK, &endings, &before);
	fd = mkstemp(probe.marker);
	if (fd < 0)
		probe.marker[0] = '\0';
	else
		close(fd);
	loadshare_set_timeout(handle, TIMEOUT_MS);
	json_object_foreach(reports, node, report)
		if (flag_at(report, "takes_jobs"))
			findings_add(findings, node,
				     check_node(&probe, node, flag_at(report, "in_reach"),
						flag_at(report, "caller_may_run")));
	if (*probe.marker)
		unlink(probe.marker);
	sigprocmask(SIG_SETMASK, &before, NULL);
}
