#include <libxml/parser.h>

int LLVMFuzzerTestOneInput(const char *data, size_t size)
{
	xmlFreeDoc(xmlReadMemory(data, size, NULL, NULL, XML_PARSE_NONET));
	return 0;
}
