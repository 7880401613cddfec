package report

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"

	"github.com/code-researcher/code-researcher/internal/fault"
)

// The files of an output folder.
const (
	PageFile   = "report.html"
	ResultFile = "result.json"
	// PatchFile is a run's, if it hands back a patch.
	PatchFile = "fix.patch"
	// ReproducedFile is an evaluation's. It names the cases that reproduced, one a line.
	ReproducedFile = "reproduced.txt"
)

func makeFolder(dir string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return fault.Setup("%v; give another --out", err)
	}
	return nil
}

func cannotWrite(dir string, err error) error {
	return fault.Setup("cannot write to %s: %v; give another --out", dir, err)
}

// refuseToOverwrite fails if dir may have a file of one of these names. kind is "run" or "evaluation".
func refuseToOverwrite(dir, kind string, names ...string) error {
	for _, name := range names {
		path := filepath.Join(dir, name)
		if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
			return fault.Setup("%s is not from an earlier %s, and would be overwritten; "+
				"move it, or give another --out", path, kind)
		}
	}
	return nil
}

// writeFile replaces a file in one step, so that nobody reads half of it.
func writeFile(dir, name string, content []byte) error {
	return renameio.WriteFile(filepath.Join(dir, name), content, 0o644, renameio.WithTempDir(dir))
}

func encodeJSON(value any) ([]byte, error) {
	encoded, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return nil, err
	}
	return append(encoded, '\n'), nil
}
