// Package syz reads syzkaller's programs, and the C programs that it makes of them.
package syz

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// Options say how a program was run when it crashed.
type Options struct {
	Threaded, Collide bool
	Procs             int
	Sandbox           string
	SandboxArg        int `json:"sandbox_arg"`
	// Old programs name the call to fail here. Newer ones mark the call itself.
	Fault     bool
	FaultCall int `json:"fault_call"`
	FaultNth  int `json:"fault_nth"`
}

var optionsLine = regexp.MustCompile(`(?m)^\x{feff}?#\s*(\{.*\})\s*$`)

// HasOptions reports whether a program has the comment with its options.
func HasOptions(program []byte) bool { return optionsLine.Match(program) }

// ReadOptions reads that comment. It is JSON on the dashboard, and pairs such as "Procs:4" in a manager's folder.
func ReadOptions(program []byte) Options {
	line := optionsLine.FindSubmatch(program)
	if line == nil {
		return Options{Threaded: true}
	}
	var options Options
	if json.Unmarshal(line[1], &options) == nil {
		return options
	}
	pairs := map[string]string{}
	for pair := range strings.FieldsSeq(strings.NewReplacer("{", " ", "}", " ").Replace(string(line[1]))) {
		name, value, _ := strings.Cut(pair, ":")
		pairs[name] = value
	}
	number := func(name string) int {
		n, _ := strconv.Atoi(pairs[name]) // one that is left out is zero
		return n
	}
	return Options{
		Threaded: pairs["Threaded"] != "false", Collide: pairs["Collide"] == "true",
		Procs: number("Procs"), Sandbox: pairs["Sandbox"], SandboxArg: number("SandboxArg"),
		Fault: pairs["Fault"] == "true", FaultCall: number("FaultCall"), FaultNth: number("FaultNth"),
	}
}

// Flags returns the options as syz-execprog takes them. Those that only some of its versions know are left out
// unless they are needed.
func (o Options) Flags() []string {
	flags := []string{
		"-sandbox=" + cmp.Or(o.Sandbox, "none"),
		fmt.Sprintf("-procs=%d", max(1, o.Procs)),
		fmt.Sprintf("-threaded=%t", o.Threaded),
	}
	if o.Collide {
		flags = append(flags, "-collide=true")
	}
	if o.SandboxArg != 0 {
		flags = append(flags, fmt.Sprintf("-sandbox_arg=%d", o.SandboxArg))
	}
	if o.Fault && o.FaultCall >= 0 {
		flags = append(flags, fmt.Sprintf("-fault_call=%d", o.FaultCall), fmt.Sprintf("-fault_nth=%d", o.FaultNth))
	}
	return flags
}
