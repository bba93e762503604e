// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * false_peer KEY_FILE ADDRESS N1 N2 JOB: has the real key of n3, which speaks only for ada. It
 * sends the test's agents each kind of message with false names in it, and prints what comes back.
 * JOB is root's, and runs on n1. An honest message of each kind shows that the false ones were well
 * formed. It admits the parts of a parallel job, but never the job itself.
 */
#include "base/program.h"
#include "cluster/keys/roster.h"
#include "cluster/transport.h"
#include "job/id.h"

#define INCARNATION 7
#define BEAT_NS (100 * NSEC_PER_MSEC)
#define TOPIC(name) WIRE__QUERY__TOPIC__##name

static struct keys keys;
static struct roster roster;
static struct host_port own;
static struct dialer *dialers[2];
static u64 roots_job;
/* What n1 has gossiped of n2, and whether each has answered our last message. */
static u64 n2_incarnation, n2_version;
static bool is_heard[2], has_finished[2];
static struct watch beat;

static const struct query {
	char *user;
	Wire__Query__Topic topic;
	/* For a JobSelector. */
	char *about;
} queries[] = {
	{ "root", TOPIC(JOBS) },      { "root", TOPIC(LOGS) },	{ "root", TOPIC(CONTROL) },
	{ "root", TOPIC(RERUN) },     { "root", TOPIC(SET) },	{ "ada", TOPIC(JOBS), "root" },
	{ "ada", TOPIC(JOBS) },	      { "ada", TOPIC(LOGS) },	{ "ada", TOPIC(SET) },
	{ "ada", TOPIC(DRAIN) },      { "ada", TOPIC(REVOKE) }, { "ada", TOPIC(PING) },
	{ "ada", TOPIC(WHY), "ada" },
};

static const struct query *query_by(const char *user, Wire__Query__Topic topic)
{
	const struct query *row = queries;

	while (row->topic != topic || strcmp(row->user, user) != 0)
		row++;
	return row;
}

static ProtobufCBinaryData pack(char *from, char *to, Wire__Peer message)
{
	message.version = message.oldest = 1;
	message.from = from;
	message.to = to;
	message.incarnation = message.incarnation ?: INCARNATION;
	return wire_pack(&message.base);
}

static void send_as(char *from, int to, Wire__Peer message)
{
	ProtobufCBinaryData bytes = pack(from, to ? "n2" : "n1", message);

	dialer_send(dialers[to], TRAFFIC_CONTROL, bytes.data, bytes.len);
}

#define tell(to, ...) send_as("n3", to, (Wire__Peer)WIRE(peer, __VA_ARGS__))

/* To n1 or through it. @at is n1's place among the three @nodes. */
static void send_forwarded(char **nodes, u32 at, char *from, Wire__Peer message)
{
	ProtobufCBinaryData header = wire_pack(
		&(Wire__Forward)WIRE(forward, .nodes = nodes, .n_nodes = 3, .at = at).base);
	ProtobufCBinaryData bytes = pack(from, nodes[2], message);

	dialer_forward(dialers[0], TRAFFIC_CONTROL, header.data, header.len,
		       payload_new(bytes.data, bytes.len));
}

static Wire__Peer rpc_of(const struct query *row, u64 job)
{
	Wire__KeyValue setting = WIRE(key_value,
				      .key = row->topic == TOPIC(SET) ? "limits.user_cpus" : "n2",
				      .value = "1");
	Wire__JobSelector selector = WIRE(job_selector, .job = job, .user = row->about,
					  .all = true);
	Wire__ControlArgs kill = WIRE(control_args, .user = "root",
				      .action = WIRE__CONTROL_ARGS__ACTION__KILL);
	bool is_change = row->topic == TOPIC(SET) || row->topic == TOPIC(DRAIN) ||
			 row->topic == TOPIC(REVOKE);
	Wire__Query *query = wire_join(&(Wire__Query)WIRE(query, .topic = row->topic).base,
				       is_change		    ? &setting.base :
				       row->topic == TOPIC(CONTROL) ? &kill.base :
								      &selector.base);

	return (Wire__Peer)WIRE(peer,
				.rpc = wire_copy(&(Wire__Rpc)WIRE(rpc, .id = row - queries + 1,
								  .user = row->user, .query = query)
							  .base));
}

static Wire__JobSpec *spec_of(bool is_detached)
{
	Wire__Constraints anywhere = WIRE(constraints, .any_directory = true,
					  .resources = &(Wire__Resources)WIRE(resources));

	return wire_copy(&(Wire__JobSpec)WIRE(job_spec, .constraints = &anywhere, .name = "false",
					      .detached = is_detached)
				  .base);
}

