#include <stddef.h>

int lookup(unsigned index);

static volatile int sink;

int LLVMFuzzerTestOneInput(const unsigned char *data, size_t size)
{
	if (size >= 2 && data[0] == 'L')
		sink = lookup(data[1]);
	return 0;
}
