/*
 * archive.c
 *	  Deleting and moving exactly one version of a local file.
 *
 * No call unlinks a name only if it is still the file that was checked.  So the file is renamed
 * first, then checked again, and put back if it turns out to be another or to have grown.
 */
#include "postgres.h"

#include <signal.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "miscadmin.h"

#include "base/limits.h"
#include "store/local/local.h"

/* A name in an open folder. */
typedef struct Place
{
	int folder;
	const char *name;
} Place;

static int
open_folder(char *path, bool create)
{
	int folder = open_without_links(path[0] ? path : "/", O_RDONLY | O_DIRECTORY);

	if (folder >= 0 || errno != ENOENT || !create)
		return folder;

	char *slash = strrchr(path, '/');

	*slash = '\0';

	int parent = open_folder(path, true);

	*slash = '/';
	if (parent < 0)
		return -1;

	bool made = mkdirat(parent, slash + 1, 0777) == 0 || errno == EEXIST;
	int error = errno;

	close(parent);
	errno = error;
	return made ? open_folder(path, false) : -1;
}

static bool
open_place(const char *url, bool create, Place *place, Fault *fault)
{
	char path[PATH_MAX];

	place->name = strrchr(url, '/') + 1;
	strlcpy(path, url, Min(sizeof(path), (size_t) (place->name - url)));
	place->folder = open_folder(path, create);
	return place->folder >= 0 || local_fault(fault, path);
}

/* A rename changes the version, so afterwards the rest of what was listed has to do. */
static bool
holds_file(Place place, const FileInfo *file, bool renamed, Fault *fault)
{
	struct statx status;
	FileInfo now;
	char version[LOCAL_VERSION_SIZE];

	if (statx(place.folder, place.name, AT_SYMLINK_NOFOLLOW, LOCAL_STATX_MASK, &status) != 0)
		return local_fault(fault, NULL);
	local_describe(&status, &now, version);
	if (renamed ? now.size == file->size && now.modified == file->modified &&
					  (file->identity == 0 || now.identity == file->identity)
				: strcmp(version, file->version) == 0)
		return true;
	return fault_set(fault, FAULT_REWRITTEN, "the file changed after it was loaded");
}

/* The kernel tells only a file's owner, by refusing a lease. */
static bool
has_no_writer(Place place, Fault *fault)
{
	int file = openat(place.folder, place.name, O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC);

	if (file < 0)
		return true;

	/* A broken lease sends SIGIO, which would end the process; SIGURG only wakes its latch. */
	bool written = fcntl(file, F_SETSIG, SIGURG) == 0 && fcntl(file, F_SETLEASE, F_RDLCK) != 0 &&
				   errno == EAGAIN;

	close(file);
	return !written || fault_set(fault, FAULT_REWRITTEN, "the file is still open for writing");
}

static bool
rename_without_replacing(Place from, Place to)
{
	if (renameat2(from.folder, from.name, to.folder, to.name, RENAME_NOREPLACE) == 0)
		return true;

	/* NFS lacks the flag. */
	if (errno != EINVAL)
		return false;
	errno = EEXIST;
	return faccessat(to.folder, to.name, F_OK, AT_SYMLINK_NOFOLLOW) != 0 &&
		   renameat(from.folder, from.name, to.folder, to.name) == 0;
}

static bool
keep_or_put_back(Place from, Place to, const FileInfo *file, Fault *fault)
{
	if (holds_file(to, file, true, fault))
		return true;
	rename_without_replacing(to, from);
	return false;
}

static Place
hidden_place(Place beside, char name[NAME_MAX], const FileInfo *file)
{
	snprintf(name, NAME_MAX, ".autoloader-%d-%s", MyProcPid, file->version);
	return (Place){beside.folder, name};
}

static bool
delete_file(Place place, const FileInfo *file, Fault *fault)
{
	char name[NAME_MAX];
	Place aside = hidden_place(place, name, file);

	if (!rename_without_replacing(place, aside))
		return local_fault(fault, NULL);
	return keep_or_put_back(place, aside, file, fault) &&
		   (unlinkat(aside.folder, aside.name, 0) == 0 || local_fault(fault, NULL));
}

static bool
copy_content(int from, int to, Fault *fault)
{
	struct stat status;
	ssize_t count;

	while ((count = sendfile(to, from, NULL, 8 * MEGABYTE)) > 0)
		if (fault_if_interrupted(fault))
			return false;
	return (count == 0 && fstat(from, &status) == 0 && fchmod(to, status.st_mode & 0666) == 0 &&
			futimens(to, (struct timespec[]){status.st_atim, status.st_mtim}) == 0 &&
			fsync(to) == 0) ||
		   local_fault(fault, NULL);
}

/* The copy gets its name only when it is whole. */
static bool
copy_durably(Place from, Place to, const FileInfo *file, Fault *fault)
{
	char name[NAME_MAX];
	Place draft = hidden_place(to, name, file);
	int source = openat(from.folder, from.name, O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC);

	if (source < 0)
		return local_fault(fault, NULL);

	int copy = openat(draft.folder, draft.name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	bool copied = copy >= 0 ? copy_content(source, copy, fault) : local_fault(fault, to.name);

	copied = copied && ((rename_without_replacing(draft, to) && fsync(to.folder) == 0) ||
						local_fault(fault, to.name));
	close(source);
	if (copy >= 0)
		close(copy);
	if (!copied)
		unlinkat(draft.folder, draft.name, 0);
	return copied;
}

static bool
move_file(Place from, Place to, const FileInfo *file, Fault *fault)
{
	if (rename_without_replacing(from, to))
		return keep_or_put_back(from, to, file, fault);
	if (errno != EXDEV)
		return local_fault(fault, NULL);
	if (!copy_durably(from, to, file, fault))
		return false;
	if (delete_file(from, file, fault))
		return true;
	unlinkat(to.folder, to.name, 0);
	return false;
}

/* Without a destination the file is deleted. */
bool
local_move(Store *store, const FileInfo *file, const char *destination, Fault *fault)
{
	Place from;
	Place to = {.folder = -1};

	if (!local_allows((LocalStore *) store, file->url))
		return local_fault(fault, NULL);
	if (!open_place(file->url, false, &from, fault))
		return false;

	bool done = holds_file(from, file, false, fault) && has_no_writer(from, fault);

	if (destination == NULL)
		done = done && delete_file(from, file, fault);
	else
		done =
			done && open_place(destination, true, &to, fault) && move_file(from, to, file, fault);
	close(from.folder);
	if (to.folder >= 0)
		close(to.folder);
	return done;
}

bool
local_remove(Store *store, const FileInfo *file, Fault *fault)
{
	return local_move(store, file, NULL, fault);
}
