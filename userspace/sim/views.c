// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Which node hears whose status, and when, by the rules of policy/partial_view.h and the policy. A
 * heartbeat is simulated only when it has something to correct, so idle time costs nothing.
 */
#include "base/program.h"
#include "sim/world.h"

#define NAME_SIZE 8
/* The agent's default threshold of free_memory; and its least time between such status messages. */
#define SHORT_MIB 128
#define ANNOUNCE_GAP_NS NSEC_PER_MSEC

static unsigned short *number_of(const struct world *world, const struct node *node,
				 const struct node *peer)
{
	return &world->numbers[(node - world->nodes) * world->node_count + (peer - world->nodes)];
}

static bool hears(const struct node *node, unsigned int number)
{
	return node->placer.nodes[number].view.available;
}

unsigned int views_number(const struct world *world, const struct node *node,
			  const struct node *peer)
{
	unsigned int number = *number_of(world, node, peer);

	return node == peer || (number && hears(node, number)) ? number : PLACER_NOWHERE;
}

static void hear(struct world *world, struct node *node, unsigned int number, struct node_view view)
{
	placer_update(&node->placer, number, view);
	if (node->queue)
		world->ops->heard(world, node, number);
}

/* Ignores a node's own status, and a message that arrives after its link has closed. */
void views_receive(struct world *world, struct node *node, unsigned int number,
		   struct node_view view)
{
	if (number != PLACER_SELF && hears(node, number))
		hear(world, node, number, view);
}

static unsigned int add_link(struct node *node, struct node *peer, unsigned int ours)
{
	unsigned int number = node->placer.node_count;

	placer_update(&node->placer, number, (struct node_view){});
	node->links = grow_array(node->links, number, sizeof(*node->links));
	node->links[number] =
		(struct peer_link){ .peer = peer, .ours = ours, .permanent = node == peer };
	return number;
}

/* Returns the number that @node has for @peer. */
static unsigned int ensure_link(struct world *world, struct node *node, struct node *peer)
{
	unsigned short *number = number_of(world, node, peer);

	if (!*number) {
		*number = add_link(node, peer, peer->placer.node_count);
		*number_of(world, peer, node) = add_link(peer, node, *number);
	}
	return *number;
}

static void set_link(struct world *world, struct node *node, unsigned int number, bool open)
{
	const struct peer_link *link = &node->links[number];

	hear(world, node, number, open ? link->peer->view : (struct node_view){});
	hear(world, link->peer, link->ours, open ? node->view : (struct node_view){});
}

static event_fn expire;

/* Links move in memory, so they cannot use the timers of world_within(). */
static void keep_or_close(struct world *world, struct node *node, unsigned int number)
{
	struct peer_link *link = &node->links[number], *back = &link->peer->links[link->ours];
	u64 until_ns = max(link->until_ns, back->until_ns);

	if (link->holds || back->holds || link->is_expiring)
		return;
	link->is_expiring = until_ns > world->now_ns;
	if (link->is_expiring)
		world_after(world, until_ns - world->now_ns, expire, .node = node,
			    .number = number);
	else
		set_link(world, node, number, false);
}

static void expire(struct world *world, const struct event *event)
{
	event->node->links[event->number].is_expiring = false;
	keep_or_close(world, event->node, event->number);
}

void views_release(struct world *world, struct node *node, unsigned int number)
{
	struct peer_link *link = &node->links[number];

	link->holds--;
	link->until_ns = world->now_ns + LINGER_NS;
	if (!link->permanent)
		keep_or_close(world, node, number);
}

static void end_scan(struct world *world, const struct event *event)
{
	struct node *node = event->node, *peer = node->links[event->number].peer;

	if (!node->down && !peer->down && world_send(world, node, peer) &&
	    world_send(world, peer, node))
		set_link(world, node, event->number, true);
	views_release(world, node, event->number);
	world->ops->decide(world, node);
}

struct scan_context {
	struct world *world;
	struct node *node;
};

static bool scan(void *context, u32 index)
{
	struct world *world = ((struct scan_context *)context)->world;
	struct node *node = ((struct scan_context *)context)->node, *peer = &world->nodes[index];
	unsigned int number;

	if (peer->down || views_number(world, node, peer) != PLACER_NOWHERE)
		return false;
	number = ensure_link(world, node, peer);
	if (node->links[number].holds || node->links[number].until_ns > world->now_ns)
		return false;
	node->links[number].holds++;
	world_after(world, 2 * world->delay_ns, end_scan, .node = node, .number = number);
	return true;
}

void views_scan(struct world *world, struct node *node)
{
	if (node->placer.available_count < world->node_count)
		peer_scan_step(&node->peer_scan, world->node_count, scan,
			       &(struct scan_context){ .world = world, .node = node },
			       world->now_ns);
}

static void receive_status(struct world *world, const struct event *event)
{
	struct node *node = event->node;
	bool is_update = event->number;

	/* A large cluster's views are seldom in the cache, and this is where most time goes. */
	for_each_available(number, &node->placer) {
		const struct peer_link *link = &node->links[number];

		__builtin_prefetch(&link->peer->placer.nodes[link->ours].view, 1);
		__builtin_prefetch(&link->peer->placer.nodes[link->ours].offers, 1);
	}
	for_each_available(number, &node->placer) {
		const struct peer_link *link = &node->links[number];

		if (number == PLACER_SELF ||
		    (is_update && !policy_updates(world->policy, &node->placer, number)))
			continue;
		if (is_update ? !world_send(world, node, link->peer) :
				world_loses(world, node, link->peer)) {
			views_correct(world, node);
			continue;
		}
		hear(world, link->peer, link->ours, event->view);
		if (node->queue ||
		    (event->view.underloaded && placer_deadline(&link->peer->placer)))
			world->ops->decide(world, link->peer);
	}
}

