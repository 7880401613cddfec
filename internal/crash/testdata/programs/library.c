/* Bugs that show inside the C library, or in what stands in for it; the argument chooses which one runs. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static volatile long sink, four = 4, zero;

/* The digits have no terminator. */
static char *digits(void) { return memcpy(malloc(four), "1234", four); }

static void read_number(void) { sink = strtol(digits(), NULL, 10); }
static void read_count(void) { sink = atoi(digits()); }
static void print_name(void) { printf("<%s>\n", digits()); }
static void scan_word(void) { sink = sscanf("overlong", "%s", digits()); }
static void find_word(void) { sink = strstr(digits(), "5") != NULL; }
static void compare_keys(void) { sink = memcmp(digits(), "12345678", 2 * four); }
static void send_reply(void) { sink = write(1, digits(), 16 * four); }
static void measure_nothing(void) { sink = strlen((char *)zero); }
static void shift_left(void) { char *text = digits(); text[3] = 0; strcpy(text + zero, text + 1); }
static void free_middle(void) { free(digits() + 1); }
static void send_unset(void) { sink = write(1, malloc(four), 1); }

/* The library calls this back, so it is the program's own frame above an interceptor. */
static int by_rank(const void *a, const void *b) { return ((const char *)a)[four] - *(const char *)b; }
static void sort_ranks(void) { qsort(digits(), four, 1, by_rank); }

static void *idle(void *unused) { for (;;) pause(); return unused; }
static void *store_result(void *slot) { usleep(100000); *(int *)slot = 1; return slot; }
static void workers(void)
{
	pthread_t threads[3];
	pthread_create(&threads[0], NULL, idle, NULL);
	pthread_create(&threads[1], NULL, store_result, NULL);
	pthread_create(&threads[2], NULL, idle, NULL);
	pthread_join(threads[1], NULL);
}

static char *kept;
static void keep_whole(void) { kept = digits(); }
static void keep_middle(void) { kept = digits() + 1; }

#define RUN(bug) if (!strcmp(argv[argc - 1], #bug)) bug()

int main(int argc, char **argv)
{
	RUN(read_number); RUN(read_count); RUN(print_name); RUN(scan_word); RUN(find_word); RUN(compare_keys);
	RUN(send_reply); RUN(measure_nothing); RUN(shift_left); RUN(free_middle); RUN(send_unset); RUN(sort_ranks);
	RUN(workers); RUN(keep_whole); RUN(keep_middle);
	return 0;
}
