/*
 * glob.c
 *	  Matching paths against patterns, without backtracking.
 *
 * Each offset in the pattern is a state of an automaton.  All states that the path could have led
 * to advance together, so a match costs at most the product of the two lengths.
 */
#include "base/glob.h"

#include <stdint.h>
#include <string.h>

#define NO_STATE (-1)

typedef enum StepKind
{
	STEP_CHARACTER,
	STEP_ANY,
	STEP_CLASS,
	STEP_STAR,
	STEP_FOLDERS,	/* the start of a "**" segment */
	STEP_IN_FOLDER, /* within the names that it stands for */
	STEP_CHOICE,
	STEP_JUMP,
	STEP_END
} StepKind;

typedef struct Step
{
	StepKind kind;
	uint32_t character;
	int next;
	int branch;		/* of a brace or a comma: the comma after it */
	uint64_t round; /* in which it last became active */
} Step;

struct Glob
{
	const char *pattern;
	int end;
	uint64_t round;
	int *active;
	int *previous;
	int count;
	Step steps[];
};

/* A UTF-8 character's bytes as a number, which keeps their order.  Any other byte is itself. */
static uint32_t
take_character(const char **text)
{
	uint32_t character = (unsigned char) *(*text)++;

	if (character >= 0xC0)
		for (int i = 0; i < 3 && (**text & 0xC0) == 0x80; i++)
			character = character << 8 | (unsigned char) *(*text)++;
	return character;
}

static uint32_t
take_escaped(const char **pattern)
{
	if (**pattern == '\\' && (*pattern)[1] != '\0')
		(*pattern)++;
	return take_character(pattern);
}

static bool
is_negation(char c)
{
	return c == '^' || c == '!';
}

/* The bracket that closes the class opened at "at", or NULL. */
static const char *
class_end(const char *at)
{
	at += 1 + is_negation(at[1]);
	do
	{
		if (*at == '\0')
			return NULL;
		take_escaped(&at);
	} while (*at != ']');
	return at;
}

static bool
class_holds(const char *at, const char *end, uint32_t character)
{
	bool negated = is_negation(at[1]);

	for (at += 1 + negated; at < end;)
	{
		uint32_t low = take_escaped(&at);
		uint32_t high = low;

		if (*at == '-' && at + 1 < end)
		{
			at++;
			high = take_escaped(&at);
		}
		if (low <= character && character <= high)
			return !negated;
	}
	return negated;
}

/* Makes the step at offset i, taking braces and commas for plain characters. */
static void
compile_step(Glob *glob, int i)
{
	const char *at = glob->pattern + i;
	const char *close = *at == '[' ? class_end(at) : NULL;
	Step *step = &glob->steps[i];

	if (strncmp(at, "**/", 3) == 0 && (i == 0 || at[-1] == '/'))
	{
		step[0] = (Step){.kind = STEP_FOLDERS, .next = i + 3};
		step[1] = (Step){.kind = STEP_IN_FOLDER, .next = i + 3};
	}
	else if (*at == '*' || *at == '?')
		*step = (Step){.kind = *at == '*' ? STEP_STAR : STEP_ANY, .next = i + 1};
	else if (close != NULL)
		*step = (Step){.kind = STEP_CLASS, .next = (int) (close + 1 - glob->pattern)};
	else
	{
		*step = (Step){.kind = STEP_CHARACTER, .character = take_escaped(&at)};
		step->next = (int) (at - glob->pattern);
	}
}

/* Turns the commas on top of the stack, and the brace under them, into a choice. */
static int
close_choice(Glob *glob, const int *stack, int depth, int close)
{
	int branch = NO_STATE;

	glob->steps[close].kind = STEP_JUMP;
	for (;;)
	{
		int i = stack[--depth];

		glob->steps[i].branch = branch;
		if (glob->pattern[i] == '{')
		{
			glob->steps[i].kind = STEP_CHOICE;
			return depth;
		}
		glob->steps[i].kind = STEP_JUMP;
		glob->steps[i].next = close + 1;
		branch = i;
	}
}

size_t
glob_size(const char *pattern)
{
	return sizeof(Glob) + (strlen(pattern) + 1) * (sizeof(Step) + 2 * sizeof(int));
}

Glob *
glob_compile(void *memory, const char *pattern)
{
	Glob *glob = memory;
	int end = (int) strlen(pattern);
	int *lists = (int *) (glob->steps + end + 1);
	int depth = 0;

	*glob = (Glob){.pattern = pattern, .end = end, .active = lists, .previous = lists + end + 1};
	for (int i = 0, next; i < end; i = next)
	{
		compile_step(glob, i);
		next = glob->steps[i].next;
		if (pattern[i] == '{' || (pattern[i] == ',' && depth > 0))
			lists[depth++] = i;
		else if (pattern[i] == '}' && depth > 0)
			depth = close_choice(glob, lists, depth, i);
	}
	glob->steps[end] = (Step){.kind = STEP_END};
	return glob;
}

static void
activate(Glob *glob, int state)
{
	if (glob->steps[state].round != glob->round)
	{
		glob->steps[state].round = glob->round;
		glob->active[glob->count++] = state;
	}
}

/* Adds the states that can be reached without a character. */
static void
spread(Glob *glob)
{
	for (int i = 0; i < glob->count; i++)
	{
		int state = glob->active[i];
		const Step *step = &glob->steps[state];

		if (step->kind == STEP_STAR || step->kind == STEP_JUMP || step->kind == STEP_FOLDERS)
			activate(glob, step->next);
		if (step->kind == STEP_FOLDERS)
			activate(glob, state + 1);
		if (step->kind == STEP_CHOICE)
			for (int branch = state; branch != NO_STATE; branch = glob->steps[branch].branch)
				activate(glob, branch + 1);
	}
}

/* Does this character lead on to the step's "next"? */
static bool
passes(const Glob *glob, int state, uint32_t character)
{
	const Step *step = &glob->steps[state];

	switch (step->kind)
	{
		case STEP_CHARACTER:
			return character == step->character;
		case STEP_ANY:
			return character != '/';
		case STEP_CLASS:
			return character != '/' &&
				   class_holds(glob->pattern + state, glob->pattern + step->next - 1, character);
		case STEP_IN_FOLDER:
			return character == '/';
		default:
			return false;
	}
}

static void
advance(Glob *glob, uint32_t character)
{
	int *states = glob->active;
	int count = glob->count;

	glob->active = glob->previous;
	glob->previous = states;
	glob->count = 0;
	glob->round++;
	for (int i = 0; i < count; i++)
	{
		const Step *step = &glob->steps[states[i]];

		if (step->kind == STEP_IN_FOLDER || (step->kind == STEP_STAR && character != '/'))
			activate(glob, states[i]);
		if (passes(glob, states[i], character))
			activate(glob, step->next);
	}
	spread(glob);
}

GlobMatch
glob_match(Glob *glob, const char *path)
{
	GlobMatch match = {.length = -1};

	glob->count = 0;
	glob->round++;
	activate(glob, 0);
	spread(glob);
	for (const char *at = path; glob->count > 0;)
	{
		if ((*at == '/' || *at == '\0') && glob->steps[glob->end].round == glob->round)
			match.length = at - path;
		if (*at == '\0')
		{
			advance(glob, '/');
			match.below = glob->count > 0;
			break;
		}
		advance(glob, take_character(&at));
	}
	return match;
}

size_t
glob_plain_length(const char *pattern)
{
	return strcspn(pattern, "*?[{\\");
}
