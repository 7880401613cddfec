package crash

// A kernelKind is one way in which the kernel reports a bug.
type kernelKind struct {
	keyword, pattern string
	// title is syzbot's, less the function; $1 stands for the pattern's group.
	title string
	class Class
}

// oops follows the name of a trap: its error code and the count of oopses. A user program's trap has neither.
const oops = `: [0-9a-f]{4,16} \[#\d+\]`

// The first kind that fits a line wins.
var kernelKinds = []kernelKind{
	{"KASAN", `BUG: KASAN: (?:double-free|invalid-free)`, "KASAN: invalid-free", BadAccess},
	{"KASAN", `BUG: KASAN: ([a-z-]+) (?:in|on)\b`, "KASAN: $1", BadAccess},
	{"KMSAN", `BUG: KMSAN: ([a-z-]+) in\b`, "KMSAN: $1", Uninitialized},
	{"KCSAN", `BUG: KCSAN: (data-race|assert: race) in\b`, "KCSAN: $1", Race},
	{"KFENCE", `BUG: KFENCE: ([a-z-]+|memory corruption|invalid \w+)(?: read| write)? in\b`, "KFENCE: $1", BadAccess},
	{"UBSAN", `UBSAN: Undefined behaviour in \S+:\d+`, "UBSAN: undefined-behaviour", Undefined},
	{"UBSAN", `UBSAN: (array-index-out-of-bounds|null-ptr-deref) in \S+:\d+`, "UBSAN: $1", BadAccess},
	{"UBSAN", `UBSAN: ([a-z-]+) in \S+:\d+`, "UBSAN: $1", Undefined},

	{"protection", `general protection fault(?:,[^:]*)?` + oops, "general protection fault", BadAccess},
	{"NULL", `(?:BUG: (?:unable to handle )?|Unable to handle )kernel NULL pointer dereference(?:,| at)`,
		"BUG: unable to handle kernel NULL pointer dereference", BadAccess},
	{"handle", `(?:BUG: u|U)nable to handle (?:page fault for|kernel paging request at)`,
		"BUG: unable to handle kernel paging request", BadAccess},
	{"BUG", `BUG: (?:\w+ )?stack guard page was hit at`, "BUG: stack guard page was hit", StackOverflow},
	{"PANIC", `PANIC: double fault,`, "PANIC: double fault", StackOverflow},
	{"[#", `(divide error|invalid opcode|int3)` + oops, "$1", Other},
	{"[#", `stack segment` + oops, "stack segment fault", BadAccess},
	{"[#", `Internal error: .*: [0-9a-f]{1,16} \[#\d+\]`, "Internal error", Other},

	{"list_debug", `(?:kernel BUG at|WARNING:(?: CPU: \d+ PID: \d+ at)?) \S*lib/list_debug\.c:\d+`,
		"BUG: corrupted list", BadAccess},
	{"BUG", `kernel BUG at \S*mm/usercopy\.c:\d+`, "BUG: bad usercopy", BadAccess},
	{"BUG", `[Kk]ernel BUG at (?:\S+:\d+!|\S+ \[verbose)`, "kernel BUG", Abort},
	{"rust_kernel", `rust_kernel: panicked`, "rust_kernel: panicked", Abort},
	// The allocator's own checks name the cache, and then what they found.
	{"BUG", `BUG [\w-]+ \((?:Not tainted|Tainted:[^)]*)\): (.+)`, "BUG: $1", BadAccess},
	// OpenZFS has its own assertions, which stop only the thread.
	{"PANIC", `PANIC at \S+:\d+:\w+\(\)`, "SPL PANIC", Abort},
	{"PANIC", `PANIC: zfs: `, "SPL PANIC", Abort},
	{"refcount.c", warningAt(`lib/refcount\.c`), "WARNING: refcount bug", Warning},
	{"debugobjects.c", warningAt(`lib/debugobjects\.c`), "WARNING: ODEBUG bug", Warning},
	{"kobject.c", warningAt(`lib/kobject\.c`), "WARNING: kobject bug", Warning},
	{"lockdep.c", warningAt(`kernel/locking/lockdep\.c`), "WARNING: locking bug", Warning},
	{"slab_common.c", warningAt(`mm/slab_common\.c`) + ` _*kmalloc`, "WARNING: kmalloc bug", Warning},
	{"kvmalloc", warningAt(`mm/\w+\.c`) + ` _*kvmalloc`, "WARNING: kmalloc bug", Warning},
	{"PID:", `WARNING: CPU: \d+ PID: \d+ at`, "WARNING", Warning},
	{"CPU#", warningAt(`\.(?:[chS]|rs)`), "WARNING", Warning},

	{"possible", `(?:WARNING|INFO): possible (?:circular locking|recursive locking|irq lock inversion)`,
		"possible deadlock", Deadlock},
	{"-safe", `(?:WARNING|INFO): \w+-safe -> \w+-unsafe lock order`, "possible deadlock", Deadlock},
	{"inconsistent", `(?:WARNING|INFO): inconsistent lock state`, "inconsistent lock state", Deadlock},
	{"suspicious", `(?:WARNING|INFO): suspicious RCU usage`, "WARNING: suspicious RCU usage", Warning},
	{"balance", `WARNING: bad unlock balance`, "WARNING: bad unlock balance", Warning},
	{"held", `WARNING: (held lock freed|lock held when returning to user space)`, "WARNING: $1", Warning},
	{"Nested", `WARNING: Nested lock was not taken`, "WARNING: nested lock was not taken", Warning},
	{"held", `WARNING: \S+ still has locks held`, "WARNING: still has locks held", Warning},
	{"non-static", `INFO: trying to register non-static key`, "INFO: trying to register non-static key", Warning},
	{"BUG", `BUG: (sleeping function called from invalid context|scheduling while atomic` +
		`|Invalid wait context|Bad page \w+)`, "BUG: $1", Warning},
	{"BUG", `BUG: ((?:spinlock|rwlock) [a-z\s]+?) on CPU`, "BUG: $1", Deadlock},
	{"BUG", `BUG: (using \S+ in preemptible) \[`, "BUG: $1 code", Warning},
	{"BUG", `BUG: Dentry .* still in use`, "BUG: Dentry still in use", Warning},

	{"blocked", `INFO: task .*:\d+ blocked (?:in I/O wait )?for more than`, taskHung, Hang},
	{"can't", `INFO: task .*:\d+ can't die for more than`, "INFO: task can't die", Hang},
	{"rcu_", `INFO: rcu_\w+ (?:self-)?detected (?:expedited )?stalls? on`, "INFO: rcu detected stall", Hang},
	{"BUG", `BUG: soft lockup - `, "BUG: soft lockup", Hang},
	{"LOCKUP", `Watchdog detected hard LOCKUP on`, "BUG: hard lockup", Hang},
	{"unreferenced", `(?:BUG: memory leak\s+)?unreferenced object 0x[0-9a-f]+ \(size \d+\)`, "memory leak", Leak},
	{"panic", `Kernel panic - not syncing: stack-protector`, "kernel panic: stack is corrupted", BadAccess},
	{"panic", `Kernel panic - not syncing: corrupted stack end`, "kernel panic: corrupted stack end", StackOverflow},
}

// The titles of these kinds name no function, and their reports need no stack.
var placelessKinds = []kernelKind{
	{"BUG", `BUG: workqueue lockup - `, "BUG: workqueue lockup", Hang},
	{"unregister_netdevice", `unregister_netdevice: waiting for \S+ to become free\. Usage`,
		"unregister_netdevice: waiting for DEV to become free", Hang},
	{"VFS:", `VFS: Busy inodes after unmount of`, "VFS: Busy inodes after unmount", Warning},
	{"panic", `Kernel panic - not syncing: (Attempted to kill init!|.+)`, "kernel panic: $1", Other},
}

const taskHung = "INFO: task hung"

// warningAt matches a WARN in a file, in the spelling with the CPU first and in the newer one with the file first.
func warningAt(file string) string {
	return `WARNING: (?:CPU: \d+ PID: \d+ at \S*` + file + `:\d+|(?:\[.*\] )?\S*` + file + `:\d+ at)`
}
