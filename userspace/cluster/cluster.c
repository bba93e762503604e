// SPDX-License-Identifier: GPL-2.0-or-later
/* Joins and leaves the cluster, and sends this node's heartbeat. */
#include "base/program.h"
#include "cluster/internal.h"

/* The least time between heartbeats that report freed resources, or that refine the gang clock. */
#define FREED_GAP_NS (2 * NSEC_PER_MSEC)
#define TIMING_GAP_NS (250 * NSEC_PER_MSEC)
#define IDLE_DIALER_NS (5 * NSEC_PER_SEC)

static int compare_distances(const void *a, const void *b)
{
	const struct member *x = *(struct member *const *)a, *y = *(struct member *const *)b;
	const char *ours = x->cluster->self->name;

	return ORDER(neighbour_distance(x->name, ours), neighbour_distance(y->name, ours));
}

static void choose_neighbours(struct cluster *cluster)
{
	struct member **up = allocate_array(struct member *, cluster->member_count);
	unsigned int count = 0;

	for (unsigned int i = 1; i < cluster->member_count; i++) {
		cluster->members[i]->neighbour = false;
		/* A limited member's gossip is not believed, so it would spread none. */
		if (cluster->members[i]->up && !member_is_limited(cluster->members[i]))
			up[count++] = cluster->members[i];
	}
	qsort(up, count, sizeof(struct member *), compare_distances);
	for (unsigned int i = 0; i < count && i < NEIGHBOURS; i++) {
		up[i]->neighbour = true;
		member_start_watching(up[i]);
	}
	free(up);
	cluster->chosen_changes = cluster->changes;
	cluster->chosen_ns = clock_ns();
}

static void review_members(struct cluster *cluster)
{
	u64 now_ns = clock_ns();

	/* While a large cluster forms, choosing at every change would flood it with handshakes. */
	if (cluster->chosen_changes != cluster->changes &&
	    (cluster->member_count <= NEIGHBOURS || now_ns - cluster->chosen_ns >= HEARTBEAT_NS))
		choose_neighbours(cluster);
	for (unsigned int i = 1; i < cluster->member_count; i++) {
		struct member *member = cluster->members[i];

		if (!member->neighbour && !member->holds && now_ns >= member->watched_until_ns)
			member->watched = false;
		if (member->dialer && now_ns > member->sent_ns + IDLE_DIALER_NS)
			member_disconnect(member);
		route_improve(member);
	}
}

static void heartbeat(void *context)
{
	struct cluster *cluster = context;

	cluster->heartbeat_ns = clock_ns();
	pause_note_heartbeat(cluster);
	review_members(cluster);
	for (unsigned int i = 1; i < cluster->member_count; i++) {
		struct member *member = cluster->members[i];

		if (member_gets_our_status(member))
			cluster_tell(member);
		else if (member->changes_sent)
			/* This member gets the gossip from its own neighbours. */
			member->changes_sent = cluster->changes;
	}
	watch_after(&cluster->heartbeat, HEARTBEAT_NS);
}

void cluster_publish(struct cluster *cluster, const struct node_status *status)
{
	struct node_status *old = &cluster->self->status;

	/* Queued jobs wait to hear of freed resources, whatever the policy. */
	if (status->epoch != old->epoch || !resources_cover(old->spare, status->spare) ||
	    status->lendable_cpus > old->lendable_cpus || status->lacks_memory != old->lacks_memory)
		heartbeat_within(cluster, FREED_GAP_NS);
	*old = *status;
	cluster->ops->member_changed(cluster->context, cluster->self);
}

u64 cluster_gang_clock_offset(struct cluster *cluster)
{
	cluster->clock.precise_until_ns = clock_ns() + 2 * HEARTBEAT_NS;
	heartbeat_within(cluster, TIMING_GAP_NS);
	return cluster->clock.offset_ns;
}

void cluster_announce(struct cluster *cluster)
{
	struct member *self = cluster->self;

	if (cluster->transport)
		self->key_id = transport_update_keys(cluster->transport);
	gossip_record(self, self->version + 1, WIRE__PROFILE__HEALTH__UP);
	heartbeat_within(cluster, 0);
	cluster->ops->member_changed(cluster->context, self);
}

/* A limited member could claim any address, so it counts only where its own name is sought. */
static bool is_member(void *context, const char *contact)
{
	const char *address = contact_address(contact);
	const struct cluster *cluster = context;

	for (unsigned int i = 0; i < cluster->member_count; i++) {
		const struct member *member = cluster->members[i];

		/* An unconfirmed member may have that address on another network. */
		if (member->up && member->route.confirmed && !strcmp(member->address, address) &&
		    (!i || !member_is_limited(member) ||
		     !strcmp(contact, member_contact(member, address))))
			return true;
	}
	return false;
}

int cluster_join(struct cluster *cluster, const struct keys *keys, struct roster *roster,
		 const char *listen, const char *seeds, struct error *error)
{
	static const struct contacts_ops contacts_ops = { .is_member = is_member,
							  .greet = trust_greet };
	struct host_port *listening = &cluster->listening;
	struct addrinfo *result;
	int err;

	address_parse(listen, listening);
	err = getaddrinfo(listening->host, NULL, NULL, &result);
	if (err)
		return error_set(error, EINVAL, "cannot find %s: %s; check cluster.listen",
				 listening->host, gai_strerror(err));
	address_numeric_host(result, listening->host);
	freeaddrinfo(result);
	address_format(cluster->self->address, listening->host, listening->port);
	if (!strcmp(listening->host, "0.0.0.0") || !strcmp(listening->host, "::"))
		listening->host[0] = '\0';

	cluster->keys = keys;
	cluster->roster = roster;
	cluster->transport = transport_new(cluster->loop, keys, cluster->self->address,
					   cluster_receive, cluster, error);
	if (!cluster->transport)
		return -EIO;
	transport_accept_forwarded(cluster->transport, cluster_receive_forwarded);
	contacts_init(&cluster->contacts, cluster->loop, cluster->transport, seeds, &contacts_ops,
		      cluster);
	err = trust_init(cluster, error);
	cluster_announce(cluster);
	return err;
}

void cluster_init(struct cluster *cluster, struct event_base *loop, const char *name,
		  const struct cluster_ops *ops, void *context)
{
	*cluster = (struct cluster){ .loop = loop, .ops = ops, .context = context };
	cluster->self = member_new(cluster, name);
	cluster->self->up = cluster->self->fresh = cluster->self->route.confirmed = true;
	cluster->self->incarnation = random_u64();
	/* Likely above the last run's version. If not, gossip brings that one and we go higher. */
	gossip_record(cluster->self, wall_clock_ms(), WIRE__PROFILE__HEALTH__UP);
	watch_timer(&cluster->heartbeat, loop, heartbeat, cluster);
	watch_timer(&cluster->deliver, loop, loopback_deliver, cluster);
}

void cluster_exit(struct cluster *cluster)
{
	watch_stop(&cluster->deliver);
	watch_stop(&cluster->heartbeat);
	contacts_exit(&cluster->contacts);
	HASH_CLEAR(hh, cluster->by_name);
	for (unsigned int i = 0; i < cluster->member_count; i++) {
		struct member *member = cluster->members[i];

		member->fresh = false;
		member_flush_queue(member);
		watch_stop(&member->route.search);
		watch_stop(&member->silence);
		member_disconnect(member);
		free(member);
	}
	free(cluster->members);
	wire__invite__free_unpacked(cluster->invite, NULL);
	transport_free(cluster->transport);
}
