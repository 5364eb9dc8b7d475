/*
 * transfer.h
 *	  One attempt at a request, for http.c.
 */
#ifndef STORE_CLOUD_TRANSFER_H
#define STORE_CLOUD_TRANSFER_H

#include "store/cloud/http.h"

/* Makes request->transfer ready to run, or sets the request's fault. */
extern bool transfer_open(HttpRequest *request);

/* Records the outcome in the request.  True if another attempt may do better. */
extern bool transfer_conclude(HttpRequest *request, CURLcode result);

extern void transfer_close(HttpRequest *request);

#endif
