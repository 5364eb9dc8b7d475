/*
 * http.c
 *	  Concurrent HTTP requests that retry by themselves.
 *
 *	  NEW -> QUEUED -> RUNNING -> DONE
 *				^--------'  after a passing fault, with back-off
 *
 * A process has one pool of connections, which outlasts statements and stores.
 *
 * Silence counts against a request only while we wait.  A clock would also time out the requests
 * of a load that is held up by a lock, or of a cursor that nobody fetches from.
 */
#include "postgres.h"

#include <signal.h>

#include "common/pg_prng.h"
#include "portability/instr_time.h"
#include "storage/fd.h"
#include "storage/pmsignal.h"
#include "utils/wait_event.h"

#include "store/cloud/transfer.h"

#define MAX_RUNNING 32
#define FIRST_BACK_OFF_MS 100
#define MAX_BACK_OFF_MS 10000

/* A signal ends a poll at once.  This bounds the wait after one that came just before it. */
#define POLL_MS 100

static CURLM *pool;
static dlist_head queued = DLIST_STATIC_INIT(queued);
static dlist_head running = DLIST_STATIC_INIT(running);
static int running_count;

static int64
now_ms(void)
{
	instr_time now;

	INSTR_TIME_SET_CURRENT(now);
	return (int64) INSTR_TIME_GET_MILLISEC(now);
}

static bool
open_pool(void)
{
	if (pool != NULL)
		return true;
	if (curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK || (pool = curl_multi_init()) == NULL)
		return false;
	curl_multi_setopt(pool, CURLMOPT_MAXCONNECTS, (long) MAX_RUNNING);

	/* The server is to keep that many fewer files open. */
	for (int i = 0; i < MAX_RUNNING && AcquireExternalFD(); i++)
		;
	return true;
}

static void
enter_state(HttpRequest *request, HttpState state)
{
	if (request->state == HTTP_QUEUED || request->state == HTTP_RUNNING)
		dlist_delete(&request->node);
	if (request->state == HTTP_RUNNING)
	{
		curl_multi_remove_handle(pool, request->transfer);
		running_count--;
	}
	if (state != HTTP_RUNNING)
		transfer_close(request);
	request->state = state;
	if (state == HTTP_QUEUED || state == HTTP_RUNNING)
		dlist_push_tail(state == HTTP_QUEUED ? &queued : &running, &request->node);
	running_count += state == HTTP_RUNNING;
}

void
http_send(HttpRequest *request)
{
	if (!open_pool())
		fault_out_of_memory(&request->fault);
	request->failures = 0;
	request->not_before = 0;
	enter_state(request, request->fault.kind == FAULT_NONE ? HTTP_QUEUED : HTTP_DONE);
}

static void
start_attempt(HttpRequest *request)
{
	if (transfer_open(request) && curl_multi_add_handle(pool, request->transfer) != CURLM_OK)
		fault_out_of_memory(&request->fault);
	enter_state(request, request->fault.kind == FAULT_NONE ? HTTP_RUNNING : HTTP_DONE);
}

/* Doubles with each failure, and is spread so that many requests do not return together. */
static int64
back_off_ms(const HttpRequest *request)
{
	long asked_seconds = strtol(http_answer_header(request, "retry-after"), NULL, 10);
	int64 asked = Min(Max(asked_seconds, 0), MAX_BACK_OFF_MS / 1000) * 1000;
	int64 limit = Min((int64) FIRST_BACK_OFF_MS << Min(request->failures, 10), MAX_BACK_OFF_MS);
	int64 spread = (int64) pg_prng_uint64_range(&pg_global_prng_state, limit / 2, limit);

	return Max(asked, spread);
}

static void
end_attempt(HttpRequest *request, CURLcode result)
{
	bool may_pass = transfer_conclude(request, result);

	if (request->length > 0 && request->content.length > request->resumed_at)
		request->failures = 0;
	if (!may_pass || request->failures >= request->retries)
	{
		enter_state(request, HTTP_DONE);
		return;
	}
	request->fault.kind = FAULT_NONE;
	request->not_before = now_ms() + back_off_ms(request);
	request->failures++;
	enter_state(request, HTTP_QUEUED);
}

/* Returns how long it is until the next back-off ends, or POLL_MS. */
static int64
start_due_attempts(void)
{
	int64 now = now_ms();
	int64 pause = POLL_MS;
	dlist_mutable_iter iterator;

	dlist_foreach_modify (iterator, &queued)
	{
		HttpRequest *request = dlist_container(HttpRequest, node, iterator.cur);

		if (running_count >= MAX_RUNNING)
			break;
		if (request->not_before <= now)
			start_attempt(request);
		else
			pause = Min(pause, request->not_before - now);
	}
	return pause;
}

static void
perform(void)
{
	sigset_t all;
	sigset_t before;
	CURLMsg *message;
	int count;

	/* libcurl resolves names in threads, which inherit this mask and must not take our signals. */
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &before);
	curl_multi_perform(pool, &count);
	sigprocmask(SIG_SETMASK, &before, NULL);

	while ((message = curl_multi_info_read(pool, &count)) != NULL)
	{
		char *request;

		curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &request);
		end_attempt((HttpRequest *) request, message->data.result);
	}
}

/* libcurl looks at every socket each time, so once a millisecond is enough unless one is new. */
void
http_poll(void)
{
	static int64 polled_at;
	int running_before = running_count;
	int64 now = now_ms();

	start_due_attempts();
	if (running_count == 0 || (now == polled_at && running_count == running_before))
		return;
	polled_at = now;
	perform();
}

/* Sleeps until a socket is ready, and then gives up on the attempts that stayed silent too long. */
static void
sleep_and_perform(int64 limit_ms)
{
	int64 pause = start_due_attempts();
	int64 start = now_ms();
	dlist_mutable_iter iterator;

	pgstat_report_wait_start(PG_WAIT_EXTENSION);
	curl_multi_poll(pool, NULL, 0, (int) Min(pause, limit_ms), NULL);
	pgstat_report_wait_end();

	int64 slept = now_ms() - start;

	dlist_foreach_modify (iterator, &running)
		dlist_container(HttpRequest, node, iterator.cur)->silent_ms += slept;
	perform();
	dlist_foreach_modify (iterator, &running)
	{
		HttpRequest *request = dlist_container(HttpRequest, node, iterator.cur);

		if (request->silent_ms > request->timeout_ms)
			end_attempt(request, CURLE_OPERATION_TIMEDOUT);
	}
}

bool
http_wait(HttpRequest *request, size_t content, int timeout_ms, Fault *fault)
{
	int64 deadline = timeout_ms == HTTP_FOR_EVER ? PG_INT64_MAX : now_ms() + timeout_ms;

	while (request == NULL || (request->state != HTTP_DONE && request->content.length < content))
	{
		int64 now = now_ms();

		if (fault_if_interrupted(fault))
			return false;
		if (!PostmasterIsAlive())
			return fault_set(fault, FAULT_INTERRUPTED, "the postmaster has exited");
		if (now >= deadline)
			break;

		/* What is waited for does not queue behind what is fetched ahead. */
		if (request != NULL && request->state == HTTP_QUEUED && request->not_before <= now)
			start_attempt(request);
		else
			sleep_and_perform(deadline - now);
	}
	return true;
}

void
http_release(HttpRequest *request)
{
	enter_state(request, HTTP_DONE);
	for (int i = 0; i < request->header_count; i++)
		free(request->headers[i].value);
	bytes_free(&request->url);
	bytes_free(&request->body);
	bytes_free(&request->answer_headers);
	bytes_free(&request->content);
	bytes_free(&request->error_page);
}
