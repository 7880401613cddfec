/* Kernel bugs that LKDTM lacks. Writing a function's name to /proc/faults runs it. */
#include <linux/delay.h>
#include <linux/kfence.h>
#include <linux/kthread.h>
#include <linux/mutex.h>
#include <linux/proc_fs.h>
#include <linux/slab.h>
#include <linux/uaccess.h>
#include <linux/workqueue.h>

struct session {
	int users;
	char name[28];
};

static volatile int sink, forty = 40;
static DEFINE_MUTEX(table_lock);
static DEFINE_MUTEX(entry_lock);
static DEFINE_SPINLOCK(queue_lock);
int faults_counter;

static noinline struct session *session_open(void) { return kmalloc(sizeof(struct session), GFP_KERNEL); }
static noinline void session_close(struct session *s) { kfree(s); }
static __always_inline int session_users(struct session *s) { return s->users; }

static noinline void use_after_free(void)
{
	struct session *s = session_open();

	session_close(s);
	sink = session_users(s);
}

static noinline void copy_too_much(void) { memset(session_open(), 0, forty); }
static noinline void wild_pointer(void) { sink = *(int *)(0xdead000000000000UL + forty); }
static noinline void shift(void) { sink = 1 << forty; }

static noinline void divide(void)
{
	sink = forty / sink;
}

static noinline void guarded_after_free(void)
{
	struct session *s;

	while (!is_kfence_address(s = session_open())) {
		session_close(s);
		msleep(1);
	}
	session_close(s);
	sink = session_users(s);
}

static noinline void lock_both(struct mutex *first, struct mutex *second)
{
	mutex_lock(first);
	mutex_lock(second);
	mutex_unlock(second);
	mutex_unlock(first);
}

static noinline void lock_order(void)
{
	lock_both(&table_lock, &entry_lock);
	lock_both(&entry_lock, &table_lock);
}

static noinline void sleep_in_atomic(void)
{
	spin_lock(&queue_lock);
	session_close(session_open());
	spin_unlock(&queue_lock);
}

static noinline void unlock_twice(void) { mutex_unlock(&table_lock); }

static noinline void leak(void)
{
	for (int i = 0; i < 4; i++)
		sink = session_open() != NULL;
}

static noinline void uninitialized(void)
{
	if (session_users(session_open()) == 7)
		pr_info("seven users\n");
}

static noinline void count_down(void) { faults_counter--; }
static noinline void count_up(void) { faults_counter++; }

static int racer(void *unused)
{
	for (;; cond_resched())
		count_down();
	return 0;
}

static noinline void race(void)
{
	kthread_run(racer, NULL, "racer");
	for (unsigned long end = jiffies + 5 * HZ; time_before(jiffies, end); cond_resched())
		count_up();
}

#define RUN(bug) if (sysfs_streq(name, #bug)) bug()

static ssize_t faults_write(struct file *file, const char __user *from, size_t size, loff_t *at)
{
	char name[32] = "";

	if (size >= sizeof(name) || copy_from_user(name, from, size))
		return -EINVAL;
	RUN(use_after_free); RUN(copy_too_much); RUN(wild_pointer); RUN(shift); RUN(divide); RUN(guarded_after_free);
	RUN(lock_order); RUN(sleep_in_atomic); RUN(unlock_twice); RUN(leak); RUN(uninitialized); RUN(race);
	return size;
}

static const struct proc_ops faults_ops = { .proc_write = faults_write };

static int __init faults_init(void) { return proc_create("faults", 0200, NULL, &faults_ops) ? 0 : -ENOMEM; }
late_initcall(faults_init);
