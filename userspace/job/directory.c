// SPDX-License-Identifier: LGPL-2.1-or-later
#include "job/directory.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/words.h"

#define ADDRESS_OPTION ",addr="

static const u32 network_filesystems[] = {
	NFS_SUPER_MAGIC, CIFS_SUPER_MAGIC, SMB2_SUPER_MAGIC,  CEPH_SUPER_MAGIC, AFS_SUPER_MAGIC,
	AFS_FS_MAGIC,	 V9FS_MAGIC,	   OCFS2_SUPER_MAGIC, 0x01161970, /* GFS2 */
	0x0bd00bd0, /* Lustre */
	0x47504653, /* GPFS */
	0x19830326, /* BeeGFS */
};

bool is_network_filesystem(u32 magic)
{
	for (size_t i = 0; i < ARRAY_SIZE(network_filesystems); i++)
		if (magic == network_filesystems[i])
			return true;
	return false;
}

/* @fields ends a line of mountinfo: " - nfs4 server:/export rw,addr=10.0.0.1". */
static void parse_source(struct network_mount *mount, const char *fields)
{
	const char *export = fields + strcspn(fields, "/"),
		   *server = strstr(fields, ADDRESS_OPTION);

	format_into(mount->export, "%.*s", (int)strcspn(export, " "), export);
	if (!server)
		return;
	server += strlen(ADDRESS_OPTION);
	format_into(mount->server, "%.*s", (int)strcspn(server, ",\n"), server);
}

static void read_source(struct network_mount *mount, u64 id)
{
	FILE *mounts = fopen("/proc/self/mountinfo", "re");
	char *line = NULL;
	size_t size;

	if (!mounts)
		return;
	while (getline(&line, &size, mounts) > 0) {
		if (strtoull(line, NULL, 10) == id) {
			parse_source(mount, strstr(line, " - ") ?: "");
			break;
		}
	}
	free(line);
	fclose(mounts);
}

bool network_mount_at(const char *path, struct network_mount *mount)
{
	struct statfs filesystem;
	struct statx file;

	*mount = (struct network_mount){ .wire = WIRE(network_mount, .server = mount->server,
						      .export_path = mount->export) };
	if (statfs(path, &filesystem) || !is_network_filesystem(filesystem.f_type))
		return false;
	if (!statx(AT_FDCWD, path, AT_STATX_FORCE_SYNC, STATX_MNT_ID | STATX_MTIME, &file)) {
		mount->wire.is_root = !!(file.stx_attributes & STATX_ATTR_MOUNT_ROOT);
		mount->wire.modified_ns = file.stx_mtime.tv_sec * NSEC_PER_SEC +
					  file.stx_mtime.tv_nsec;
		read_source(mount, file.stx_mnt_id);
	}
	return true;
}

bool path_is_under(const char *path, const char *directories)
{
	char directory[PATH_MAX];

	while (next_word(&directories, directory)) {
		size_t length = strlen(directory);

		while (length && directory[length - 1] == '/')
			length--;
		if (!strncmp(path, directory, length) && (!path[length] || path[length] == '/'))
			return true;
	}
	return false;
}
