package sandbox

import (
	"cmp"
	"os"
	"os/exec"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"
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
	if b.Image {
		args = append(args, imageArgs...)
	} else if b.Place != nil {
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
	if b.Network {
		args = []string{"--share-net"}
	}
	for _, path := range b.hostPaths() {
		args = append(args, "--ro-bind-try", path, path)
	}
	for _, path := range b.Hidden {
		if _, err := os.Stat(path); err == nil && within(path, "/usr") && !b.Image {
			args = append(args, "--tmpfs", path)
		}
	}
	return append(args, "--proc", "/proc", "--dev", "/dev")
}

// hostPaths returns the host's own files that a command sees.
func (b Box) hostPaths() []string {
	switch {
	case b.Image && b.Network:
		return imageNetworkPaths
	case b.Image:
		return nil
	case b.Network:
		return slices.Concat(systemPaths, networkPaths)
	}
	return systemPaths
}

// dataFile returns a file in memory, from which bubblewrap can read content.
func dataFile(content []byte) (*os.File, error) {
	descriptor, err := unix.MemfdCreate("sandbox", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, err
	}
	file := os.NewFile(uintptr(descriptor), "sandbox")
	if _, err := file.WriteAt(content, 0); err != nil {
		file.Close()
		return nil, err
	}
	return file, nil
}
