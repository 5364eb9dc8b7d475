/*
 * path.c
 *	  Reaching local files without being led astray.
 *
 * Links are followed in one place, which compares the result with the boundary.  Everything else
 * opens canonical paths and refuses links, so one that is swapped in after that check leads
 * nowhere.
 */
#include "postgres.h"

#include <linux/openat2.h>
#include <sys/syscall.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "store/local/local.h"

/* For kernels before 5.6, and containers that block openat2(). */
static int
open_by_segments(const char *path, int flags)
{
	char copy[PATH_MAX];
	char *rest = copy + 1;

	strlcpy(copy, path, sizeof(copy));

	int descriptor = open("/", *rest ? O_PATH | O_CLOEXEC : flags);

	while (descriptor >= 0 && rest != NULL && *rest != '\0')
	{
		const char *name = strsep(&rest, "/");
		int next = openat(descriptor, name, (rest ? O_PATH | O_CLOEXEC : flags) | O_NOFOLLOW);
		int error = errno;
		struct stat status;

		if (fstatat(descriptor, name, &status, AT_SYMLINK_NOFOLLOW) == 0 && S_ISLNK(status.st_mode))
		{
			if (next >= 0)
				close(next);
			next = -1;
			error = ELOOP;
		}
		close(descriptor);
		descriptor = next;
		errno = error;
	}
	return descriptor;
}

int
open_without_links(const char *path, int flags)
{
	struct open_how how = {.flags = flags | O_CLOEXEC, .resolve = RESOLVE_NO_SYMLINKS};
	int descriptor = (int) syscall(SYS_openat2, AT_FDCWD, path, &how, sizeof(how));

	if (descriptor < 0 && (errno == ENOSYS || errno == EPERM) && strlen(path) < PATH_MAX)
		return open_by_segments(path, flags | O_CLOEXEC);
	return descriptor;
}

bool
local_allows(const LocalStore *store, const char *path)
{
	if (store->boundary == NULL ||
		(url_below(store->boundary, path) != NULL && strstr(path, "/../") == NULL))
		return true;
	errno = EXDEV;
	return false;
}

bool
local_real_path(const LocalStore *store, const char *path, char real[PATH_MAX])
{
	return realpath(path, real) != NULL && local_allows(store, real);
}

static FaultKind
kind_of_errno(int error)
{
	switch (error)
	{
		case ENOENT:
		case ENOTDIR:
		case ELOOP:
		case ENAMETOOLONG:
			return FAULT_MISSING;
		case EACCES:
		case EPERM:
		case EROFS:
		case EXDEV:
			return FAULT_DENIED;
		case ENOMEM:
			return FAULT_MEMORY;
		default:
			return FAULT_TRANSIENT;
	}
}

bool
local_fault(Fault *fault, const char *path)
{
	int error = errno;
	const char *reason = error == EXDEV ? "it leads outside the location" : strerror(error);

	if (path != NULL)
		fault_set(fault, kind_of_errno(error), "\"%s\": %s", path, reason);
	else
		fault_set(fault, kind_of_errno(error), "%s", reason);
	if (error == EACCES)
		fault_hint(fault, "Files are read with the rights of the operating system user that runs "
						  "the database server.");
	else if (error == ENOENT)
		fault_hint(fault, "Paths are looked up on the database server's machine.");
	return false;
}

bool
statx_of(int descriptor, struct statx *status)
{
	return statx(descriptor, "", AT_EMPTY_PATH, LOCAL_STATX_MASK, status) == 0;
}

/* Little-endian, like the hash, so that stored values do not depend on the processor. */
static uint64
hash_numbers(uint64 *numbers, int count)
{
	for (int i = 0; i < count; i++)
		numbers[i] = htole64(numbers[i]);
	return XXH3_64bits(numbers, count * sizeof(uint64));
}

static uint64
nanoseconds(struct statx_timestamp time)
{
	return (uint64) time.tv_sec * 1000000000 + time.tv_nsec;
}

void
local_describe(const struct statx *status, FileInfo *file, char version[LOCAL_VERSION_SIZE])
{
	/* The device is left out: its number can change with a reboot or a failover. */
	uint64 state[] = {status->stx_ino, status->stx_size, nanoseconds(status->stx_mtime),
					  nanoseconds(status->stx_ctime)};
	uint64 birth[] = {status->stx_ino,
					  status->stx_mask & STATX_BTIME ? nanoseconds(status->stx_btime) : 0};
	uint64 hash = hash_numbers(state, lengthof(state));

	/* Any number can be set as a file's time, but not every one is a timestamp. */
	int64 seconds = Max(Min(status->stx_mtime.tv_sec, INT64CONST(1) << 37), -(INT64CONST(1) << 35));

	for (int i = 0; i < LOCAL_VERSION_SIZE - 1; i++, hash >>= 4)
		version[i] = "0123456789abcdef"[hash & 15];
	version[LOCAL_VERSION_SIZE - 1] = '\0';

	seconds -= (int64) (POSTGRES_EPOCH_JDATE - UNIX_EPOCH_JDATE) * SECS_PER_DAY;
	file->version = version;
	file->size = (int64) status->stx_size;
	file->modified = seconds * USECS_PER_SEC + status->stx_mtime.tv_nsec / 1000;
	/* The inode leads, so that files made together lie together in the ledger's index. */
	file->identity = Max(status->stx_ino << 32 | hash_numbers(birth, lengthof(birth)) >> 32, 1);
	file->complete = false;
}
