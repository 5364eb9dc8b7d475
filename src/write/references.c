/*
 * references.c
 *	  Spares a foreign key's check for a value that has passed it.
 *
 * The check is a query, and costs many times what the rest of a row does.  It leaves the row that
 * it found locked, so the same bytes would pass again.
 */
#include "postgres.h"

#include "commands/trigger.h"
#include "utils/fmgroids.h"
#include "utils/fmgrprotos.h"
#include "utils/hsearch.h"
#include "utils/rel.h"

#include "compat.h"
#include "write/intercept.h"
#include "write/references.h"

/* About 10 MB */
#define MAX_REMEMBERED 150000

typedef struct Reference
{
	Oid constraint;
	char bytes[44]; /* the columns' values, then zeros */
} Reference;

struct References
{
	HTAB *passed;
};

typedef struct KeyCheck
{
	References *references;
	ForeignKeyCacheInfo key;
} KeyCheck;

References *
references_create(void)
{
	References *references = palloc(sizeof(References));
	HASHCTL control = {
		.keysize = sizeof(Reference), .entrysize = sizeof(Reference), .hcxt = CurrentMemoryContext};

	references->passed =
		hash_create("autoloader references", 64, &control, HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
	return references;
}

/* False if the key is too long, or a part of it is NULL. */
static bool
read_reference(const ForeignKeyCacheInfo *key, TupleTableSlot *row, Reference *reference)
{
	size_t used = 0;

	*reference = (Reference){.constraint = key->conoid};
	for (int i = 0; i < key->nkeys; i++)
	{
		Form_pg_attribute type = TupleDescAttr(row->tts_tupleDescriptor, key->conkey[i] - 1);
		bool isnull;
		Datum value = slot_getattr(row, key->conkey[i], &isnull);

		if (isnull)
			return false;

		const void *bytes = type->attbyval ? (void *) &value : DatumGetPointer(value);
		size_t size = type->attbyval	 ? sizeof(Datum)
					  : type->attlen > 0 ? (size_t) type->attlen
										 : VARSIZE_ANY(bytes);

		if (size > sizeof(reference->bytes) - used)
			return false;
		memcpy(reference->bytes + used, bytes, size);
		used += size;
	}
	return true;
}

static Datum
check_unless_passed(PG_FUNCTION_ARGS)
{
	const KeyCheck *check = fcinfo->flinfo->fn_extra;
	HTAB *passed = check->references->passed;
	Reference reference;
	bool known =
		read_reference(&check->key, ((TriggerData *) fcinfo->context)->tg_trigslot, &reference);

	if (known && hash_search(passed, &reference, HASH_FIND, NULL))
		return PointerGetDatum(NULL);

	Datum result = RI_FKey_check_ins(fcinfo);

	if (known && hash_get_num_entries(passed) < MAX_REMEMBERED)
		(void) hash_search(passed, &reference, HASH_ENTER, NULL);
	return result;
}

void
references_arm(References *references, ResultRelInfo *info, EState *estate)
{
	List *keys = copyObject(RelationGetFKeyList(info->ri_RelationDesc));
	ListCell *cell;

	for (int i = 0; i < info->ri_TrigDesc->numtriggers; i++)
	{
		const Trigger *trigger = &info->ri_TrigDesc->triggers[i];

		foreach (cell, keys)
		{
			const ForeignKeyCacheInfo *key = lfirst(cell);

			if (trigger->tgfoid != F_RI_FKEY_CHECK_INS || trigger->tgconstraint != key->conoid)
				continue;

			KeyCheck *check = palloc(sizeof(KeyCheck));

			*check = (KeyCheck){.references = references, .key = *key};
			intercept_trigger(estate, info, i, check_unless_passed, check);
		}
	}
}
