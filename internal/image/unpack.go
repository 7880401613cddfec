package image

import (
	"context"
	"debug/elf"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	securejoin "github.com/cyphar/filepath-securejoin"
	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/state"
	"github.com/code-researcher/code-researcher/internal/store"
)

// Unpacked is a folder that has an image's files under "root", as a build's folder does. Nothing may write to it.
type Unpacked string

// Root is the image's root folder.
func (u Unpacked) Root() string { return filepath.Join(string(u), "root") }

// Resolve returns the path in the image that an absolute path leads to, once the image's links have been followed.
func (u Unpacked) Resolve(path string) (string, error) {
	resolved, err := securejoin.SecureJoin(u.Root(), path)
	return filepath.Join("/", strings.TrimPrefix(resolved, u.Root())), err
}

// Has reports whether the image has a plain file at an absolute path.
func (u Unpacked) Has(path string) bool {
	resolved, err := securejoin.SecureJoin(u.Root(), path)
	if err != nil {
		return false
	}
	info, err := os.Lstat(resolved)
	return err == nil && info.Mode().IsRegular()
}

// Find returns the path of a file that matches a pattern, in the first of the folders that has one, or nothing.
// Of several it takes the last, which is usually the newest version.
func (u Unpacked) Find(folders []string, pattern string) string {
	for _, folder := range folders {
		resolved, err := u.Resolve(folder)
		if err != nil || !filepath.IsAbs(folder) {
			continue
		}
		entries, _ := os.ReadDir(filepath.Join(u.Root(), resolved)) // a PATH may name folders that are not there
		for _, entry := range slices.Backward(entries) {
			file := filepath.Join(folder, entry.Name())
			if matched, _ := filepath.Match(pattern, entry.Name()); matched && u.Has(file) {
				return file
			}
		}
	}
	return ""
}

// Unpack returns the image's files, which it fetches and unpacks unless this machine has them.
// They are safe from `gc` for as long as ctx lasts.
func (p Pin) Unpack(ctx context.Context, dir state.Dir, blobs *store.Store) (Unpacked, error) {
	if p.Arch != hostArch {
		return "", explain(ctx, p.Source, wrongPlatform("linux/"+p.Arch))
	}
	folder := dir.Join(state.Images, p.Folder())
	err := state.MakeOnce(ctx, folder, func(draft string) error {
		if err := os.MkdirAll(Unpacked(draft).Root(), 0o755); err != nil {
			return err
		}
		if err := p.fill(ctx, blobs, Unpacked(draft)); err != nil {
			return errors.Join(explain(ctx, p.Source, err), os.RemoveAll(draft))
		}
		return nil
	})
	return Unpacked(folder), err
}

func (p Pin) fill(ctx context.Context, blobs *store.Store, draft Unpacked) error {
	found, err := p.reopen(ctx, blobs)
	if err != nil {
		return err
	}
	root, err := os.OpenRoot(draft.Root())
	if err != nil {
		return err
	}
	defer root.Close()
	u := &unpacker{image: draft, root: root, room: limits.roomFor(found.packed)}
	err = found.eachLayer(func(_ v1.Hash, archive io.Reader) error { return u.addLayer(ctx, archive) })
	if err != nil {
		return err
	}
	return draft.checkShell()
}

// machines has the kinds of program that each processor runs.
var machines = map[string]map[elf.Machine]bool{
	"amd64": {elf.EM_X86_64: true, elf.EM_386: true},
	"arm64": {elf.EM_AARCH64: true, elf.EM_ARM: true},
}

// checkShell also finds an image whose configuration gives the wrong processor, or none.
func (u Unpacked) checkShell() error {
	const shell = "/bin/sh"
	if !u.Has(shell) {
		return fault.Setup("it has no %s, with which every command is run; use an image that has a shell", shell)
	}
	resolved, err := u.Resolve(shell)
	if err != nil {
		return err
	}
	machine, isProgram := machineOf(filepath.Join(u.Root(), resolved))
	if known := machines[hostArch]; isProgram && known != nil && !known[machine] {
		return wrongPlatform("the processor " + strings.TrimPrefix(machine.String(), "EM_"))
	}
	return nil
}

// machineOf reads only a program's header, since debug/elf is not meant for hostile files.
func machineOf(path string) (machine elf.Machine, isProgram bool) {
	const machineOffset = 18
	file, err := os.Open(path)
	if err != nil {
		return 0, false
	}
	defer file.Close()
	header := make([]byte, machineOffset+2)
	if _, err := io.ReadFull(file, header); err != nil || !strings.HasPrefix(string(header), elf.ELFMAG) {
		return 0, false
	}
	low := elf.Machine(header[machineOffset])
	high := elf.Machine(header[machineOffset+1])
	if elf.Data(header[elf.EI_DATA]) == elf.ELFDATA2MSB {
		return low<<8 | high, true
	}
	return high<<8 | low, true
}
