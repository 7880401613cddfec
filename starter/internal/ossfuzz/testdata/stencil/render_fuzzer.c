#include "main.c"

int LLVMFuzzerTestOneInput(char *data, size_t size)
{
	FILE *in = fmemopen(data, size, "r");

	if (in) {
		render(in);
		fclose(in);
	}
	return 0;
}
