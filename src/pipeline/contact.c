/*
 * contact.c
 *	  A flow's source and queue, which a worker keeps from turn to turn.
 *
 * Polling a cloud would otherwise pay for a handshake and a token each time.  Any change to a role,
 * a server or a user mapping ends all contacts, so a revoked right counts from the next turn on.
 */
#include "postgres.h"

#include "utils/inval.h"
#include "utils/memutils.h"
#include "utils/syscache.h"

#include "location/location.h"
#include "pipeline/contact.h"
#include "scan/raise.h"

#define MAX_CONTACTS 32

typedef struct Contact
{
	MemoryContext context;
	int64 flow;
	TimestampTz revision;
	bool expired;
	Source *source;
	Watch *queue;
} Contact;

static List *contacts; /* oldest first */
static Contact *current;

bool
uses_queue(const Options *options)
{
	return options->use_notifications != CHOICE_NO &&
		   (options->queue_url || options->queue_name || options->subscription);
}

static void
expire_all(Datum arg, int cache, uint32 hash)
{
	ListCell *cell;

	foreach (cell, contacts)
		((Contact *) lfirst(cell))->expired = true;
}

static void
heed_changes_of_rights(void)
{
	static const int caches[] = {AUTHOID, AUTHMEMROLEMEM, FOREIGNSERVEROID, USERMAPPINGOID};
	static bool heeding;

	for (size_t i = 0; i < lengthof(caches) && !heeding; i++)
		CacheRegisterSyscacheCallback(caches[i], expire_all, (Datum) 0);
	heeding = true;
}

void
contact_expire(int64 flow)
{
	ListCell *cell;

	foreach (cell, contacts)
		if (((Contact *) lfirst(cell))->flow == flow)
			((Contact *) lfirst(cell))->expired = true;
}

/* Ends the contacts that are of no more use. */
static Contact *
find_kept(const FlowDef *def)
{
	Contact *found = NULL;
	ListCell *cell;

	foreach (cell, contacts)
	{
		Contact *contact = lfirst(cell);

		if (contact->expired || list_length(contacts) > MAX_CONTACTS ||
			(contact->flow == def->id && contact->revision != def->pipeline.revision))
		{
			contacts = foreach_delete_current(contacts, cell);
			MemoryContextDelete(contact->context);
		}
		else if (contact->flow == def->id)
			found = contact;
	}
	return found;
}

static Contact *
make_contact(const Runner *runner)
{
	MemoryContext context =
		AllocSetContextCreate(runner->context, "autoloader contact", ALLOCSET_SMALL_SIZES);
	MemoryContext previous = MemoryContextSwitchTo(context);
	Contact *contact = palloc(sizeof(Contact));

	*contact = (Contact){
		.context = context,
		.flow = runner->def->id,
		.revision = runner->def->pipeline.revision,
		.source = location_resolve_url(runner->def->path),
	};

	/* A local path is resolved each time, as its links may change. */
	if (runner->turn->kind != TURN_MANUAL && !contact->source->store->is_local)
	{
		MemoryContextSwitchTo(TopMemoryContext);
		contacts = lappend(contacts, contact);
		MemoryContextSetParent(context, TopMemoryContext);
		heed_changes_of_rights();
	}
	MemoryContextSwitchTo(previous);
	return contact;
}

const Source *
contact_source(Runner *runner)
{
	current = find_kept(runner->def);
	if (current == NULL)
		current = make_contact(runner);
	return current->source;
}

Watch *
contact_queue(Runner *runner)
{
	Fault fault;

	if (current->queue != NULL)
		return current->queue;

	MemoryContext previous = MemoryContextSwitchTo(current->context);
	Jsonb *given = runner->flow.options->given;
	Options *lasting = options_parse(NULL, DatumGetJsonbPCopy(JsonbPGetDatum(given)), SCOPE_STREAM);

	current->queue = queue_watch_open(current->source, lasting, &fault);
	MemoryContextSwitchTo(previous);
	if (current->queue == NULL)
		fault_raise(&fault, current->source->url);
	return current->queue;
}
