#define WRAP(name) __wrap_##name

int (is_digit)(int c)
{
	return (int)(c) - '0' < 10;
}

void WRAP(put)(int c)
{
	if (c) (void)(c);
}

API int (stack_top) (State *s) {
	return s->top;
}

static TYPE *
PREFIX(lookup)
	(TYPE *table,
	 int key)
{
	return table + key;
}

EXPORT(const char *) (version)(void) { return "1"; }

static void FUNC(blend, DEPTH)(int *row) { *row = 0; }

static void outer(inner(scale))(int *row) { *row = 0; }

size_t ((twice))(size_t n) { return 2 * n; }

int (old_style)(c)
	int c;
{
	return c;
}

void (*handler_of(int number))(int)
{
	return 0;
}

int (only_declared)(int c);
void WRAP(also_declared)(int c);
API int (declared_with) (State *s) NOTHROW;
typedef int (callback)(int c);
typedef int (STAR hook)(int c);
typedef POINTER_TO(RESULT, NOTIFY)(int c);
int (*pointer)(int c);
int cast = (int)(1.5);

struct table {
	int (*open)(int c);
};

int last(void) { return 0; }
