package doctor

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"

	"github.com/code-researcher/code-researcher/internal/sandbox"
)

// Docker's filter of system calls forbids namespaces, its AppArmor profile forbids mounts, and the files that it
// hides in /proc keep a sandbox from mounting a /proc of its own.
const containerCure = "in Docker, start the container with --security-opt seccomp=unconfined " +
	"--security-opt apparmor=unconfined --security-opt systempaths=unconfined. " +
	"If it is a throwaway one with no secrets, --no-sandbox does without"

// ban is a sign that the machine forbids what a sandbox needs: a file with some text in it.
type ban struct{ file, text, cause, cure string }

// bans are in the order in which they are looked for.
var bans = []ban{
	{"/proc/self/status", "Seccomp:\t2", "a filter of system calls is in force, and Docker's forbids user namespaces",
		containerCure},
	{"/proc/self/attr/current", "docker-default", "Docker's AppArmor profile forbids mounts", containerCure},
	{"/proc/self/mountinfo", " /proc/sys ", "parts of /proc are covered, as Docker covers them", containerCure},
	{"/proc/sys/kernel/apparmor_restrict_unprivileged_userns", "1", "AppArmor restricts user namespaces",
		"give bwrap a profile that allows userns, or run sysctl kernel.apparmor_restrict_unprivileged_userns=0"},
	{"/proc/sys/kernel/unprivileged_userns_clone", "0", "user namespaces are turned off",
		"run sysctl kernel.unprivileged_userns_clone=1"},
}

func (b ban) holds() bool {
	content, err := os.ReadFile(b.file)
	return err == nil && strings.Contains(string(content), b.text)
}

func trySandbox(ctx context.Context) (string, error) {
	failure := sandbox.Check(ctx)
	if _, err := exec.LookPath("bwrap"); failure == nil || err != nil {
		return "bubblewrap runs a command", failure
	}
	for _, b := range bans {
		if b.holds() {
			words, _, _ := strings.Cut(failure.Error(), "; ")
			return "", fmt.Errorf("%s (%s); %s", b.cause, asCause(words), b.cure)
		}
	}
	return "", failure
}

const addressesCure = "older sanitizers may crash at random on a recent kernel. " +
	"In Docker, start the container with --security-opt seccomp=unconfined, " +
	"or run sysctl vm.mmap_rnd_bits=28 on its host"

// fixesAddresses tries what every sandboxed command does, and silently goes without if it may not.
func fixesAddresses(box sandbox.Box) tryFunc {
	return func(ctx context.Context) (string, error) {
		_, err := run(ctx, box, "/", "setarch", "-R", "true")
		return "setarch -R turns address randomisation off", err
	}
}
