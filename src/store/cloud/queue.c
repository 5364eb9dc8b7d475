/*
 * queue.c
 *	  A cloud's queue of notifications, as a Watch.
 *
 * A message only names an object, which is then looked up like any other, so none can do harm.
 * Those that name nothing of ours are acknowledged with the rest, lest they come back for ever.
 * Until acknowledge() a message is only hidden: after a crash the service delivers it again.
 *
 * A round ends when the queue is empty, or soon enough for its messages to be acknowledged while
 * they are still hidden.
 */
#include "postgres.h"

#include "utils/timestamp.h"

#include "store/cloud/bucket.h"
#include "store/cloud/queue.h"

#define ROUND_MESSAGES 1000
#define ROUND_MS 3000
#define ACKNOWLEDGING_CALLS 32

void
queue_add_message(Queue *queue, const char *receipt)
{
	queue->received++;
	bytes_append(&queue->receipts, receipt, strlen(receipt) + 1);
}

void
queue_add_object(Queue *queue, const char *bucket, const char *key)
{
	Client *client = queue->client;
	size_t start = queue->events.length;
	Fault ignored;

	if (strcmp(bucket, client->bucket) != 0 || key[0] == '\0' || key[strlen(key) - 1] == '/')
		return;
	bytes_printf(&queue->events, "%s/%s", client->origin, key);
	if (!queue->events.failed && bucket_key(client, queue->events.data + start, &ignored))
		bytes_append_char(&queue->events, '\0');
	else
		queue->events.length = start;
}

void
queue_add_loss(Queue *queue)
{
	bytes_append_char(&queue->events, '\0');
}

bool
queue_choose_base(Queue *queue, const char *named, const char *standard, Fault *fault)
{
	const Client *client = queue->client;

	queue->base = client->settings[SETTING_QUEUE_ENDPOINT];
	if (queue->base != NULL)
		return true;
	queue->base = or_else(named, standard);
	if (strcmp(queue->base, standard) == 0 || client->config.for_superuser ||
		strcmp(queue->base, or_else(client->settings[SETTING_ENDPOINT], "")) == 0)
		return true;
	fault_set(fault, FAULT_DENIED, "option \"queueUrl\" does not lead to the server's cloud");
	return fault_hint(fault, "A superuser can set the server's option \"queue_endpoint\".");
}

static bool
is_listed(const char *name, const char *list)
{
	for (size_t length; *(list += strspn(list, ", ")); list += length)
	{
		length = strcspn(list, ", ");
		if (length == strlen(name) && strncmp(list, name, length) == 0)
			return true;
	}
	return false;
}

/* Reading a queue empties it, and the machine's own credentials may reach others' queues. */
bool
queue_accept_name(const Queue *queue, const char *name, Fault *fault)
{
	const Client *client = queue->client;
	const char *allowed = client->settings[SETTING_QUEUES];

	if (!is_plain_name(name, "-_.~+"))
		return fault_set(fault, FAULT_OPTION, "invalid name for a queue or subscription");
	if (allowed ? is_listed(name, allowed)
				: client->config.for_superuser || !client->settings[SETTING_MACHINE_CREDENTIALS])
		return true;
	fault_set(fault, FAULT_DENIED, "queue \"%s\" is not one of the server's", name);
	return fault_hint(fault, "Add it to the server's option \"queues\".");
}

/* A call that waits, and has no answer in time, has brought no messages. */
static bool
take_answer(Queue *queue, Call *call, bool waits, Fault *fault)
{
	http_send(&call->http);
	if (waits && !http_wait(&call->http, 1, queue->service->patience_ms, fault))
		return false;
	if (waits && call->http.state != HTTP_DONE && call->http.status == 0)
		return true;
	return call_finish(call, fault) && (queue->service->read_messages(queue, &call->http.content) ||
										refusal_of_nonsense(call, fault));
}

/* 1 if messages came, 0 if none did, or -1. */
static int
receive(Queue *queue, bool waits, Fault *fault)
{
	int before = queue->received;
	Call *call = queue->service->receive(queue, waits, fault);

	if (call == NULL)
		return -1;

	bool understood = take_answer(queue, call, waits, fault);

	call_free(call);
	if (understood && (queue->events.failed || queue->receipts.failed))
	{
		bytes_free(&queue->events);
		bytes_free(&queue->receipts);
		understood = fault_out_of_memory(fault);
	}
	if (before == 0)
		queue->round_start = GetCurrentTimestamp();
	return understood ? queue->received > before : -1;
}

