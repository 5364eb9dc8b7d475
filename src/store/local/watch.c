/*
 * watch.c
 *	  News of local files, from inotify.
 *
 * Every folder that the source could take a file from has a watch.  A folder that appears later may
 * hold files before its watch is set, so its files are reported as they are found.
 */
#include "postgres.h"

#include <dirent.h>
#include <sys/inotify.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "common/hashfn.h"
#include "utils/hsearch.h"

#include "store/local/local.h"
#include "store/selector.h"
#include "store/watch.h"

#define WATCHED_EVENTS                                                                             \
	(IN_CREATE | IN_MODIFY | IN_ATTRIB | IN_CLOSE_WRITE | IN_MOVED_TO | IN_MOVE_SELF |             \
	 IN_ONLYDIR | IN_DONT_FOLLOW | IN_EXCL_UNLINK)

typedef struct WatchedFolder
{
	int number; /* inotify's */
	char *path;
} WatchedFolder;

typedef struct LocalWatch
{
	Watch watch;
	MemoryContext context;
	MemoryContextCallback cleanup;
	Selector *selector;
	HTAB *folders;
	int root;

	List *unread; /* folders that have their watch, and are still to be looked through */
	DIR *reading;
	char *reading_path;

	char url[PATH_MAX + NAME_MAX + 2];
	size_t filled;
	size_t used;
	char events[16384] pg_attribute_aligned(__alignof__(struct inotify_event));
} LocalWatch;

bool
local_is_watchable(const char *path, uint64 *folder)
{
	static const uint32 shared[] = {
		0x6969,		/* NFS */
		0x517B,		/* SMB */
		0xFE534D42, /* SMB2 */
		0xFF534D42, /* CIFS */
		0x65735546, /* FUSE, virtiofs */
		0x01021997, /* 9p */
		0x00C36400, /* Ceph */
		0x0BD00BD0, /* Lustre */
		0x47504653, /* GPFS */
		0x01161970, /* GFS2 */
		0x7461636F, /* OCFS2 */
	};
	struct statfs status;
	struct stat root;

	if (statfs(path, &status) != 0 || stat(path, &root) != 0)
		return false;
	for (size_t i = 0; i < lengthof(shared); i++)
		if ((uint32) status.f_type == shared[i])
			return false;
	*folder = S_ISDIR(root.st_mode) ? hash_combine64(root.st_dev, root.st_ino) : 0;
	return true;
}

/* The watch's number, or -1.  A folder that was moved keeps its number. */
static int
watch_folder(LocalWatch *self, const char *path)
{
	int number = inotify_add_watch(self->watch.descriptor, path, WATCHED_EVENTS);
	bool known;

	if (number < 0)
		return -1;

	WatchedFolder *folder = hash_search(self->folders, &number, HASH_ENTER, &known);

	if (known)
		pfree(folder->path);
	folder->path = MemoryContextStrdup(self->context, path);
	return number;
}

static bool
watch_fault(Fault *fault)
{
	if (errno == ENOSPC || errno == EMFILE)
		return fault_set(fault, FAULT_LIMIT, "fs.inotify.max_user_%s is used up",
						 errno == ENOSPC ? "watches" : "instances");
	return local_fault(fault, NULL);
}

/* A folder that is gone or closed to us is no fault here: a listing reports that. */
static bool
add_folder(LocalWatch *self, const char *path, Fault *fault)
{
	if (!selector_takes(self->selector, path, true))
		return true;
	if (watch_folder(self, path) < 0)
		return errno == ENOSPC || errno == ENOMEM ? watch_fault(fault) : true;

	MemoryContext previous = MemoryContextSwitchTo(self->context);

	self->unread = lappend(self->unread, pstrdup(path));
	MemoryContextSwitchTo(previous);
	return true;
}

static const char *
set_url(LocalWatch *self, const char *folder, const char *name)
{
	snprintf(self->url, sizeof(self->url), "%s/%s", folder[1] ? folder : "", name);
	return self->url;
}

static void
stop_reading(LocalWatch *self)
{
	if (self->reading != NULL)
		closedir(self->reading);
	self->reading = NULL;
}

/* Where a folder has two links, it has no folders in it. */
static void
start_reading(LocalWatch *self, bool for_files)
{
	struct stat status;

	if (self->reading_path != NULL)
		pfree(self->reading_path);
	self->reading_path = llast(self->unread);
	self->unread = list_delete_last(self->unread);
	if (for_files || lstat(self->reading_path, &status) != 0 || status.st_nlink != 2)
		self->reading = opendir(self->reading_path);
}