static void send_status(struct world *world, const struct event *event)
{
	struct node *node = event->node;
	bool is_update = event->timer == &node->update_ns;

	if (node->down)
		return;
	if (is_update)
		node->updated_ns = world->now_ns;
	world_after(world, world->delay_ns, receive_status, .node = node, .view = node->view,
		    .number = is_update);
	placer_update(&node->placer, PLACER_SELF, node->view);
	world->ops->decide(world, node);
}

void views_announce(struct world *world, struct node *node)
{
	if (world->node_count > 1)
		world_within(world, &node->heartbeat_ns, world->now_ns + ANNOUNCE_GAP_NS,
			     send_status, node);
}

void views_correct(struct world *world, struct node *node)
{
	u64 period_ns = to_ns(world->scenario->status_age) ?: HEARTBEAT_NS;
	u64 phase_ns = hash_mix(node - world->nodes) % period_ns;

	if (!node->heartbeat_ns)
		world_within(world, &node->heartbeat_ns,
			     world->now_ns + period_ns - (world->now_ns + phase_ns) % period_ns,
			     send_status, node);
}

/* Closes a node's links once its silence is noticed, or reopens them when it is back. */
static void relink(struct world *world, const struct event *event)
{
	struct node *node = event->node;

	for (unsigned int number = 1; number < node->placer.node_count; number++)
		if (node->down ||
		    (node->links[number].permanent && !node->links[number].peer->down))
			set_link(world, node, number, !node->down);
	views_correct(world, node);
}

static void measure_load(const struct world *world, struct node *node)
{
	u32 memory_mib = node->machine->memory_mib;
	struct node_view *view = &node->view;

	view->backlog = node->cpus_taken;
	view->free_mib = memory_mib ? max(memory_mib - (u32)node->mib_taken, 1U) : 0;
	view->lacks_memory = memory_mib && view->free_mib <= SHORT_MIB;
	view->underloaded = view->backlog < world->scenario->threshold * view->cpus &&
			    !view->lacks_memory;
}

void views_publish(struct world *world, struct node *node)
{
	bool is_prompt = world->scenario->status_age == 0;
	struct node_view old = node->view;
	u64 gap_ns;

	if (node->down != node->was_down)
		world_after(world, node->down ? DOWN_AFTER_NS : world->delay_ns, relink,
			    .node = node);
	node->was_down = node->down;
	measure_load(world, node);
	if (is_prompt)
		placer_update(&node->placer, PLACER_SELF, node->view);
	world->ops->decide(world, node);
	if (node->view.backlog == old.backlog && node->view.free_mib == old.free_mib)
		return;
	gap_ns = is_prompt ? policy_update_gap_ns(world->policy, old, node->view) : 0;
	if (!gap_ns || world->policy->audience != AUDIENCE_WATCHERS)
		views_correct(world, node);
	if (gap_ns)
		world_within(world, &node->update_ns, node->updated_ns + gap_ns, send_status, node);
}

static void link_permanently(struct world *world, struct node *node, struct node *peer)
{
	unsigned int number = ensure_link(world, node, peer);

	node->links[number].permanent = peer->links[node->links[number].ours].permanent = true;
	set_link(world, node, number, true);
}

static void link_neighbours(struct world *world, struct node *node, char (*names)[NAME_SIZE])
{
	struct heap nearest = {};

	for (struct node *peer = world->nodes; peer < world->nodes + world->node_count; peer++) {
		if (peer == node)
			continue;
		heap_add(&nearest,
			 neighbour_distance(names[node->view.rank], names[peer->view.rank]), peer);
		if (policy_has_groups(world->policy) && peer->view.group == node->view.group)
			link_permanently(world, node, peer);
	}
	for (unsigned int i = 0; i < NEIGHBOURS && nearest.count; i++)
		link_permanently(world, node, heap_take(&nearest));
	heap_exit(&nearest);
}

void views_init(struct world *world)
{
	const struct tuning *tuning = &world->scenario->tuning;
	u32 count = world->node_count;
	char(*names)[NAME_SIZE] = must(calloc(count, NAME_SIZE));

	world->numbers = must(calloc((size_t)count * count, sizeof(*world->numbers)));
	for (u32 rank = 0; rank < count; rank++) {
		struct node *node = &world->nodes[rank];

		snprintf(names[rank], NAME_SIZE, "n%u", rank + 1);
		node->view.available = true;
		node->view.cpus = node->machine->cpus;
		node->view.speed = (float)(node->machine->calibrated ?: node->machine->speed);
		node->view.rank = rank;
		node->view.group = group_of(rank, count, tuning->group_size);
		measure_load(world, node);
		node->peer_scan.cursor = nrand48(world->random);
		placer_init(&node->placer, hash_mix(nrand48(world->random)), tuning);
		hear(world, node, add_link(node, node, PLACER_SELF), node->view);
	}
	for (u32 rank = 0; rank < count; rank++)
		link_neighbours(world, &world->nodes[rank], names);
	free(names);
}

void views_exit(struct world *world)
{
	for (u32 i = 0; i < world->node_count; i++) {
		placer_exit(&world->nodes[i].placer);
		free(world->nodes[i].links);
	}
	free(world->numbers);
}
