/*
 * settings.c
 *	  The options of servers and user mappings.
 *
 * The validator is given all of an object's options, changed or not.  So a server that has one
 * that is reserved for superusers can be altered only by them, whoever owns it.
 *
 * No error here repeats a value, or lets the statement into the log: either may hold a secret.
 */
#include "postgres.h"

#include "catalog/pg_foreign_server.h"
#include "catalog/pg_user_mapping.h"
#include "commands/defrem.h"
#include "lib/stringinfo.h"
#include "miscadmin.h"
#include "utils/builtins.h"

#include "location/location.h"
#include "location/settings.h"
#include "location/url.h"
#include "store/printable.h"

#define refuse(sqlstate, ...)                                                                      \
	ereport(ERROR, errcode(sqlstate), __VA_ARGS__, errhidestmt(true), errhidecontext(true))

#define S3 (1 << STORE_S3)
#define AZURE (1 << STORE_AZURE)
#define GCS (1 << STORE_GCS)
#define CLOUDS (S3 | AZURE | GCS)
#define ALL (CLOUDS | 1 << STORE_LOCAL)

typedef enum ValueType
{
	VALUE_TEXT,
	VALUE_LINE,
	VALUE_BOOLEAN,
	VALUE_NAME,
	VALUE_COUNT,
	VALUE_SECONDS,
	VALUE_URL_STYLE,
	VALUE_ENDPOINT
} ValueType;

static const struct
{
	const char *name;
	ValueType type;
	int stores;
	bool superuser_only;
} definitions[SETTING_COUNT] = {
	[SETTING_URL] = {"url", VALUE_TEXT, ALL, false},
	[SETTING_WRITABLE] = {"writable", VALUE_BOOLEAN, ALL, false},
	[SETTING_REGION] = {"region", VALUE_NAME, S3 | GCS, false},
	[SETTING_URL_STYLE] = {"url_style", VALUE_URL_STYLE, S3 | GCS, false},
	[SETTING_ACCOUNT_NAME] = {"account_name", VALUE_NAME, AZURE, false},
	[SETTING_TIMEOUT] = {"timeout", VALUE_SECONDS, CLOUDS, false},
	[SETTING_RETRIES] = {"retries", VALUE_COUNT, CLOUDS, false},
	[SETTING_ENDPOINT] = {"endpoint", VALUE_ENDPOINT, CLOUDS, true},
	[SETTING_QUEUE_ENDPOINT] = {"queue_endpoint", VALUE_ENDPOINT, CLOUDS, true},
	[SETTING_TOKEN_ENDPOINT] = {"token_endpoint", VALUE_ENDPOINT, CLOUDS, true},
	[SETTING_METADATA_ENDPOINT] = {"metadata_endpoint", VALUE_ENDPOINT, CLOUDS, true},
	[SETTING_CA_FILE] = {"ca_file", VALUE_LINE, CLOUDS, true},
	[SETTING_MACHINE_CREDENTIALS] = {"machine_credentials", VALUE_BOOLEAN, CLOUDS, true},
	[SETTING_QUEUES] = {"queues", VALUE_LINE, CLOUDS, false},
	[SETTING_ACCESS_KEY_ID] = {"access_key_id", VALUE_LINE, S3 | GCS, false},
	[SETTING_TENANT_ID] = {"tenant_id", VALUE_NAME, AZURE, false},
	[SETTING_CLIENT_ID] = {"client_id", VALUE_LINE, AZURE, false},
	[SETTING_SECRET_ACCESS_KEY] = {"secret_access_key", VALUE_LINE, S3 | GCS, false},
	[SETTING_SESSION_TOKEN] = {"session_token", VALUE_LINE, S3, false},
	[SETTING_ACCOUNT_KEY] = {"account_key", VALUE_LINE, AZURE, false},
	[SETTING_SAS_TOKEN] = {"sas_token", VALUE_LINE, AZURE, false},
	[SETTING_CLIENT_SECRET] = {"client_secret", VALUE_LINE, AZURE, false},
	[SETTING_SERVICE_ACCOUNT_KEY] = {"service_account_key", VALUE_TEXT, GCS, false},
};

