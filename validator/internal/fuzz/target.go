package fuzz

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/code-researcher/code-researcher/internal/image"
)

// Decoy is the input to give a command while stand-ins watch it. They know it by its content, under any name.
const Decoy = "an input that shows where the fuzz target reads its input\n"

// findTools sets a PATH on which the system's tools are found, whatever the command has made of its own.
const findTools = "PATH=/usr/bin:/bin:$PATH:" + image.LentPrograms

// standInScript takes a program's place. If it is given the decoy, it writes down how it was called: its folder, its
// name, the number of arguments, the arguments and the environment. It needs $work and $number to be set before it.
const standInScript = "\n" + findTools + `
is_decoy() { [ -f "$1" ] && cmp -s -- "$1" "$work/decoy"; }
given=
{
	printf '%s\0' "$PWD" "$0" "$#"
	for arg; do
		if is_decoy "$arg"; then
			given=yes arg=@@
		elif is_decoy "${arg#*=}"; then
			given=yes arg=${arg%%=*}=@@
		fi
		printf '%s\0' "$arg"
	done
	cat /proc/$$/environ
} >"$work/draft.$$"
if [ "$given" ] || cmp -s - "$work/decoy"; then
	mv "$work/draft.$$" "$work/call.$number"
fi
`

// Target is a program with the way in which a command calls it.
type Target struct {
	Program
	// dir is the working folder, and path finds the program from there.
	dir, path string
	// args have AFL++'s mark @@ for the input's path, unless the input comes on standard input.
	args []string
	env  []string
}

// Discover learns which of a build's programs a command gives its input to, and how. No parsing of the command could
// see through its scripts, so the programs are replaced with stand-ins, and run must then run it on the Decoy.
// That spoils the build. It reports false if none of the programs was given the input.
func Discover(work *Folder, build string, programs []Program, run func() error) (Target, bool, error) {
	if err := work.root.WriteFile("decoy", []byte(Decoy), 0o644); err != nil {
		return Target{}, false, err
	}
	if err := placeStandIns(work, build, programs); err != nil {
		return Target{}, false, err
	}
	if err := run(); err != nil {
		return Target{}, false, err
	}
	for number, program := range programs {
		record, _ := work.read("call." + strconv.Itoa(number)) // a program that was not called has none
		if target, ok := parseCall(program, string(record)); ok {
			return target, true, nil
		}
	}
	return Target{}, false, nil
}

func placeStandIns(work *Folder, build string, programs []Program) error {
	root, err := os.OpenRoot(build)
	if err != nil {
		return err
	}
	defer root.Close()
	quoted := "'" + strings.ReplaceAll(work.guest, "'", `'\''`) + "'"
	for number, program := range programs {
		if root.Remove(program.Name) != nil {
			continue // this build does not have it
		}
		script := fmt.Sprintf("#!/bin/sh\nwork=%s number=%d%s", quoted, number, standInScript)
		if err := root.WriteFile(program.Name, []byte(script), 0o755); err != nil {
			return err
		}
	}
	return nil
}

func parseCall(program Program, record string) (Target, bool) {
	fields := strings.Split(strings.TrimSuffix(record, "\x00"), "\x00")
	if len(fields) < 3 {
		return Target{}, false
	}
	rest := fields[3:]
	count, err := strconv.Atoi(fields[2])
	if err != nil || count < 0 || count > len(rest) {
		return Target{}, false
	}
	return Target{Program: program, dir: fields[0], path: fields[1], args: rest[:count], env: rest[count:]}, true
}

// command returns the arguments that run a program in the target's folder and environment, with more variables.
// Untrusted code chose the environment, so it must not be a sandbox.Command's Env, which bubblewrap gets too.
func (t Target) command(env, args []string) []string {
	enter := []string{"/bin/sh", "-c", findTools + ` mkdir -p "$0" && cd "$0" && exec "$@"`, t.dir}
	return slices.Concat([]string{"env", "-i"}, t.env, env, enter, args)
}

// options returns the variable that holds a sanitizer's options, with more after those that the command gives it.
func (t Target) options(name, more string) string {
	for _, pair := range t.env {
		if strings.HasPrefix(pair, name+"=") {
			return pair + ":" + more
		}
	}
	return name + "=" + more
}
