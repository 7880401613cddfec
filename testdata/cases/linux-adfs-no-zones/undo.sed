# Drops the check on the number of zones from the boot block.
/^static int adfs_validate_bblk/,/^}/{
/nzones/,+2d
}