static bool
is_folder(const struct dirent *entry, const char *path)
{
	struct stat status;

	if (entry->d_type != DT_UNKNOWN)
		return entry->d_type == DT_DIR;
	return lstat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

/* Watches the folders within the unread ones.  With "for_files", 1 at each file, which is "url". */
static int
look_through_folders(LocalWatch *self, bool for_files, Fault *fault)
{
	while (self->reading != NULL || self->unread != NIL)
	{
		if (self->reading == NULL)
		{
			start_reading(self, for_files);
			continue;
		}

		const struct dirent *entry = readdir(self->reading);

		if (entry == NULL)
			stop_reading(self);
		if (entry == NULL || entry->d_name[0] == '.')
			continue;

		const char *url = set_url(self, self->reading_path, entry->d_name);

		if (!is_folder(entry, url))
		{
			if (for_files && selector_takes(self->selector, url, false))
				return 1;
		}
		else if (!add_folder(self, url, fault))
			return -1;
	}
	return 0;
}

/* As Watch.next, but 0 means that this notice is no news. */
static int
translate(LocalWatch *self, const struct inotify_event *notice, WatchEvent *event, Fault *fault)
{
	/* New folders may have been missed too, so only a new watch is sure to be whole. */
	if ((notice->mask & IN_Q_OVERFLOW) ||
		(notice->wd == self->root && (notice->mask & (IN_IGNORED | IN_MOVE_SELF))))
	{
		fault_set(fault, FAULT_MISSING, "events were lost, or the folder is gone");
		return -1;
	}

	WatchedFolder *folder = hash_search(self->folders, &notice->wd, HASH_FIND, NULL);

	if (folder != NULL && (notice->mask & IN_IGNORED))
	{
		pfree(folder->path);
		hash_search(self->folders, &notice->wd, HASH_REMOVE, NULL);
		return 0;
	}
	if (folder == NULL || notice->len == 0)
		return 0;
	event->url = set_url(self, folder->path, notice->name);
	if (notice->mask & IN_ISDIR)
		return add_folder(self, event->url, fault) ? 0 : -1;
	event->kind = notice->mask & (IN_CLOSE_WRITE | IN_MOVED_TO) ? WATCH_COMPLETE : WATCH_WRITING;
	return selector_takes(self->selector, event->url, false);
}

/* Gives 0 after each buffer of notices, so that one busy folder cannot hold up the caller. */
static int
watch_next(Watch *watch, WatchEvent *event, Fault *fault)
{
	LocalWatch *self = (LocalWatch *) watch;

	if (self->filled == 0)
	{
		ssize_t count = read(watch->descriptor, self->events, sizeof(self->events));

		self->filled = Max(count, 0);
	}
	for (;;)
	{
		*event = (WatchEvent){WATCH_WRITING, self->url};

		int found = look_through_folders(self, true, fault);

		if (found != 0)
			return found;
		if (self->used == self->filled)
			break;

		const struct inotify_event *notice = (struct inotify_event *) (self->events + self->used);

		self->used += sizeof(*notice) + notice->len;
		found = translate(self, notice, event, fault);
		if (found != 0)
			return found;
	}
	self->used = self->filled = 0;
	return 0;
}

static void
release_watch(void *arg)
{
	LocalWatch *self = arg;

	stop_reading(self);
	close(self->watch.descriptor);
}

/* A file is watched through its folder, since it may be replaced. */
static bool
watch_root(LocalWatch *self, const char *root, Fault *fault)
{
	self->root = watch_folder(self, root);
	if (self->root >= 0)
	{
		self->unread = list_make1(pstrdup(root));
		return look_through_folders(self, false, fault) == 0;
	}
	if (errno == ENOTDIR)
		self->root = watch_folder(self, pnstrdup(root, Max(strrchr(root, '/') - root, 1)));
	return self->root >= 0 || watch_fault(fault);
}

Watch *
local_watch_open(const Source *source, const Options *options, Fault *fault)
{
	LocalWatch *self = palloc0(sizeof(LocalWatch));
	HASHCTL table = {
		.keysize = sizeof(int), .entrysize = sizeof(WatchedFolder), .hcxt = CurrentMemoryContext};

	self->context = CurrentMemoryContext;
	self->selector = selector_create(source, options);
	self->folders =
		hash_create("watched folders", 16, &table, HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
	self->watch =
		(Watch){.next = watch_next, .descriptor = inotify_init1(IN_NONBLOCK | IN_CLOEXEC)};
	if (self->watch.descriptor < 0)
	{
		watch_fault(fault);
		return NULL;
	}
	self->cleanup = (MemoryContextCallback){.func = release_watch, .arg = self};
	MemoryContextRegisterResetCallback(self->context, &self->cleanup);
	return watch_root(self, source->root, fault) ? &self->watch : NULL;
}
