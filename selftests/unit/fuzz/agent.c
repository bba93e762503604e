// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A whole agent, fed a run of messages from clients and from a peer. Its transport is replaced, so
 * that no invented address is ever dialled, and it has no launcher, so that nothing runs.
 */
#include <unistd.h>

#include "agent/agent.h"
#include "base/program.h"
#include "base/thread.h"
#include "cluster/internal.h"
#include "invent.h"

#define CLIENTS 3

/* The name service answers at once, so an input's requests are handled before it ends. */
int thread_spawn(void *(*run)(void *context), void *context)
{
	run(context);
	return 0;
}

struct transport *transport_new(struct event_base *loop, const struct keys *keys,
				const char *address, transport_receive_fn *receive, void *context,
				struct error *error)
{
	return context;
}

void transport_accept_forwarded(struct transport *transport, transport_forwarded_fn *receive)
{
}

void transport_free(struct transport *transport)
{
}

u64 transport_update_keys(struct transport *transport)
{
	return 1;
}

u64 key_id(const u8 key[KEY_SIZE])
{
	return key[0];
}

void *transport_context(const struct transport *transport)
{
	return NULL;
}

void *dialer_new_socket(const struct dialer *dialer)
{
	return NULL;
}

struct dialer *dialer_new(struct transport *transport, const char *address)
{
	return must(malloc(1));
}

void dialer_free(struct dialer *dialer)
{
	free(dialer);
}

void dialer_refresh(struct dialer *dialer)
{
}

void transport_refuse(struct transport *transport, key_refused_fn *refuses)
{
}

void dialer_use_node_key(struct dialer *dialer, const u8 *key)
{
}

void dialer_use_key(struct dialer *dialer, u64 id)
{
}

void dialer_send(struct dialer *dialer, enum traffic_class class, u8 *bytes, size_t size)
{
	free(bytes);
}

void dialer_forward(struct dialer *dialer, enum traffic_class class, u8 *header, size_t header_size,
		    const struct payload *payload)
{
	free(header);
}

struct payload {
	u8 *bytes;
	size_t size;
};

struct payload *payload_new(u8 *bytes, size_t size)
{
	struct payload *payload = allocate(struct payload);

	payload->bytes = bytes;
	payload->size = size;
	return payload;
}

void payload_free(struct payload *payload)
{
	free(payload->bytes);
	free(payload);
}

const u8 *payload_bytes(const struct payload *payload, size_t *size)
{
	*size = payload->size;
	return payload->bytes;
}

static struct sender sender_at(const struct cluster *cluster, const char *host)
{
	const struct roster_node *peer = roster_find_member(cluster->roster, "n2");

	return (struct sender){ host, peer ? peer->key : NULL };
}

/* This node has a key of its own, and has admitted n2 for one user. */
static void limit_peer(struct agent_setup *setup)
{
	static Wire__Signed *admissions[2];
	struct key_pairs own, other;

	setup->keys = (struct keys){ .has_node_key = true };
	for (size_t i = 0; i < ARRAY_SIZE(admissions); i++) {
		if (!admissions[i]) {
			own = key_pairs_derive(setup->keys.node_key);
			other = key_pairs_derive((u8[KEY_SIZE]){ i });
			admissions[i] = statement_sign(
				(Wire__Statement)WIRE(
					statement, .kind = STATEMENT(ADMIT),
					.name = i ? "n2" : "n1", .users = i ? "root" : "",
					.key = key_bytes(other.curve_public),
					.signing_key = key_bytes(other.signing_public)),
				&own);
		}
		roster_add(&setup->roster, admissions[i], VOUCHER_SOURCE);
	}
	setup->roster.unsaved = NULL;
}

/* With more nodes than an invented list has. The words of gossip can make "root" a member. */
static void hear_forwarded(struct invention *from, struct cluster *cluster, struct payload payload)
{
	static char *const names[] = { "n1", "n2", "root", "local" };
	Wire__Forward *header = invent(from, &wire__forward__descriptor);
	ProtobufCBinaryData bytes;
	char *nodes[PATH_GATEWAYS_MAX + 3];

	header->nodes = nodes;
	header->n_nodes = next_byte(from) % (ARRAY_SIZE(nodes) + 1);
	header->at %= ARRAY_SIZE(nodes);
	for (size_t i = 0; i < header->n_nodes; i++)
		nodes[i] = names[i == header->at ? 0 : next_byte(from) % ARRAY_SIZE(names)];
	bytes = wire_pack(&header->base);
	cluster_receive_forwarded(cluster, bytes.data, bytes.len, &payload,
				  sender_at(cluster, "127.0.0.3"));
	free(bytes.data);
}

