package config

import (
	"context"
	"os"
	"strings"

	"dario.cat/mergo"

	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/git/mirror"
	"github.com/code-researcher/code-researcher/internal/image"
	"github.com/code-researcher/code-researcher/internal/state"
	"github.com/code-researcher/code-researcher/internal/store"
)

// Template is a case without its crash. It can be stored, and its file is read anew at each use.
type Template struct {
	// File is the case file, if there is one, and Keys are laid over it. All their paths are absolute.
	File string `json:"file,omitempty"`
	Keys Case   `json:"keys,omitzero"`
	// Dir is $CASE_DIR where there is no file.
	Dir string `json:"dir,omitempty"`
}

// NewTemplate takes what Load takes.
func NewTemplate(path string, flags Case) (Template, error) {
	if len(flags.Input) > 0 || flags.Crash != "" {
		return Template{}, fault.Setup("--input and --crash name one crash, " +
			"and here the crashes come from elsewhere; leave them out")
	}
	if err := mirror.Check(flags.Repo); err != nil { // a template is stored long before its repository is opened
		return Template{}, err
	}
	workDir, err := os.Getwd()
	if err != nil {
		return Template{}, err
	}
	flags.normalizeFlags(workDir)
	if err := image.Check(flags.Image); err != nil {
		return Template{}, err
	}
	t := Template{Keys: flags}
	if path != "" {
		c, err := readCase(path)
		if err != nil {
			return Template{}, err
		}
		t.File = c.file
	} else if strings.Contains(flags.commands(), "CASE_DIR") {
		t.Dir = workDir
	}
	return t, nil
}

// Case returns the template's keys, with no report and no input.
func (t Template) Case() (Case, error) {
	c := Case{dir: t.Dir}
	if t.File != "" {
		var err error
		if c, err = readCase(t.File); err != nil {
			return Case{}, err
		}
	}
	t.Keys.unshare()
	if err := mergo.Merge(&c, t.Keys, mergo.WithOverride); err != nil {
		return Case{}, err
	}
	c.Crash = ""
	c.Input = nil
	return c, nil
}

// Pin pins the case, once complete has added a crash to it. Inputs may be added to the result instead.
func (t Template) Pin(ctx context.Context, dir state.Dir, blobs *store.Store, complete func(*Case)) (Pinned, error) {
	c, err := t.Case()
	if err != nil {
		return Pinned{}, err
	}
	complete(&c)
	// The inputs may come later, so their absence must not fail the check.
	withInput := c
	withInput.Input = []string{"to come"}
	if err := withInput.check(); err != nil {
		return Pinned{}, err
	}
	return c.Pin(ctx, dir, blobs)
}
