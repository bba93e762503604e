// SPDX-License-Identifier: GPL-2.0-or-later
#include "agent/files/files.h"

#include "agent/common/direct_setup.h"
#include "agent/origin/job.h"

#define CHECK_NS NSEC_PER_SEC
/* Longer than an idle mount waits for another job, and than a restarted agent waits for a client.
 */
#define UNUSED_MAX_NS (10 * NSEC_PER_SEC)

struct files_end {
	/* Of the mount. */
	struct job_key key;
	struct files *files;
	struct member *peer;
	struct link *link;
	/* The owner of the link, or NULL for a server that this agent has started. */
	struct client *client;
	bool is_server;

	/* For a server: as in FilesMsg; and when that job was last seen to run. */
	u64 job, directories, used_ns;
	struct watch check;
	UT_hash_handle hh;
};

static struct files_end *find_end(const struct files *files, u64 id, const char *user)
{
	struct job_key key = job_key(id, user);
	struct files_end *end;

	HASH_FIND(hh, files->ends, &key, job_key_size(&key), end);
	return end;
}

static void end_free(void *context)
{
	struct files_end *end = context;

	if (end->client)
		end->client->ops = NULL;
	else
		link_free(end->link);
	HASH_DEL(end->files->ends, end);
	member_release(end->peer);
	watch_stop(&end->check);
	free(end);
}

static void tell_closing(struct member *to, u64 id, const char *user, bool from_server,
			 const char *why)
{
	cluster_tell(to, .files = &(Wire__FilesMsg)WIRE(files_msg, .id = id, .user = (char *)user,
							.from_server = from_server,
							.closing = (char *)why));
}

static void end_receive(void *context, Wire__Local *message)
{
	const Wire__FilesMsg *given = message->files;
	struct files_end *end = context;
	Wire__FilesMsg msg = WIRE(files_msg, .id = end->key.id, .user = end->key.user,
				  .from_server = end->is_server);
	char why[TEXT_SIZE];
	Wire__Relay relay;

	if (given && given->relay) {
		relay = wire_sanitize_relay(given->relay);
		msg.relay = &relay;
		msg.job = given->job;
		msg.opens = given->opens;
	} else if (given || is_notice(message->notice, DECLINED)) {
		copy_text(why, given ? given->closing : message->notice->text);
		msg.closing = why;
	} else {
		return;
	}
	cluster_tell(end->peer, .files = &msg);
}

static const struct link_ops end_ops = { .receive = end_receive, .closed = end_free };

/* NULL unless that job brings directories to @node now. */
static struct origin_job *find_job(const struct files *files, u64 id, const char *user,
				   const struct member *node)
{
	struct origin_job *job = origin_job_find(files->origin, id, user);

	return job && origin_job_is_admitted(job) && job->node == node &&
			       member_serves(node, user) &&
			       constraints_brings_to(&job->constraints, node) ?
		       job :
		       NULL;
}

static void note_use(struct files_end *server, u64 id)
{
	const struct origin_job *job = find_job(server->files, id, server->key.user, server->peer);

	if (!job || bring_hash(job->spec->constraints->bring) != server->directories)
		return;
	server->job = id;
	server->used_ns = clock_ns();
}

static void check_use(void *context)
{
	struct files_end *server = context;

	note_use(server, server->job);
	if (clock_ns() - server->used_ns > UNUSED_MAX_NS ||
	    !member_serves(server->peer, server->key.user))
		link_tell(server->link,
			  .files = &(Wire__FilesMsg)WIRE(files_msg,
							 .closing = "its job has ended"));
	watch_after(&server->check, CHECK_NS);
}

