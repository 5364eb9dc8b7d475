/*
 * list.c
 *	  Walking a local folder.
 *
 * The walk goes depth first and by name.  A folder is read in runs of bounded length, each sorted
 * by itself, so memory does not grow with the number of files.
 *
 * A link is judged by its own name, and yields its target's real path.  No file comes twice: what
 * the walk reaches without links is not taken through one, and the rest is remembered.
 */
#include "postgres.h"

#include <dirent.h>
#include <search.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/bytes.h"
#include "store/local/local.h"

#define SORTED_RUN 200000
#define UNSORTED_RUN 1024

typedef struct Folder
{
	struct Folder *parent;
	DIR *stream;
	bool exhausted;
	bool through_link;
	char *real;
	size_t path_length; /* of its name in the walk's "path", with the slash */

	/* The current run: for each entry its d_type, then its name */
	Arena names;
	Bytes entries;
	size_t next;
} Folder;

typedef struct Walk
{
	Lister lister;
	LocalStore *store;
	ListRequest request;
	Folder *folder;
	void *linked; /* a search tree of the real paths taken through links */

	/* Entries of the current folder; only the last can be other than a file */
	StatRequest batch[RING_DEPTH];
	int batch_count;
	int batch_next;
	bool last_is_file;

	char path[PATH_MAX + NAME_MAX + 2]; /* as the user would spell it */
	char real[PATH_MAX + NAME_MAX + 2];
	char version[LOCAL_VERSION_SIZE];
} Walk;

static bool
is_wanted(const Walk *walk, const char *url, bool is_folder)
{
	return walk->request.wanted == NULL || walk->request.wanted(walk->request.arg, url, is_folder);
}

static const char *
path_of(Walk *walk, const char *name)
{
	strlcpy(walk->path + walk->folder->path_length, name, NAME_MAX + 1);
	return walk->path;
}

static void
leave_folder(Walk *walk)
{
	Folder *folder = walk->folder;

	walk->folder = folder->parent;
	if (folder->stream != NULL)
		closedir(folder->stream);
	arena_free(&folder->names);
	bytes_free(&folder->entries);
	free(folder->real);
	free(folder);
}

/* Starts on the folder that "path" names. */
static bool
enter_folder(Walk *walk, const char *real, bool through_link, Fault *fault)
{
	size_t length = strlen(walk->path);
	int descriptor = -1;

	errno = ENAMETOOLONG;
	if (length < PATH_MAX)
		descriptor = open_without_links(real, O_RDONLY | O_DIRECTORY);
	if (descriptor < 0)
		return local_fault(fault, walk->folder ? walk->path : NULL);

	Folder *folder = calloc(1, sizeof(Folder));

	if (folder != NULL)
	{
		folder->parent = walk->folder;
		folder->through_link = through_link;
		folder->real = strdup(real);
		folder->stream = folder->real ? fdopendir(descriptor) : NULL;
		walk->folder = folder;
		if (folder->stream == NULL)
			leave_folder(walk);
		else
		{
			if (walk->path[length - 1] != '/')
				walk->path[length++] = '/';
			folder->path_length = length;
			return true;
		}
	}
	close(descriptor);
	return fault_out_of_memory(fault);
}

static int
compare_entries(const void *a, const void *b)
{
	return strcmp(*(char *const *) a + 1, *(char *const *) b + 1);
}

static bool
add_entry(Folder *folder, const struct dirent *entry)
{
	size_t size = strlen(entry->d_name) + 1;
	char *copy = arena_alloc(&folder->names, size + 1);

	if (copy == NULL)
		return false;
	copy[0] = (char) entry->d_type;
	memcpy(copy + 1, entry->d_name, size);
	bytes_append(&folder->entries, &copy, sizeof(copy));
	return !folder->entries.failed;
}

static bool
read_run(Walk *walk, Fault *fault)
{
	Folder *folder = walk->folder;
	size_t limit = walk->request.any_order ? UNSORTED_RUN : SORTED_RUN;
	size_t count = 0;

	arena_reset(&folder->names);
	folder->entries.length = folder->next = 0;
	while (count < limit && !folder->exhausted)
	{
		errno = 0;

		const struct dirent *entry = readdir(folder->stream);

		folder->exhausted = entry == NULL;
		if (entry == NULL && errno != 0)
			return local_fault(fault, folder->real);
		if (entry == NULL || strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0)
			continue;
		if (!add_entry(folder, entry))
			return fault_out_of_memory(fault);
		count++;
	}
	if (!walk->request.any_order && count > 1)
		qsort(folder->entries.data, count, sizeof(char *), compare_entries);
	return true;
}

static bool
is_worth_a_look(Walk *walk, int type, const char *name)
{
	const char *path = path_of(walk, name);

	if (type == DT_REG || type == DT_DIR)
		return is_wanted(walk, path, type == DT_DIR);
	return (type == DT_LNK || type == DT_UNKNOWN) &&
		   (is_wanted(walk, path, false) || is_wanted(walk, path, true));
}

static void
fill_batch(Walk *walk)
{
	Folder *folder = walk->folder;

	walk->batch_count = walk->batch_next = 0;
	while (folder->next < folder->entries.length && walk->batch_count < RING_DEPTH)
	{
		const char *entry = *(char **) (folder->entries.data + folder->next);

		folder->next += sizeof(char *);
		if (!is_worth_a_look(walk, entry[0], entry + 1))
			continue;
		walk->batch[walk->batch_count++].name = entry + 1;
		walk->last_is_file = entry[0] == DT_REG;
		if (!walk->last_is_file)
			break;
	}
	ring_stat(&walk->store->ring, dirfd(folder->stream), walk->batch, walk->batch_count);
}

