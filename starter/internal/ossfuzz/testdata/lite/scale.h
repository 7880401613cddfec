#define FACTOR 100000000
int scale(int digit);