static bool
is_round_over(const Queue *queue)
{
	return queue->received >= ROUND_MESSAGES ||
		   (queue->received > 0 &&
			TimestampDifferenceExceeds(queue->round_start, GetCurrentTimestamp(), ROUND_MS));
}

static int
queue_next(Watch *watch, WatchEvent *event, Fault *fault)
{
	Queue *queue = (Queue *) watch;

	while (queue->events_taken == queue->events.length)
	{
		queue->events_taken = queue->events.length = 0;

		int outcome = is_round_over(queue) ? 0 : receive(queue, false, fault);

		if (outcome == 0 && queue->received == 0 && watch->is_patient &&
			queue->service->patience_ms != 0)
			outcome = receive(queue, true, fault);
		if (outcome <= 0)
		{
			watch->had_messages = queue->received > 0;
			queue->received = 0;
			return outcome;
		}
	}
	event->url = queue->events.data + queue->events_taken;
	event->kind = event->url[0] ? WATCH_COMPLETE : WATCH_LOST;
	queue->events_taken += strlen(event->url) + 1;
	return 1;
}

/* Sends a call for the receipts from *position on, as many as it takes. */
static Call *
send_receipts(Queue *queue, size_t *position, Fault *fault)
{
	const char *receipts[MAX_RECEIPTS_PER_CALL];
	int count = 0;

	while (count < queue->service->receipts_per_call && *position < queue->receipts.length)
	{
		receipts[count] = queue->receipts.data + *position;
		*position += strlen(receipts[count++]) + 1;
	}

	Call *call = queue->service->acknowledge(queue, receipts, count, fault);

	if (call != NULL)
		http_send(&call->http);
	return call;
}

/* A receipt that has lapsed is no fault: its message comes again, as after any failure here. */
static bool
finish_acknowledging(Call *call, Fault *fault)
{
	char code[NAME_SIZE];

	if (call_finish(call, fault))
		return true;
	refusal_code(&call->http, code);
	return strcmp(code, "MessageNotFound") == 0 || strcmp(code, "PopReceiptMismatch") == 0;
}

static bool
queue_acknowledge(Watch *watch, Fault *fault)
{
	Queue *queue = (Queue *) watch;
	size_t position = 0;
	bool done = true;

	/* The rest of the last answer has not been seen, let alone recorded. */
	if (queue->events_taken < queue->events.length)
		return true;
	while (done && position < queue->receipts.length)
	{
		Call *calls[ACKNOWLEDGING_CALLS];
		int count = 0;

		while (done && count < ACKNOWLEDGING_CALLS && position < queue->receipts.length)
			done = (calls[count++] = send_receipts(queue, &position, fault)) != NULL;
		for (int i = 0; i < count; i++)
		{
			done = done && finish_acknowledging(calls[i], fault);
			call_free(calls[i]);
		}
	}
	queue->receipts.length = 0;
	return done;
}

static int64
queue_depth(Watch *watch)
{
	return ((Queue *) watch)->service->depth((Queue *) watch);
}

static void
free_buffers(void *arg)
{
	Queue *queue = arg;

	bytes_free(&queue->events);
	bytes_free(&queue->receipts);
}

Watch *
queue_watch_open(const Source *source, const Options *options, Fault *fault)
{
	static const QueueService *const services[] = {[STORE_S3] = &sqs_service,
												   [STORE_AZURE] = &azure_queue_service,
												   [STORE_GCS] = &pubsub_service};

	if (source->store->is_local)
	{
		fault_set(fault, FAULT_OPTION, "a local folder has no queue of notifications");
		return NULL;
	}

	const StoreConfig *config = &((CloudStore *) source->store)->client->config;
	Queue *queue = palloc0(sizeof(Queue));

	queue->watch = (Watch){.next = queue_next,
						   .acknowledge = queue_acknowledge,
						   .depth = queue_depth,
						   .descriptor = -1};
	queue->service = services[config->kind];
	queue->client = client_create(config);
	queue->cleanup = (MemoryContextCallback){.func = free_buffers, .arg = queue};
	MemoryContextRegisterResetCallback(CurrentMemoryContext, &queue->cleanup);
	return queue->service->open(queue, options, fault) ? &queue->watch : NULL;
}
