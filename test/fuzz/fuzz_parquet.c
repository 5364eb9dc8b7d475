/*
 * fuzz_parquet.c
 *	  Any bytes as a file in Parquet format.  Small real files make the best seeds.
 */
#include "columnar_fuzz.h"

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	fuzz_columnar(parquet_open, data, size);
	return 0;
}
