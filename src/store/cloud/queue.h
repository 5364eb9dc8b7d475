/*
 * queue.h
 *	  What differs between the clouds' queues.
 */
#ifndef STORE_CLOUD_QUEUE_H
#define STORE_CLOUD_QUEUE_H

#include "store/cloud/client.h"
#include "store/watch.h"

typedef struct Queue
{
	Watch watch;
	const struct QueueService *service;
	Client *client;
	MemoryContextCallback cleanup;

	/* Set by the service */
	const char *base;	/* where requests go */
	const char *name;	/* the queue's URL or name, as requests give it */
	const char *region; /* SQS */

	int received; /* messages in this round */
	TimestampTz round_start;
	Bytes events; /* a URL for each, with a NUL after it; an empty one if events were lost */
	size_t events_taken;
	Bytes receipts; /* likewise, one for each message that is not yet acknowledged */
} Queue;

typedef struct QueueService
{
	/* Works out the queue's address from the options. */
	bool (*open)(Queue *queue, const Options *options, Fault *fault);

	/* A call for messages.  One that waits is given up after "patience_ms"; with 0 none is made. */
	Call *(*receive)(Queue *queue, bool waits, Fault *fault);
	int patience_ms;

	/* Hands each message of the answer to queue_add_message().  False if it is nonsense. */
	bool (*read_messages)(Queue *queue, Bytes *answer);

	/* A call that deletes the messages of up to "receipts_per_call" receipts. */
	Call *(*acknowledge)(Queue *queue, const char *const *receipts, int count, Fault *fault);
	int receipts_per_call;

	int64 (*depth)(Queue *queue);
} QueueService;

#define MAX_RECEIPTS_PER_CALL 500

extern const QueueService sqs_service;
extern const QueueService azure_queue_service;
extern const QueueService pubsub_service;

extern void queue_add_message(Queue *queue, const char *receipt);

/* Objects in other buckets, or outside the location, are dropped. */
extern void queue_add_object(Queue *queue, const char *bucket, const char *key);
extern void queue_add_loss(Queue *queue);

/*
 * Sets queue->base to the server's endpoint for queues.  Without one it is "named", the address in
 * the stream's options, if that is "standard" or the stream's owner is a superuser.
 */
extern bool queue_choose_base(Queue *queue, const char *named, const char *standard, Fault *fault);

/* Checks that the stream's owner may use the queue of this short name. */
extern bool queue_accept_name(const Queue *queue, const char *name, Fault *fault);

#endif
