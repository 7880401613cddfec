package sandbox

import (
	"cmp"
	"os"
	"os/exec"
	"slices"
	"strconv"
)

var (
	systemPaths = []string{
		"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/etc/alternatives",
		"/etc/ld.so.cache", "/etc/ld.so.conf", "/etc/ld.so.conf.d", "/etc/passwd", "/etc/group", "/etc/os-release",
		"/etc/services", "/etc/protocols",
	}
	networkPaths = []string{
		"/etc/resolv.conf", hostsPath, "/etc/nsswitch.conf",
		"/etc/ssl/certs", "/etc/pki/tls/certs", "/etc/pki/ca-trust",
	}
)

const (
	hostsPath = "/etc/hosts"
	// loopbackHosts is the hosts file of a sandbox with no network. Test suites talk to their own servers by name.
	loopbackHosts = "127.0.0.1 localhost localhost.localdomain\n::1 localhost ip6-localhost ip6-loopback\n"
	// hostsDescriptor is where bubblewrap reads loopbackHosts.
	hostsDescriptor = "5"
)

// bubblewrapArgs returns the arguments that go before a command to confine it.
func (b Box) bubblewrapArgs(command Command) ([]string, error) {
	if b.Disabled {
		return nil, nil
	}
	// Bubblewrap is looked for on our own PATH, since the command's PATH has only the system's folders.
	program, _ := exec.LookPath("bwrap")
	program = cmp.Or(program, "bwrap")
	args := []string{program, "--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL"}
	if b.Place != nil {
		// A place may be a user namespace in which we are root. The command is to be the same user as without one.
		args = append(args, "--unshare-user", "--uid", strconv.Itoa(os.Getuid()), "--gid", strconv.Itoa(os.Getgid()))
	}
	root, err := b.rootArgs(command)
	if err != nil {
		return nil, err
	}
	args = slices.Concat(args, root, b.systemArgs())
	for _, mount := range b.Mounts {
		bind := "--ro-bind"
		if mount.Writable {
			bind = "--bind"
		}
		args = append(args, bind, b.inside(mount.Host), mount.Guest)
	}
	return append(args, "--chdir", command.Dir, "--"), nil
}

// systemArgs show the system's programs and libraries, and the network or else only the loopback interface.
func (b Box) systemArgs() []string {
	args := []string{"--hostname", "localhost", "--ro-bind-data", hostsDescriptor, hostsPath}
	visible := systemPaths
	if b.Network {
		args = []string{"--share-net"}
		visible = slices.Concat(systemPaths, networkPaths)
	}
	for _, path := range visible {
		args = append(args, "--ro-bind-try", path, path)
	}
	for _, path := range b.Hidden {
		if _, err := os.Stat(path); err == nil && within(path, "/usr") {
			args = append(args, "--tmpfs", path)
		}
	}
	return append(args, "--proc", "/proc", "--dev", "/dev")
}

// hostsFile returns a pipe from which loopbackHosts can be read.
func hostsFile() (*os.File, error) {
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer writer.Close()
	if _, err := writer.WriteString(loopbackHosts); err != nil {
		reader.Close()
		return nil, err
	}
	return reader, nil
}
