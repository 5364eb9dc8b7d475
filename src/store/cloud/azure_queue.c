/*
 * azure_queue.c
 *	  Azure Queue Storage, with Event Grid's events in its own schema or as CloudEvents.
 *
 * The queue is in the same storage account as the files.
 */
#include "postgres.h"

#include "store/cloud/queue.h"

#define BATCH "32" /* the most that Azure hands out in one call */
#define HIDDEN_SECONDS "120"
#define SUBJECT_START "/blobServices/default/containers/"
#define SUBJECT_MIDDLE "/blobs/"

typedef struct Message
{
	Queue *queue;
	Bytes id;
	Bytes pop_receipt;
} Message;

static bool
azure_open(Queue *queue, const Options *options, Fault *fault)
{
	const Client *client = queue->client;
	const char *url = options->queue_url;
	const char *slash = url && strstr(url, "://") ? strrchr(url, '/') : NULL;

	if (options->subscription || (url ? !slash || options->queue_name : !options->queue_name))
		return fault_set(fault, FAULT_OPTION,
						 "notifications from Azure need one of the options \"queueName\" and "
						 "\"queueUrl\"");
	if (url && (strncmp(url, "http", 4) != 0 || !is_plain_name(url, "-._:/[]")))
		return fault_set(fault, FAULT_OPTION, "option \"queueUrl\" is not a plain URL");
	if (url == NULL && client->settings[SETTING_ENDPOINT] &&
		!client->settings[SETTING_QUEUE_ENDPOINT])
		return fault_set(fault, FAULT_OPTION,
						 "a server with an \"endpoint\" needs a \"queue_endpoint\" too");
	queue->name = pstrdup(url ? slash + 1 : options->queue_name);
	return queue_accept_name(queue, queue->name, fault) &&
		   queue_choose_base(queue, url ? pnstrdup(url, slash - url) : NULL,
							 psprintf("https://%s.queue.%s", client->account, client->domain),
							 fault);
}

static Call *
call_queue(Queue *queue, const char *method, const char *path, Fault *fault)
{
	Call *call = call_service(queue->client, method, queue->base, fault);

	if (call != NULL)
		bytes_printf(&call->path, "/%s%s", queue->name, path);
	return call;
}

static Call *
azure_receive(Queue *queue, bool waits, Fault *fault)
{
	Call *call = call_queue(queue, "GET", "/messages", fault);

	if (call != NULL)
		bytes_set_text(&call->query, "numofmessages=" BATCH "&visibilitytimeout=" HIDDEN_SECONDS);
	return call;
}

static void
add_subject(Queue *queue, const char *subject)
{
	char container[NAME_SIZE];

	if (strncmp(subject, SUBJECT_START, strlen(SUBJECT_START)) != 0)
		return;
	subject += strlen(SUBJECT_START);

	size_t length = strcspn(subject, "/");

	strlcpy(container, subject, Min(length + 1, sizeof(container)));
	if (strncmp(subject + length, SUBJECT_MIDDLE, strlen(SUBJECT_MIDDLE)) == 0)
		queue_add_object(queue, container, subject + length + strlen(SUBJECT_MIDDLE));
}

static void
read_event(Queue *queue, json_object *event)
{
	const char *type = json_text_at(event, json_at(event, "eventType") ? "eventType" : "type");
	const char *api = json_text_at(event, "data.api");

	/* Data Lake Storage announces a file when it is made, still empty, and again when closed. */
	if (strcmp(api, "CreateFile") == 0 || strcmp(api, "SftpCreate") == 0)
		return;
	if (strcmp(type, "Microsoft.Storage.BlobCreated") == 0 ||
		strcmp(type, "Microsoft.Storage.BlobRenamed") == 0)
		add_subject(queue, json_text_at(event, "subject"));
	else if (strcmp(type, "Microsoft.Storage.DirectoryRenamed") == 0)
		queue_add_loss(queue);
}

/* Event Grid writes Base64; other senders may not. */
static void
read_text(Queue *queue, const char *text)
{
	Bytes decoded = {0};
	json_object *body =
		json_tokener_parse(append_base64_decoded(&decoded, text) ? bytes_text(&decoded) : text);

	read_event(queue, body);
	for (size_t i = 0; i < json_count(body); i++)
		read_event(queue, json_object_array_get_idx(body, i));
	json_object_put(body);
	bytes_free(&decoded);
}

/* A receipt is the rest of the URL that deletes its message. */
static void
read_element(void *arg, const XmlElement *element)
{
	Message *message = arg;

	if (xml_is(element, "QueueMessage", "MessageId"))
		append_percent_encoded(&message->id, element->text, "");
	else if (xml_is(element, "QueueMessage", "PopReceipt"))
		append_parameter(&message->pop_receipt, "popreceipt", element->text);
	else if (xml_is(element, "QueueMessage", "MessageText"))
		read_text(message->queue, element->text);
	else if (xml_is(element, "QueueMessagesList", "QueueMessage"))
	{
		bytes_printf(&message->id, "?%s", bytes_text(&message->pop_receipt));
		if (!message->id.failed && message->id.data[0] != '?')
			queue_add_message(message->queue, bytes_text(&message->id));
		message->id.length = message->pop_receipt.length = 0;
	}
}

static bool
azure_read_messages(Queue *queue, Bytes *answer)
{
	Message message = {.queue = queue};
	bool is_valid = xml_walk(answer, "QueueMessagesList", read_element, &message);

	bytes_free(&message.id);
	bytes_free(&message.pop_receipt);
	return is_valid;
}

static Call *
azure_acknowledge(Queue *queue, const char *const *receipts, int count, Fault *fault)
{
	Call *call = call_queue(queue, "DELETE", "/messages/", fault);
	size_t id_length = strcspn(receipts[0], "?");

	if (call == NULL)
		return NULL;
	bytes_append(&call->path, receipts[0], id_length);
	bytes_set_text(&call->query, receipts[0] + id_length + 1);
	return call;
}

static int64
azure_depth(Queue *queue)
{
	Fault ignored;
	Call *call = call_queue(queue, "GET", "", &ignored);
	int64 depth = -1;

	if (call == NULL)
		return -1;
	bytes_set_text(&call->query, "comp=metadata");
	call->http.retries = 0;
	if (call_finish(call, &ignored))
		depth =
			strtoll(http_answer_header(&call->http, "x-ms-approximate-messages-count"), NULL, 10);
	call_free(call);
	return depth;
}

const QueueService azure_queue_service = {
	.open = azure_open,
	.receive = azure_receive,
	.read_messages = azure_read_messages,
	.acknowledge = azure_acknowledge,
	.receipts_per_call = 1,
	.depth = azure_depth,
};