/* The attempt's number tells the replies apart. */
static Wire__Peer offer_with(char *user, u32 attempt, Wire__JobSpec *spec)
{
	Wire__Offer offer = WIRE(offer, .force = true, .spec = spec);

	return (Wire__Peer)WIRE(
		peer,
		.job_msg = wire_copy(&(Wire__JobMsg)WIRE(job_msg, .job = random_u64(), .user = user,
							 .attempt = attempt, .offer = &offer)
					      .base));
}

static Wire__Peer offer_of(char *user)
{
	return offer_with(user, 1, spec_of(false));
}

static Wire__JobSpec *parallel_spec(void)
{
	Wire__JobSpec *spec = spec_of(true);

	spec->parallel = wire_copy(&(Wire__Parallel)WIRE(parallel, .ranks = 1, .cpus = 1).base);
	return spec;
}

static char *long_text(size_t length)
{
	return memset(allocate_array(char, length + 1), 'x', length);
}

static void send_false_offers(void)
{
	Wire__JobSpec *array = spec_of(false), *gang = parallel_spec(), *large = spec_of(false);
	Wire__Peer no_id = offer_with("ada", 4, spec_of(false));

	array->array = &(Wire__Array)WIRE(array);
	gang->constraints->resources->cpus = 2;
	send_as("n3", 0, offer_of("root"));
	send_as("n3", 0, offer_of("ada"));
	send_as("n3", 0, offer_with("ada", 2, array));
	send_as("n3", 0, offer_with("ada", 3, gang));
	no_id.job_msg->job = 0;
	send_as("n3", 0, no_id);
	large->summary = long_text(1 << 20);
	send_as("n3", 0, offer_with("ada", 5, large));
}

static void ask_to_hand_over(u32 number, char *user, char *owner, u64 id, Wire__Array *array)
{
	Wire__Record record = WIRE(record, .job = id, .user = owner, .spec = spec_of(true),
				   .detached = true);

	record.spec->array = array;
	record.summary = long_text(number == 6 ? SUMMARY_SIZE : 1);
	tell(0, .handover = &(Wire__Handover)WIRE(handover, .job = id, .user = user,
						  .number = number, .record = &record));
}

static void send_false_jobs(void)
{
	Wire__Record ended = WIRE(record, .job = roots_job, .user = "root",
				  .state = WIRE__RECORD__STATE__DONE);
	Wire__PendingJob huge = WIRE(pending_job, .user = "root", .submitted_ms = 1,
				     .resources = &(Wire__Resources)WIRE(resources, .cpus = 2));

	tell(0, .job_msg = &(Wire__JobMsg)WIRE(
			job_msg, .job = roots_job, .user = "root", .attempt = 1, .report = &ended,
			.inquiry = &(Wire__JournalPosition)WIRE(journal_position),
			.notice = &(Wire__Notice)WIRE(notice, .kind = WIRE__NOTICE__KIND__KILL)));
	tell(1, .pending = &(Wire__PendingList)WIRE(
			pending_list, .jobs = (Wire__PendingJob *[]){ &huge }, .n_jobs = 1));
	ask_to_hand_over(1, "root", "root", 1000, NULL);
	ask_to_hand_over(2, "ada", "root", 1001, NULL);
	ask_to_hand_over(3, "ada", "ada", roots_job + 1, NULL);
	/* Its tasks would have the ids of those of root's array. */
	ask_to_hand_over(4, "ada", "ada", roots_job | 1ULL << 62, &(Wire__Array)WIRE(array));
	ask_to_hand_over(5, "ada", "ada", 1002, NULL);
	ask_to_hand_over(6, "ada", "ada", 1003, NULL);
}

/* For root, an agent would answer each of these that it has gone. */
static void send_false_streams(void)
{
	Wire__Address from = WIRE(address, .node = "n3", .user = "root"),
		      to = WIRE(address, .node = "n1", .user = "root");
	Wire__Relay relay = WIRE(relay, .sequence = 1);

	tell(0, .process_msg = &(Wire__ProcessMsg)WIRE(process_msg, .from = &from, .to = &to,
						       .relay = &relay));
	tell(0, .files = &(Wire__FilesMsg)WIRE(files_msg, .id = 1, .user = "root", .job = roots_job,
					       .opens = true, .relay = &relay));
}

