// SPDX-License-Identifier: GPL-2.0-or-later
/* Text and JSON both come from the agent's one answer, so they cannot disagree. */
#include <errno.h>

#include "base/error.h"
#include "lsctl/lsctl.h"

int library_failed(const struct invocation *invocation)
{
	say("%s", loadshare_error(invocation->handle));
	return invocation->command->exits_as_job ? EXIT_OWN_FAILURE : EXIT_FAILURE;
}

int options_failed(const struct invocation *invocation, int err)
{
	int status = library_failed(invocation);

	return err == -EINVAL ? EXIT_USAGE : status;
}

void print_json(FILE *file, json_t *value)
{
	json_dumpf(must(value), file, JSON_REAL_PRECISION(15));
	fputc('\n', file);
	json_decref(value);
}

json_t *parse_answer(char *json)
{
	json_t *answer = must(json_loads(json, 0, NULL));

	free(json);
	return answer;
}

int present(const struct invocation *invocation, int err, char *json, void (*show)(json_t *answer))
{
	json_t *answer;

	if (err)
		return library_failed(invocation);
	if (invocation->json) {
		puts(json);
	} else if (show) {
		answer = must(json_loads(json, 0, NULL));
		show(answer);
		json_decref(answer);
	}
	free(json);
	return EXIT_SUCCESS;
}

int acknowledge(const struct invocation *invocation, int err)
{
	return present(invocation, err, err ? NULL : must(strdup("{}")), NULL);
}

int save_file(const char *path, void (*write)(const void *what, FILE *file), const void *what)
{
	FILE *file = fopen(path, "we");
	bool has_failed = !file;

	if (file) {
		write(what, file);
		has_failed = ferror(file) | fclose(file);
	}
	if (has_failed)
		say("cannot write %s: %m", path);
	return has_failed ? EXIT_FAILURE : EXIT_SUCCESS;
}

int column_width(const json_t *rows, const char *key, const char *heading)
{
	size_t width = strlen(heading), i;
	json_t *row;

	json_array_foreach(rows, i, row)
		width = max(width, strlen(text_of(row, key)));
	return (int)width;
}

const char *text_of(const json_t *object, const char *key)
{
	static char *texts[16];
	static unsigned int turn;
	char **text = &texts[turn++ % ARRAY_SIZE(texts)];
	const json_t *value = json_object_get(object, key);
	double number = json_number_value(value);

	free(*text);
	*text = json_is_number(value) ? format_text(number < 100 ? "%.3g" : "%.0f", number) :
					format_text("%s", json_string_value(value) ?: "-");
	make_printable(*text);
	return *text;
}
