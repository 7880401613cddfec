// Package stale tells whether a program's own build command can be trusted to take up a patch.
//
// Many Makefiles leave out headers, included files or libraries, and then keep an object that a patch has outdated.
// So a rebuild is trusted only for changes to source files that no other file includes, and only if it has rewritten
// every object, library and program that has such a file's name in its symbols or its debug information.
package stale

import (
	"bytes"
	"context"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/code-researcher/code-researcher/internal/filekind"
	"github.com/code-researcher/code-researcher/internal/patch"
)

// IsCompilationUnit reports whether a path names a file that a compiler is usually given by itself.
func IsCompilationUnit(name string) bool {
	return slices.Contains([]string{".c", ".cc", ".cpp", ".cxx", ".c++", ".C"}, path.Ext(name))
}

// Product is a compiled file that names a changed file.
type Product struct {
	// Path is relative to the build's folder.
	Path   string
	Source string
	// linked is true for a program or a shared library.
	linked bool
}

// Build is a finished build.
type Build struct {
	Folder string
	// Inherited tells the files that came with an image, and that the build has no part in.
	Inherited func(name string) bool
}

// Plan looks at a build before it is patched. It returns the products that a rebuild must rewrite, or else the
// reason for which no rebuild can be trusted.
func Plan(ctx context.Context, build Build, changes []patch.Change) (products []Product, doubt string, err error) {
	changes = slices.DeleteFunc(slices.Clone(changes), isNoInput)
	for _, change := range changes {
		if !IsCompilationUnit(change.Path) || change.Before == nil || change.After == nil {
			return nil, "the build may not know what depends on " + change.Path, nil
		}
	}
	for _, change := range changes {
		found, included, err := Find(ctx, build, change.Path)
		switch {
		case err != nil:
			return nil, "", err
		case included:
			return nil, "another file includes " + change.Path, nil
		case !slices.ContainsFunc(found, func(p Product) bool { return p.linked }):
			return nil, "no program shows that it was built from " + change.Path, nil
		}
		products = append(products, found...)
	}
	return products, "", nil
}

// isNoInput reports whether a change is to a document, or adds data such as a test's. No object was made from those.
func isNoInput(change patch.Change) bool {
	kind := filekind.Of(change.Path, change.After)
	return kind == filekind.Document || (kind == filekind.Data && change.Before == nil)
}

// Find returns the compiled files in a build's folder that name a source file, and whether any file includes it.
// It goes by the last part of the path, so it may find too much.
func Find(ctx context.Context, build Build, source string) (products []Product, included bool, err error) {
	name := path.Base(source)
	files, err := filesWithWord(ctx, build.Folder, name)
	if err != nil {
		return nil, false, err
	}
	// A macro may stand between the directive and the name.
	include := regexp.MustCompile(`(?m)^[ \t]*#[ \t]*(include|define)\b.*[/"<]` + regexp.QuoteMeta(name) + `[">]`)
	for _, file := range slices.DeleteFunc(files, build.Inherited) {
		start, err := readStart(filepath.Join(build.Folder, file))
		if err != nil {
			return nil, false, err
		}
		if compiled, linked := kindOf(start); compiled {
			products = append(products, Product{Path: file, Source: source, linked: linked})
		} else if !included {
			included = include.Match(start)
		}
	}
	return products, included, nil
}

// filesWithWord follows no link, and reads no pipe or device.
func filesWithWord(ctx context.Context, folder, word string) ([]string, error) {
	cmd := exec.CommandContext(ctx, "grep", "-r", "-l", "-Z", "-w", "-F", "-e", word, ".")
	cmd.Dir = folder
	cmd.Env = []string{"LC_ALL=C"}
	output, err := cmd.Output()
	// Status 1 means no match. Status 2 means an unreadable file, which the build cannot read either.
	if exit, ok := errors.AsType[*exec.ExitError](err); err != nil && (!ok || !exit.Exited()) {
		return nil, errors.Join(ctx.Err(), fmt.Errorf("search the build: %w", err))
	}
	files := strings.FieldsFunc(string(output), func(r rune) bool { return r == 0 })
	for i, file := range files {
		files[i] = path.Clean(file)
	}
	slices.Sort(files)
	return files, nil
}

// readStart returns the header of a compiled file, and all of any other file of a sensible size.
func readStart(name string) ([]byte, error) {
	const (
		headerSize = 18
		maxText    = 64 << 20
	)
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	header, err := io.ReadAll(io.LimitReader(file, headerSize))
	if compiled, _ := kindOf(header); compiled || err != nil {
		return header, err
	}
	rest, err := io.ReadAll(io.LimitReader(file, maxText))
	return append(header, rest...), err
}

// kindOf knows ELF files, archives and LLVM's bitcode.
func kindOf(header []byte) (compiled, linked bool) {
	// The type's low byte is one of these two, by the file's byte order. The other is zero.
	const typeOffset = 16
	if bytes.HasPrefix(header, []byte(elf.ELFMAG)) && len(header) > typeOffset+1 {
		return true, elf.Type(header[typeOffset]+header[typeOffset+1]) != elf.ET_REL
	}
	return bytes.HasPrefix(header, []byte("!<arch>\n")) || bytes.HasPrefix(header, []byte("BC\xc0\xde")), false
}

// Untouched returns a product that has the same time after a build, in a copy of its folder, as it had before.
func Untouched(products []Product, before, after string) (Product, bool) {
	for _, product := range products {
		old, oldErr := os.Lstat(filepath.Join(before, product.Path))
		current, currentErr := os.Lstat(filepath.Join(after, product.Path))
		if oldErr == nil && currentErr == nil && old.ModTime().Equal(current.ModTime()) {
			return product, true
		}
	}
	return Product{}, false
}