/* Does the walk come to this real path without following a link? */
static bool
is_reached_directly(Walk *walk, char *real, bool is_folder)
{
	const char *below = url_below(walk->request.folder, real);
	bool reached = below != NULL;

	for (char *slash = reached ? strchr(below, '/') : NULL; slash != NULL && reached;
		 slash = strchr(slash + 1, '/'))
	{
		*slash = '\0';
		reached = is_wanted(walk, real, true);
		*slash = '/';
	}
	return reached && is_wanted(walk, real, is_folder);
}

static int
compare_paths(const void *a, const void *b)
{
	return strcmp(a, b);
}

/*
 * For "real", reached through a link: 1 the first time, 0 if it is taken otherwise, -1 on a fault.
 */
static int
claim_linked(Walk *walk, bool is_folder, Fault *fault)
{
	if (url_below(walk->real, walk->folder->real) != NULL ||
		url_below(walk->real, walk->request.folder) != NULL ||
		is_reached_directly(walk, walk->real, is_folder) ||
		tfind(walk->real, &walk->linked, compare_paths) != NULL)
		return 0;

	char *copy = strdup(walk->real);

	if (copy != NULL && tsearch(copy, &walk->linked, compare_paths) != NULL)
		return 1;
	free(copy);
	fault_out_of_memory(fault);
	return -1;
}

/* Sets "real" and the status to what the entry stands for.  False for a link that leads nowhere. */
static bool
resolve_entry(Walk *walk, StatRequest *entry)
{
	char path[sizeof(walk->real)];

	snprintf(path, sizeof(path), "%s/%s", walk->folder->real[1] ? walk->folder->real : "",
			 entry->name);
	if (!S_ISLNK(entry->status.stx_mode))
	{
		strlcpy(walk->real, path, sizeof(walk->real));
		return true;
	}
	return local_real_path(walk->store, path, walk->real) &&
		   statx(AT_FDCWD, walk->real, AT_SYMLINK_NOFOLLOW, LOCAL_STATX_MASK, &entry->status) == 0;
}

/* A folder may go away under us, and a file system's own lost+found is never readable. */
static bool
may_pass_over(const char *name, const Fault *fault)
{
	return fault->kind == FAULT_MISSING ||
		   (fault->kind == FAULT_DENIED && strcmp(name, "lost+found") == 0);
}

/* As Lister.next, but 0 means that this entry gave no file. */
static int
take_entry(Walk *walk, StatRequest *entry, bool listed_as_file, FileInfo *file, Fault *fault)
{
	const char *url = path_of(walk, entry->name);

	if (entry->error != 0)
	{
		errno = entry->error;
		local_fault(fault, url);
		return fault->kind == FAULT_MISSING ? 0 : -1;
	}

	bool linked = S_ISLNK(entry->status.stx_mode) || walk->folder->through_link;

	if (linked && !resolve_entry(walk, entry))
		return 0;

	bool is_folder = S_ISDIR(entry->status.stx_mode);

	if (is_folder ? listed_as_file : !S_ISREG(entry->status.stx_mode))
		return 0;
	if (!listed_as_file && !is_wanted(walk, url, is_folder))
		return 0;
	if (linked)
	{
		int claimed = claim_linked(walk, is_folder, fault);

		if (claimed <= 0)
			return claimed;
		url = walk->real;
	}
	if (is_folder)
		return enter_folder(walk, url, linked, fault) || may_pass_over(entry->name, fault) ? 0 : -1;
	local_describe(&entry->status, file, walk->version);
	file->url = url;
	return 1;
}

/* When the batch is used up. */
static bool
move_on(Walk *walk, Fault *fault)
{
	if (walk->folder->next < walk->folder->entries.length)
		fill_batch(walk);
	else if (walk->folder->exhausted)
		leave_folder(walk);
	else
		return read_run(walk, fault);
	return true;
}

static int
walk_next(Lister *lister, FileInfo *file, Fault *fault)
{
	Walk *walk = (Walk *) lister;

	while (walk->folder != NULL)
	{
		if (walk->batch_next < walk->batch_count)
		{
			StatRequest *entry = &walk->batch[walk->batch_next++];
			bool listed_as_file = walk->batch_next < walk->batch_count || walk->last_is_file;
			int found = take_entry(walk, entry, listed_as_file, file, fault);

			if (found != 0)
				return found;
		}
		else if (fault_if_interrupted(fault) || !move_on(walk, fault))
			return -1;
	}
	return 0;
}

static void
walk_close(Lister *lister)
{
	Walk *walk = (Walk *) lister;

	while (walk->folder != NULL)
		leave_folder(walk);
	tdestroy(walk->linked, free);
	free(walk);
}

Lister *
local_list(Store *store, const ListRequest *request, Fault *fault)
{
	Walk *walk = calloc(1, sizeof(Walk));

	if (walk == NULL)
	{
		fault_out_of_memory(fault);
		return NULL;
	}
	walk->lister = (Lister){walk_next, walk_close};
	walk->store = (LocalStore *) store;
	walk->request = *request;
	strlcpy(walk->path, request->folder, sizeof(walk->path));
	if (local_allows(walk->store, request->folder)
			? enter_folder(walk, request->folder, false, fault)
			: local_fault(fault, NULL))
		return &walk->lister;
	walk_close(&walk->lister);
	return NULL;
}
