package vm

import (
	"context"
	_ "embed"
	"io"
	"strconv"
	"strings"
)

// AgentSource is the C program that runs jobs in a guest. It must be linked statically.
//
//go:embed guest/agent.c
var AgentSource []byte

const agentPath = Home + "/agent"

// agentFiles returns the agent and its job file, in the format that guest/agent.c describes.
func agentFiles(agent []byte, job Job, token string) []File {
	digits := map[bool]string{false: "0", true: "1"}
	words := []string{
		token,
		strconv.FormatInt(job.Duration.Milliseconds(), 10),
		strconv.FormatInt(job.Grace.Milliseconds(), 10),
		digits[job.Endless],
		digits[job.Once],
		digits[job.Leaks],
		job.ReadyMark,
		strconv.FormatInt(job.ReadyWithin.Milliseconds(), 10),
	}
	jobFile := strings.Join(append(words, job.Args...), "\x00") + "\x00"
	return []File{{Path: agentPath, Data: agent}, {Path: Home + "/job", Data: []byte(jobFile)}}
}

// root is a guest's root file system, and the way in which the agent gets started on it.
type root interface {
	// args returns QEMU's arguments and the kernel's.
	args() (devices []string, cmdline string)
	// start has the agent started in the background, once QEMU is up.
	// It sends the error of each failed try to startErrors.
	start(ctx context.Context, output io.Writer, startErrors chan<- error)
	// drain waits until output holds all that a job with this ending printed.
	drain(ending Ending)
	close()
}

func (m Machine) newRoot(ctx context.Context, files []File) (root, error) {
	if m.Image != "" {
		return newDisk(m.Image, m.SSHKey, files)
	}
	return newInitramfs(ctx, m, files)
}
