package vm

import (
	"bytes"
	"cmp"
	"context"
	"debug/elf"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"

	"github.com/code-researcher/code-researcher/internal/fault"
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

// Busybox returns the host's busybox as a guest's /bin.
func Busybox(ctx context.Context) ([]File, error) {
	path, err := exec.LookPath("busybox")
	if err != nil || !isStatic(path) {
		return nil, fault.Setup("the guest needs a shell, and there is no statically linked busybox; " +
			"install busybox-static, or give kernel.image")
	}
	program, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	applets, err := exec.CommandContext(ctx, path, "--list").Output()
	if err != nil {
		return nil, fmt.Errorf("list the commands of busybox: %w", err)
	}
	files := []File{{Path: "/bin/busybox", Data: program}}
	for applet := range strings.FieldsSeq(string(applets)) {
		if applet != "busybox" {
			files = append(files, File{Path: "/bin/" + applet, Link: "busybox"})
		}
	}
	return files, nil
}

func isStatic(path string) bool {
	program, err := elf.Open(path)
	if err != nil {
		return false
	}
	defer program.Close()
	return !slices.ContainsFunc(program.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP })
}

var (
	// syzOptions finds the line of options that syzbot puts above a program.
	syzOptions = regexp.MustCompile(`(?m)^#\s*(\{.*\})\s*$`)
	// syzProgress is the line that syz-execprog prints every few seconds, once it has run a program.
	syzProgress = regexp.MustCompile(`executed programs: [1-9]`)
)

// SyzJob returns a job in which syzkaller's two programs run a .syz program for ever.
func SyzJob(program, execprog, executor []byte) Job {
	program = bytes.ReplaceAll(bytes.TrimPrefix(program, []byte("\ufeff")), []byte("\r\n"), []byte("\n"))
	var options struct {
		Procs   int
		Sandbox string
	}
	if line := syzOptions.FindSubmatch(program); line != nil {
		_ = json.Unmarshal(line[1], &options) // the oldest programs have another format, and get the defaults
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
		Args: []string{
			execprogPath, "-executor=" + executorPath, "-arch=amd64", "-sandbox=" + cmp.Or(options.Sandbox, "none"),
			fmt.Sprintf("-procs=%d", max(1, options.Procs)), "-repeat=0", "-threaded=true", programPath,
		},
		Endless: true,
		Proof:   syzProgress,
	}
}
