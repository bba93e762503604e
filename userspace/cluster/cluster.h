/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The cluster's members, their health and status, and messages to them by name. No node is special,
 * and two nodes need not agree.
 *
 * A node greets its seeds, and learns every member's profile from the answer and from gossip. But
 * it watches only a bounded set of neighbours, and the members that it exchanges jobs or requests
 * with. A watched member sends its status each second, and sooner if its policy says so. So a
 * node's traffic follows its own jobs, not the size of the cluster.
 *
 * A watcher that hears nothing from a member gossips that the member is down. A member that is
 * alive hears that too, and refutes it with a higher version of its profile. The watcher sends it
 * only greetings until it answers. So a link that fails one way is soon down from both ends, as
 * leases require.
 *
 * A member that cannot be reached directly is reached through gateways, before it would count as
 * down. See route.h. Code outside cluster/ does not see the difference.
 *
 * Where nodes have their own keys, a message's sender is the holder of the key that it came from.
 * trust.h says how keys become members, and limited.h what a node for some users only may do.
 */
#ifndef LOADSHARE_CLUSTER_CLUSTER_H
#define LOADSHARE_CLUSTER_CLUSTER_H

#include <netinet/in.h>
#include <uthash.h>

#include "base/words.h"
#include "cluster/clock.h"
#include "cluster/contacts.h"
#include "cluster/keys/roster.h"
#include "cluster/route.h"
#include "cluster/status.h"
#include "policy/partial_view.h"

#define HOSTS_MAX 8

/* A node's numeric address on each network, without the port, which is the same for all. */
struct hosts {
	unsigned int count;
	char names[HOSTS_MAX][INET6_ADDRSTRLEN];
};

struct member {
	char name[NODE_NAME_SIZE];
	/* Dense, and zero for this node. Members are never removed. */
	unsigned int index;
	/* Up: alive, perhaps only by gossip. Fresh: heard lately, so .status is valid. */
	bool up, fresh;
	struct node_profile profile;
	struct node_status status;
	char address[ADDRESS_SIZE];
	struct cluster *cluster;

	/* The rest is for cluster/ alone. */
	u64 version, incarnation, key_id;
	/* NULL unless the roster has a member of this name. */
	const struct roster_node *admitted;
	Wire__Profile__Health health;
	/* Values of cluster.changes: at its profile's last change, and at our last gossip to it. */
	u64 last_change, changes_sent;
	unsigned int digest_mismatches;

	bool neighbour, watched;
	/* It went silent while we watched it, and we have not heard it since. */
	bool unreachable;
	unsigned int holds;
	u64 watched_since_ns, watched_until_ns, watching_us_until_ns, heard_ns, sent_ns;
	struct lag lag;
	struct watch silence;
	struct dialer *dialer;
	struct hosts hosts;
	struct route route;
	/* Messages that wait for the route or, if the member is this node, for the loop. */
	struct queued_msg *queue;
	unsigned int queue_length;
	UT_hash_handle hh;
};

struct cluster_ops {
	/* After a change of profile, status or health. New members come in order of index. */
	void (*member_changed)(void *context, struct member *member);
	void (*receive)(void *context, struct member *from, Wire__Peer *message);
};

/* Why a node that has our key is being ignored, and what an administrator should do. */
struct peer_error {
	const char *topic, *remedy;
	struct error what;
	u64 logged_ns, heard_ns;
};

struct cluster {
	struct event_base *loop;
	const struct cluster_ops *ops;
	void *context;
	struct member *self, *by_name, **members;
	unsigned int member_count;

	/* NULL in a cluster of one. */
	struct transport *transport;
	const struct keys *keys;
	struct roster *roster;
	/* For trust.c: the id of the first shared key, our own keys, and our Invite or NULL. */
	u64 shared_key_id;
	struct key_pairs own;
	Wire__Invite *invite;
	u8 inviter[KEY_SIZE];
	struct contacts contacts;
	/* The host is empty if we listen on all addresses. */
	struct host_port listening;
	struct watch heartbeat;
	u64 heartbeat_ns, chosen_ns;
	/* The last heartbeat by CLOCK_BOOTTIME; and the end and the length of our last pause. */
	u64 heartbeat_boot_ns, resumed_ns, pause_ns;
	struct peer_error peer_error;
	/* How many profile changes we know of: now, and when the neighbours were last chosen. */
	u64 changes, chosen_changes;
	u64 digest, changed_ns;
	struct gang_clock clock;
	/* Some node is on several networks, or some member has long been out of direct reach. */
	bool has_gateways;
	/* The first gateway to try in a search for a path, or NULL. */
	struct member *last_gateway;

	/* Delivers this node's messages to itself. */
	struct watch deliver;
};

void cluster_init(struct cluster *cluster, struct event_base *loop, const char *name,
		  const struct cluster_ops *ops, void *context);
/* Opens the port. Without this the cluster is this node alone. @keys and @roster stay the caller's.
 */
