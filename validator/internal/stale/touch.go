package stale

import (
	"io/fs"
	"os"
	"path"
	"time"
)

// OutdateObjects makes every source file under dir newer than the objects there, if there are any.
func OutdateObjects(dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	var sources []string
	hasObjects := false
	err = fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && IsCompilationUnit(name) {
			sources = append(sources, name)
		}
		hasObjects = hasObjects || path.Ext(name) == ".o"
		return nil // a folder that we cannot read, the build cannot read either
	})
	if err != nil || !hasObjects {
		return err
	}
	now := time.Now()
	for _, name := range sources {
		if err := root.Chtimes(name, now, now); err != nil {
			return err
		}
	}
	return nil
}
