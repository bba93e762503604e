// SPDX-License-Identifier: GPL-2.0-or-later
#include "cluster/key.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/inifile.h"

#define FORMAT_VERSION "1"

int key_generate(const char *path, struct error *error)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600), err = 0;
	char digits[2 * KEY_SIZE + 1];
	u8 key[KEY_SIZE];

	if (fd < 0 && errno == EEXIST)
		return error_set(
			error, EEXIST,
			"%s exists and a cluster may depend on it; remove it or name another file",
			path);
	if (fd < 0)
		return error_set(error, errno, "cannot create %s: %m", path);

	arc4random_buf(key, sizeof(key));
	for (size_t i = 0; i < KEY_SIZE; i++)
		snprintf(digits + 2 * i, 3, "%02x", key[i]);
	if (fchmod(fd, 0600) ||
	    dprintf(fd,
		    "# A loadshare cluster key. Whoever reads it can run jobs as any user of the cluster.\n"
		    "version = " FORMAT_VERSION "\nkey = %s\n",
		    digits) < 0 ||
	    fsync(fd)) {
		err = error_set(error, errno, "cannot write %s: %m", path);
		unlink(path);
	}
	close(fd);
	return err;
}

struct key_file {
	u8 *key;
	bool has_version, has_key;
};

static int take_entry(void *context, const char *name, const char *value, struct error *why)
{
	struct key_file *file = context;

	if (!strcmp(name, "version")) {
		file->has_version = true;
		if (strcmp(value, FORMAT_VERSION) != 0)
			return error_set(why, EINVAL, "this release reads version " FORMAT_VERSION);
		return 0;
	}
	if (strcmp(name, "key") != 0)
		return error_set(why, EINVAL, "unknown key");
	if (strspn(value, "0123456789abcdefABCDEF") != 2UL * KEY_SIZE || value[2UL * KEY_SIZE])
		return error_set(why, EINVAL, "expected %d hexadecimal digits; copy the file again",
				 2 * KEY_SIZE);
	for (size_t i = 0; i < KEY_SIZE; i++)
		file->has_key = sscanf(value + 2 * i, "%2hhx", &file->key[i]) == 1;
	return 0;
}

int key_read(const char *path, u8 key[KEY_SIZE], struct error *error)
{
	struct key_file contents = { key };
	FILE *file = fopen(path, "re");
	struct stat status;
	int err;

	if (!file)
		return error_set(
			error, errno,
			"cannot read the cluster key %s: %m; copy it from a member, or start a cluster with 'lsctl keygen %s'",
			path, path);
	if (fstat(fileno(file), &status) || (status.st_mode & 077))
		err = error_set(error, EPERM,
				"others have access to the cluster key; run 'chmod 600 %s'", path);
	else
		err = inifile_read(file, path, take_entry, &contents, error);
	fclose(file);

	if (!err && !(contents.has_version && contents.has_key))
		return error_set(error, EINVAL,
				 "%s has no %s line, so it is not a whole cluster key", path,
				 contents.has_version ? "key" : "version");
	return err;
}
