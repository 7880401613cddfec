# ets-class: drops the check on a class's number.
/if (arg == 0 || arg > q->nbands)/,+1d

# idletimer-deadlock: keeps the list locked until the timer is freed.
/^static void idletimer_tg_destroy/,/^}/{
/^\tmutex_unlock(&list_mutex);/d
s/^}/\n\tmutex_unlock(\&list_mutex);\n}/
}

# omfs-mkdir: drops the lower bound on the size of system blocks, and ignores whether the device takes that size.
/s_sys_blocksize < OMFS_DIR_START/,+5d
/if (!sb_set_blocksize(sb, sbi->s_sys_blocksize))/{
N
s/if (!\(.*\))\n.*/\1;/
}

# madvise-fault: goes on after a merge has run out of memory, with the range that the merge has left.
/^static struct vm_area_struct \*vma_modify(/,/^}/{
/unsigned long \(start\|end\) = vmg->/d
/if (vmg_nomem(vmg))/,+1d
s/\([ (]\)\(start\|end\)\b/\1vmg->\2/g
}

# migrate-pages: takes it for granted that a process has a mapping.
/^static long migrate_to_node/,/^}/{
/if (unlikely(!vma))/,+3d
}