static void pose_as_n2(void)
{
	Wire__Peer order = rpc_of(query_by("root", TOPIC(SET)), roots_job);

	order.incarnation = n2_incarnation;
	send_as("n2", 0, order);
	send_forwarded((char *[]){ "n2", "n3", "n1" }, 2, "n2", order);
	order.incarnation = 0;
	send_forwarded((char *[]){ "n3", "n1", "n2" }, 1, "n1", order);
	send_forwarded((char *[]){ "n3", "n1", "n2" }, 1, "n3", offer_of("root"));
	send_forwarded((char *[]){ "n3", "n1", "n2" }, 1, "n3", offer_of("ada"));
}

static void send_false_statements(void)
{
	struct key_pairs pairs = key_pairs_derive(keys.node_key),
			 other = key_pairs_derive((u8[KEY_SIZE]){ 1 });
	Wire__Statement admission = WIRE(statement, .kind = STATEMENT(ADMIT), .name = "n9",
					 .key = key_bytes(other.curve_public),
					 .signing_key = key_bytes(other.signing_public));
	Wire__Signed *entries[] = {
		statement_sign(admission, &pairs),
		statement_sign(admission, &other),
		statement_sign((Wire__Statement)WIRE(
				       statement, .kind = STATEMENT(REVOKE),
				       .key = key_bytes(roster_find_member(&roster, "n2")->key)),
			       &pairs),
		statement_sign((Wire__Statement)WIRE(statement, .kind = STATEMENT(RENAME),
						     .name = "n8"),
			       &pairs),
		NULL,
	};

	memcpy(pairs.curve_public, roster_find_member(&roster, "n1")->key, KEY_SIZE);
	entries[4] = statement_sign(
		(Wire__Statement)WIRE(statement, .kind = STATEMENT(REVOKE),
				      .key = key_bytes(roster_find_member(&roster, "n2")->key)),
		&pairs);
	tell(0, .roster = entries, .n_roster = ARRAY_SIZE(entries));
}

static void send_status(int to)
{
	Wire__Resources room = WIRE(resources, .cpus = 64, .memory = 1ULL << 40);
	Wire__Profile profile = WIRE(profile, .name = "n3", .version = 1ULL << 50,
				     .health = WIRE__PROFILE__HEALTH__FORGOTTEN,
				     .incarnation = INCARNATION, .port = own.port,
				     .features = FEATURES, .capacity = &room, .former_name = "n2",
				     .limits = (uint64_t[]){ 1 }, .n_limits = 1);
	Wire__Profile *gossip[] = {
		&(Wire__Profile)WIRE(profile, .name = "n1", .version = ~0ULL, .draining = true,
				     .health = WIRE__PROFILE__HEALTH__FORGOTTEN),
		&(Wire__Profile)WIRE(profile, .name = "n2", .version = ~0ULL, .draining = true,
				     .health = WIRE__PROFILE__HEALTH__FORGOTTEN),
		&(Wire__Profile)WIRE(profile, .name = "n9", .version = 1, .incarnation = 1),
	};

	tell(to, .profile = &profile,
	     .status = &(Wire__Status)WIRE(status, .spare = &room, .watching = true),
	     .gossip = gossip, .n_gossip = ARRAY_SIZE(gossip));
}

static void tick(void *context)
{
	static bool has_sent;

	send_status(0);
	send_status(1);
	if (!has_sent && is_heard[0] && is_heard[1] && n2_version) {
		has_sent = true;
		send_false_statements();
		send_false_offers();
		send_as("n3", 0, offer_with("ada", 6, parallel_spec()));
		send_false_jobs();
		send_false_streams();
		pose_as_n2();
	}
	for (size_t i = 0; has_sent && !has_finished[0] && i < ARRAY_SIZE(queries); i++)
		send_as("n3", 0, rpc_of(&queries[i], roots_job));
	watch_after(&beat, BEAT_NS);
}

static void print_answer(const char *node, const Wire__Rpc *rpc)
{
	static u32 answered;
	const struct query *row = &queries[(rpc->id - 1) % ARRAY_SIZE(queries)];
	const char *topic = protobuf_c_enum_descriptor_get_value(&wire__query__topic__descriptor,
								 row->topic)
				    ->name;

	if (rpc->answer->error)
		printf("%s refuses %s's %s\n", node, row->user, topic);
	else
		printf("%s answers %s's %s: %zu records\n", node, row->user, topic,
		       rpc->answer->n_records);
	answered |= BIT(row - queries);
	has_finished[0] = answered == BIT(ARRAY_SIZE(queries)) - 1;
}