/* Gives @query any topic and some kind of arguments. The caller frees the result. */
static Wire__Query *with_arguments(struct invention *from, Wire__Query *query)
{
	static const ProtobufCMessageDescriptor *const types[] = {
		&wire__key_value__descriptor,	 &wire__job_selector__descriptor,
		&wire__logs_args__descriptor,	 &wire__gang_join_args__descriptor,
		&wire__runtime_list__descriptor, &wire__find_args__descriptor,
	};

	if (!query)
		return NULL;
	query->topic = next_byte(from) % 32;
	return must(
		wire_join(&query->base, invent(from, types[next_byte(from) % ARRAY_SIZE(types)])));
}

static void hear_peer(struct invention *from, struct cluster *cluster)
{
	Wire__Peer *message = invent(from, &wire__peer__descriptor);
	ProtobufCBinaryData bytes;

	/* Most have an envelope that will do, or few would be opened. */
	if (next_byte(from) < 224) {
		message->version = message->oldest = 1;
		message->incarnation = 1;
		message->from = "n2";
		message->to = "n1";
		if (message->profile)
			*message->profile =
				(Wire__Profile)WIRE(profile, .name = "n2", .version = 1,
						    .incarnation = 1,
						    .capacity = message->profile->capacity);
	}
	if (message->rpc)
		message->rpc->query = with_arguments(from, message->rpc->query);
	bytes = wire_pack(&message->base);
	if (message->rpc)
		wire__query__free_unpacked(message->rpc->query, NULL);
	if (next_byte(from) < 192)
		cluster_receive(cluster, bytes.data, bytes.len, sender_at(cluster, "127.0.0.2"));
	else
		hear_forwarded(from, cluster, (struct payload){ bytes.data, bytes.len });
	free(bytes.data);
}

static void hear_client(struct invention *from, int *fd)
{
	Wire__Local *message = invent(from, &wire__local__descriptor);
	ProtobufCBinaryData bytes;

	if (next_byte(from) < 224)
		message->part.len = message->last_part.len = 0;
	if (next_byte(from) % 2 && *fd >= 0) {
		close(*fd);
		*fd = -1;
	}
	*fd = *fd < 0 ? link_connect("socket") : *fd;
	message->query = with_arguments(from, message->query);
	bytes = wire_pack(&message->base);
	wire__query__free_unpacked(message->query, NULL);
	send(*fd, bytes.data, bytes.len, MSG_DONTWAIT | MSG_NOSIGNAL);
	free(bytes.data);
}

static void start(struct agent *agent, struct agent_setup *setup)
{
	struct node_status status = { .state = LOADSHARE_UNDERLOADED,
				      .load.measured = 1,
				      .spare = { 4, 2, 1 << 30 } };
	struct error error;

	unlink("state/journal.db");
	if (config_read(setup->config, "agent.conf", &error) ||
	    server_bind(&setup->server, "socket", &error) ||
	    journal_open(&setup->journal, setup->loop, "state", geteuid(), &error) ||
	    agent_init(agent, setup, &error)) {
		say("%s", error.text);
		abort();
	}
	/* Rather than wait for the first measurement. */
	load_backend_sample(&agent->load.backend, &(struct ls_sample){ .cpus = 4 });
	cluster_publish(&agent->cluster, &status);
}

int LLVMFuzzerTestOneInput(const u8 *bytes, size_t size)
{
	static struct agent agent;
	static struct invention from;
	struct config config;
	struct agent_setup setup = { loop_new(LOOP_MANY_SOCKETS),
				     &config,
				     .launcher = -1,
				     .key_fd = -EBADF,
				     .keys.count = 1,
				     .roster.fd = -EBADF };
	int clients[CLIENTS] = { -1, -1, -1 };

	if (size % 2)
		limit_peer(&setup);
	start(&agent, &setup);
	from.end = (from.bytes = bytes) + size;
	while (from.bytes < from.end) {
		u8 who = next_byte(&from) % (CLIENTS + 2);

		from.used = 0;
		if (who < CLIENTS)
			hear_client(&from, &clients[who]);
		else
			hear_peer(&from, &agent.cluster);
		event_base_loop(setup.loop, EVLOOP_NONBLOCK);
	}
	for (int i = 0; i < CLIENTS; i++)
		close(clients[i]);
	agent_exit(&agent);
	roster_close(&setup.roster);
	journal_close(&setup.journal);
	event_base_free(setup.loop);
	config_exit(&config);
	return 0;
}
