// SPDX-License-Identifier: GPL-2.0-or-later
#include "cluster/limited.h"

#define FIELD(name) offsetof(Wire__Peer, name)
/* Servers pass a job's record and spec on, and a message that is too large breaks a connection. */
#define DESCRIPTION_SIZE_MAX (32U << 10)

typedef bool rule_fn(const struct member *member, void *content);

/* A global priority is an administrator's to give. */
static void lower_spec(Wire__JobSpec *spec)
{
	if (spec)
		spec->priority_is_global = false;
}

static void lower_queued(Wire__Queued *queued)
{
	if (queued)
		queued->priority_is_global = false;
}

static bool is_small(const void *message)
{
	return !message || protobuf_c_message_get_packed_size(message) <= DESCRIPTION_SIZE_MAX;
}

static bool is_own_job(const struct member *member, void *content)
{
	return member_speaks_for(member, ((const Wire__JobMsg *)content)->user);
}

static bool sends_job_msg(const struct member *member, void *content)
{
	Wire__JobMsg *msg = content;

	if (msg->offer) {
		lower_spec(msg->offer->spec);
		lower_queued(msg->offer->queued);
	}
	return is_own_job(member, msg) && is_small(msg->offer) && is_small(msg->report) &&
	       is_small(msg->notice) && is_small(msg->start ? msg->start->record : NULL);
}

static bool is_own_pending(const struct member *member, void *content)
{
	const Wire__PendingList *list = content;

	for (size_t i = 0; i < list->n_jobs; i++)
		if (!member_speaks_for(member, list->jobs[i]->user))
			return false;
	return true;
}

static bool sends_pending(const struct member *member, void *content)
{
	Wire__PendingList *list = content;

	for (size_t i = 0; i < list->n_jobs; i++)
		lower_queued(list->jobs[i]->queued);
	return is_own_pending(member, list);
}

static void drop_others_records(const struct member *member, Wire__Answer *answer)
{
	size_t kept = 0;

	for (size_t i = 0; i < answer->n_records; i++) {
		Wire__Record *record = answer->records[i];

		if (member_speaks_for(member, record->user) &&
		    !strcmp(record->from_origin ? record->origin : record->node, member->name))
			answer->records[kept++] = record;
		else
			wire__record__free_unpacked(record, NULL);
	}
	answer->n_records = kept;
}

/* An answer has only its own jobs and processes, so none can stand for another user's or node's. */
static bool sends_rpc(const struct member *member, void *content)
{
	Wire__Answer *answer = ((Wire__Rpc *)content)->answer;

	if (answer)
		drop_others_records(member, answer);
	for (size_t i = 0; answer && i < answer->n_entries; i++) {
		const Wire__Address *address = answer->entries[i]->address;

		if (!address || !member_speaks_for(member, address->user) ||
		    strcmp(address->node, member->name) != 0)
			return false;
	}
	return true;
}

static bool sends_process_msg(const struct member *member, void *content)
{
	const Wire__Address *from = ((const Wire__ProcessMsg *)content)->from;

	return from && member_speaks_for(member, from->user);
}

static bool receives_process_msg(const struct member *member, void *content)
{
	const Wire__Address *to = ((const Wire__ProcessMsg *)content)->to;

	return to && member_speaks_for(member, to->user);
}

static bool is_own_handover(const struct member *member, void *content)
{
	return member_speaks_for(member, ((const Wire__Handover *)content)->user);
}

static bool sends_handover(const struct member *member, void *content)
{
	Wire__Handover *handover = content;

	lower_spec(handover->record ? handover->record->spec : NULL);
	lower_spec(handover->request);
	return is_own_handover(member, handover) && is_small(handover->record);
}

static bool is_own_mount(const struct member *member, void *content)
{
	return member_speaks_for(member, ((const Wire__FilesMsg *)content)->user);
}

static bool always(const struct member *member, void *content)
{
	return true;
}

static const struct rule {
	size_t offset;
	rule_fn *sends, *receives;
} rules[] = {
	{ FIELD(profile), always, always },
	{ FIELD(status), always, always },
	{ FIELD(invite), always, always },
	{ FIELD(job_msg), sends_job_msg, is_own_job },
	{ FIELD(pending), sends_pending, is_own_pending },
	{ FIELD(rpc), sends_rpc, always },
	{ FIELD(process_msg), sends_process_msg, receives_process_msg },
	{ FIELD(handover), sends_handover, is_own_handover },
	{ FIELD(files), is_own_mount, is_own_mount },
};

static bool passes(const struct member *member, const Wire__Peer *message, bool is_sent)
{
	for (unsigned int i = 0; i < wire__peer__descriptor.n_fields; i++) {
		const ProtobufCFieldDescriptor *field = &wire__peer__descriptor.fields[i];
		const struct rule *rule = rules;
		void *content;

		if (field->type != PROTOBUF_C_TYPE_MESSAGE ||
		    field->label == PROTOBUF_C_LABEL_REPEATED)
			continue;
		content = *(void *const *)((const char *)message + field->offset);
		while (rule < rules + ARRAY_SIZE(rules) && rule->offset != field->offset)
			rule++;
		if (content && (rule == rules + ARRAY_SIZE(rules) ||
				!(is_sent ? rule->sends : rule->receives)(member, content)))
			return false;
	}
	return true;
}

bool limited_may_receive(const struct member *member, const Wire__Peer *message)
{
	return passes(member, message, false);
}

bool limited_may_send(const struct member *member, Wire__Peer *message)
{
	return passes(member, message, true);
}

/*
 * A server sets limits, takes over queues and decides between nodes. A gateway has hosts. A node
 * with no features would pass for release 0.1.0, and make every job's id long.
 */
Wire__Profile limited_profile(Wire__Profile profile)
{
	profile.role = profile.role == ROLE_SERVER ? ROLE_WORKSTATION : profile.role;
	profile.machine = profile.former_name = "";
	profile.n_limits = profile.n_hosts = 0;
	profile.id_prefix = 0;
	profile.features = profile.features ?: FEATURES;
	return profile;
}

/* These two would move the gang clock, and other users' turns. */
Wire__Status limited_status(Wire__Status status)
{
	status.timing = NULL;
	status.n_shares = 0;
	return status;
}
