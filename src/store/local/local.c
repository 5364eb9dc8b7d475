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
	char version[LOCAL_VERSION_SIZE]; /* as listed */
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
			return local_fault(fault, NULL);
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

/* A file that has grown still holds the listed bytes, as far as a look at it can tell. */
static bool
check_same_file(int descriptor, const FileInfo *listed, Fault *fault)
{
	struct statx status;
	FileInfo now;
	char version[LOCAL_VERSION_SIZE];

	if (!statx_of(descriptor, &status))
		return local_fault(fault, NULL);
	local_describe(&status, &now, version);
	if (!S_ISREG(status.stx_mode) || now.size < listed->size ||
		(listed->identity != 0 && now.identity != listed->identity))
		return fault_set(fault, FAULT_REWRITTEN, "the file was replaced after it was listed");
	return true;
}

static Input *
make_input(LocalStore *store, int descriptor, const FileInfo *file, Fault *fault)
{
	LocalInput *local = malloc(sizeof(LocalInput));

	if (local == NULL)
	{
		fault_out_of_memory(fault);
		return NULL;
	}
	*local = (LocalInput){
		.input = {input_read, input_read_at, NULL, input_close, file->size},
		.store = store,
		.descriptor = descriptor,
	};
	strlcpy(local->version, file->version, sizeof(local->version));
	return &local->input;
}

static Input *
local_open(Store *store, const FileInfo *file, Fault *fault)
{
	Input *input = NULL;
	int descriptor = -1;

	/* Without O_NONBLOCK, a FIFO put in the file's place would hold us for ever. */
	if (local_allows((LocalStore *) store, file->url))
		descriptor = open_without_links(file->url, O_RDONLY | O_NONBLOCK | O_NOCTTY);
	if (descriptor < 0)
	{
		local_fault(fault, NULL);
		return NULL;
	}
	if (check_same_file(descriptor, file, fault))
		input = make_input((LocalStore *) store, descriptor, file, fault);
	if (input == NULL)
		close(descriptor);
	return input;
}

static bool
local_was_modified(Store *store, Input *input)
{
	LocalInput *local = (LocalInput *) input;
	struct statx status;
	FileInfo now;
	char version[LOCAL_VERSION_SIZE];

	if (!statx_of(local->descriptor, &status))
		return true;
	local_describe(&status, &now, version);
	return strcmp(version, local->version) != 0;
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
		.remove = local_remove,
		.move = local_move,
		.is_local = true,
	};
	local->boundary = boundary ? pstrdup(boundary) : NULL;
	local->cleanup = (MemoryContextCallback){.func = release_store, .arg = local};
	MemoryContextRegisterResetCallback(CurrentMemoryContext, &local->cleanup);
	return &local->store;
}
