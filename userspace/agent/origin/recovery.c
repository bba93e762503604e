// SPDX-License-Identifier: GPL-2.0-or-later
/* After a restart, detached jobs come back from the journal, attached ones from their clients. */
#include "agent/origin/job.h"
#include "job/spec.h"

/* A real job runs on the node that it names. Any other name would be added to the members. */
static bool names_other_node(const Wire__Record *record)
{
	const Wire__Constraints *asked = record->spec ? record->spec->constraints : NULL;

	return asked && *asked->node && strcmp(asked->node, record->node) != 0;
}

/* The record is only the client's word. If it is made up, its node says that the job has gone. */
int handle_resume(void *part, struct request *request)
{
	Wire__Record *record = ((const Wire__Notice *)request->args)->record;
	struct origin *origin = part;
	struct member *node = record ? cluster_find(origin->cluster, record->node) : NULL;
	Wire__Resources *resources;
	struct origin_job *job;
	Wire__JobSpec *spec;

	/* The client will try again, by when we may have heard of the node. */
	if (!node || origin_job_find(origin, record->job, request->user) ||
	    names_other_node(record)) {
		link_free(client_take_link(request->client));
		return -EINPROGRESS;
	}
	record->detached = false;

	spec = must(spec_from_record(record, NULL));
	resources = spec->constraints->resources;
	resources->cpus = min(resources->cpus, node->profile.capacity.cpus);
	resources->gpus = min(resources->gpus, node->profile.capacity.gpus);
	job = origin_job_for_client(origin, request->client, spec, record->job);
	job->attempt = job->entry.record.attempt = record->attempt;
	job->entry.record.submitted_ms = record->submitted_ms;
	job->entry.record.started_ms = record->started_ms;
	origin_job_restore(job, node);
	return -EINPROGRESS;
}

void origin_take_entry(struct origin *origin, const struct journal_entry *entry,
		       const Wire__JobSpec *request)
{
	const Wire__Record *record = &entry->record;
	/* Only the record's spec has later changes, such as a hold. */
	Wire__JobSpec spec = record->spec ? *record->spec : *request;
	struct origin_job *job;

	/* Version 1 of the journal has these three in the record only. */
	spec.detached = true;
	spec.summary = record->summary;
	spec.retries = spec.retries ?: record->retries;
	job = origin_job_new(origin, must(spec_copy(&spec)), entry);
	job->command.len = request->command.len;
	if (record->state == JOB_QUEUED)
		origin->ops->accepted(origin->context, job);
	else
		origin_job_restore(job, cluster_find_or_add(origin->cluster, record->node));
}

static bool recover_entry(void *context, const struct journal_entry *entry)
{
	const Wire__Record *record = &entry->record;
	struct origin *origin = context;
	Wire__JobSpec *stored;

	if (!record->from_origin)
		return true;
	stored = journal_request(origin->journal, entry->serial, &wire__job_spec__descriptor);
	if (stored && stored->constraints) {
		origin_take_entry(origin, entry, stored);
	} else {
		say("cannot read the job %s from the journal; leaving it there", record_id(record));
	}
	wire__job_spec__free_unpacked(stored, NULL);
	return true;
}

int origin_recover(struct origin *origin, struct error *error)
{
	numbers_restore(&origin->numbers, origin->cluster, origin->journal);
	return journal_each(origin->journal, &(struct journal_filter){}, recover_entry, origin,
			    error);
}
