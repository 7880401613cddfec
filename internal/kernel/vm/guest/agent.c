/*
 * The agent runs one job inside a guest: as init in a generated initramfs, or over SSH on a disk image.
 *
 * The file "job" holds NUL-terminated words: token, duration (ms), patience (ms), endless, once and leaks
 * (each 0 or 1), ready mark (or nothing), time to get ready (ms), then the command. The agent answers through
 * the kernel's log, so that its lines are in order with crash reports and prove that such reports would get through:
 *
 *   TOKEN booted | ready | alive | exited STATUS | ran COUNT | overran | stuck WHY | failed WHY | done
 *
 * As init, it finds the port for the job's output in $OUTPUT_PORT, and an empty ext4 disk, if any, in $WORK_DISK.
 */
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <net/if.h>
#include <signal.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <termios.h>
#include <time.h>
#include <unistd.h>

#define HOME "/code-researcher"
#define WORK HOME "/work"
#define SPOOL HOME "/spool"
#define DISK_TRIES 600 /* a tenth of a second each */
#define KMEMLEAK "/sys/kernel/debug/kmemleak"
#define KMEMLEAK_MIN_AGE 5 /* seconds; kmemleak reports no younger object */
#define MAX_LEAKS 3
#define MAX_STACKS 4
#define MAX_FRAMES 12
#define BEAT 1000 /* ms */

static const char *token;
static long patience;

/* A job with a ready mark writes to SPOOL, from which the agent passes its lines on. */
static const char *ready_mark;
static long ready_patience;
static FILE *spool;
static bool is_ready;

static bool put(const char *path, const char *text)
{
	int fd = open(path, O_WRONLY | O_CLOEXEC);
	bool written = write(fd, text, strlen(text)) >= 0;
	close(fd);
	return written;
}

/* Opens the log anew each time, because the kernel limits the rate of each descriptor. */
static void log_line(const char *format, ...)
{
	char line[900] = "<0>";
	va_list args;
	va_start(args, format);
	vsnprintf(line + 3, sizeof line - 3, format, args);
	va_end(args);
	put("/dev/kmsg", line);
}

#define say(format, ...) log_line("%s " format "\n", token, ##__VA_ARGS__)

static _Noreturn void rest(void)
{
	while (getpid() == 1)
		pause();
	exit(0);
}

#define give_up(...) (say(__VA_ARGS__), rest())

static long now(void)
{
	struct timespec t;
	clock_gettime(CLOCK_MONOTONIC, &t);
	return t.tv_sec * 1000 + t.tv_nsec / 1000000;
}

/* Shows that our clock moves. On a busy host it may lag far behind the host's, which is no hang. */
static void beat(void)
{
	static long last;
	if (now() - last >= BEAT) {
		if (last)
			say("alive");
		last = now();
	}
}

static void pass_on_output(void)
{
	if (!spool)
		return;
	for (char line[1024]; fgets(line, sizeof line, spool);) {
		if (strstr(line, ready_mark))
			is_ready = true;
		fputs(line, stderr);
	}
	clearerr(spool);
}

static void start_interface(const char *name, const char *address)
{
	struct ifreq request = {0};
	int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	strncpy(request.ifr_name, name, IFNAMSIZ - 1);
	*(struct sockaddr_in *)&request.ifr_addr = (struct sockaddr_in){AF_INET, 0, {inet_addr(address)}};
	ioctl(fd, SIOCSIFADDR, &request);
	request.ifr_flags = IFF_UP | IFF_MULTICAST;
	ioctl(fd, SIOCSIFFLAGS, &request);
	close(fd);
}

/* syzkaller's programs open this video device by the name that a udev rule of syzbot's gives it. */
static void link_vim2m(void)
{
	glob_t found = {0};
	glob("/sys/class/video4linux/video*/name", 0, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		char name[32] = "", device[32];
		int fd = open(found.gl_pathv[i], O_RDONLY | O_CLOEXEC);
		if (read(fd, name, sizeof name - 1) > 0 && strcmp(name, "vim2m\n") == 0 &&
		    sscanf(found.gl_pathv[i], "/sys/class/video4linux/%31[^/]", device) == 1)
			symlink(device, "/dev/vim2m");
		close(fd);
	}
	globfree(&found);
}

