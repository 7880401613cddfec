#!/usr/bin/env bash
# Records user/*.txt by crashing the programs in programs/, or only the samples whose names match the pattern in $1.
# Needs gcc, g++, clang, clang++, llvm-symbolizer, valgrind, gdb and lldb.
# Afterwards run `go test ./internal/crash -update` and read the diff.
set -euo pipefail
here=$(dirname "$(realpath "$0")")
wanted=${1:-.}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cp -r "$here/programs" "$scratch/src"
cd "$scratch"
export ASAN_OPTIONS=handle_abort=1 UBSAN_OPTIONS=print_stacktrace=1:halt_on_error=1 LC_ALL=C

build() { "${@:2}" -g -w -pthread -o "$1"; }

# record NAME COMMAND: the shell's own notice of a fatal signal is part of the log.
record() {
	[[ $1 =~ $wanted ]] || return 0
	{
		printf 'origin: recorded from %s\n\n' "$2"
		bash -c "$2; true" 2>&1 | sed "s|$scratch|/build/demo|g"
	} >"$here/user/$1.txt"
}

for cc in gcc clang; do
	build $cc-asan $cc -fsanitize=address src/bugs.c
	build $cc-ubsan $cc -fsanitize=undefined src/bugs.c
	build $cc-tsan $cc -fsanitize=thread src/bugs.c
	for bug in heap_overflow copy_overflow use_after_free double_free null_write check_depth recursion leak_both; do
		record "$cc-asan-${bug//_/-}" "./$cc-asan $bug"
	done
	record $cc-ubsan-signed-overflow "./$cc-ubsan signed_overflow"
	record $cc-ubsan-null-write "./$cc-ubsan null_write"
	record $cc-tsan-race "setarch -R ./$cc-tsan race"
done
for bug in global_overflow stack_overrun null_call divide give_up huge_allocation leak_one chatter; do
	record "gcc-asan-${bug//_/-}" "./gcc-asan $bug"
done
record gcc-ubsan-shift-no-stack "UBSAN_OPTIONS= ./gcc-ubsan shift"
record clang-ubsan-shift "./clang-ubsan shift"
record clang-tsan-lock-order "setarch -R ./clang-tsan lock_order"
record clang-asan-unsymbolized "ASAN_OPTIONS=symbolize=0 ./clang-asan heap_overflow"
record gcc-asan-cannot-start "ulimit -v 500000; ./gcc-asan heap_overflow"

build clang-msan clang -fsanitize=memory -fsanitize-memory-track-origins src/bugs.c
record clang-msan-uninitialized "setarch -R ./clang-msan uninitialized"

build plain gcc src/bugs.c
for bug in null_write check_depth double_free; do
	record "plain-${bug//_/-}" "./plain $bug"
done

for cxx in g++ clang++; do
	name=${cxx//+/x}
	build $name-asan $cxx -fsanitize=address src/shapes.cc
	for bug in index throw assert mismatch; do
		record "$name-asan-$bug" "./$name-asan $bug"
	done
done

build fuzzer clang -fsanitize=address,fuzzer src/target.c
for input in read spin grab abort exit; do
	echo $input >$input
	record libfuzzer-$input "ASAN_OPTIONS= ./fuzzer -timeout=1 $input"
done

for cc in gcc clang; do
	build $cc-library $cc -fsanitize=address -fno-builtin src/library.c
	for bug in read_number read_count scan_word find_word compare_keys sort_ranks; do
		record "$cc-asan-${bug//_/-}" "./$cc-library $bug"
	done
done
clang -w -fsanitize=address src/library.c -o clang-bare-library
record clang-asan-compare-keys-no-lines "./clang-bare-library compare_keys"

gcc -w -fsanitize=address src/bugs.c -o gcc-bare
record gcc-asan-check-depth-no-lines "./gcc-bare check_depth"
record gcc-asan-check-depth-no-message "./gcc-asan check_depth 2>&1 | grep -v Assertion"
for cxx in g++ clang++; do
	name=${cxx//+/x}
	build $name-checks $cxx -fsanitize=address -D_GLIBCXX_ASSERTIONS src/checks.cc
	build $name-plain-checks $cxx -D_GLIBCXX_ASSERTIONS src/checks.cc
done
for bug in template lambda bounds; do
	record clangxx-asan-assert-in-$bug "./clangxx-checks $bug"
	record plain-assert-in-$bug "./gxx-plain-checks $bug"
done

build library gcc -fno-builtin src/library.c
build shapes g++ src/shapes.cc
for bug in heap_overflow use_after_free double_free null_write null_call divide uninitialized recursion leak_both; do
	record "valgrind-${bug//_/-}" "valgrind -q --leak-check=full --track-origins=yes ./plain $bug"
done
for bug in read_number print_name send_reply send_unset shift_left free_middle sort_ranks workers; do
	record "valgrind-${bug//_/-}" "valgrind -q ./library $bug >/dev/null"
done
record valgrind-check-depth "valgrind ./plain check_depth"
record valgrind-leak-one "valgrind --leak-check=full --time-stamp=yes ./plain leak_one"
record valgrind-mismatch "valgrind -q ./shapes mismatch"
record valgrind-clean "valgrind ./plain nothing"
record valgrind-summary-only "valgrind ./plain leak_one"
record valgrind-reachable "valgrind --leak-check=full --show-leak-kinds=all ./library keep_whole"
record valgrind-possibly-lost "valgrind --leak-check=full ./library keep_middle"

gdb="gdb -q -nx -batch"
record gdb-workers "$gdb -ex run -ex 'thread apply all bt' --args ./library workers"
record gdb-workers-switched "$gdb -ex run -ex 'thread 2' -ex bt -ex 'thread 3' -ex bt --args ./library workers"
$gdb -ex run -ex 'gcore workers.core' --args ./library workers >/dev/null 2>&1
record gdb-workers-core "$gdb -ex 'thread apply all bt' ./library workers.core"
record gdb-double-free "$gdb -ex run -ex 'bt full' -ex 'frame 2' --args ./plain double_free"
record gdb-check-depth "$gdb -ex run -ex bt --args ./plain check_depth"
record gdb-recursion "$gdb -ex run -ex 'bt 90' --args ./plain recursion"
record gdb-null-write "$gdb -ex run --args ./plain null_write"
lldb="lldb --no-lldbinit --script-language none --batch -o run"
record lldb-workers "$lldb -o 'bt all' -k 'bt all' -k quit -- ./library workers"
record lldb-check-depth "$lldb -k bt -k quit -- ./plain check_depth"
record lldb-throw "$lldb -k bt -k quit -- ./shapes throw"
