// SPDX-License-Identifier: LGPL-2.1-or-later
/* The calls that are one request to the agent each. */
#include "lib/client/session.h"

#define TOPIC(name) WIRE__QUERY__TOPIC__##name

static int ask(struct loadshare *handle, Wire__Query__Topic topic, const char *node,
	       const char *key, const char *value, char **json)
{
	Wire__Query query = WIRE(query, .topic = topic, .node = (char *)node);
	Wire__KeyValue args = WIRE(key_value, .key = (char *)key, .value = (char *)value);

	return session_query(handle, &query, &args, json);
}

int loadshare_status(struct loadshare *handle, char **json)
{
	return ask(handle, TOPIC(STATUS), NULL, NULL, NULL, json);
}

int loadshare_nodes(struct loadshare *handle, char **json)
{
	return loadshare_select_nodes(handle, NULL, NULL, json);
}

int loadshare_select_nodes(struct loadshare *handle, const char *requirement, const char *order,
			   char **json)
{
	Wire__Constraints constraints = WIRE(constraints, .requirement = (char *)requirement,
					     .order = (char *)order);
	Wire__Query query = WIRE(query, .topic = TOPIC(NODES), .constraints = &constraints);

	return session_query(handle, &query, NULL, json);
}

int loadshare_automaton(struct loadshare *handle, const char *policy, char **json)
{
	return ask(handle, TOPIC(AUTOMATON), NULL, policy, NULL, json);
}

int loadshare_get(struct loadshare *handle, const char *key, char **json)
{
	return ask(handle, TOPIC(GET), NULL, key, NULL, json);
}

int loadshare_metrics(struct loadshare *handle, int as_json, char **text)
{
	return ask(handle, TOPIC(METRICS), NULL, as_json ? "json" : NULL, NULL, text);
}

int loadshare_set(struct loadshare *handle, const char *node, const char *key, const char *value)
{
	return ask(handle, TOPIC(SET), node, key, value, NULL);
}

int loadshare_save(struct loadshare *handle, const char *node, const char *key)
{
	return ask(handle, TOPIC(SAVE), node, key, NULL, NULL);
}

int loadshare_drain(struct loadshare *handle, const char *node, const char *reason)
{
	return ask(handle, TOPIC(DRAIN), node, NULL, reason, NULL);
}

int loadshare_undrain(struct loadshare *handle, const char *node)
{
	return ask(handle, TOPIC(UNDRAIN), node, NULL, NULL, NULL);
}

int loadshare_revoke(struct loadshare *handle, const char *node)
{
	char *admitted = NULL;
	int err = ask(handle, TOPIC(REVOKE), NULL, node, NULL, &admitted);

	if (!err)
		format_into(handle->error.text, "%s%s",
			    *admitted ? "these nodes, which it admitted, stay members: " : "",
			    admitted);
	free(admitted);
	return err;
}

int loadshare_forget(struct loadshare *handle, const char *node)
{
	return ask(handle, TOPIC(FORGET), NULL, node, NULL, NULL);
}
