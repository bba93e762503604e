// SPDX-License-Identifier: LGPL-2.1-or-later
#include "lib/messaging/services.h"

#include "job/id.h"
#include "lib/messaging/lookup.h"

struct listing {
	struct loadshare *handle;
	Wire__Entry **entries;
	size_t count;
};

static int take_entries(void *context, const Wire__Answer *answer)
{
	struct listing *listing = context;
	Wire__Entry **grown;

	if (answer->error == EHOSTDOWN || answer->error == EOPNOTSUPP)
		return 0;
	if (!answer->n_entries)
		return answer_error(listing->handle, answer);
	grown = reallocarray(listing->entries, listing->count + answer->n_entries,
			     sizeof(Wire__Entry *));
	if (!grown)
		return out_of_memory(listing->handle);
	listing->entries = grown;
	for (size_t i = 0; i < answer->n_entries; i++) {
		if (!answer->entries[i]->address)
			continue;
		grown[listing->count] = wire_copy(&answer->entries[i]->base);
		if (!grown[listing->count])
			return out_of_memory(listing->handle);
		listing->count++;
	}
	return 0;
}

static json_t *describe_attributes(char *attributes)
{
	json_t *object = json_object();

	while (attributes && *attributes) {
		char *value = strsep(&attributes, "\n");
		json_t *key = json_text(strsep(&value, "="));

		json_object_set_new(object, json_string_value(key), json_text(value ?: ""));
		json_decref(key);
	}
	return object;
}

static json_t *describe_counts(const Wire__Counts *counts)
{
	if (!counts)
		return json_null();
	return json_pack("{sI sI sI sI}", "sent", (json_int_t)counts->sent, "received",
			 (json_int_t)counts->received, "sent_bytes", (json_int_t)counts->sent_bytes,
			 "received_bytes", (json_int_t)counts->received_bytes);
}

static json_t *describe(Wire__Entry *entry)
{
	struct job_id_text job = job_id_format(entry->job, false);
	char serial[32];

	format_into(serial, HEX_ID_FORMAT, (u64)entry->address->serial);
	return json_pack("{so so so so so sb so ss so ss? so}", "index", json_text(entry->index),
			 "id", json_text(entry->id), "node", json_text(entry->address->node),
			 "user", json_text(entry->address->user), "arch",
			 json_text(entry->architecture), "public", entry->is_public, "attributes",
			 describe_attributes(entry->attributes), "process", serial, "pid",
			 entry->pid ? json_integer(entry->pid) : json_null(), "job",
			 entry->job ? job.text : NULL, "messages", describe_counts(entry->counts));
}

int services_gather(struct loadshare *handle, const struct loadshare_name *pattern,
		    json_t **services)
{
	struct listing listing = { .handle = handle };
	struct selector selector;
	Wire__Query query = WIRE(query, .topic = WIRE__QUERY__TOPIC__FIND, .everywhere = true);
	Wire__FindArgs args = WIRE(find_args, .lookup = &selector.template);
	int err = selector_init(&selector, NULL, pattern ?: LOADSHARE_NAME(.index = NULL),
				&handle->error);

	err = err ?: session_ask(handle, &query, &args, take_entries, &listing);
	entries_sort(listing.entries, listing.count);
	*services = json_array();
	for (size_t i = 0; i < listing.count; i++) {
		if (!err && json_array_append_new(*services, describe(listing.entries[i])))
			err = out_of_memory(handle);
		wire__entry__free_unpacked(listing.entries[i], NULL);
	}
	free(listing.entries);
	return err;
}

int loadshare_services(struct loadshare *handle, const struct loadshare_name *pattern, char **json)
{
	json_t *services;
	int err = services_gather(handle, pattern, &services);

	if (!err)
		return dump_json(handle, services, 0, json);
	json_decref(services);
	return err;
}
