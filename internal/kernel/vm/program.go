package vm

import (
	"bytes"
	"debug/elf"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"time"

	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/kernel/arch"
	"github.com/code-researcher/code-researcher/internal/kernel/syz"
)

var (
	commentOrString = regexp.MustCompile(`(?s)/\*.*?\*/|//[^\n]*|'(?:\\.|[^'\\\n])'|"(?:\\.|[^"\\\n])*"`)
	endlessLoop     = regexp.MustCompile(`\bfor\s*\([^;{}]*;\s*;|\bwhile\s*\(\s*(1|true)\s*\)|` +
		`\bsleep\s*\(\s*\d{4,}\s*\)`)
	startsPrograms = regexp.MustCompile(`\b(system|popen|exec[lv]p?e?)\s*\(`)
)

// MayRunForEver reports whether a C program has a loop without a condition, or sleeps for hours.
func MayRunForEver(source []byte) bool {
	return endlessLoop.Match(commentOrString.ReplaceAll(source, nil))
}

// StartsPrograms reports whether a C program runs other programs, and so needs Busybox in an initramfs.
func StartsPrograms(source []byte) bool {
	return startsPrograms.Match(commentOrString.ReplaceAll(source, nil))
}

// Busybox returns the file from which the agent makes a guest's /bin. With no path, it takes the host's own.
func Busybox(a arch.Arch, path string) (File, error) {
	if path == "" {
		path, _ = exec.LookPath("busybox") // with none, the check below fails
	}
	if !runsAlone(a, path) {
		cure := "install busybox-static, or give kernel.image"
		if a.IsForeign() {
			cure = "give the program from Debian's busybox-static:" + a.Name + " as kernel.busybox"
		}
		return File{}, fault.Setup("the guest needs a shell, and there is no statically linked busybox for %s; %s",
			a.Name, cure)
	}
	program, err := os.ReadFile(path)
	return File{Path: "/bin/busybox", Data: program}, err
}

// runsAlone reports whether a file is a program for an architecture that needs no libraries.
func runsAlone(a arch.Arch, path string) bool {
	program, err := elf.Open(path)
	if err != nil {
		return false
	}
	defer program.Close()
	isDynamic := slices.ContainsFunc(program.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP })
	return program.Machine == a.ELF && !isDynamic
}

const (
	// syzCount begins the line that syz-execprog prints before its first program, and then every few seconds.
	syzCount = "executed programs: "
	// syzStart is the time that it gets to load its descriptions and to try the kernel's features.
	syzStart = 2 * time.Minute
)

var syzProgress = regexp.MustCompile(syzCount + `[1-9]`)

// SyzJob returns a job in which syzkaller's two programs run a .syz program for ever.
// target is syzkaller's name for the program's architecture.
func SyzJob(program, execprog, executor []byte, target string, accel Accel) Job {
	program = bytes.ReplaceAll(bytes.TrimPrefix(program, []byte("\ufeff")), []byte("\r\n"), []byte("\n"))
	flags := syz.ReadOptions(program).Flags()
	if accel == Emulation {
		flags = append(flags, "-slowdown=10")
	}
	const (
		execprogPath = Home + "/syz-execprog"
		executorPath = Home + "/syz-executor"
		programPath  = Home + "/repro.syz"
	)
	return Job{
		Files: []File{
			{Path: execprogPath, Data: execprog},
			{Path: executorPath, Data: executor},
			{Path: programPath, Data: program},
		},
		Args: slices.Concat(
			[]string{execprogPath, "-executor=" + executorPath, "-arch=" + target, "-repeat=0"},
			flags, []string{programPath}),
		Endless:   true,
		ReadyMark: syzCount, ReadyWithin: Stretch(accel.Scale(syzStart)),
		Proof: syzProgress,
	}
}
