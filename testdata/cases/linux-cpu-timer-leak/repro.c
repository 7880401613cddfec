/* Sleeps on the processor clock of a child that dies meanwhile, then is woken by a signal. Run it only inside a test VM. */
#include <signal.h>
#include <stdio.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

static void wake(int signal) { (void)signal; }

int main(void)
{
	signal(SIGCHLD, SIG_IGN); /* the child is reaped as soon as it exits */
	signal(SIGALRM, wake);
	pid_t child = fork();
	if (child == 0)
		_exit(usleep(100000));

	clockid_t clock;
	if (clock_getcpuclockid(child, &clock))
		return fputs("the child has no clock\n", stderr), 1;
	setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 400000}, NULL);
	clock_nanosleep(clock, 0, &(struct timespec){.tv_sec = 100}, NULL);
	return 0;
}
