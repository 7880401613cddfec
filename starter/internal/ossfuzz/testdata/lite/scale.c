#include "scale.h"

int scale(int digit)
{
	return digit * FACTOR;
}