static void install_busybox(void)
{
	if (access("/bin/busybox", X_OK))
		return;
	if (fork() == 0)
		_exit(execl("/bin/busybox", "/bin/busybox", "--install", "-s", "/bin", NULL));
	wait(NULL);
}

/* Does what a distribution's init would. Whatever the kernel lacks is skipped. */
static void boot(void)
{
	static const char *const mounts[][2] = {
		{"devtmpfs", "/dev"}, {"proc", "/proc"}, {"sysfs", "/sys"}, {"tmpfs", "/tmp"},
		{"devpts", "/dev/pts"}, {"tmpfs", "/dev/shm"}, {"debugfs", "/sys/kernel/debug"},
		{"tracefs", "/sys/kernel/tracing"}, {"securityfs", "/sys/kernel/security"},
		{"configfs", "/sys/kernel/config"}, {"fusectl", "/sys/fs/fuse/connections"},
		{"bpf", "/sys/fs/bpf"}, {"binfmt_misc", "/proc/sys/fs/binfmt_misc"},
		{"selinuxfs", "/sys/fs/selinux"}, {"smackfs", "/sys/fs/smackfs"}, {"pstore", "/sys/fs/pstore"},
	};
	for (size_t i = 0; i < sizeof mounts / sizeof *mounts; i++) {
		mkdir(mounts[i][1], 0755);
		mount(mounts[i][0], mounts[i][1], mounts[i][0], 0, NULL);
	}
	start_interface("lo", "127.0.0.1");
	start_interface("eth0", "10.0.2.15");
	link_vim2m();
	install_busybox();

	/* The job's output stays off the console, where it could pass for a report. */
	dup2(open("/dev/null", O_RDWR | O_CLOEXEC), 0);
	int fd = open(getenv("OUTPUT_PORT"), O_WRONLY | O_NOCTTY | O_CLOEXEC);
	dup2(fd < 0 ? 0 : fd, 1);
	dup2(1, 2);
}

/* The root is a ramfs, which has no extended attributes, fallocate, direct I/O or swap files. */
static void mount_work(void)
{
	const char *disk = getenv("WORK_DISK");
	if (!disk) {
		mount("tmpfs", WORK, "tmpfs", 0, NULL);
		return;
	}
	for (int tries = 0; access(disk, F_OK) && tries < DISK_TRIES; tries++)
		usleep(100000);
	if (mount(disk, WORK, "ext4", 0, "noinit_itable"))
		give_up("failed the disk %s cannot be mounted: %s", disk, strerror(errno));
}

/* Moves to an empty folder, since a program may fail at once on what its last run has left. */
static void enter_empty_folder(void)
{
	static char folder[64];
	static int count;
	if (rmdir(folder))
		snprintf(folder, sizeof folder, WORK "/%d", ++count);
	if (mkdir(folder, 0777) || chdir(folder))
		chdir(WORK);
}

static pid_t spawn(char **command)
{
	int errors[2], error;
	pid_t pid = pipe2(errors, O_CLOEXEC) ? -1 : fork();
	if (pid < 0)
		give_up("failed fork: %s", strerror(errno));
	if (pid == 0) {
		sigset_t none;
		sigemptyset(&none);
		sigprocmask(SIG_SETMASK, &none, NULL);
		setsid();
		put("/proc/self/oom_score_adj", "0");
		if (spool) {
			dup2(open(SPOOL, O_WRONLY | O_APPEND | O_CLOEXEC), 1);
			dup2(1, 2);
		}
		execv(command[0], command);
		_exit(write(errors[1], &errno, sizeof errno));
	}
	close(errors[1]);
	if (read(errors[0], &error, sizeof error) > 0)
		give_up("failed %s: %s", command[0], strerror(error));
	close(errors[0]);
	return pid;
}

/* Waits for pid, reaping orphans meanwhile. Returns its status as a shell would, or -1 at the deadline. */
static int await(pid_t pid, long deadline)
{
	sigset_t child;
	sigemptyset(&child);
	sigaddset(&child, SIGCHLD);
	for (;;) {
		beat();
		pass_on_output();
		int status;
		for (pid_t ended; (ended = waitpid(-1, &status, WNOHANG | __WALL)) > 0;)
			if (ended == pid)
				return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
		long left = deadline - now();
		if (left <= 0)
			return -1;
		left = left < BEAT ? left : BEAT;
		sigtimedwait(&child, NULL, &(struct timespec){left / 1000, left % 1000 * 1000000});
	}
}

