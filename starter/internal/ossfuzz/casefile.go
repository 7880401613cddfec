package ossfuzz

import (
	"bytes"
	_ "embed"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"text/template"
	"time"

	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/image"
	"github.com/code-researcher/code-researcher/starter/internal/scaffold"
)

//go:embed case.yaml.tmpl
var templateSource string

var caseTemplate = template.Must(template.New("").
	Funcs(template.FuncMap{"yaml": scaffold.YAMLScalar, "sh": scaffold.ShellWords}).Parse(templateSource))

// caseFile holds what the template needs. Its paths start from the working folder.
type caseFile struct {
	Repo, Commit, Crash, Corpus                string
	Input                                      []string
	Image, Checkout, WorkDir                   string
	Project, Language, Sanitizer, Architecture string
	IsClone, HasTests                          bool
	// Added and Edits are words of the shell that name the files of the extras.
	Added, Edits string
	// Mount is an absolute path.
	Mount     string
	Reproduce []string
	Timeout   time.Duration
}

func (c caseFile) write(file string) error {
	c.Input = slices.Clone(c.Input)
	paths := []*string{&c.Crash, &c.Corpus}
	for i := range c.Input {
		paths = append(paths, &c.Input[i])
	}
	if !isURL(c.Repo) {
		paths = append(paths, &c.Repo)
	}
	if err := scaffold.MakeRelative(filepath.Dir(file), paths...); err != nil {
		return err
	}
	if image.IsPath(c.Image) {
		path, _ := image.SplitPath(c.Image)
		choice := strings.TrimPrefix(c.Image, path)
		if err := scaffold.MakeRelative(filepath.Dir(file), &path); err != nil {
			return err
		}
		c.Image = path + choice
	}
	var content bytes.Buffer
	if err := caseTemplate.Execute(&content, c); err != nil {
		return err
	}
	return os.WriteFile(file, content.Bytes(), 0o644)
}

// outputs are the paths that Init may write. The others are named after the case file, so cases can share a folder.
type outputs struct{ caseFile, image, added, edits, seeds string }

func outputsOf(caseFile string) outputs {
	stem := strings.TrimSuffix(caseFile, filepath.Ext(caseFile))
	return outputs{
		caseFile: caseFile,
		image:    stem + "-image.tar",
		added:    stem + "-added.tar.gz",
		edits:    stem + "-edits.diff",
		seeds:    stem + "-seeds",
	}
}

// prepare makes the folder, and refuses to replace anything unless it may.
func (o outputs) prepare(buildsImage, mayReplace bool) error {
	paths := []string{o.caseFile, o.added, o.edits, o.seeds}
	if buildsImage {
		paths = append(paths, o.image)
	}
	if taken := slices.IndexFunc(paths, exists); taken >= 0 && !mayReplace {
		return fault.Setup("%s exists; name another file with --out, or replace it with --force", paths[taken])
	}
	if err := os.MkdirAll(filepath.Dir(o.caseFile), 0o755); err != nil {
		return fault.Setup("%v; name a file that you can write with --out", err)
	}
	return nil
}
