/*
 * rows.h
 *	  A batch of typed rows, column by column: what scans give and writers take.
 */
#ifndef SCAN_ROWS_H
#define SCAN_ROWS_H

typedef enum ValueState
{
	VALUE_PRESENT,
	VALUE_NULL,
	VALUE_ABSENT, /* the record lacks the field: the column's default, or else NULL */
	VALUE_MISFIT  /* only between a converter and its scan */
} ValueState;

typedef struct RowsColumn
{
	Datum *values; /* NULL if absent from every row.  A varlena may have a short header */
	uint8 *states; /* a ValueState a row */
} RowsColumn;

typedef struct Rows
{
	int count;			 /* at most BATCH_ROWS */
	RowsColumn *columns; /* one for each column of the Schema */
} Rows;

#endif
