/*
 * pubsub.c
 *	  Google Cloud Pub/Sub, with Cloud Storage's notifications.
 *
 * A message's attributes name its object, whatever the payload's format.  Pub/Sub does not count
 * its backlog for subscribers; Cloud Monitoring does, a minute or two late.
 */
#include "postgres.h"

#include "store/cloud/queue.h"

#define PUBSUB "https://pubsub.googleapis.com"
#define MONITORING "https://monitoring.googleapis.com"
#define BACKLOG_METRIC "pubsub.googleapis.com/subscription/num_undelivered_messages"
#define BACKLOG_SECONDS 600
#define PULL_MS 3000

/* Splits projects/PROJECT/subscriptions/NAME. */
static bool
split_name(const char *full, char project[NAME_SIZE], char name[NAME_SIZE])
{
	int end = 0;

	return sscanf(full, "projects/%255[^/]/subscriptions/%255[^/]%n", project, name, &end) == 2 &&
		   full[end] == '\0' && is_plain_name(project, "-.:");
}

static bool
pubsub_open(Queue *queue, const Options *options, Fault *fault)
{
	const Client *client = queue->client;
	char project[NAME_SIZE];
	char name[NAME_SIZE];

	if (options->subscription == NULL || options->queue_url || options->queue_name ||
		!split_name(options->subscription, project, name))
	{
		fault_set(fault, FAULT_OPTION,
				  "notifications from Google Cloud Storage need the option \"subscription\" alone");
		return fault_hint(fault, "It looks like projects/PROJECT/subscriptions/NAME.");
	}
	if (client->settings[SETTING_ACCESS_KEY_ID])
	{
		fault_set(fault, FAULT_DENIED, "Pub/Sub does not take HMAC keys");
		return fault_hint(fault, "Give the user mapping a service_account_key.");
	}
	queue->name = pstrdup(options->subscription);
	return queue_accept_name(queue, name, fault) && queue_choose_base(queue, NULL, PUBSUB, fault);
}

static Call *
call_subscription(Queue *queue, const char *verb, Fault *fault)
{
	Call *call = call_service(queue->client, "POST", queue->base, fault);

	if (call == NULL)
		return NULL;
	bytes_set_text(&call->path, "/v1/");
	append_percent_encoded(&call->path, queue->name, "/");
	bytes_printf(&call->path, ":%s", verb);
	http_set_header(&call->http, "content-type", "application/json");
	return call;
}

/*
 * A pull cannot say how long it may wait: only "returnImmediately", though deprecated, limits it.
 */
static Call *
pubsub_receive(Queue *queue, bool waits, Fault *fault)
{
	Call *call = call_subscription(queue, "pull", fault);

	if (call != NULL)
		bytes_printf(&call->http.body, "{\"maxMessages\":%d%s}", MAX_RECEIPTS_PER_CALL,
					 waits ? "" : ",\"returnImmediately\":true");
	return call;
}

static bool
pubsub_read_messages(Queue *queue, Bytes *answer)
{
	json_object *root = json_tokener_parse(bytes_text(answer));
	json_object *messages = json_at(root, "receivedMessages");

	for (size_t i = 0; i < json_count(messages); i++)
	{
		json_object *message = json_object_array_get_idx(messages, i);
		json_object *attributes = json_at(message, "message.attributes");

		queue_add_message(queue, json_text_at(message, "ackId"));
		if (strcmp(json_text_at(attributes, "eventType"), "OBJECT_FINALIZE") == 0)
			queue_add_object(queue, json_text_at(attributes, "bucketId"),
							 json_text_at(attributes, "objectId"));
	}
	return json_object_put(root);
}

static Call *
pubsub_acknowledge(Queue *queue, const char *const *receipts, int count, Fault *fault)
{
	Call *call = call_subscription(queue, "acknowledge", fault);

	if (call == NULL)
		return NULL;
	for (int i = 0; i < count; i++)
	{
		bytes_append_string(&call->http.body, i == 0 ? "{\"ackIds\":[" : ",");
		append_json_string(&call->http.body, receipts[i]);
	}
	bytes_append_string(&call->http.body, "]}");
	return call;
}

static void
ask_for_backlog(Call *call, const char *subscription)
{
	char project[NAME_SIZE];
	char name[NAME_SIZE];
	char text[2 * NAME_SIZE];
	time_t now = time(NULL);

	split_name(subscription, project, name);
	bytes_printf(&call->path, "/v3/projects/%s/timeSeries", project);
	snprintf(text, sizeof(text),
			 "metric.type=\"" BACKLOG_METRIC "\" AND resource.labels.subscription_id=\"%s\"", name);
	append_parameter(&call->query, "filter", text);
	format_utc(text, "%Y-%m-%dT%H:%M:%SZ", now);
	append_parameter(&call->query, "interval.endTime", text);
	format_utc(text, "%Y-%m-%dT%H:%M:%SZ", now - BACKLOG_SECONDS);
	append_parameter(&call->query, "interval.startTime", text);
}

static json_object *
first_of(json_object *object, const char *path)
{
	json_object *array = json_at(object, path);

	return json_count(array) > 0 ? json_object_array_get_idx(array, 0) : NULL;
}

static int64
pubsub_depth(Queue *queue)
{
	const char *base = or_else(queue->client->settings[SETTING_QUEUE_ENDPOINT], MONITORING);
	Fault ignored;
	Call *call = call_service(queue->client, "GET", base, &ignored);

	if (call == NULL)
		return -1;
	ask_for_backlog(call, queue->name);
	call->http.retries = 0;

	/* The newest point comes first. */
	json_object *answer = call_run_for_json(call, &ignored);
	json_object *count =
		json_at(first_of(first_of(answer, "timeSeries"), "points"), "value.int64Value");
	int64 depth = count ? json_object_get_int64(count) : -1;

	json_object_put(answer);
	return depth;
}

const QueueService pubsub_service = {
	.open = pubsub_open,
	.receive = pubsub_receive,
	.patience_ms = PULL_MS,
	.read_messages = pubsub_read_messages,
	.acknowledge = pubsub_acknowledge,
	.receipts_per_call = MAX_RECEIPTS_PER_CALL,
	.depth = pubsub_depth,
};
