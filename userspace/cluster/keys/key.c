// SPDX-License-Identifier: GPL-2.0-or-later
#include "cluster/keys/key.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/inifile.h"
#include "base/words.h"

#define SHARED_VERSION "1"
#define NODE_VERSION "2"

void key_format(const u8 key[KEY_SIZE], char text[KEY_TEXT_SIZE])
{
	for (size_t i = 0; i < KEY_SIZE; i++)
		snprintf(text + 2 * i, 3, "%02x", key[i]);
}

int key_parse(const char *text, u8 key[KEY_SIZE], struct error *why)
{
	if (strspn(text, "0123456789abcdefABCDEF") != 2UL * KEY_SIZE || text[2UL * KEY_SIZE])
		return error_set(why, EINVAL, "expected %d hexadecimal digits; copy the file again",
				 2 * KEY_SIZE);
	for (size_t i = 0; i < KEY_SIZE; i++)
		key[i] = strtoul((char[]){ text[2 * i], text[2 * i + 1], 0 }, NULL, 16);
	return 0;
}

static void append_key(char *text, size_t size, const char *name, const u8 key[KEY_SIZE])
{
	char digits[KEY_TEXT_SIZE];

	key_format(key, digits);
	snprintf(text + strlen(text), size - strlen(text), "%s = %s\n", name, digits);
}

int keys_write(int fd, const struct keys *keys)
{
	char text[INVITE_TEXT_SIZE + 512];
	struct stat old;
	int length;

	if (keys->has_node_key)
		copy_text(
			text,
			"# This node's loadshare key. Copy it to no other.\nversion = " NODE_VERSION
			"\n");
	else
		copy_text(
			text,
			"# A loadshare cluster key. Whoever reads it can run jobs as any user of the cluster.\n"
			"version = " SHARED_VERSION "\n");
	for (unsigned int i = 0; i < keys->count; i++)
		append_key(text, sizeof(text), i ? "other_key" : "key", keys->key[i]);
	if (keys->has_node_key)
		append_key(text, sizeof(text), "node_key", keys->node_key);
	if (keys->count && keys->listens_with_node_key)
		append_into(text, "listens_with = node_key\n");
	if (*keys->invite)
		append_into(text, "invite = %s\n", keys->invite);
	length = (int)strlen(text);
	/* Blank lines cover a longer file's end, in case the power fails before it is cut off. */
	memset(text + length, '\n', sizeof(text) - length);
	errno = EIO;
	if (fstat(fd, &old) ||
	    pwrite(fd, text, max(min(old.st_size, (off_t)sizeof(text)), length), 0) < length ||
	    fsync(fd) || ftruncate(fd, length))
		return -errno;
	return 0;
}

int key_create(const char *path, const struct keys *keys, struct error *error)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600), err;
	char roster[PATH_MAX + sizeof(ROSTER_SUFFIX)];

	if (fd < 0 && errno == EEXIST)
		return error_set(
			error, EEXIST,
			"%s exists and a cluster may depend on it; remove it or name another file",
			path);
	if (fd < 0)
		return error_set(error, errno, "cannot create %s: %m", path);

	/* It would be left from a key that has been removed. */
	format_into(roster, "%s" ROSTER_SUFFIX, path);
	unlink(roster);
	err = fchmod(fd, 0600) ? -errno : keys_write(fd, keys);
	if (err) {
		error_set(error, -err, "cannot write %s: %m", path);
		unlink(path);
	}
	close(fd);
	return err;
}

struct key_file {
	struct keys *keys;
	bool has_version, has_key, is_for_one_node;
};

static int take_node_entry(struct keys *keys, const char *name, const char *value,
			   struct error *why)
{
	if (!strcmp(name, "node_key")) {
		keys->has_node_key = true;
		return key_parse(value, keys->node_key, why);
	}
	if (!strcmp(name, "listens_with")) {
		keys->listens_with_node_key = true;
		return strcmp(value, "node_key") ? error_set(why, EINVAL, "expected node_key") : 0;
	}
	return copy_text(keys->invite, value) < INVITE_TEXT_SIZE ?
		       0 :
		       error_set(why, EINVAL, "it is too long");
}

static int take_entry(void *context, const char *name, const char *value, struct error *why)
{
	struct key_file *file = context;

	if (!strcmp(name, "version")) {
		file->has_version = true;
		file->is_for_one_node = !strcmp(value, NODE_VERSION);
		if (!file->is_for_one_node && strcmp(value, SHARED_VERSION) != 0)
			return error_set(why, EINVAL,
					 "this release reads versions " SHARED_VERSION
					 " and " NODE_VERSION);
		return 0;
	}
	if (file->is_for_one_node && has_word("node_key listens_with invite", name))
		return take_node_entry(file->keys, name, value, why);
	if (!strcmp(name, "other_key")) {
		file->keys->count = 2;
		return key_parse(value, file->keys->key[1], why);
	}
	if (strcmp(name, "key") != 0)
		return error_set(why, EINVAL, "unknown key");
	file->has_key = true;
	return key_parse(value, file->keys->key[0], why);
}

int keys_read(const char *path, struct keys *keys, struct error *error)
{
	struct key_file contents = { .keys = keys };
	FILE *file = fopen(path, "re");
	struct stat status;
	int err;

	memset(keys, 0, sizeof(*keys));
	if (!file)
		return error_set(
			error, errno,
			"cannot read the cluster key %s: %m; get one with 'lsctl init', 'lsctl join' or 'lsctl keygen'",
			path);
	if (fstat(fileno(file), &status) || (status.st_mode & 077))
		err = error_set(error, EPERM,
				"others have access to the cluster key; run 'chmod 600 %s'", path);
	else
		err = inifile_read(file, path, take_entry, &contents, error);
	fclose(file);

	keys->count = contents.has_key ? max(keys->count, 1U) : 0;
	keys->listens_with_node_key |= !keys->count;
	if (!err && !(contents.has_version &&
		      (contents.is_for_one_node ? keys->has_node_key : contents.has_key)))
		return error_set(error, EINVAL,
				 "%s has no %s line, so it is not a whole cluster key", path,
				 !contents.has_version	  ? "version" :
				 contents.is_for_one_node ? "node_key" :
							    "key");
	return err;
}