int cluster_join(struct cluster *cluster, const struct keys *keys, struct roster *roster,
		 const char *listen, const char *seeds, struct error *error);
void cluster_exit(struct cluster *cluster);

/* Call after changing this node's profile, or the keys. */
void cluster_announce(struct cluster *cluster);
void cluster_publish(struct cluster *cluster, const struct node_status *status);

/* NULL unless an ignored node has sent a message in the last few seconds. */
const struct peer_error *cluster_peer_error(const struct cluster *cluster);

/*
 * For how long this agent has run since it was last stopped, or its machine slept. It heard nothing
 * in that pause, so no node's silence counts from before.
 */
u64 cluster_listened_ns(const struct cluster *cluster);
/* The length of that pause, or zero. */
u64 cluster_last_pause_ns(const struct cluster *cluster);

/* Returns the gang clock's offset in ns, and keeps that precise for two heartbeats. */
u64 cluster_gang_clock_offset(struct cluster *cluster);

/* Fills in the envelope. Dropped if @to is down. A message to this node arrives from the loop. */
void cluster_send(struct member *to, Wire__Peer *message);

/* cluster_tell(member, .rpc = &rpc). With no fields, it sends only our status. */
#define cluster_tell(to, ...) cluster_send(to, &(Wire__Peer)WIRE(peer, __VA_ARGS__))

/* NULL for a name that is unknown or forgotten. */
struct member *cluster_find(const struct cluster *cluster, const char *name);
/* The listed members, in order of name. The caller frees the array. */
struct member **cluster_list(const struct cluster *cluster, unsigned int *count);
/* For a name from the journal. An unknown one is added, down and unlisted until it appears. */
struct member *cluster_find_or_add(struct cluster *cluster, const char *name);

static inline bool cluster_has_node_keys(const struct cluster *cluster)
{
	return cluster->keys && keys_are_node_keys(cluster->keys);
}

/* It has no key that is a member's: it is revoked, or is only a name from the journal. */
static inline bool member_is_shut_out(const struct member *member)
{
	return cluster_has_node_keys(member->cluster) && !member->admitted;
}

bool member_is_revoked(const struct member *member);

/* It speaks for some users only, or for none. That holds too before our own move has finished. */
static inline bool member_is_limited(const struct member *member)
{
	return member->admitted ? !roster_trusts(member->admitted) :
				  cluster_has_node_keys(member->cluster);
}

/* A list with commas, for a limited member. */
static inline const char *member_users(const struct member *member)
{
	return member->admitted ? member->admitted->admission->users : "";
}

static inline bool member_speaks_for(const struct member *member, const char *user)
{
	return !member_is_limited(member) || has_word(member_users(member), user);
}

/* Whether @user's jobs and requests may pass between this node and @member. */
static inline bool member_serves(const struct member *member, const char *user)
{
	const struct member *self = member->cluster->self;

	return member == self || (member_speaks_for(member, user) && member_speaks_for(self, user));
}

/* For contacts.h: @address, with @name if nodes have keys. It lasts to the end of the statement. */
struct contact_text {
	char text[CONTACT_SIZE];
};

struct contact_text cluster_contact(const struct cluster *cluster, const char *name,
				    const char *address);
#define member_contact(member, address) \
	(cluster_contact((member)->cluster, (member)->name, address).text)

static inline bool member_is_listed(const struct member *member)
{
	return member->up || member->health != WIRE__PROFILE__HEALTH__FORGOTTEN;
}

/* An administrator has forgotten or revoked it. A name from the journal alone is neither. */
static inline bool member_is_forgotten(const struct member *member)
{
	return (member->version && !member_is_listed(member)) || member_is_revoked(member);
}

static inline bool member_is_watched(const struct member *member)
{
	return member->watched;
}

static inline bool member_gets_our_status(const struct member *member)
{
	return member->watched || clock_ns() < member->watching_us_until_ns;
}

/* We watch @member for a job or request, and not as a neighbour. */
static inline bool member_is_distant(const struct member *member)
{
	return member->watched && !member->neighbour;
}

/* The first node that our messages to @member go through, or NULL if they go directly. */
static inline const struct member *member_gateway(const struct member *member)
{
	return member->route.path.length ? member->route.path.gateways[0] : NULL;
}

/* Whether @member is this node, or another agent on the same running kernel. */
bool member_shares_machine(const struct member *member);
bool hosts_have_address(const struct member *member, const char *address);

/* Watches @member until the release, and a few seconds more. */
void member_hold(struct member *member);
void member_release(struct member *member);

/* For how long we have watched @member and not heard it. */
u64 member_silence_ns(const struct member *member);
/* Whether we hear no one, and another member fell silent with @member: our own link has failed. */
bool member_silence_is_our_fault(const struct member *member);

/* Takes a member that is down off every node's list, until the member comes back. */
void member_forget(struct member *member);

#endif
