/*
 * cloud.h
 *	  Stores in S3, Azure and Google Cloud Storage.
 *
 * Their canonical URLs are s3://bucket/key, gs://bucket/key and
 * abfss://container@account.dfs.core.windows.net/key.
 */
#ifndef STORE_CLOUD_CLOUD_H
#define STORE_CLOUD_CLOUD_H

#include <ctype.h>

#include "store/store.h"

typedef enum StoreKind
{
	STORE_LOCAL,
	STORE_S3,
	STORE_AZURE,
	STORE_GCS
} StoreKind;

/* The options of a server and of a user mapping; docs/cloud.md explains them. */
typedef enum Setting
{
	SETTING_URL,
	SETTING_WRITABLE,
	SETTING_REGION,
	SETTING_URL_STYLE,
	SETTING_ACCOUNT_NAME,
	SETTING_TIMEOUT,
	SETTING_RETRIES,
	SETTING_ENDPOINT,
	SETTING_QUEUE_ENDPOINT,
	SETTING_TOKEN_ENDPOINT,
	SETTING_METADATA_ENDPOINT,
	SETTING_CA_FILE,
	SETTING_MACHINE_CREDENTIALS,
	SETTING_QUEUES,

	SETTING_ACCESS_KEY_ID,
	SETTING_TENANT_ID,
	SETTING_CLIENT_ID,
	SETTING_SECRET_ACCESS_KEY,
	SETTING_SESSION_TOKEN,
	SETTING_ACCOUNT_KEY,
	SETTING_SAS_TOKEN,
	SETTING_CLIENT_SECRET,
	SETTING_SERVICE_ACCOUNT_KEY,
	SETTING_COUNT,

	FIRST_MAPPING_SETTING = SETTING_ACCESS_KEY_ID,
	FIRST_SECRET_SETTING = SETTING_SECRET_ACCESS_KEY
} Setting;

typedef struct StoreConfig
{
	StoreKind kind;

	/*
	 * Checked, and NULL if not given.  The URL is canonical, an endpoint has a scheme and no slash
	 * at its end, and a Boolean that is false is NULL.
	 */
	const char *settings[SETTING_COUNT];

	bool for_superuser;
} StoreConfig;

/* Nothing outside the configuration's URL is listed, opened or removed. */
extern Store *cloud_store_create(const StoreConfig *config);

/* Bucket, region, account and queue names go into hosts and paths, so they are kept this plain. */
static inline bool
is_plain_name(const char *name, const char *punctuation)
{
	for (const char *c = name; *c; c++)
		if (IS_HIGHBIT_SET(*c) || (!isalnum((unsigned char) *c) && !strchr(punctuation, *c)))
			return false;
	return name[0] != '\0' && name[0] != '.' && strlen(name) <= 255;
}

#endif
