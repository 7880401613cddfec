// Package state lays out the folder in which everything between runs is kept.
package state

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"

	"github.com/adrg/xdg"

	"github.com/code-researcher/code-researcher/internal/fault"
)

// Variable names the environment variable that moves the folder.
const Variable = "CODE_RESEARCHER_STATE"

// Dir is the state folder, as an absolute path.
type Dir string

// Open creates a state folder if need be.
// With no folder named, it takes the environment's or else the usual one.
func Open(folder string) (Dir, error) {
	path, err := filepath.Abs(cmp.Or(folder, os.Getenv(Variable), filepath.Join(xdg.StateHome, "code-researcher")))
	if err != nil {
		return "", unusable(err)
	}
	if err := os.MkdirAll(path, 0o700); err != nil {
		return "", unusable(err)
	}
	return Dir(path), nil
}

func unusable(err error) error {
	return fault.Setup("cannot use the state folder: %v; set %s to a folder that you can write to", err, Variable)
}

// Host names this machine and this folder together, so that work can be sent to where its files are.
func (d Dir) Host() string {
	name, _ := os.Hostname() // the folder alone still makes a name
	return fmt.Sprintf("%s-%.4x", name, sha256.Sum256([]byte(d)))
}