#define BIT(name) (1 << SETTING_##name)

/* The sets of options that a user mapping may have. */
static const int credential_kinds[] = {
	0,
	BIT(ACCESS_KEY_ID) | BIT(SECRET_ACCESS_KEY),
	BIT(ACCESS_KEY_ID) | BIT(SECRET_ACCESS_KEY) | BIT(SESSION_TOKEN),
	BIT(ACCOUNT_KEY),
	BIT(SAS_TOKEN),
	BIT(TENANT_ID) | BIT(CLIENT_ID) | BIT(CLIENT_SECRET),
	BIT(SERVICE_ACCOUNT_KEY),
};

static const char *const store_names[] = {"a local folder", "S3", "Azure", "Google Cloud Storage"};

static Setting
find_setting(const char *name, bool in_mapping)
{
	StringInfoData valid;

	initStringInfo(&valid);
	for (Setting setting = 0; setting < SETTING_COUNT; setting++)
	{
		bool belongs = (setting >= FIRST_MAPPING_SETTING) == in_mapping;

		if (pg_strcasecmp(name, definitions[setting].name) != 0)
		{
			if (belongs)
				appendStringInfo(&valid, "%s%s", valid.len ? ", " : "", definitions[setting].name);
			continue;
		}
		if (!belongs)
			refuse(ERRCODE_FDW_INVALID_OPTION_NAME,
				   errmsg("option \"%s\" belongs to %s", name,
						  in_mapping ? "the server" : "a user mapping"));
		return setting;
	}
	refuse(ERRCODE_FDW_INVALID_OPTION_NAME, errmsg("invalid option \"%s\"", name),
		   errhint("Valid options in this context are: %s.", valid.data));
	pg_unreachable();
}

static void
require(bool is_valid, Setting setting, const char *expected)
{
	if (!is_valid)
		refuse(ERRCODE_INVALID_PARAMETER_VALUE,
			   errmsg("option \"%s\" must be %s", definitions[setting].name, expected));
}

static bool
is_one_line(const char *value)
{
	for (const char *c = value; *c; c++)
		if ((unsigned char) *c < ' ')
			return false;
	return value[0] != '\0' && value[0] != ' ' && value[strlen(value) - 1] != ' ';
}

static bool
is_count(const char *value)
{
	size_t length = strlen(value);

	return length > 0 && length <= 3 && strspn(value, "0123456789") == length;
}

static const char *
parse_endpoint(Setting setting, const char *value)
{
	char *url = psprintf("%s%s", strstr(value, "://") ? "" : "https://", value);

	for (size_t length = strlen(url); url[length - 1] == '/';)
		url[--length] = '\0';
	require((strncmp(url, "http://", 7) == 0 || strncmp(url, "https://", 8) == 0) &&
				is_plain_name(url, "-._:/[]"),
			setting, "an http:// or https:// address without credentials or a query");
	return url;
}

static const char *
parse_value(Setting setting, const char *value)
{
	bool truth = false;

	switch (definitions[setting].type)
	{
		case VALUE_TEXT:
			break;
		case VALUE_LINE:
			require(is_one_line(value), setting, "one line of text with no space around it");
			break;
		case VALUE_BOOLEAN:
			require(parse_bool(value, &truth), setting, "true or false");
			return truth ? value : NULL;
		case VALUE_NAME:
			require(is_plain_name(value, setting == SETTING_TENANT_ID ? "-." : "-_"), setting,
					"a name of letters, digits and hyphens");
			break;
		case VALUE_COUNT:
			require(is_count(value), setting, "a number from 0 to 999");
			break;
		case VALUE_SECONDS:
			require(is_count(value) && pg_strtoint32(value) > 0, setting,
					"a number of seconds from 1 to 999");
			break;
		case VALUE_URL_STYLE:
			require(pg_strcasecmp(value, "path") == 0 || pg_strcasecmp(value, "virtual") == 0,
					setting, "\"path\" or \"virtual\"");
			break;
		case VALUE_ENDPOINT:
			return parse_endpoint(setting, value);
	}
	return value;
}

