/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What the files of cluster/ share. No file here calls one that is later in this list: network,
 * member, limited, gossip, hosts, route, send, forward, route_search, membership, trust, receive,
 * cluster.
 */
#ifndef LOADSHARE_CLUSTER_INTERNAL_H
#define LOADSHARE_CLUSTER_INTERNAL_H

#include <netdb.h>

#include "cluster/cluster.h"

/* The oldest rises only when keeping up with older agents is no longer possible. */
#define PROTOCOL_VERSION 1
#define PROTOCOL_OLDEST 1
/* Changes that come close together share a message. */
#define GOSSIP_GAP_NS (100 * NSEC_PER_MSEC)

/* network.c */
/* The host of one result of getaddrinfo(). */
bool address_numeric_host(const struct addrinfo *result, char host[ADDRESS_SIZE]);
/*
 * Finds our source address for the numeric @address, without sending anything. Returns false if
 * there is no route, or if the source is loopback or link-local and so useless to other machines.
 */
bool address_source(const char *address, char host[INET6_ADDRSTRLEN]);
/* Whether the numeric @address is within the subnet of one of our interfaces. */
bool address_is_on_link(const char *address);

/* member.c */
/* The same error comes with every heartbeat, so few are logged. Returns whether this one was. */
bool peer_error_report(struct peer_error *peer_error, const char *topic, const char *remedy);
/* The dialer for @member's own address. Call this for each message, since idle ones are closed. */
struct dialer *member_dialer(struct member *member);
/* The roster's member of that name, or NULL. Only a name that is new to us needs a search. */
const struct roster_node *cluster_find_admitted(const struct cluster *cluster, const char *name);
/* Has @dialer use the key that the node @name listens with, which has the id @key_id. */
void dialer_use_key_of(const struct cluster *cluster, struct dialer *dialer, const char *name,
		       u64 key_id);
void member_disconnect(struct member *member);
void member_set_address(struct member *member, const char *address);
/* Picks up to @count other members that @fits accepts, from a random start. Returns how many. */
unsigned int members_pick(const struct cluster *cluster, bool (*fits)(const struct member *member),
			  struct member **picked, unsigned int count);

/* Any fully trusted member forwards messages, but one on several networks is the likeliest to be of
 * use. */
static inline bool member_is_multihomed(const struct member *member)
{
	return member->hosts.count > 1;
}

static inline bool member_is_direct(const struct member *member)
{
	return member->up && !member->route.path.length && member != member->cluster->self;
}

static inline bool member_is_direct_gateway(const struct member *member)
{
	return member_is_multihomed(member) && member_is_direct(member) &&
	       !member_is_limited(member);
}

/* gossip.c */
/* Brings the next heartbeat forward, to @gap_ns after the last. */
void heartbeat_within(struct cluster *cluster, u64 gap_ns);
/* Sets the version and health of @member's profile, and schedules gossip of the change. */
void gossip_record(struct member *member, u64 version, Wire__Profile__Health health);
/* Arranges to send @member every profile, if its @digest keeps differing from ours. */
void gossip_compare(struct member *member, u64 digest);
/* Both fill in the envelope, and return bytes for the caller to free. */
ProtobufCBinaryData peer_pack(struct cluster *cluster, Wire__Peer message);
/* Adds our profile and status and, unless @to is NULL, the gossip for @to. */
ProtobufCBinaryData peer_pack_with_status(struct cluster *cluster, Wire__Peer message,
					  struct member *to);

/* pause.c */
void pause_note_heartbeat(struct cluster *cluster);

/* hosts.c */
void hosts_from_wire(struct member *member, const Wire__Profile *profile);
/* Greets @member, known from gossip, if it is on a network where we have reached no member yet. */
void hosts_greet_if_new_network(struct member *member);
/* Lists our own address on the network of @member, which we have heard directly. */
void hosts_add_own(struct member *member);
/* Greets @member for a few seconds, at each of its addresses that we are not using already. */
void hosts_greet(struct member *member);

/* send.c */
void member_start_watching(struct member *member);
/* Sends the messages that waited for @member's route if @member is fresh, or else drops them. */
void member_flush_queue(struct member *member);
/* Sends through the gateways of @path, which is not empty. Frees @bytes. */
void send_by_path(const struct path *path, const char *to, Wire__Forward__Kind kind,
		  ProtobufCBinaryData bytes);
/* Drops the message unless @next, which may be NULL, is reached directly. */
void send_to_next_hop(struct member *next, const Wire__Forward *header,
		      const struct payload *payload);
/* For this node's messages to itself. The context is the cluster. */
watch_fn loopback_deliver;

/* forward.c */
void forward(struct cluster *cluster, Wire__Forward header, const struct payload *payload);

/* route_search.c */
/* Sends one round of probes. The context is the member. */
watch_fn route_search;
/* At each heartbeat: looks for a direct or shorter path. */
void route_improve(struct member *member);

/* membership.c */
struct member *member_new(struct cluster *cluster, const char *name);
/* Recomputes .up, acts on any change, and calls the member_changed operation. */
void member_update(struct member *member);
void member_heard(struct member *member, const Wire__Status *status);
/*
 * Takes whatever is new in @profile, and returns its member, or NULL if the profile is unusable.
 * @host is where the member itself sent the profile from, or empty for gossip.
 */
struct member *member_merge(struct cluster *cluster, const Wire__Profile *profile,
			    const char *host);

/* trust.c */
int trust_init(struct cluster *cluster, struct error *error);
/* The contacts' operation. */
void trust_greet(void *context, struct dialer *dialer, const char *address, unsigned int count);
/* Whether a message from @key is worth unpacking, as far as its size goes. */
bool trust_may_read(const struct cluster *cluster, const u8 *key, size_t size);
/*
 * Takes the roster entries and the request to join that a message from @key has. Returns whether
 * that key is then the member's that the message names. Its sender claims to be at @address.
 */
bool trust_sender(struct cluster *cluster, const u8 *key, const Wire__Peer *message,
		  const char *address);
/* Adds what @message's receiver needs to believe us: the entries about us or, with @all, every one.
 */
ProtobufCBinaryData trust_pack(struct cluster *cluster, Wire__Peer message, bool all);

/* receive.c. The context is the cluster. */
transport_receive_fn cluster_receive;
transport_forwarded_fn cluster_receive_forwarded;

#endif
