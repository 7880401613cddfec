/* A libFuzzer target; the input's first byte chooses the bug. */
#include <stdint.h>
#include <stdlib.h>

static volatile int sink;

static void read_past(const uint8_t *data, size_t size) { sink = data[size]; }
static void spin(void) { for (;;) sink++; }
static void grab(void) { sink = malloc(3000u << 20) != NULL; }

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	switch (size ? data[0] : 0) {
	case 'r': read_past(data, size); break;
	case 's': spin(); break;
	case 'g': grab(); break;
	case 'a': abort();
	case 'e': exit(1);
	}
	return 0;
}