static struct files_end *end_new(struct files *files, const Wire__FilesMsg *header,
				 const char *user, struct member *peer)
{
	struct files_end *end = allocate(struct files_end);

	*end = (struct files_end){ .key = job_key(header->id, user),
				   .files = files,
				   .peer = peer,
				   .is_server = header->from_server,
				   .job = header->job,
				   .directories = header->directories,
				   .used_ns = clock_ns() };
	member_hold(peer);
	HASH_ADD(hh, files->ends, key, job_key_size(&end->key), end);
	watch_timer(&end->check, peer->cluster->loop, check_use, end);
	if (end->is_server)
		watch_after(&end->check, CHECK_NS);
	return end;
}

/* The message is only the user's word, and reaches only that user's own ends. */
int handle_files(void *part, struct request *request)
{
	Wire__FilesMsg *msg = request->args;
	struct files *files = part;
	struct member *peer = cluster_find(files->origin->cluster, msg->node);
	struct files_end *end;

	/* The end will try again, by when we may have heard of the node. */
	if (!peer || find_end(files, msg->id, request->user)) {
		link_free(client_take_link(request->client));
		return -EINPROGRESS;
	}
	end = end_new(files, msg, request->user, peer);
	end->client = request->client;
	end->link = end->client->link;
	end->client->ops = &end_ops;
	end->client->context = end;
	end_receive(end, &(Wire__Local)WIRE(local, .files = msg));
	return -EINPROGRESS;
}

static int start_server(struct files *files, struct origin_job *job, u64 id)
{
	const struct config *config = files->origin->config;
	Wire__Bring *bring = job->spec->constraints->bring;
	Wire__FilesMsg header = WIRE(files_msg, .id = id, .from_server = true,
				     .node = job->node->name, .job = job->key.id,
				     .directories = bring_hash(bring));
	struct host_port address;
	Wire__FilesSetup setup =
		WIRE(files_setup, .header = &header, .bring = bring, .socket = config->socket,
		     .timeout_ms = bring_timeout_ms(config),
		     .direct_host = direct_setup_host(config, job->node, &address));
	/* No job has the attempt zero, so the cgroup is the server's own. */
	struct launch launch = { .job = id, .serves_files = true };
	struct files_end *end;
	int fd;

	copy_text(launch.user, job->key.user);
	copy_text(launch.group, job->spec->group);
	fd = launcher_spawn(files->local->launcher, &launch, &(struct spool_files){});
	if (fd < 0)
		return fd;
	end = end_new(files, &header, job->key.user, job->node);
	end->link = must(link_new(job->node->cluster->loop, fd, &end_ops, end));
	link_tell(end->link, .files_setup = &setup);
	job->served_attempt = job->attempt;
	origin_note_lack(job);
	return 0;
}

/* For a mount that has no server here. */
static void answer_mount(struct files *files, struct member *from, const Wire__FilesMsg *msg)
{
	struct origin_job *job = find_job(files, msg->job, msg->user, from);
	struct error why = { "its file server has gone" };
	int err = -ESRCH;

	if (msg->opens && job && job->served_attempt != job->attempt) {
		err = start_server(files, job, msg->id);
		error_set(&why, -err, "cannot start its file server: %m");
	} else if (clock_ns() - files->origin->since_ns < ADOPTION_NS) {
		return;
	}
	if (err)
		tell_closing(from, msg->id, msg->user, true, why.text);
}

void files_receive(struct files *files, struct member *from, Wire__FilesMsg *msg)
{
	struct files_end *end = find_end(files, msg->id, msg->user);

	if (!end && msg->relay && !msg->from_server) {
		answer_mount(files, from, msg);
		end = find_end(files, msg->id, msg->user);
	}
	if (!end || end->peer != from || end->is_server == msg->from_server)
		return;
	if (end->is_server && msg->job != end->job)
		note_use(end, msg->job);
	link_tell(end->link, .files = &(Wire__FilesMsg)WIRE(files_msg, .relay = msg->relay,
							    .closing = msg->closing));
}

void files_exit(struct files *files)
{
	struct files_end *end, *next;

	HASH_ITER(hh, files->ends, end, next)
		end_free(end);
}
