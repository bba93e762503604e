// SPDX-License-Identifier: LGPL-2.1-or-later
/* Joining and leaving: the start and the end of a process. */
#include "lib/messaging/lookup.h"

#include "job/id.h"

void process_free(struct loadshare_process *process)
{
	children_exit(process);
	log_exit(process);
	io_thread_stop(process);
	connections_exit(process);
	link_shut(process->link);
	link_free(process->link);
	watch_stop(&process->tick);
	if (process->loop)
		event_base_free(process->loop);
	lookup_unbind(process, 0);
	inbox_exit(process);
	while (process->entry_count)
		wire__entry__free_unpacked(process->entries[--process->entry_count], NULL);
	pthread_cond_destroy(&process->changed);
	pthread_mutex_destroy(&process->lock);
	free(process->socket);
	free(process);
}

static int set_name(struct loadshare_process *process, const char *index, const char *id,
		    bool is_listed)
{
	Wire__Entry entry = WIRE(entry, .attributes = "");

	if (!children_inherit(process, &index, &id))
		process->application = process->self.address.serial = random_serial();
	entry.index = (char *)index ?: program_invocation_short_name;
	entry.id = (char *)id ?: "0";
	if (entry_check(&entry, last_error()))
		return -EINVAL;
	full_name_set(&process->self, &process->self.address, entry.index, entry.id);
	process->job = job_id_parse(secure_getenv("LOADSHARE_JOB") ?: "");
	if (!is_listed)
		return 0;
	process->entries[0] = wire_copy(&entry.base);
	process->entry_count = process->entries[0] != NULL;
	return process->entry_count ? 0 : fail_for_memory();
}

static int await_joined(struct loadshare_process *process, struct deadline deadline)
{
	int err = 0;
	u64 conn_id;

	while (!err && !*process->self.address.node)
		err = process_wait(process, deadline_for_setup(deadline), "the agent");
	if (err || !process->parent.address.serial)
		return err;
	copy_text(process->parent.address.user, process->self.address.user);
	return connection_establish(process, &process->parent.name, &conn_id, deadline);
}

static int join(struct loadshare *handle, const char *index, const char *id, bool is_listed,
		struct loadshare_process **joined, int timeout_ms)
{
	struct deadline deadline = deadline_after(timeout_ms);
	struct loadshare_process *process = malloc(sizeof(*process));
	int err;

	*joined = NULL;
	if (!process)
		return fail_for_memory();
	*process = (struct loadshare_process){
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.changed = PTHREAD_COND_INITIALIZER,
		.counts = WIRE(counts),
		.socket = strdup(handle ? handle->socket : default_socket()),
		.io = { .epoll_fd = -1, .wake_fd = -1, .reader_fd = -1, .links_fd = -1 },
		.ready_fd = -1
	};
	err = process->socket ? set_name(process, index, id, is_listed) : fail_for_memory();
	err = err ?: agent_link_open(process);
	if (!err) {
		process_lock(process);
		err = process_unlock(process, await_joined(process, deadline));
	}
	if (err)
		process_free(process);
	else
		*joined = process;
	return err;
}

int loadshare_join(struct loadshare *handle, const char *index, const char *id,
		   struct loadshare_process **process, int timeout_ms)
{
	int err = join(handle, index, id, true, process, timeout_ms);

	/* The child that the environment names has joined already, and has run this program. */
	return err == -EEXIST && !id ? join(handle, index, "0", true, process, timeout_ms) : err;
}

int loadshare_join_unlisted(struct loadshare *handle, struct loadshare_process **process,
			    int timeout_ms)
{
	return join(handle, "loadshare", "client", false, process, timeout_ms);
}

int loadshare_leave(struct loadshare_process *process, int timeout_ms)
{
	struct deadline deadline = deadline_for_setup(deadline_after(timeout_ms));
	int err, log_err;

	if (!process)
		return 0;
	process_lock(process);
	process->is_leaving = true;
	err = connections_flush(process, deadline);
	log_err = log_flush(process, deadline);
	process_unlock(process, 0);
	process_free(process);
	return log_err ?: err;
}

const struct loadshare_name *loadshare_self(const struct loadshare_process *process)
{
	return &process->self.name;
}

const struct loadshare_name *loadshare_parent(const struct loadshare_process *process)
{
	return process->parent.address.serial ? &process->parent.name : NULL;
}
