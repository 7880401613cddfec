#!/bin/sh
# Formats a RAM disk as an empty ADFS disc of 1.5 MiB, mounts it and reads its root. Run it only inside a test VM.
# The disc has two zones, so that only its boot block leads to its map: one of one zone mounts without that block.
set -eu
disk=/dev/ram0

# poke OFFSET BYTE...
poke() {
	offset=$(($1))
	shift
	# shellcheck disable=SC2059 # the format is made of octal escapes
	printf "$(printf '\\%o' "$@")" | dd of=$disk bs=1 seek=$offset conv=notrunc 2>/dev/null
}

# read_as TYPE OFFSET LENGTH prints unsigned numbers of one byte (u1) or four (u4).
read_as() { od -An -v -t "$1" -j $(($2)) -N "$3" $disk; }

# None of this disc's sums carries, so plain addition gives them.
sum() { echo $(($(printf '%s+' "$@") 0)); }

fold() { echo $((($1 ^ $1 >> 8 ^ $1 >> 16 ^ $1 >> 24) & 255)); }

# Sectors of 2^10 bytes, ids of 15 bits, 2^7 bytes a map bit, two zones, the root in sector 4 of fragment 2, the size.
record='10 0 0 0 15 7 0 0 0 2 0 0 5 2 0 0 0 0 24 0'

# The map lies at the start of the second zone, a sector for each zone. The first has a cross check and the
# record. The second has fragment 2, which covers six sectors from the map on.
map=$((964 * 1024))
poke $map+3 255 $record
poke $map+1028 2 0 0 0 0 128
for zone in $map $((map + 1024)); do
	poke "$zone" "$(fold "$(sum $(read_as u4 "$zone" 72))")"
done

# The boot block.
poke 0xdc0 $record
poke 0xdff "$(sum $record)"

# The root directory: "Hugo" at both ends, itself as its parent, and a check byte.
root=$((map + 4096))
poke $root+1 72 117 103 111
poke $root+2010 5 2
poke $root+2043 72 117 103 111
check=0
for word in $(read_as u4 $root 4) $(read_as u1 $root+4 1) $(read_as u4 $root+2008 36); do
	check=$((word ^ (check >> 13 | check << 19) & 0xffffffff))
done
poke $root+2047 "$(fold $check)"

sync
mkdir -p /mnt
mount -t adfs -o ro $disk /mnt
ls -a /mnt
umount /mnt
