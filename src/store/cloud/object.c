/*
 * object.c
 *	  One version of an object, as an Input.
 *
 * An object holds a bounded set of pieces: ranges of it that have arrived, or are on their way,
 * each by a request of its own.  A read copies from a piece as soon as its bytes are in, and asks
 * for pieces that will be needed later, so that they travel while the caller parses:
 *
 * - read() looks the further ahead the more it has read, so a LIMIT or a look at the first bytes
 *	 fetches little;
 * - read_at() looks ahead within the spans that will_need() announced, which share the budget.
 *
 * Pieces that were read stay while there is room.  The pass that hashes a Parquet file after its
 * load thus fetches only the gaps.
 */
#include "postgres.h"

#include "base/limits.h"
#include "store/cloud/object.h"

#define KB ((int64) 1024)
#define MB ((int64) MEGABYTE)

#define MAX_HELD_BYTES (64 * MB)
#define MAX_HELD_PIECES 4096
#define MAX_AHEAD (32 * MB)
#define MAX_PIECE (4 * MB)
#define MIN_PIECE (16 * KB)

/* An object up to this size is fetched whole: a second request would cost more. */
#define SMALL_OBJECT (512 * KB)
#define FIRST_PIECE (128 * KB)
#define TAIL_PIECE (64 * KB)

typedef struct Piece
{
	dlist_node node;
	Call *call;
	int64 start;
	int64 end;
	bool was_read; /* up to its end */
} Piece;

typedef struct Span
{
	int64 start;
	int64 requested_to;
	int64 end;
} Span;

static void
drop_piece(Object *object, Piece *piece)
{
	dlist_delete(&piece->node);
	object->piece_count--;
	object->piece_bytes -= piece->end - piece->start;
	call_free(piece->call);
	free(piece);
}

/* Drops the least recently used pieces until no more than this much is held. */
static void
shrink(Object *object, int64 bytes, bool spares_unread)
{
	dlist_mutable_iter iterator;

	dlist_foreach_modify (iterator, &object->pieces)
	{
		Piece *piece = dlist_container(Piece, node, iterator.cur);

		if (object->piece_bytes <= bytes && object->piece_count < MAX_HELD_PIECES)
			return;
		if (piece->was_read || !spares_unread)
			drop_piece(object, piece);
	}
}

static Piece *
add_piece(Object *object, int64 start, int64 end, Fault *fault)
{
	shrink(object, MAX_HELD_BYTES - (end - start), true);
	shrink(object, MAX_HELD_BYTES - (end - start), false);

	Call *call =
		bucket_fetch(object->store->client, &object->name, object->etag, start, end - start, fault);
	Piece *piece = call ? malloc(sizeof(Piece)) : NULL;

	if (piece == NULL)
	{
		if (call != NULL)
			fault_out_of_memory(fault);
		call_free(call);
		return NULL;
	}
	*piece = (Piece){.call = call, .start = start, .end = end};
	dlist_push_tail(&object->pieces, &piece->node);
	object->piece_count++;
	object->piece_bytes += end - start;
	return piece;
}

/* The piece that holds this offset.  A new one goes up to "end", or to the next that is there. */
static Piece *
piece_at(Object *object, int64 offset, int64 end, Fault *fault)
{
	dlist_iter iterator;

	dlist_reverse_foreach(iterator, &object->pieces)
	{
		Piece *piece = dlist_container(Piece, node, iterator.cur);

		if (piece->start <= offset && offset < piece->end)
			return piece;
		if (piece->start > offset)
			end = Min(end, piece->start);
	}
	if (object->input.size <= SMALL_OBJECT)
		return add_piece(object, 0, object->input.size, fault);
	return add_piece(object, offset, Min(Min(end, offset + MAX_PIECE), object->input.size), fault);
}

/*
 * Asks for pieces of this size from *requested_to on, until they reach "goal"; none goes past
 * "end".  A failure is left to the read that needs the piece.
 */
static void
fetch_ahead(Object *object, int64 *requested_to, int64 goal, int64 end, int64 size)
{
	Fault ignored;

	while (*requested_to < Min(goal, end))
	{
		Piece *piece = piece_at(object, *requested_to, Min(*requested_to + size, end), &ignored);

		if (piece == NULL)
			return;
		*requested_to = piece->end;
	}
}

/* Copies some of these bytes, at least one, waiting for them if need be. */
static ssize_t
copy_some(Object *object, int64 offset, char *buffer, size_t length, Fault *fault)
{
	Piece *piece = piece_at(object, offset, offset + (int64) length, fault);

	if (piece == NULL)
		return -1;

	const Bytes *content = &piece->call->http.content;
	size_t skipped = offset - piece->start;

	if (!call_await(piece->call, skipped + 1, fault))
	{
		drop_piece(object, piece);
		return -1;
	}
	length = Min(length, content->length - skipped);
	memcpy(buffer, content->data + skipped, length);
	piece->was_read |= offset + (int64) length == piece->end;
	dlist_move_tail(&object->pieces, &piece->node);

	/* A large object that is read in sequence is not read again. */
	if (piece->was_read && offset == object->position && piece->start > 0 &&
		object->input.size > MAX_HELD_BYTES / 2)
		drop_piece(object, piece);
	return (ssize_t) length;
}