static void
parse_options(StoreConfig *config, List *options, bool in_mapping)
{
	ListCell *cell;

	foreach (cell, options)
	{
		DefElem *option = lfirst_node(DefElem, cell);
		Setting setting = find_setting(option->defname, in_mapping);

		require(config->settings[setting] == NULL, setting, "given only once");
		config->settings[setting] = parse_value(setting, defGetString(option));
	}
}

static void
check_kind(const StoreConfig *config)
{
	for (Setting setting = 0; setting < SETTING_COUNT; setting++)
		if (config->settings[setting] && !(definitions[setting].stores & 1 << config->kind))
			refuse(ERRCODE_FDW_INVALID_OPTION_NAME,
				   errmsg("option \"%s\" does not apply to %s", definitions[setting].name,
						  store_names[config->kind]));
}

static void
apply_account(Url *url, const char *account)
{
	require(url->origin || account, SETTING_ACCOUNT_NAME, "given with an az://container URL");
	if (url->origin == NULL)
		url_set_account(url, account);
	else if (account && url->kind == STORE_AZURE)
		require(strcasestr(url->origin, psprintf("@%s.", account)) != NULL, SETTING_ACCOUNT_NAME,
				"the account that the URL names");
}

StoreConfig
settings_of_server(List *options)
{
	StoreConfig config = {0};

	parse_options(&config, options, false);
	require(config.settings[SETTING_URL] != NULL, SETTING_URL,
			"given: a folder such as '/landing', or a URL such as 's3://bucket/folder'");

	Url url = url_parse(path_from_text(config.settings[SETTING_URL]));

	require(url.pattern == NULL, SETTING_URL, "a folder, not a glob");
	config.kind = url.kind;
	check_kind(&config);
	apply_account(&url, config.settings[SETTING_ACCOUNT_NAME]);
	config.settings[SETTING_URL] = url_root(&url, true);
	return config;
}

void
settings_add_mapping(StoreConfig *config, List *options)
{
	parse_options(config, options, true);
	check_kind(config);
}

static void
validate_server(List *options)
{
	StoreConfig config = settings_of_server(options);

	if (superuser())
		return;
	if (config.kind == STORE_LOCAL)
		refuse(ERRCODE_INSUFFICIENT_PRIVILEGE,
			   errmsg("only superusers may create or alter a server with a local \"url\""));
	for (Setting setting = 0; setting < SETTING_COUNT; setting++)
		if (config.settings[setting] && definitions[setting].superuser_only)
			refuse(ERRCODE_INSUFFICIENT_PRIVILEGE,
				   errmsg("only superusers may create or alter a server with option \"%s\"",
						  definitions[setting].name));
}

static void
validate_mapping(List *options)
{
	StoreConfig config = {0};
	int given = 0;

	parse_options(&config, options, true);
	for (Setting setting = FIRST_MAPPING_SETTING; setting < SETTING_COUNT; setting++)
		if (config.settings[setting])
			given |= 1 << setting;
	for (size_t i = 0; i < lengthof(credential_kinds); i++)
		if (given == credential_kinds[i])
			return;
	refuse(ERRCODE_INVALID_PARAMETER_VALUE,
		   errmsg("a user mapping must hold one complete set of credentials"),
		   errhint("Give access_key_id and secret_access_key, with or without session_token; "
				   "account_key; sas_token; tenant_id, client_id and client_secret; or "
				   "service_account_key."));
}

void
location_validate(List *options, Oid catalog)
{
	if (catalog == ForeignServerRelationId)
		validate_server(options);
	else if (catalog == UserMappingRelationId)
		validate_mapping(options);
	else if (options != NIL)
		refuse(ERRCODE_FDW_INVALID_OPTION_NAME,
			   errmsg("invalid option \"%s\"", linitial_node(DefElem, options)->defname),
			   errhint("There are no valid options in this context."));
}
