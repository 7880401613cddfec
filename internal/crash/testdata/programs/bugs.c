/* One bug per function; the argument chooses which one runs. */
#include <assert.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static volatile int sink, eight = 8, zero;
static int table[8];

static char *make_buffer(void) { return malloc(eight); }
static void drop_buffer(char *buffer) { free(buffer); }
static inline __attribute__((always_inline)) int peek(const char *buffer, int at) { return buffer[at]; }

static void heap_overflow(void) { sink = peek(make_buffer(), eight); }
static void copy_overflow(void) { memcpy(make_buffer(), table, 2 * eight); }
static void global_overflow(void) { table[eight] = 1; }
static void stack_overrun(void) { char name[8]; name[eight] = 0; sink = name[zero]; }
static void use_after_free(void) { char *b = make_buffer(); drop_buffer(b); sink = b[0]; }
static void double_free(void) { char *b = make_buffer(); drop_buffer(b); drop_buffer(b); }
static void null_write(void) { *(volatile int *)(long)zero = 1; }
static void null_call(void) { ((void (*)(void))(long)zero)(); sink = 1; }
static void divide(void) { sink = eight / zero; }
static void signed_overflow(void) { sink = INT_MAX - zero + eight; }
static void shift(void) { sink = 1 << (eight * eight); }
static void check_depth(void) { assert(eight < 4 && "too deep"); }
static void give_up(void) { abort(); }
static void huge_allocation(void) { sink = malloc((size_t)eight << 50) != NULL; }
static void uninitialized(void) { if (make_buffer()[1]) sink = 1; }

static void parse_list(int depth);
static void parse_value(int depth) { char pad[40]; pad[zero] = 0; parse_list(depth + 1); sink = pad[zero]; }
static void parse_item(int depth) { parse_value(depth); sink++; }
static void parse_list(int depth) { if (depth >= 0) parse_item(depth); sink++; }
static void recursion(void) { parse_list(0); }

static void lose_name(void) { sink = strdup("a name that is lost") != NULL; }
static void lose_buffer(void) { sink = make_buffer() != NULL; }
static void scrub_stack(void) { char pad[4096]; memset(pad, 0, sizeof pad); sink = pad[zero]; }
static void leak_both(void) { lose_name(); lose_name(); lose_buffer(); scrub_stack(); }
static void leak_one(void) { lose_buffer(); scrub_stack(); }

static void *count_up(void *unused) { sink++; return unused; }
static void race(void)
{
	pthread_t thread;
	pthread_create(&thread, NULL, count_up, NULL);
	for (int i = 0; i < 3000000; i++)
		sink--;
	pthread_join(thread, NULL);
}

static void lock_both(pthread_mutex_t *first, pthread_mutex_t *second)
{
	pthread_mutex_lock(first);
	pthread_mutex_lock(second);
	pthread_mutex_unlock(second);
	pthread_mutex_unlock(first);
}
static void lock_order(void)
{
	static pthread_mutex_t a = PTHREAD_MUTEX_INITIALIZER, b = PTHREAD_MUTEX_INITIALIZER;
	lock_both(&a, &b);
	lock_both(&b, &a);
}

static void chatter(void)
{
	puts("error: no such key\nERROR: bad input\nWARNING: 3 entries skipped\nINFO: done\nBUG: see the tracker");
	puts("script.lua:3: runtime error: assertion failed!\nSegmentation faults seen: 0");
}

#define RUN(bug) if (!strcmp(argv[argc - 1], #bug)) bug()

int main(int argc, char **argv)
{
	RUN(heap_overflow); RUN(copy_overflow); RUN(global_overflow); RUN(stack_overrun); RUN(use_after_free);
	RUN(double_free); RUN(null_write); RUN(null_call); RUN(divide); RUN(signed_overflow); RUN(shift);
	RUN(check_depth); RUN(give_up); RUN(huge_allocation); RUN(uninitialized); RUN(recursion);
	RUN(leak_both); RUN(leak_one); RUN(race); RUN(lock_order); RUN(chatter);
	return 0;
}
