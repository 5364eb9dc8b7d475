/*
 * ahead.c
 *	  Fetching objects before they are opened.
 *
 * A small object costs a round trip and little else, so many have to be on their way at once.
 */
#include "postgres.h"

#include "base/limits.h"
#include "store/cloud/object.h"

#define MAX_OBJECTS_AHEAD 64
#define MAX_BYTES_AHEAD ((int64) (32 * MEGABYTE))

static bool
is_object_of(const Object *object, const FileInfo *file)
{
	return strcmp(object->url, file->url) == 0 && strcmp(object->etag, file->version) == 0 &&
		   object->input.size == file->size;
}

/* Keeps the objects that lead the list, in its order, and says how many and how large they are. */
static int
keep_leading(CloudStore *cloud, const FileInfo *files, int count, int64 *bytes)
{
	dlist_mutable_iter iterator;
	int kept = 0;

	dlist_foreach_modify (iterator, &cloud->ahead)
	{
		Object *object = dlist_container(Object, node, iterator.cur);

		if (kept < count && is_object_of(object, &files[kept]))
		{
			kept++;
			*bytes += object->piece_bytes;
			continue;
		}
		dlist_delete(&object->node);
		object_free(object);
	}
	return kept;
}

void
bucket_will_open(Store *store, const FileInfo *files, int count)
{
	CloudStore *cloud = (CloudStore *) store;
	int64 bytes = 0;
	Fault ignored;

	for (int i = keep_leading(cloud, files, count, &bytes);
		 i < Min(count, MAX_OBJECTS_AHEAD) && bytes < MAX_BYTES_AHEAD; i++)
	{
		Object *object = object_create(cloud, &files[i], &ignored);

		if (object == NULL)
			break;
		dlist_push_tail(&cloud->ahead, &object->node);
		object_read_ahead(object);
		bytes += object->piece_bytes;

		/* If no credentials can be had, the first open will say so. */
		if (object->piece_count == 0 && files[i].size > 0)
			break;
	}
}

Input *
bucket_open(Store *store, const FileInfo *file, Fault *fault)
{
	CloudStore *cloud = (CloudStore *) store;
	dlist_iter iterator;

	dlist_foreach (iterator, &cloud->ahead)
	{
		Object *object = dlist_container(Object, node, iterator.cur);

		if (is_object_of(object, file))
		{
			dlist_delete(&object->node);
			return &object->input;
		}
	}
	return (Input *) object_create(cloud, file, fault);
}
