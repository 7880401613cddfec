static DEFINE_MUTEX(table_lock);
static LIST_HEAD(pending);
DEFINE_PER_CPU(struct stats, counters) = {
	.hits = 0,
};
DECLARE_PER_CPU(int, elsewhere);
static int limit __read_mostly = 4;

struct header {
	int length ____cacheline_aligned;
} __packed __aligned(4);

SYSCALL_DEFINE2(frob, int, fd, char __user *, buffer)
{
	return 0;
}

COMPAT_SYSCALL_DEFINE1(frob, int, fd)
{
	return 0;
}

BPF_CALL_1(bpf_frob, void *, context)
{
	return 0;
}

static void __init __printf(1, 2) locked(const char *format, ...)
	__acquires(&table_lock)
{
}
EXPORT_SYMBOL(locked);

static inline struct header *HEADER_OF(struct inode *inode)
{
	return 0;
}

TRACE_EVENT(frob_done,
	TP_fast_assign(entry->fd = fd;)
);

FLAG_OPS(Dirty, dirty)
subsys_initcall(locked)

int after_bare_calls(void)
{
	return 0;
}
