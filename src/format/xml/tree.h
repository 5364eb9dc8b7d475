/*
 * tree.h
 *	  The elements of one XML record, and the cells that they make.
 */
#ifndef FORMAT_XML_TREE_H
#define FORMAT_XML_TREE_H

#include "format/stage.h"

typedef struct XmlTree
{
	const ReadOptions *options;
	int depth;		   /* of open elements */
	size_t text_start; /* in "strings", of the text since the last tag */
	Bytes strings;
	Bytes nodes;
	Bytes open;	   /* the open elements, outermost first */
	Bytes buckets; /* for finding siblings of one name */
	Bytes json;
} XmlTree;

/* The name without its prefix, if the options say so. */
extern const char *xml_shown_name(const ReadOptions *options, const char *name);

/* False for what only steers the parser: xmlns and xsi:nil. */
extern bool xml_attribute_is_data(const char *name);

extern void xml_tree_reset(XmlTree *tree);

/* These fail if memory runs out or the record grows too large.  Attributes are as expat's. */
extern bool xml_tree_open(XmlTree *tree, const char *name, const char **attributes, Fault *fault);
extern bool xml_tree_add_text(XmlTree *tree, const char *text, size_t length, Fault *fault);
extern bool xml_tree_close(XmlTree *tree, Fault *fault);

/* Once the outermost element is closed: a cell for each name among its attributes and children. */
extern bool xml_tree_stage(XmlTree *tree, Stage *stage, Fault *fault);

extern void xml_tree_free(XmlTree *tree);

#endif