struct task {
	int id, parent;
	char state;
	long switches;
};

static struct task read_task(int id)
{
	struct task task = {.id = id};
	char line[256];
	snprintf(line, sizeof line, "/proc/%d/status", id);
	FILE *status = fopen(line, "re");
	if (!status)
		return task;
	for (long n; fgets(line, sizeof line, status);) {
		sscanf(line, "State: %c", &task.state);
		sscanf(line, "PPid: %d", &task.parent);
		if (sscanf(line, "voluntary_ctxt_switches: %ld", &n) == 1)
			task.switches = n;
	}
	fclose(status);
	return task;
}

/* Reads the next thread of the job from a list of all threads. Returns false after the last. */
static bool next_of_job(const glob_t *threads, size_t *position, struct task *task)
{
	while (*position < threads->gl_pathc) {
		const char *path = threads->gl_pathv[*position];
		++*position;
		*task = read_task(atoi(strrchr(path, '/') + 1));
		int ancestor = task->parent;
		while (ancestor && ancestor != getpid())
			ancestor = read_task(ancestor).parent;
		if (ancestor)
			return true;
	}
	return false;
}

static glob_t list_threads(void)
{
	glob_t threads = {0};
	glob("/proc/[0-9]*/task/[0-9]*", GLOB_NOSORT, NULL, &threads);
	return threads;
}

/*
 * Sends a signal (0 for none) to every thread of the job. Returns a number that changes
 * whenever one of them starts, ends, wakes or is running.
 */
static long visit_job(int signal)
{
	long activity = 0;
	glob_t threads = list_threads();
	size_t position = 0;
	for (struct task task; next_of_job(&threads, &position, &task);) {
		activity += task.id + task.switches + (task.state == 'R' ? now() : 0);
		kill(task.id, signal);
	}
	globfree(&threads);
	return activity;
}

/* A kernel without CONFIG_STACKTRACE shows no stack. */
static void log_stack(int id)
{
	char line[256];
	snprintf(line, sizeof line, "/proc/%d/stack", id);
	FILE *stack = fopen(line, "re");
	if (!stack)
		return;
	for (int frames = 0; frames < MAX_FRAMES && fgets(line, sizeof line, stack); frames++)
		log_line("%s", line);
	fclose(stack);
}

/* Shows where a job that hangs has got to. It leaves out the tasks' names, which could pass for a report. */
static void log_tasks(void)
{
	glob_t threads = list_threads();
	size_t position = 0;
	struct task task;
	for (int shown = 0; shown < MAX_STACKS && next_of_job(&threads, &position, &task); shown++) {
		log_line("Task %d of the program, a child of %d, is in state %c\n", task.id, task.parent, task.state);
		log_stack(task.id);
	}
	globfree(&threads);
}

#define give_up_on_hang(...) (log_tasks(), give_up(__VA_ARGS__))

/* Reports whether the job goes on working, or has ended meanwhile. */
static bool job_is_active(void)
{
	long before = visit_job(0);
	for (long deadline = now() + patience; now() < deadline; await(0, now() + 50))
		if (waitpid(-1, NULL, WNOHANG | __WALL) != 0 || visit_job(0) != before)
			return true;
	return false;
}

/* Kills what is left of the job. A task that outlives SIGKILL is stuck in the kernel. */
static void end_job(void)
{
	for (long deadline = now() + patience; waitpid(-1, NULL, WNOHANG | __WALL) >= 0; await(0, now() + 20)) {
		if (now() > deadline)
			give_up_on_hang("stuck a task of the program cannot be killed");
		visit_job(SIGKILL);
	}
}

/* Waits until the job has printed its ready mark. */
static void await_ready(pid_t pid)
{
	for (long deadline = now() + ready_patience; !is_ready;) {
		int status = await(pid, now() + 100);
		if (status >= 0) {
			pass_on_output();
			tcdrain(1);
			give_up("failed it ended with exit status %d as it was starting", status);
		}
		if (now() > deadline)
			give_up("failed it was still starting after %ld seconds", ready_patience / 1000);
	}
	say("ready");
}

