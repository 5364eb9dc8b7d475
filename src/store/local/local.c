/*
 * local.c
 *	  The store of the server's own file system: looking files up and reading them.
 */
#include "postgres.h"

#include <unistd.h>

#include "store/local/local.h"

typedef struct LocalInput
{
	Input input;
	LocalStore *store;
	int descriptor;
	int64 position;
	uint64 identity; /* with the version, as listed */
	char version[LOCAL_VERSION_SIZE];

	/* The first look follows the first read, so that a small file needs no other. */
	bool has_looked;
	bool has_read_since_look;
	bool is_modified;
} LocalInput;

static bool
local_stat(Store *store, const char *url, FileInfo *file, Fault *fault)
{
	char real[PATH_MAX];
	struct statx status;

	if (!local_allows((LocalStore *) store, url))
		return local_fault(fault, NULL);

	int descriptor = open_without_links(url, O_PATH);

	if (descriptor < 0 && errno == ELOOP && local_real_path((LocalStore *) store, url, real))
	{
		url = real;
		descriptor = open_without_links(url, O_PATH);
	}
	if (descriptor < 0)
		return local_fault(fault, NULL);

	bool found = statx_of(descriptor, &status) || local_fault(fault, NULL);

	close(descriptor);
	if (!found)
		return false;
	if (!S_ISREG(status.stx_mode))
		return fault_set(fault, FAULT_MISSING, "it is not a regular file");
	local_describe(&status, file, palloc(LOCAL_VERSION_SIZE));
	file->url = pstrdup(url);
	return true;
}

/* The length of the path's folder, with its last slash. */
static size_t
folder_length(const char *path)
{
	return strrchr(path, '/') + 1 - path;
}

/* Takes the first file and those after it in the same folder, and gives their number. */
static int
refresh_neighbors(LocalStore *store, FileInfo *files, int count)
{
	size_t length = folder_length(files->url);
	StatRequest requests[RING_DEPTH];
	int taken = 0;

	for (; taken < Min(count, RING_DEPTH); taken++)
	{
		const char *url = files[taken].url;

		if (folder_length(url) != length || strncmp(url, files->url, length) != 0)
			break;
		requests[taken].name = url + length;
	}

	int folder = open_without_links(pnstrdup(files->url, length), O_PATH | O_DIRECTORY);

	if (folder < 0)
		return taken;
	ring_stat(&store->ring, folder, requests, taken);
	close(folder);
	for (int i = 0; i < taken; i++)
	{
		if (requests[i].error == 0 && S_ISREG(requests[i].status.stx_mode) &&
			local_allows(store, files[i].url))
			local_describe(&requests[i].status, &files[i], palloc(LOCAL_VERSION_SIZE));
	}
	return taken;
}

static void
local_refresh(Store *store, FileInfo *files, int count)
{
	for (int done = 0; done < count;)
		done += refresh_neighbors((LocalStore *) store, files + done, count - done);
}

/* False for another file.  One that has grown holds the listed bytes, as far as a look can tell. */
static bool
look(LocalInput *local, Fault *fault)
{
	struct statx status;
	FileInfo now;
	char version[LOCAL_VERSION_SIZE];

	if (!statx_of(local->descriptor, &status))
		return local_fault(fault, NULL);
	local_describe(&status, &now, version);
	if (!S_ISREG(status.stx_mode) || now.size < local->input.size ||
		(local->identity != 0 && now.identity != local->identity))
		return fault_set(fault, FAULT_REWRITTEN, "the file was replaced after it was listed");
	local->has_looked = true;
	local->has_read_since_look = false;
	local->is_modified = strcmp(version, local->version) != 0;
	return true;
}

static bool
input_read_at(Input *input, int64_t offset, char *buffer, size_t length, Fault *fault)
{
	LocalInput *local = (LocalInput *) input;

	if (offset < 0 || offset > input->size || length > (size_t) (input->size - offset))
		return fault_set(fault, FAULT_CORRUPT, "read past the end of the file");
	while (length > 0)
	{
		if (fault_if_interrupted(fault))
			return false;

		ssize_t count =
			ring_read(&local->store->ring, local->descriptor, input->size, buffer, length, offset);

		if (count < 0)
			local_fault(fault, NULL);
		local->has_read_since_look = true;
		if ((!local->has_looked && !look(local, fault)) || count < 0)
			return false;
		if (count == 0)
			return fault_set(fault, FAULT_REWRITTEN, "the file shrank while it was read");
		buffer += count;
		offset += count;
		length -= count;
	}
	return true;
}

static ssize_t
input_read(Input *input, char *buffer, size_t capacity, Fault *fault)
{
	LocalInput *local = (LocalInput *) input;
	size_t count = Min(capacity, (size_t) (input->size - local->position));

	if (!input_read_at(input, local->position, buffer, count, fault))
		return -1;
	local->position += (int64) count;
	return (ssize_t) count;
}

static void
input_close(Input *input)
{
	close(((LocalInput *) input)->descriptor);
	free(input);
}

static Input *
local_open(Store *store, const FileInfo *file, Fault *fault)
{
	LocalInput *local = malloc(sizeof(LocalInput));

	if (local == NULL)
	{
		fault_out_of_memory(fault);
		return NULL;
	}
	*local = (LocalInput){
		.input = {input_read, input_read_at, NULL, input_close, file->size},
		.store = (LocalStore *) store,
		.descriptor = -1,
		.identity = file->identity,
	};
	strlcpy(local->version, file->version, sizeof(local->version));

	/* Without O_NONBLOCK, a FIFO put in the file's place would hold us for ever. */
	if (local_allows(local->store, file->url))
		local->descriptor = open_without_links(file->url, O_RDONLY | O_NONBLOCK | O_NOCTTY);
	if (local->descriptor < 0)
	{
		local_fault(fault, NULL);
		free(local);
		return NULL;
	}
	if (file->size > 0 || look(local, fault))
		return &local->input;
	input_close(&local->input);
	return NULL;
}

static bool
local_was_modified(Store *store, Input *input)
{
	LocalInput *local = (LocalInput *) input;
	Fault ignored;

	return (local->has_read_since_look && !look(local, &ignored)) || local->is_modified;
}

static void
release_store(void *arg)
{
	ring_close(&((LocalStore *) arg)->ring);
}

Store *
local_store_create(const char *boundary)
{
	LocalStore *local = palloc0(sizeof(LocalStore));

	local->store = (Store){
		.list = local_list,
		.stat = local_stat,
		.open = local_open,
		.was_modified = local_was_modified,
		.refresh = local_refresh,
		.remove = local_remove,
		.move = local_move,
		.is_local = true,
	};
	local->boundary = boundary ? pstrdup(boundary) : NULL;
	local->cleanup = (MemoryContextCallback){.func = release_store, .arg = local};
	MemoryContextRegisterResetCallback(CurrentMemoryContext, &local->cleanup);
	return &local->store;
}
