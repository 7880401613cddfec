package config

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/fault"
)

func TestKernelKeysAreChecked(t *testing.T) {
	for _, good := range []Kernel{
		{Config: "a"},
		{Base: "defconfig kvm_guest.config", Compiler: "/opt/gcc-8.1/bin/gcc", Accel: "tcg", Memory: 512, VMs: 8},
		{Base: "tinyconfig", Reproducer: "r.syz", SyzExecprog: "a", SyzExecutor: "b"},
	} {
		require.NoError(t, good.check())
	}
	for cause, bad := range map[string]Kernel{
		"no configuration": {},
		"kernel.base":      {Base: "CC=other defconfig"},
		"kernel.compiler":  {Config: "a", Compiler: "gcc -O0"},
		"syz_executor":     {Config: "a", Reproducer: "r.syz", SyzExecprog: "a"},
		"kernel.arch":      {Config: "a", Arch: "riscv"},
		"kernel.ssh_key":   {Config: "a", SSHKey: "key"},
		"kernel.accel":     {Config: "a", Accel: "hvf"},
		"kernel.memory":    {Config: "a", Memory: 2},
		"kernel.vms":       {Config: "a", VMs: -1},
		"kernel.duration":  {Config: "a", Duration: -time.Second},
	} {
		err := bad.check()
		require.True(t, fault.IsSetup(err), cause)
		require.ErrorContains(t, err, cause)
	}
}
