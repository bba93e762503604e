// SPDX-License-Identifier: GPL-2.0-or-later
#include "agent/workflow/notifier.h"

#include "agent/origin/constraints.h"
#include "base/program.h"
#include "job/record.h"
#include "job/spec.h"

#define TIME_LIMIT_MS 600000ULL
#define RETRY_NS NSEC_PER_SEC

struct ended_job {
	u64 serial;
	Wire__Record *record;
};

/* The job's own environment and directory, with the shell's command and the record as its stdin. */
static ProtobufCBinaryData pack_command(Wire__Command command, const Wire__Record *end)
{
	char *arguments[] = { "/bin/sh", "-c", end->spec->notify };
	json_t *record = must(record_to_json(end));
	char *text = must(json_dumps(record, JSON_REAL_PRECISION(15)));
	char *line = format_text("%s\n", text);
	Wire__DetachedOptions options = WIRE(detached_options,
					     .input = { strlen(line), (u8 *)line });
	ProtobufCBinaryData packed;

	command.arguments = arguments;
	command.n_arguments = ARRAY_SIZE(arguments);
	command.options = &options;
	packed = wire_pack(&command.base);
	free(line);
	free(text);
	json_decref(record);
	must(packed.data);
	return packed;
}

/* It needs the job's node only if no other has the directory. */
static Wire__Constraints constraints_for(const Wire__Constraints *job, const struct config *config)
{
	return (Wire__Constraints)WIRE(constraints, .directory = job->directory,
				       .directory_on_network = job->directory_on_network,
				       .any_directory = job->any_directory, .bring = job->bring,
				       .node = job->bring || constraints_may_travel(job, config) ?
						       "" :
						       job->node);
}

static int add_job(struct origin *origin, const Wire__Record *end, const Wire__Command *command,
		   struct error *error)
{
	Wire__Constraints constraints = constraints_for(end->spec->constraints, origin->config);
	char summary[SUMMARY_SIZE], name[JOB_NAME_SIZE];
	Wire__JobSpec request,
		spec = WIRE(job_spec, .constraints = &constraints, .summary = summary, .name = name,
			    .detached = true, .group = end->spec->group, .features = FEATURES,
			    .is_notification = true);
	struct journal_entry entry = { .record = spec_to_record(&spec) };
	const struct limits *limits = &origin->limits;
	struct journal *journal = origin->journal;
	int err = journal_begin(journal, error);

	constraints.resources = &(Wire__Resources)WIRE(
		resources, .time_ms = min(limits->max_time_ms ?: ~0ULL, TIME_LIMIT_MS));
	limits_apply(limits, &spec, error);
	copy_text(summary, end->spec->notify);
	format_into(name, "notify-%s", record_id(end));
	request = spec;
	request.command = pack_command(*command, end);
	entry.record.job = job_id_from_bits(random_u64());
	entry.record.user = end->user;
	entry.record.origin = origin->cluster->self->name;
	entry.record.from_origin = true;
	entry.record.submitted_ms = wall_clock_ms();
	err = err ?: journal_insert(journal, &entry, &request.base, error);
	err = err ?: journal_release(journal, end, error);
	err = journal_commit(journal, err, error);
	if (!err)
		origin_take_entry(origin, &entry, &request);
	free(request.command.data);
	return err;
}

static int notify(struct origin *origin, const struct ended_job *ended, struct error *error)
{
	Wire__JobSpec *request = journal_request(origin->journal, ended->serial,
						 &wire__job_spec__descriptor);
	Wire__Command *command = request ?
					 wire_unpack(&wire__command__descriptor,
						     request->command.len, request->command.data) :
					 NULL;
	int err;

	if (command && ended->record->spec) {
		err = add_job(origin, ended->record, command, error);
	} else {
		say("cannot read the notification of the job %s", record_id(ended->record));
		err = journal_release(origin->journal, ended->record, error);
	}
	wire__command__free_unpacked(command, NULL);
	wire__job_spec__free_unpacked(request, NULL);
	return err;
}

static bool take_first(void *context, const struct journal_entry *entry)
{
	*(struct ended_job *)context = (struct ended_job){ entry->serial,
							   must(wire_copy(&entry->record.base)) };
	return false;
}

static void scan(void *context)
{
	struct notifier *notifier = context;
	struct origin *origin = notifier->origin;
	struct ended_job ended = {};
	struct error error;
	int err = journal_each(origin->journal, &(struct journal_filter){ .kept = KEPT_AT_ORIGIN },
			       take_first, &ended, &error);

	if (ended.record)
		watch_after(&notifier->scan, notify(origin, &ended, &error) ? RETRY_NS : 0);
	/* The entries of jobs that were killed all at once end only later. */
	else if (err || watch_is_due(&origin->apply_kills))
		watch_after(&notifier->scan, RETRY_NS);
	wire__record__free_unpacked(ended.record, NULL);
}

void notifier_init(struct notifier *notifier, struct origin *origin)
{
	notifier->origin = origin;
	watch_timer(&notifier->scan, origin->cluster->loop, scan, notifier);
	notifier_wake(notifier);
}

void notifier_exit(struct notifier *notifier)
{
	watch_stop(&notifier->scan);
}
