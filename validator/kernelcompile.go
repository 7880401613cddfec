package validator

import (
	"context"
	"errors"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/kernel/arch"
	"github.com/code-researcher/code-researcher/internal/kernel/syz"
	"github.com/code-researcher/code-researcher/internal/sandbox"
	"github.com/code-researcher/code-researcher/internal/state"
	"github.com/code-researcher/code-researcher/internal/store"
)

// compileOwn is compileStatic for a program of ours, which fails only for want of a compiler.
func (k *kernel) compileOwn(ctx context.Context, source []byte, name string) ([]byte, error) {
	packages := "gcc libc6-dev"
	if k.arch.IsForeign() {
		packages = k.arch.CrossPackages
	}
	return k.compileStatic(ctx, source, name, "install a C compiler with its static library (on Debian, "+packages+")")
}

// guestCompiler returns the command that compiles a program for the guest.
func (k *kernel) guestCompiler(source []byte) []string {
	command := []string{"cc"}
	if k.arch.IsForeign() {
		command = []string{k.arch.CrossPrefix() + "gcc"}
	}
	if k.arch.Name == arch.AMD64.Name && syz.Is32Bit(source) {
		// Only gcc-multilib links the kernel's headers into /usr/include, and Debian lets no cross compiler beside it.
		command = append(command, "-m32", "-idirafter", "/usr/include/"+arch.AMD64.Triple)
	}
	return command
}

// compileStatic is compileForGuest for a program that must compile. If it does not, the error calls it name,
// and gives the user the advice.
func (k *kernel) compileStatic(ctx context.Context, source []byte, name, advice string) ([]byte, error) {
	binary, err := k.compileForGuest(ctx, source)
	if failure, ok := errors.AsType[*buildFailure](err); ok {
		return nil, fault.Setup("%s does not compile; %s:\n%s", name, advice, excerpt(failure.Output))
	}
	return binary, err
}

// compileForGuest returns a C program built for the guest. It is kept outside the tree, where patched builds cannot
// reach it. The error is a *buildFailure if the source is at fault.
func (k *kernel) compileForGuest(ctx context.Context, source []byte) ([]byte, error) {
	key, err := store.Key(append(k.guestCompiler(source), string(source), filepath.Base(k.caseDir), k.Reproducer))
	if err != nil {
		return nil, err
	}
	folder := k.state.Join(state.Guests, key)
	err = state.MakeOnce(ctx, folder, func(draft string) error {
		result, err := k.runCompiler(ctx, source, draft)
		if err != nil {
			return err
		}
		if result.OK() {
			return nil
		}
		if err := machineFault(result); err != nil {
			return err
		}
		return &buildFailure{result}
	})
	if err != nil {
		return nil, err
	}
	return os.ReadFile(filepath.Join(folder, "program"))
}

// runCompiler compiles source to the file "program" in a new folder.
func (k *kernel) runCompiler(ctx context.Context, source []byte, folder string) (sandbox.Result, error) {
	if err := os.MkdirAll(folder, 0o755); err != nil {
		return sandbox.Result{}, err
	}
	if err := os.WriteFile(filepath.Join(folder, "program.c"), source, 0o600); err != nil {
		return sandbox.Result{}, err
	}
	box := k.toolBox()
	box.Mounts = append(box.Mounts, sandbox.Mount{Host: folder, Guest: guestOut, Writable: true})
	return box.Run(ctx, sandbox.Command{
		Dir: guestOut, Timeout: k.settings.BuildTimeout, MaxMemory: k.buildMemory(),
		Args: slices.Concat(k.guestCompiler(source), []string{
			"-O2", "-pthread", "-static", "-s", "-fpermissive", "-w",
			"-iquote", box.Path(path.Join(guestCase, path.Dir(k.Reproducer))), "-o", "program", "program.c",
		}),
	})
}
