#ifdef FAST
int both(void) { return 1; }
#else
int both(void) { return 2; }
#endif

#ifdef WIDE
int two_heads(long a) {
#else
int two_heads(int a) {
#endif
	return a;
}

int two_ifs(int a)
{
#ifdef A
	if (a) {
#else
	if (!a) {
#endif
		a++;
#ifndef B
	} else {
#endif
	}
#ifndef C
	while (a) {
#endif
		a--;
#ifdef C
	;
#else
	}
#endif
	return a;
}

#if 0
#define DEAD 1
it doesn't compile {
#else
int alive;
#endif

int two_bodies(void)
#ifdef A
{ return 1; }
#else
{ return 2; }
#endif
