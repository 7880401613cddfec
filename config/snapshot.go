package config

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/store"
)

// The snapshot is copied for every run. Anything larger belongs in `mounts`.
const (
	maxFile          = 64 << 20
	maxSnapshot      = 512 << 20
	maxSnapshotFiles = 20_000
	// maxScript bounds the files that are searched for the names of folders.
	maxScript = 1 << 20
)

// outputFiles are what a run writes, and fix.patch is also where a suite keeps the known fix.
var outputFiles = []string{"fix.patch", "result.json", "report.html"}

// selection maps names in the snapshot to paths on the host.
type selection struct {
	paths map[string]string
	size  int64
	// image is the case's layout or archive, which is left out wherever it lies.
	image string
}

// snapshot stores the files that the case's keys name and those beside the case file.
func (p *Pinned) snapshot(ctx context.Context, blobs *store.Store) error {
	files := selection{paths: map[string]string{}, image: p.imageFile()}
	if err := p.selectNeighbours(&files); err != nil {
		return err
	}
	p.unshare()
	for i, path := range p.snapshotPaths() {
		if *path == "" {
			continue
		}
		name, err := filepath.Rel(p.dir, *path)
		if err != nil || !filepath.IsLocal(name) {
			name = fmt.Sprintf(".outside/%d/%s", i, filepath.Base(*path))
		}
		if err := files.add(name, *path); err != nil {
			return err
		}
		*path = name
	}
	for _, input := range p.Input {
		if _, isFile := files.paths[input]; !isFile {
			return fault.Setup("the input %s is not a file; name a file, or a list of files", filepath.Base(input))
		}
	}
	var err error
	p.Files, err = files.store(ctx, blobs)
	return err
}

// selectNeighbours takes the plain files beside the case file. It takes a folder, a hidden file or
// a patch only when the case mentions it, since those may hold secrets or a known fix.
func (p *Pinned) selectNeighbours(files *selection) error {
	if p.dir == "" {
		return nil
	}
	entries, err := os.ReadDir(p.dir)
	if err != nil {
		return fault.Setup("%v; put the case file in a folder that you can read", err)
	}
	if sameFile(p.dir, p.Repo) && !p.usesCaseDir(entries) {
		return nil // these are the project's own files, with the user's edits and builds among them
	}
	commands := p.commands()
	scripts := p.readNeighbours(entries, func(name string) bool { return mentions(commands, name) })
	for _, entry := range entries {
		name := entry.Name()
		path := filepath.Join(p.dir, name)
		info, err := os.Stat(path)
		if err != nil || slices.Contains(outputFiles, name) || p.passesSeparately(path) || isRepository(path) {
			continue
		}
		if isPlainFile(info) || mentions(commands+scripts, name) {
			if err := files.add(name, path); err != nil {
				return err
			}
		}
	}
	return nil
}

// isPlainFile reports whether a file is taken even if the case does not mention it.
func isPlainFile(info fs.FileInfo) bool {
	isHidden := strings.HasPrefix(info.Name(), ".")
	isPatch := hasExtension(info.Name(), ".patch", ".diff")
	return info.Mode().IsRegular() && info.Size() <= maxFile && !isHidden && !isPatch
}

func hasExtension(name string, extensions ...string) bool {
	return slices.Contains(extensions, filepath.Ext(name))
}

// passesSeparately reports whether a path reaches the run by another way than the snapshot.
func (c Case) passesSeparately(path string) bool {
	if c.Kernel != nil && slices.ContainsFunc(c.Kernel.hostPaths(), func(file *string) bool { return *file == path }) {
		return true
	}
	return path == c.file || path == c.Crash || slices.Contains(c.Mounts, path)
}

// isRepository reports whether a path is a checkout, a bare repository or a .git.
func isRepository(path string) bool {
	return filepath.Base(path) == ".git" || exists(path, ".git") || exists(path, "objects", "pack")
}

func exists(elements ...string) bool {
	_, err := os.Stat(filepath.Join(elements...))
	return err == nil
}

