#!/usr/bin/env bash
# Records user/*.txt by crashing the programs in programs/. Needs gcc, g++, clang, clang++ and llvm-symbolizer.
# Afterwards run `go test ./internal/crash -update` and read the diff.
set -euo pipefail
here=$(dirname "$(realpath "$0")")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cp -r "$here/programs" "$scratch/src"
cd "$scratch"
export ASAN_OPTIONS=handle_abort=1 UBSAN_OPTIONS=print_stacktrace=1:halt_on_error=1 LC_ALL=C

build() { "${@:2}" -g -w -pthread -o "$1"; }

# record NAME COMMAND: the shell's own notice of a fatal signal is part of the log.
record() {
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
