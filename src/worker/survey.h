/*
 * survey.h
 *	  Reading a database's definitions onto the board.
 */
#ifndef WORKER_SURVEY_H
#define WORKER_SURVEY_H

#include "pipeline/turn.h"

/* Called like turn_take(). */
extern void survey_take(Turn *turn);

#endif
