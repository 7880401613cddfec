#include <stdio.h>
#define ONE 1 /* a comment that
                 runs on */
#define TWICE(x) \
	do { x; x; } while (0)

/* Not part of it: { */
__attribute__((noinline))
static const char *
/* ARGSUSED */
spread(int unused)
{
	char c = '}';
	return "}\"}"; // }
}
API(int *) exported(void) { return 0; } /* a tail that
                                           runs on */
int old_style(a, b)
	int a;
	char *b;
{
	return a;
}

typedef struct
{
	int class;
	union { int new; long old; };
} nameless_t;

typedef struct node {
	struct node *next;
} node_t;

enum { FIRST, SECOND };
static const struct ops table[] = {
	{ .run = spread },
};
int (*hook)(int);
int declared_only(void);
extern int elsewhere;
