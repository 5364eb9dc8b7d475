/*
 * claims.c
 *	  Which batches of files are being loaded.
 */
#include "postgres.h"

#include "utils/array.h"

#include "catalog/claims.h"
#include "catalog/gate.h"

void
claims_add(const Claim *claim, Oid target)
{
	Datum *hashes = palloc(claim->count * sizeof(Datum));

	for (int i = 0; i < claim->count; i++)
		hashes[i] = UUIDPGetDatum(&claim->url_hashes[i]);

	ArrayType *array =
		construct_array(hashes, claim->count, UUIDOID, UUID_LEN, false, TYPALIGN_CHAR);

	GATE("INSERT INTO autoloader.claim VALUES ($1, $2, $3, $4)", ARG_TIME(claim->claimed_at),
		 ARG_INT8(claim->flow), ARG_TABLE(target), arg_pointer(UUIDARRAYOID, array));
}

bool
claims_remove(TimestampTz claimed_at)
{
	return GATE("DELETE FROM autoloader.claim WHERE claimed_at = $1", ARG_TIME(claimed_at)).count >
		   0;
}

List *
claims_of(int64 flow, Oid target)
{
	GateResult result = GATE("SELECT claimed_at, flow, url_hashes FROM autoloader.claim"
							 " WHERE flow = $1 OR target = $2",
							 ARG_INT8(flow), ARG_TABLE(target));
	List *claims = NIL;

	for (uint64 i = 0; i < result.count; i++)
	{
		Claim *claim = palloc(sizeof(Claim));
		Datum *hashes;

		*claim = (Claim){
			.claimed_at = DatumGetTimestampTz(gate_value(&result, i, 0)),
			.flow = DatumGetInt64(gate_value(&result, i, 1)),
		};
		deconstruct_array(DatumGetArrayTypeP(gate_value(&result, i, 2)), UUIDOID, UUID_LEN, false,
						  TYPALIGN_CHAR, &hashes, NULL, &claim->count);
		claim->url_hashes = palloc(claim->count * sizeof(pg_uuid_t));
		for (int j = 0; j < claim->count; j++)
			claim->url_hashes[j] = *DatumGetUUIDP(hashes[j]);
		claims = lappend(claims, claim);
	}
	return claims;
}
