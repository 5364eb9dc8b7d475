/*
 * credentials.h
 *	  Keys and tokens: where they come from, and when they are renewed.
 */
#ifndef STORE_CLOUD_CREDENTIALS_H
#define STORE_CLOUD_CREDENTIALS_H

#include "store/cloud/client.h"

/* Makes the client's credentials usable.  "were_refused" asks for new ones ahead of their time. */
extern bool credentials_ensure(Client *client, bool were_refused, Fault *fault);

/* The providers' sources */
extern bool aws_credentials(Client *client, Credentials *credentials, Fault *fault);
extern bool azure_credentials(Client *client, Credentials *credentials, Fault *fault);
extern bool google_credentials(Client *client, Credentials *credentials, Fault *fault);

/* For those sources.  Any of the three may be NULL. */
extern bool credentials_set(Credentials *credentials, const char *key_id, const char *secret,
							const char *token, Fault *fault);

/* NULL if the variable is unset or empty. */
extern const char *environment(const char *name);

/* Reads the file that this variable names, less any line break at its end. */
extern bool read_named_file(const char *variable, Bytes *content, Fault *fault);

/* A call to the machine's metadata service: at the server's endpoint, or else at "base". */
extern Call *call_metadata(Client *client, const char *method, const char *base, Fault *fault);

/* Gives a call a form as its body. */
extern Bytes *call_form(Call *call);

#endif
