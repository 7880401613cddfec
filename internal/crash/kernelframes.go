package crash

import (
	"regexp"
)

var (
	// kernelRuntime holds the functions that fail on their callers' behalf, with any leading underscores.
	kernelRuntime = regexp.MustCompile(`^_*` + oneOf(
		// Detectors.
		`\w*(kasan|kmsan|kcsan|kfence|ubsan|kmemleak)\w* (hw)?asan_\w+ [mt]san_\w+ sanitizer_\w+ instrument_\w+
		check_\w*region\w* check_(\w+_object|object_size|copy_size) usercopy_\w+ fortify_\w+ stack_chk_fail
		debug_(print_)?object\w* debug_check_\w+ print_(report|address_\w+) (end|start)_report stack_trace_\w+
		\w*save_stack\w* arch_stack_walk \w*unwind_\w+ set_track\w* create_object poison_slab_object
		check_slab_allocation should_fail\w* (write|trace)_comp_data check_kcov_mode`,
		// Reporting and traps.
		`dump_(stack|backtrace)\w* show_(stack|regs|trace)\w* v?panic check_panic_on_warn warn
		warn_(slowpath|printk|alloc)\w* report_bug (handle|fixup)_bug die(_\w+)? oops_\w+ (asm_|do_)?exc_\w+
		(do_)?(error_trap|trap|invalid_op|general_protection) \w*page_fault\w* (asm_)?sysvec_\w+
		\w*apic_timer_interrupt nmi_\w+ bad_page \w*printk\w* v?sc?n?printf k?v?asprintf\w* string(_nocheck)?
		pointer dev_(err|warn|info|notice) spl_(panic|dumpstack|assert) v?cmn_err zfs_panic_recover
		rust_helper_BUG \w*rust_begin_unwind \w*core9panicking\w*
		print_trailer (slab|object)_(bug|err) check_(object|bytes_and_report)`,
		// Allocators.
		`(devm_)?k[v]?(m|z|c|re)alloc\w* (do_)?kmalloc\w* kv?free(_const|_sensitive)? kmem_cache_\w+
		kmem(dup|_alloc)\w* kstrn?dup\w* v[mz]alloc\w* vfree (do_)?slab_\w+ cache_(alloc|free)\w*
		(folio_)?alloc_(frozen_)?pages\w* get_free_pages\w* get_page_from_freelist (prep_new|free_unref)_page\w*
		post_alloc_hook free_pages\w* v?memdup_user\w* (pcpu_alloc|alloc_percpu)\w*`,
		// Locks, and waiting.
		`lock_(acquire|release|is_held|downgrade)\w* lockdep_\w+ (register_lock|look_up_lock)_class assign_lock_key
		mark_(lock\w*|usage|held_locks) valid(ate_chain|_state)
		check_(noncircular|prevs?_add|deadlock|irq_usage|wait_context) print_\w+_bug\w* print_bad_irq_dependency
		trace_(hard|soft)irqs_\w+ (do_|debug_)?(raw_)?(spin|read|write)_(un|try)?lock\w* (spin|rwlock)_(bug|dump)
		\w*queued_\w+lock\w* (rt_)?mutex_\w+ (down|up)(_(read|write|interruptible|killable|timeout|common)\w*)?
		rwsem_\w+ percpu_(down|up|rwsem)_\w+ might_(sleep|resched|fault|alloc)
		(preempt_|io_)?schedule(_(timeout|preempt|bug|debug|common|irq|thunk|notrace)\w*)? context_switch
		switch_to\w* cond_resched\w* (do_)?wait_for_(completion|common)\w* complete(_all)?
		(out_of_line_)?wait_on_bit\w* bit_wait\w* rcu_(read_\w+|is_watching) local_bh_\w+ preempt_count_\w+
		(check_preemption_disabled|debug_smp_processor_id)`,
		// Data structures and strings.
		`(arch_|raw_)?atomic(64|_long)?_\w+
		(arch_|generic_|const_|variable_)?(test|set|clear|change|test_and_\w+)_bit find_(first|next)\w*_bit
		refcount_\w+ kref_\w+ h?list_(add|del|move|splice|empty|replace)\w* rb_\w+ (read|write)_once_size
		mem(cpy|move|set|cmp|chr|scan)(_\w+)? str(n?len|[lns]?cpy|[ln]?cat|n?(case)?cmp|[nr]?chr|str|sep)
		sized_strscpy pi_(mem|str)\w+ (raw_|arch_|arm_|asm_)?(copy_(from|to|in|tofrom)_(user|iter)|clear_user)\w*
		copy_user_\w+ rep_(movs|stos)_alternative copy(in|out)
		(get|put)_user\w* strncpy_from_user crc(16|32)\w* io(read|write)\d+ (in|out)[bwl]`,
		// Objects' life cycles.
		`(try_to_)?del_timer\w* timer_(delete|shutdown)\w* (mod|add)_timer (cancel|flush|queue)_(delayed_)?work\w*
		(destroy|drain)_workqueue kobject_\w+ (get|put)_device device_(add|del|unregister)
		sysfs_(remove|create|warn)_\w+ kernfs_remove\w* iput dput fast_dput
		usb_(submit_urb|kill_urb|start_wait_urb|(bulk|control|interrupt)_msg)`,
	) + `$`)
	// dispatcher holds the functions that run unrelated pieces of work.
	dispatcher = regexp.MustCompile(`^` + oneOf(
		// System calls.
		`do_syscall_\w+ \w+_sys_call invoke_syscall`,
		// Deferred work.
		`process_(one_work|scheduled_works) kthread __do_softirq handle_softirqs call_timer_fn __hrtimer_run_queues
		tasklet_action\w* __napi_poll net_rx_action task_work_run do_one_initcall`,
		// Operations on files and sockets.
		`(vfs|proc_reg|full_proxy)_(unlocked_)?(ioctl|read|write) do_vfs_ioctl _*(x64|se|do)_sys_ioctl
		_*sock_(send|recv)msg\w* _+sys_sendmsg`,
	) + `(\.|$)`)
	// A task that hangs on one of these is held up by another, whoever its caller is.
	sharedWait    = regexp.MustCompile(`^(rtnl_lock|synchronize_s?rcu)`)
	stallDetector = regexp.MustCompile(`^(rcu_sched_clock_irq|rcu_check_callbacks|watchdog_timer_fn)`)
	timerEntry    = regexp.MustCompile(`^((asm_sysvec_)?apic_timer_interrupt|el1(h_64)?_irq|__irq_svc)$`)
	// interruptCode holds the way from a trap to the timer's tick, for traces in which no timerEntry marks its start.
	interruptCode = regexp.MustCompile(`^_*` + oneOf(`update_process_times tick_\w+ hrtimer_\w+ run_hrtimer
		\w*timer_(interrupt|handler)\w* (generic_)?handle_\w*irq\w* \w+_(intc|handle)_irq call_on_irq_stack
		do_(irq|IRQ) (ret_from|handle)_exception decrementer_common\w* (do_)?ext_(irq|int_handler)`) + `(\.|$)`)

	// coreFile holds the code that is on many stacks and is seldom the cause.
	coreFile = anyOf(
		`\.h$`,
		`^lib/`,
		`^arch/\w+/(lib|mm|entry)/`,
		`^arch/\w+/kernel/(traps|dumpstack|unwind|stacktrace|apic/|irq|entry|syscall\.c)`,
		`^mm/(kasan|kmsan|kfence)/`,
		`^mm/(sl[aou]b\w*|page_alloc|vmalloc|percpu|mempool|mempolicy)\.c`,
		`^mm/(util|memory|filemap|truncate|usercopy|kmemleak)\.c`,
		`^kernel/(rcu|locking|sched|printk|kcsan|entry)/`,
		`^kernel/(panic|softirq|kthread|workqueue|kcov|stacktrace|time/timer)\.c`,
		`^net/core/(dev|sock|skbuff)\.c`,
		`^fs/proc/generic\.c`,
		`^drivers/usb/core/urb\.c`,
	)
)