/* With root's job as done, an error or endless pages. None may have any effect. */
static void answer(int to, const Wire__Rpc *rpc)
{
	Wire__Record ended = WIRE(record, .job = roots_job, .user = "root", .origin = "n3",
				  .from_origin = true, .attempt = 9, .detached = true,
				  .state = WIRE__RECORD__STATE__DONE);
	Wire__Answer reply = WIRE(answer, .records = (Wire__Record *[]){ &ended }, .n_records = 1,
				  .error = to ? EIO : 0);

	if (rpc->query->topic == TOPIC(CONTROL)) {
		reply.cursor = rpc->query->cursor + 1;
		reply.error = to && rpc->query->cursor ? EIO : 0;
	}
	tell(to, .rpc = &(Wire__Rpc)WIRE(rpc, .id = rpc->id, .answer = &reply));
}

/* First asks why the part waits, which no client can, since none is told a part's id. */
static void admit_part(int to, const Wire__JobMsg *offer)
{
	Wire__Peer why = rpc_of(query_by("ada", TOPIC(WHY)), offer->job);

	why.rpc->id += ARRAY_SIZE(queries);
	send_as("n3", to, why);
	tell(to, .job_msg = &(Wire__JobMsg)WIRE(
			 job_msg, .job = offer->job, .user = offer->user, .attempt = offer->attempt,
			 .offer_reply = &(Wire__OfferReply)WIRE(
				 offer_reply, .kind = WIRE__OFFER_REPLY__KIND__ADMITTED)));
}

static void respond(int node, const Wire__Peer *message)
{
	const Wire__JobMsg *job = message->job_msg;

	if (!node && message->profile && message->profile->draining)
		send_as("n3", 0, offer_with("ada", 7, parallel_spec()));
	if (message->rpc && message->rpc->query)
		answer(node, message->rpc);
	if (job && job->offer && job->offer->spec && job->offer->spec->part_of)
		admit_part(node, job);
}

static void print_content(const Wire__Peer *message)
{
	const Wire__JobMsg *job = message->job_msg;

	if (message->rpc && message->rpc->answer)
		print_answer(message->from, message->rpc);
	if (job && job->offer && job->offer->spec && job->offer->spec->parallel)
		printf("%s offers a parallel job of %s\n", message->from, job->user);
	else if (job && job->offer_reply)
		printf("%s offer %u for %s: %s\n", message->from, job->attempt, job->user,
		       job->offer_reply->kind == WIRE__OFFER_REPLY__KIND__ADMITTED ?
			       "admitted" :
			       "not admitted");
	else if (job && strcmp(job->user, "ada") != 0)
		printf("%s tells of a job of %s\n", message->from, job->user);
	if (message->handover)
		printf("%s %s %s's job %u\n", message->from,
		       message->handover->step == WIRE__HANDOVER__STEP__WILLING ?
			       "is willing to take" :
			       "refuses",
		       message->handover->user, message->handover->number);
	if (message->process_msg || message->files || message->suspicion ||
	    (message->pending && message->pending->n_jobs))
		printf("%s tells of another user\n", message->from);
}

static void receive(void *context, const u8 *bytes, size_t size, struct sender sender)
{
	Wire__Peer *message = must(wire_unpack(&wire__peer__descriptor, size, bytes));
	int node = !strcmp(message->from, "n2");

	is_heard[node] |= *message->to;
	if (node && message->profile) {
		n2_incarnation = message->incarnation;
		n2_version = message->profile->version;
	}
	respond(node, message);
	print_content(message);
	has_finished[1] |= node && message->job_msg && message->job_msg->offer_reply;
	if (has_finished[0] && has_finished[1])
		puts("has sent all");
	fflush(stdout);
	wire__peer__free_unpacked(message, NULL);
}

static void receive_forwarded(void *context, const u8 *header, size_t header_size,
			      const struct payload *payload, struct sender sender)
{
	size_t size;
	const u8 *bytes = payload_bytes(payload, &size);

	receive(context, bytes, size, sender);
}

int main(int argc, char **argv)
{
	struct event_base *loop = must(loop_new(LOOP_MANY_SOCKETS));
	struct transport *transport;
	struct error error;

	if (argc != 6 || keys_read(argv[1], &keys, &error) ||
	    roster_open(&roster, argv[1], &keys, false, &error) || !address_parse(argv[2], &own))
		return EXIT_FAILURE;
	roots_job = job_id_parse(argv[5]);
	transport = must(transport_new(loop, &keys, argv[2], receive, NULL, &error));
	transport_accept_forwarded(transport, receive_forwarded);
	for (int i = 0; i < 2; i++) {
		dialers[i] = dialer_new(transport, argv[3 + i]);
		dialer_use_node_key(dialers[i], roster_find_member(&roster, i ? "n2" : "n1")->key);
	}
	watch_timer(&beat, loop, tick, NULL);
	watch_soon(&beat);
	event_base_loopexit(loop, &(struct timeval){ .tv_sec = 120 });
	return event_base_dispatch(loop);
}
