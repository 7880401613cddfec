#include <stddef.h>
#include "scale.h"

static volatile unsigned sink;

int LLVMFuzzerTestOneInput(const unsigned char *data, size_t size)
{
	/* OSS-Fuzz lets an unsigned number wrap. */
	sink = sink - 1;
	if (size > 0)
		scale(data[0]);
	return 0;
}
