/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The requests that look at a node or change it: status, job lists, metrics, settings and so on.
 * Users' scripts depend on every field of the JSON in their answers.
 */
#ifndef LOADSHARE_AGENT_ADMIN_ADMIN_H
#define LOADSHARE_AGENT_ADMIN_ADMIN_H

#include "agent/exec/exec.h"
#include "agent/workflow/workflow.h"

/* A job can be on either side of this node, or on both. */
struct job_tables {
	struct origin *origin;
	struct workflow *workflow;
	struct exec *exec;
};

/* jobs.c */
request_fn handle_jobs;
/* Refuses a request about the jobs of @user, unless that is empty or the caller may. */
int check_whose_jobs(struct request *request, const char *user);
/* control.c */
request_fn handle_kill, handle_control;
/* why.c */
request_fn handle_why;
/* rerun.c */
request_fn handle_rerun;
/* usage.c */
request_fn handle_usage;
/* logs.c */
request_fn handle_logs;
/* history.c */
request_fn handle_learn, handle_recall;
/* nodes.c */
request_fn handle_status, handle_nodes, handle_candidates, handle_drain, handle_undrain,
	handle_forget;
/* placement.c */
request_fn handle_place, handle_automaton;
/* doctor.c */
request_fn handle_doctor;

/* metrics.c */
request_fn handle_metrics;
/* In Prometheus's text format, or else as JSON. To be freed. */
char *metrics_report(const struct job_tables *jobs, bool as_json);

/* metrics_http.c: serves the report on metrics.listen. */
struct metrics_http;
int metrics_http_open(struct metrics_http **opened, const struct job_tables *jobs,
		      struct error *error);
/* Harmless on NULL. The loop must not run again. */
void metrics_http_close(struct metrics_http *server);

/* settings.c. The caller sets the first three members. */
struct settings {
	struct config *config;
	struct local_node *local;
	struct origin *origin;
	/* The file's value for each config_key(). */
	char **file_values;
};

/* Applies the saved settings. Call it before the first sample, so that later sysfs writes win. */
void settings_init(struct settings *settings);
void settings_exit(struct settings *settings);
/* Reads the file again and applies what has changed in it. A bad file changes nothing. */
watch_fn settings_reload;
request_fn handle_get, handle_set, handle_save;

/* rekey.c */
struct rekey {
	struct cluster *cluster;
	struct keys *keys;
	const char *path;
	/* The key file, open for writing; or -errno. */
	int fd;
	/* The thread that is writing the file, the keys that it writes, and its result. */
	bool is_writing;
	pthread_t writer;
	struct keys written;
	int result;
};

request_fn handle_rekey;
void rekey_exit(struct rekey *rekey);

/* revoke.c */
request_fn handle_revoke;
/* What "lsctl rekey" does where nodes have their own keys. */
int revoke_forgotten(struct cluster *cluster, struct error *error);
/* At a move from a shared key: revokes the nodes that admitted themselves and are not listed. */
int revoke_unlisted(struct cluster *cluster, struct error *error);

#endif