/* Runs the command, and then, unless once is enough, again and again until the duration is over. */
static void repeat(char **command, long duration, bool endless, bool once)
{
	long deadline = now() + duration;
	int runs = 0, status;
	do {
		bool must_end = ++runs == 1 && !endless;
		enter_empty_folder();
		pid_t pid = spawn(command);
		if (spool && !is_ready) {
			await_ready(pid);
			deadline = now() + duration;
		}
		status = await(pid, must_end ? deadline + patience : deadline);
		if (status < 0 && must_end)
			give_up_on_hang("overran");
		if (status >= 0 && runs == 1)
			say("exited %d", status);
	} while (!once && now() < deadline);
	if (status < 0 && !job_is_active())
		give_up_on_hang("stuck every task of the program is blocked");
	end_job();
	pass_on_output();
	say("ran %d", runs);
}

static void tell_kmemleak(const char *command)
{
	if (!put(KMEMLEAK, command))
		give_up("failed kmemleak refused \"%s\": %s", command, strerror(errno));
}

/* Returns the number of suspects. kmemleak suspects an object only if two scans find it unchanged. */
static int scan_for_leaks(bool print)
{
	tell_kmemleak("scan");
	FILE *report = fopen(KMEMLEAK, "re");
	if (!report)
		give_up("failed %s: %s", KMEMLEAK, strerror(errno));
	int leaks = 0;
	for (char line[512]; fgets(line, sizeof line, report);) {
		bool first = strncmp(line, "unreferenced object", 19) == 0;
		if (first && ++leaks > MAX_LEAKS)
			break;
		if (print && first)
			log_line("BUG: memory leak\n");
		if (print)
			log_line("%s", line);
	}
	fclose(report);
	return leaks;
}

static bool suspects_leaks(void)
{
	tell_kmemleak("scan");
	sleep(KMEMLEAK_MIN_AGE + 1);
	return scan_for_leaks(false) > 0;
}

static char **read_job(void)
{
	static char *words[1024];
	FILE *job = fopen(HOME "/job", "re");
	for (size_t i = 0, size = 0; job && i < 1023; i++, size = 0)
		if (getdelim(&words[i], &size, 0, job) < 0) {
			words[i] = NULL;
			fclose(job);
			unlink(HOME "/job");
			return words;
		}
	exit(1);
}

int main(void)
{
	if (getpid() == 1)
		boot();
	char **job = read_job();
	token = job[0];
	patience = atol(job[2]);
	bool leaks = atoi(job[5]);
	ready_mark = job[6];
	ready_patience = atol(job[7]);

	sigset_t blocked;
	sigemptyset(&blocked);
	sigaddset(&blocked, SIGCHLD);
	sigaddset(&blocked, SIGHUP); /* a reproducer may cut the network that SSH runs on */
	sigprocmask(SIG_BLOCK, &blocked, NULL);
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	put("/proc/self/oom_score_adj", "-1000");
	put("/proc/sys/kernel/printk", "7");
	/* Many of syzkaller's programs map their data at 0x20000000, which now and then would wipe a randomized heap. */
	put("/proc/sys/kernel/randomize_va_space", "1");
	setenv("PATH", "/usr/sbin:/usr/bin:/sbin:/bin", 1);
	setenv("CASE_DIR", HOME "/case", 1);
	mkdir(WORK, 0777);
	if (getpid() == 1)
		mount_work();
	if (chdir(WORK) || !read_task(getpid()).state)
		give_up("failed the guest has no writable root or no /proc");

	if (*ready_mark && !(spool = fopen(SPOOL, "w+e")))
		give_up("failed %s: %s", SPOOL, strerror(errno));
	if (leaks) {
		tell_kmemleak("scan=off");
		suspects_leaks();
		tell_kmemleak("clear"); /* what leaked during boot is not the job's doing */
	}
	say("booted");
	repeat(job + 8, atol(job[1]), atoi(job[3]), atoi(job[4]));
	if (leaks && suspects_leaks()) {
		sleep(1); /* a pointer that was only in transit is back in memory by now */
		scan_for_leaks(true);
	}
	tcdrain(1);
	say("done");
	rest();
}
