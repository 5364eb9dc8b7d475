/*
 * lzo.h
 *	  A decoder of LZO1X blocks.
 */
#ifndef CODEC_LZO_H
#define CODEC_LZO_H

/* Returns the size of the content, or -1 if the block is damaged or does not fit. */
extern int lzo_decode(const char *block, char *out, int length, int capacity);

#endif