static void
read_ahead(Object *object)
{
	int64 ahead = object->position < FIRST_PIECE ? 1 : Min(8 * object->position, MAX_AHEAD);

	if (object->store->reads_through)
		ahead = Max(ahead, MAX_PIECE);
	object->requested_to = Max(object->requested_to, object->position);
	fetch_ahead(object, &object->requested_to, object->position + ahead, object->input.size,
				Max(ahead / 4, FIRST_PIECE));
}

void
object_fetch_early(Object *object)
{
	int64 size = object->input.size;
	int64 tail = Max(size - TAIL_PIECE, 0);

	read_ahead(object);
	if (object->store->reads_tail)
		fetch_ahead(object, &tail, size, size, TAIL_PIECE);
}

static ssize_t
object_read(Input *input, char *buffer, size_t capacity, Fault *fault)
{
	Object *object = (Object *) input;

	if (object->position == input->size || capacity == 0)
		return 0;
	read_ahead(object);
	http_poll();

	ssize_t count = copy_some(object, object->position, buffer, capacity, fault);

	if (count > 0)
		object->position += count;
	return count;
}

/* Spans that touch are joined while they are short, to save requests. */
static void
object_will_need(Input *input, int64 offset, int64 length)
{
	Object *object = (Object *) input;
	size_t count = object->spans.length / sizeof(Span);
	Span *last = count > 0 ? (Span *) object->spans.data + count - 1 : NULL;

	if (offset < 0 || length <= 0 || length > input->size - offset)
		return;
	if (count > 0 && last->end == offset && offset + length - last->requested_to <= SMALL_OBJECT &&
		last->requested_to == last->start)
		last->end += length;
	else if (count < MAX_HELD_PIECES / 4)
		bytes_append(&object->spans, &(Span){offset, offset, offset + length}, sizeof(Span));
	object->has_new_spans = true;
}

/* Keeps each span's share of the budget on its way, and forgets those that are all asked for. */
static void
read_ahead_in_spans(Object *object, int64 offset)
{
	Span *spans = (Span *) object->spans.data;
	size_t count = object->spans.length / sizeof(Span);
	int64 share = MAX_AHEAD / (int64) Max(count, 1);
	int64 size = Max(share / 2, MIN_PIECE);
	size_t kept = 0;

	for (Span *span = spans; span < spans + count; span++)
	{
		if (span->start <= offset && offset < span->end)
		{
			span->requested_to = Max(span->requested_to, offset);
			fetch_ahead(object, &span->requested_to, offset + size, span->end, size);
		}
		else if (object->has_new_spans)
			fetch_ahead(object, &span->requested_to, span->start + size, span->end, size);
		if (span->requested_to < span->end)
			spans[kept++] = *span;
	}
	object->spans.length = kept * sizeof(Span);
	object->has_new_spans = false;
}

static bool
object_read_at(Input *input, int64 offset, char *buffer, size_t length, Fault *fault)
{
	Object *object = (Object *) input;

	if (offset < 0 || offset > input->size || length > (size_t) (input->size - offset))
		return fault_set(fault, FAULT_CORRUPT, "read past the end of the file");
	object->tail_was_read |= offset + (int64) length == input->size;
	for (size_t done = 0; done < length;)
	{
		int64 next = offset + (int64) done;

		read_ahead_in_spans(object, next);
		http_poll();

		ssize_t count = copy_some(object, next, buffer + done, length - done, fault);

		if (count < 0)
			return false;
		done += count;
	}
	return true;
}

void
object_free(Object *object)
{
	shrink(object, 0, false);
	bytes_free(&object->spans);
	free(object->url);
	free(object);
}

static void
object_close(Input *input)
{
	Object *object = (Object *) input;

	object->store->reads_through = object->position == input->size;
	object->store->reads_tail = object->tail_was_read;
	object_free(object);
}

Object *
object_create(CloudStore *store, const FileInfo *file, Fault *fault)
{
	Object *object = calloc(1, sizeof(Object));

	if (object == NULL || (object->url = strdup(file->url)) == NULL)
	{
		free(object);
		fault_out_of_memory(fault);
		return NULL;
	}
	object->input =
		(Input){object_read, object_read_at, object_will_need, object_close, file->size};
	object->store = store;
	strlcpy(object->etag, file->version, ETAG_SIZE);
	dlist_init(&object->pieces);
	if (bucket_name_object(store->client, object->url, &object->name, fault))
		return object;
	object_free(object);
	return NULL;
}
