#!/usr/bin/env bash
# build-kernel.sh LINUX_SOURCE SCRATCH
# Builds a small Linux 6.1 with LKDTM and programs/kernel/faults.c, for record-kernel.sh. The source is not written to.
set -euo pipefail
programs=$(dirname "$(realpath "$0")")/programs/kernel
source=$(realpath "$1") scratch=$(realpath -m "$2")
tree=$scratch/linux
if [[ ! -d $tree ]]; then
	mkdir -p "$tree"
	cp -as "$source"/* "$tree"
	ln -s "$programs/faults.c" "$tree/drivers/misc"
	cp --remove-destination "$source/drivers/misc/Makefile" "$tree/drivers/misc"
	printf 'obj-y += faults.o\nUBSAN_SANITIZE_faults.o := y\n' >>"$tree/drivers/misc/Makefile"
fi
export KBUILD_BUILD_USER=test KBUILD_BUILD_HOST=test
build=(make -s -C "$tree" O="$scratch/kasan")
"${build[@]}" tinyconfig
cat "$programs/base.config" "$programs/kasan.config" >>"$scratch/kasan/.config"
"${build[@]}" olddefconfig
"${build[@]}" -j"$(nproc)" bzImage
