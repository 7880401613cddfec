# Deletes the timer only when disarming it succeeded.
/^static int do_cpu_nanosleep/,/^}/s/error != TIMER_RETRY/!error/
