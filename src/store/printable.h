/*
 * printable.h
 *	  Between the database's text, and files' names and content, which are taken to be UTF-8.
 */
#ifndef STORE_PRINTABLE_H
#define STORE_PRINTABLE_H

/* Any bytes as palloc'd text of the database's encoding: what it cannot hold becomes \xNN. */
extern char *printable_text(const char *bytes, size_t length);

/* The same for a C string, such as a URL. */
extern char *printable(const char *string);

/* The bytes of the path or glob that a user means by this text. */
extern const char *path_from_text(const char *text);

#endif
