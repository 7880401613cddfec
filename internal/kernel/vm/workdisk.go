package vm

import (
	"context"
	"fmt"
	"os/exec"
	"slices"
	"strings"

	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/kernel/arch"
	"github.com/code-researcher/code-researcher/internal/text"
)

// workDiskSize is that of syzbot's image. The file is sparse.
const workDiskSize = "2G"

// drives reports whether the guest's kernel has a driver for a device.
func (m Machine) drives(device arch.Device) bool {
	return !slices.ContainsFunc(device.Options, func(name string) bool { return m.Options[name] != "y" })
}

// hasWorkDisk reports whether a job works on ext4, as on syzbot. Otherwise its folder is in memory.
func (m Machine) hasWorkDisk() bool {
	return m.Image == "" && m.drives(m.Arch.Disk) && m.Options["EXT4_FS"] == "y"
}

// CheckTools says what the host lacks to start this guest.
func (m Machine) CheckTools() error {
	if !m.hasWorkDisk() {
		return nil
	}
	_, err := FindMke2fs()
	return err
}

// FindMke2fs also looks where Debian has it, which is not on an ordinary user's PATH.
func FindMke2fs() (string, error) {
	for _, name := range []string{"mke2fs", "/sbin/mke2fs"} {
		if path, err := exec.LookPath(name); err == nil {
			return path, nil
		}
	}
	return "", fault.Pause(fault.Setup("mke2fs is needed to make the guest's disk; install e2fsprogs"))
}

// makeWorkDisk names the features itself, since the host's defaults may be too new for the guest.
func makeWorkDisk(ctx context.Context, path string) error {
	mke2fs, err := FindMke2fs()
	if err != nil {
		return err
	}
	const features = "none,has_journal,ext_attr,dir_index,filetype,extent,flex_bg,sparse_super,large_file,huge_file," +
		"uninit_bg,dir_nlink,extra_isize"
	output, err := exec.CommandContext(ctx, mke2fs, "-q", "-O", features, "-b", "4096", "-I", "256",
		"-E", "lazy_itable_init,lazy_journal_init", path, workDiskSize).CombinedOutput()
	if err != nil {
		return fmt.Errorf("make the guest's disk: %w: %s", err, text.Line(string(output), 300))
	}
	return nil
}

// driveFile names a raw image to QEMU.
func driveFile(path string) string {
	return "format=raw,file.driver=file,file.filename=" + strings.ReplaceAll(path, ",", ",,")
}

// networkCard returns the arguments for a card that leads nowhere, with more settings for its network.
func networkCard(a arch.Arch, settings string) []string {
	return []string{"-netdev", "user,id=net0,restrict=on" + settings, "-device", a.Network.Model + ",netdev=net0"}
}