// usesCaseDir reports whether a command, or a script or Makefile that it might run,
// looks for the files beside the case file.
func (c Case) usesCaseDir(entries []fs.DirEntry) bool {
	scripts := c.readNeighbours(entries, func(name string) bool { return !hasExtension(name, ".yaml", ".yml", ".md") })
	return strings.Contains(c.commands()+scripts, "CASE_DIR") || strings.Contains(c.commands(), "/case/")
}

// readNeighbours returns the text of the wanted files among those beside the case file.
func (c Case) readNeighbours(entries []fs.DirEntry, wanted func(name string) bool) string {
	var all strings.Builder
	for _, entry := range entries {
		info, err := entry.Info()
		if err != nil || !info.Mode().IsRegular() || info.Size() > maxScript || !wanted(entry.Name()) {
			continue
		}
		content, _ := os.ReadFile(filepath.Join(c.dir, entry.Name())) // storing an unreadable file reports it
		fmt.Fprintf(&all, "\n%s", content)
	}
	return all.String()
}

// mentions reports whether text uses name as a part of a path.
func mentions(text, name string) bool {
	if !strings.Contains(text, name) {
		return false
	}
	quoted := regexp.QuoteMeta(strings.ToValidUTF8(name, ""))
	return regexp.MustCompile(`/["']?` + quoted + `($|[^\w.-])|(^|[^\w.-])` + quoted + `/`).MatchString(text)
}

// Harness lists the files of the snapshot that make the crash happen, apart from the inputs.
func (p Pinned) Harness() []string {
	var names []string
	for _, name := range slices.Sorted(maps.Keys(p.Files)) {
		inCommand := strings.Contains(p.Build+"\n"+p.Reproduce, name)
		isKernelReproducer := p.Kernel != nil && p.Kernel.Reproducer == name
		if (inCommand || isKernelReproducer) && !slices.Contains(p.Input, name) {
			names = append(names, name)
		}
	}
	return names
}

// add selects a file, or all the files under a folder.
func (s *selection) add(name, path string) error {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return fault.Setup("%v; correct the path in the case", err)
	case sameFile(path, s.image):
		return nil
	case info.IsDir():
		return s.addFolder(name, path)
	case !info.Mode().IsRegular() || s.paths[name] != "":
		return nil
	case info.Size() > maxFile:
		return fault.Setup("%s is over %d MiB; "+
			"make it smaller, or list it under `mounts` and use its own path", path, maxFile>>20)
	}
	s.paths[name] = path
	s.size += info.Size()
	if s.size > maxSnapshot || len(s.paths) > maxSnapshotFiles {
		return fault.Setup("with %s the case's files pass %d MiB or %d files; "+
			"give the case file a folder of its own, and list large folders under `mounts`",
			path, maxSnapshot>>20, maxSnapshotFiles)
	}
	return nil
}

func (s *selection) addFolder(name, path string) error {
	entries, err := os.ReadDir(path)
	if err != nil {
		return fault.Setup("%v; correct the path in the case", err)
	}
	for _, entry := range entries {
		inner := filepath.Join(path, entry.Name())
		info, err := os.Stat(inner)
		if err != nil || isRepository(inner) || entry.Name() == "fix.patch" {
			continue
		}
		if info.IsDir() && !entry.IsDir() {
			continue // a link to a folder may be a loop
		}
		if err := s.add(filepath.Join(name, entry.Name()), inner); err != nil {
			return err
		}
	}
	return nil
}

func (s *selection) store(ctx context.Context, blobs *store.Store) (map[string]File, error) {
	files := map[string]File{}
	for name, path := range s.paths {
		content, err := os.ReadFile(path)
		if err != nil {
			return nil, fault.Setup("%v; make it readable, or move it away from the case file", err)
		}
		info, err := os.Stat(path)
		if err != nil {
			return nil, err
		}
		ref, err := blobs.Put(ctx, content)
		if err != nil {
			return nil, err
		}
		files[name] = File{Content: ref, Executable: info.Mode()&0o100 != 0}
	}
	return files, nil
}
