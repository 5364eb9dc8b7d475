/*
 * sqs.c
 *	  Amazon SQS, in its JSON protocol, with S3's events as they come directly, through SNS or
 *	  through EventBridge.
 */
#include "postgres.h"

#include "store/cloud/aws.h"
#include "store/cloud/queue.h"

/* The most that SQS receives or deletes in one call. */
#define BATCH 10

static bool
sqs_open(Queue *queue, const Options *options, Fault *fault)
{
	const char *url = options->queue_url;

	if (url == NULL || options->queue_name || options->subscription ||
		(strncmp(url, "https://", 8) != 0 && strncmp(url, "http://", 7) != 0) ||
		!is_plain_name(url, "-._:/[]"))
	{
		fault_set(fault, FAULT_OPTION, "notifications from S3 need the option \"queueUrl\" alone");
		return fault_hint(fault, "It looks like https://sqs.REGION.amazonaws.com/ACCOUNT/NAME.");
	}

	int length;
	const char *host = http_host(url, &length);

	queue->name = pstrdup(url);
	queue->region = strncmp(host, "sqs.", 4) == 0 ? pnstrdup(host + 4, strcspn(host + 4, ".:/"))
												  : pstrdup(queue->client->region);
	return queue_accept_name(queue, strrchr(url, '/') + 1, fault) &&
		   queue_choose_base(
			   queue, pnstrdup(url, host + length - url),
			   psprintf("https://sqs.%s.%s", queue->region, aws_domain(queue->region)), fault);
}

/* The caller adds further members to the body, and closes it. */
static Call *
call_action(Queue *queue, const char *action, Fault *fault)
{
	Call *call = call_service(queue->client, "POST", queue->base, fault);

	if (call == NULL)
		return NULL;
	call->service = "sqs";
	call->region = queue->region;
	bytes_set_text(&call->path, "/");
	http_set_header(&call->http, "content-type", "application/x-amz-json-1.0");
	http_set_header(&call->http, "x-amz-target", "AmazonSQS.%s", action);
	bytes_set_text(&call->http.body, "{\"QueueUrl\":");
	append_json_string(&call->http.body, queue->name);
	return call;
}

/* Without a wait, SQS asks only some of its servers. */
static Call *
sqs_receive(Queue *queue, bool waits, Fault *fault)
{
	Call *call = call_action(queue, "ReceiveMessage", fault);

	if (call == NULL)
		return NULL;
	bytes_printf(&call->http.body, ",\"MaxNumberOfMessages\":%d,\"WaitTimeSeconds\":%d}", BATCH,
				 waits ? 1 : 0);
	call->http.timeout_ms += 1000;
	return call;
}

static void
add_encoded_key(Queue *queue, const char *bucket, const char *encoded)
{
	Bytes key = {0};

	append_percent_decoded(&key, encoded, strlen(encoded), true);
	if (strlen(bytes_text(&key)) == key.length)
		queue_add_object(queue, bucket, bytes_text(&key));
	queue->events.failed |= key.failed;
	bytes_free(&key);
}

static void
read_event(Queue *queue, json_object *event)
{
	json_object *records = json_at(event, "Records");

	for (size_t i = 0; i < json_count(records); i++)
	{
		json_object *record = json_object_array_get_idx(records, i);

		if (strstr(json_text_at(record, "eventName"), "ObjectCreated:"))
			add_encoded_key(queue, json_text_at(record, "s3.bucket.name"),
							json_text_at(record, "s3.object.key"));
	}
	if (strcmp(json_text_at(event, "detail-type"), "Object Created") == 0)
	{
		const char *bucket = json_text_at(event, "detail.bucket.name");
		const char *key = json_text_at(event, "detail.object.key");

		/* EventBridge's reference does not say that the key is encoded, so both are looked up. */
		queue_add_object(queue, bucket, key);
		if (strpbrk(key, "%+"))
			add_encoded_key(queue, bucket, key);
	}
}

static bool
sqs_read_messages(Queue *queue, Bytes *answer)
{
	json_object *root = json_tokener_parse(bytes_text(answer));
	json_object *messages = json_at(root, "Messages");

	for (size_t i = 0; i < json_count(messages); i++)
	{
		json_object *message = json_object_array_get_idx(messages, i);
		json_object *body = json_tokener_parse(json_text_at(message, "Body"));
		json_object *wrapped_by_sns = json_tokener_parse(json_text_at(body, "Message"));

		queue_add_message(queue, json_text_at(message, "ReceiptHandle"));
		read_event(queue, wrapped_by_sns ? wrapped_by_sns : body);
		json_object_put(wrapped_by_sns);
		json_object_put(body);
	}
	return json_object_put(root);
}

static Call *
sqs_acknowledge(Queue *queue, const char *const *receipts, int count, Fault *fault)
{
	Call *call = call_action(queue, "DeleteMessageBatch", fault);

	if (call == NULL)
		return NULL;
	for (int i = 0; i < count; i++)
	{
		bytes_printf(&call->http.body,
					 "%s{\"Id\":\"%d\",\"ReceiptHandle\":", i == 0 ? ",\"Entries\":[" : "},", i);
		append_json_string(&call->http.body, receipts[i]);
	}
	bytes_append_string(&call->http.body, "}]}");
	return call;
}

static int64
sqs_depth(Queue *queue)
{
	Fault ignored;
	Call *call = call_action(queue, "GetQueueAttributes", &ignored);

	if (call == NULL)
		return -1;
	bytes_append_string(&call->http.body, ",\"AttributeNames\":[\"ApproximateNumberOfMessages\"]}");
	call->http.retries = 0;

	json_object *answer = call_run_for_json(call, &ignored);
	json_object *count = json_at(answer, "Attributes.ApproximateNumberOfMessages");
	int64 depth = count ? json_object_get_int64(count) : -1;

	json_object_put(answer);
	return depth;
}

const QueueService sqs_service = {
	.open = sqs_open,
	.receive = sqs_receive,
	.patience_ms = HTTP_FOR_EVER,
	.read_messages = sqs_read_messages,
	.acknowledge = sqs_acknowledge,
	.receipts_per_call = BATCH,
	.depth = sqs_depth,
};
