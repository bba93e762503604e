// SPDX-License-Identifier: GPL-2.0-or-later
#include "cluster/detour.h"

#include "base/program.h"
#include "cluster/member.h"

/* With both ends. */
#define NODES_MAX (PATH_GATEWAYS_MAX + 2)
/* The other gateways that one passes a wide probe to. */
#define SPREAD 3

static bool is_next_door(const struct member *member)
{
	return member->up && !member->route.path.length && member != member->cluster->self;
}

bool detour_may_start_at(const struct member *member)
{
	return member_is_gateway(member) && is_next_door(member);
}

static void pass_to(struct member *next, const Wire__Detour *label, const struct bundle *bundle)
{
	bool is_bulk = label->kind == WIRE__DETOUR__KIND__BULK;
	ProtobufCBinaryData bytes;

	if (!next || !is_next_door(next))
		return;
	/* Watching mends a link in use. If probes started it, they would beget probes. */
	if (is_bulk || label->kind == WIRE__DETOUR__KIND__CONTROL)
		member_linger(next);
	if (!next->route.met)
		hosts_greet(next);
	bytes = wire_pack(&label->base);
	dialer_send_bundle(member_dialer(next), is_bulk ? LANE_BULK : LANE_CONTROL,
			   must(bytes.data), bytes.len, bundle);
}

void detour_send(const struct path *path, const char *to, Wire__Detour__Kind kind,
		 ProtobufCBinaryData bytes)
{
	struct member *first = path->gateways[0];
	char *nodes[NODES_MAX] = { first->cluster->self->name };
	Wire__Detour label = WIRE(detour, .n_nodes = 1, .nodes = nodes, .at = 1, .kind = kind);
	struct bundle *bundle = bundle_new(bytes.data, bytes.len);

	for (unsigned int i = 0; i < path->length; i++)
		nodes[label.n_nodes++] = path->gateways[i]->name;
	nodes[label.n_nodes++] = (char *)to;
	pass_to(first, &label, bundle);
	bundle_free(bundle);
}

static bool is_on_label(const Wire__Detour *label, const char *name)
{
	for (size_t i = 0; i < label->n_nodes; i++)
		if (!strcmp(label->nodes[i], name))
			return true;
	return false;
}

/* Puts @path, which is not empty, before the probe's last node. */
static void divert(const struct path *path, const Wire__Detour *label, const struct bundle *bundle)
{
	Wire__Detour longer = *label;
	char *nodes[NODES_MAX];

	if (label->n_nodes + path->length > NODES_MAX)
		return;
	longer.nodes = memcpy(nodes, label->nodes, label->at * sizeof(char *));
	longer.n_nodes = label->at;
	for (unsigned int i = 0; i < path->length; i++) {
		if (is_on_label(label, path->gateways[i]->name))
			return;
		nodes[longer.n_nodes++] = path->gateways[i]->name;
	}
	nodes[longer.n_nodes++] = label->nodes[label->at];
	pass_to(path->gateways[0], &longer, bundle);
}

/* A probe goes on by whatever way we would take ourselves. */
static void pass_probe_to(struct member *to, const Wire__Detour *label, const struct bundle *bundle)
{
	struct member *others[SPREAD];
	unsigned int count = 0;

	if (to->route.path.length)
		divert(&to->route.path, label, bundle);
	else
		pass_to(to, label, bundle);
	if (label->kind == WIRE__DETOUR__KIND__WIDE_PROBE && member_is_gateway(to->cluster->self) &&
	    !(to->fresh && to->route.met))
		count = members_pick(to->cluster, detour_may_start_at, others, SPREAD);
	for (unsigned int i = 0; i < count; i++)
		divert(&(struct path){ 1, { others[i] } }, label, bundle);
}

static void pass_on(struct cluster *cluster, Wire__Detour label, const struct bundle *bundle)
{
	struct member *next = cluster_find(cluster, label.nodes[++label.at]);
	bool is_probe = label.kind == WIRE__DETOUR__KIND__PROBE ||
			label.kind == WIRE__DETOUR__KIND__WIDE_PROBE;

	if (is_probe && next && next->up && label.at == label.n_nodes - 1)
		pass_probe_to(next, &label, bundle);
	else
		pass_to(next, &label, bundle);
}

static void deliver(struct cluster *cluster, const Wire__Detour *label, const struct bundle *bundle)
{
	struct path back = {};
	const u8 *bytes;
	size_t size;

	for (size_t i = label->at - 1; i > 0; i--) {
		struct member *gateway = cluster_find(cluster, label->nodes[i]);

		if (!gateway || gateway == cluster->self || !strcmp(gateway->name, *label->nodes))
			return;
		back.gateways[back.length++] = gateway;
	}
	bytes = bundle_open(bundle, &size);
	cluster_receive_by(cluster, bytes, size, label->host, &back);
}

void detour_receive(void *context, const u8 *label_bytes, size_t label_size,
		    const struct bundle *bundle, const char *sender_host)
{
	Wire__Detour *received = wire_unpack(&wire__detour__descriptor, label_size, label_bytes);
	struct cluster *cluster = context;
	Wire__Detour label;

	if (!received)
		return;
	label = *received;
	if (label.at == 1)
		label.host = (char *)sender_host;
	if (label.n_nodes > 2 && label.n_nodes <= NODES_MAX && label.at &&
	    label.at < label.n_nodes && !strcmp(label.nodes[label.at], cluster->self->name)) {
		if (label.at == label.n_nodes - 1)
			deliver(cluster, &label, bundle);
		else
			pass_on(cluster, label, bundle);
	}
	wire__detour__free_unpacked(received, NULL);
}
