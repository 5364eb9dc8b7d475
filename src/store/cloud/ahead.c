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

/* Drops the objects that do not lead the list in its order, and counts the others. */
static int
keep_leading(CloudStore *cloud, const FileInfo *files, int count)
{
	dlist_mutable_iter iterator;
	int kept = 0;

	dlist_foreach_modify (iterator, &cloud->ahead)
	{
		Object *object = dlist_container(Object, node, iterator.cur);

		if (kept < count && is_object_of(object, &files[kept]))
			kept++;
		else
		{
			dlist_delete(&object->node);
			object_free(object);
		}
	}
	return kept;
}

/* Goes over those that are under way too, since the last object may have shown what is read. */
static void
fetch_within_budget(CloudStore *cloud)
{
	dlist_iter iterator;
	int64 bytes = 0;

	dlist_foreach (iterator, &cloud->ahead)
	{
		Object *object = dlist_container(Object, node, iterator.cur);

		object_fetch_early(object);
		bytes += object->piece_bytes;

		/* Without a piece no credentials could be had, which the first read will say. */
		if (bytes >= MAX_BYTES_AHEAD || (object->piece_count == 0 && object->input.size > 0))
			return;
	}
}

void
bucket_will_open(Store *store, const FileInfo *files, int count)
{
	CloudStore *cloud = (CloudStore *) store;
	Fault ignored;

	for (int i = keep_leading(cloud, files, count); i < Min(count, MAX_OBJECTS_AHEAD); i++)
	{
		Object *object = object_create(cloud, &files[i], &ignored);

		if (object == NULL)
			break;
		dlist_push_tail(&cloud->ahead, &object->node);
	}
	fetch_within_budget(cloud);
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
