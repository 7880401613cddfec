// Package scaffold writes the first case file for a project, from what its last commit holds.
package scaffold

import (
	"bytes"
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"text/template"

	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/text"
)

// Draft is what the user has said of the case. Its paths start from the working folder.
type Draft struct {
	// Kind is one of Kinds. If it is empty, the tree decides.
	Kind      string
	Sanitizer string
	Repo      string
	Crash     string
	Input     []string
	Reproduce string
	// KernelConfig and KernelReproducer are for a kernel tree.
	KernelConfig, KernelReproducer string
}

var sanitizers = []string{"address", "undefined", "thread", "memory", "leak"}

//go:embed case.yaml.tmpl
var source string

var page = template.Must(template.New("").Funcs(template.FuncMap{"yaml": scalar}).Parse(source))

// Write returns a commented case file that is to be kept in dir, and the kind of tree that it is for.
func Write(ctx context.Context, d Draft, dir string) (content []byte, kind string, err error) {
	t, err := readTree(ctx, d.Repo)
	if err != nil {
		return nil, "", err
	}
	system, err := t.system(d.Kind)
	if err != nil {
		return nil, "", err
	}
	d.Kind, d.Repo = system.name, t.dir
	if own := filepath.Join(t.dir, ".config"); d.Kind == Kernel && d.KernelConfig == "" && exists(own) == nil {
		d.KernelConfig = own
	}
	if err := cmp.Or(d.check(), d.moveTo(dir)); err != nil {
		return nil, "", err
	}
	var written bytes.Buffer
	err = page.Execute(&written, struct {
		Draft
		recipe
		Clang bool
	}{d, system.recipe(t), strings.Contains(d.Sanitizer, "memory")})
	return written.Bytes(), d.Kind, err
}

func (d Draft) check() error {
	for name := range strings.SplitSeq(d.Sanitizer, ",") {
		if !slices.Contains(sanitizers, name) {
			return fault.Setup("there is no sanitizer %q; %s", name, text.Suggest(name, sanitizers))
		}
	}
	switch {
	case d.Kind == Kernel && (d.Reproduce != "" || d.Input != nil):
		return fault.Setup("a kernel's reproducer is a program for the guest; give --kernel-reproducer, and neither --reproduce nor --input")
	case d.Kind != Kernel && d.KernelConfig+d.KernelReproducer != "":
		return fault.Setup("this is a %s tree, not a kernel; leave out the --kernel- flags, or add --kind kernel", d.Kind)
	}
	return nil
}

func exists(path string) error {
	if _, err := os.Stat(path); err != nil {
		return fault.Setup("%v; check the path", err)
	}
	return nil
}

// moveTo makes the paths start from dir, but for those that are far from it.
func (d *Draft) moveTo(dir string) error {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	d.Input = slices.Clone(d.Input)
	paths := []*string{&d.Repo, &d.Crash, &d.KernelConfig, &d.KernelReproducer}
	for i := range d.Input {
		paths = append(paths, &d.Input[i])
	}
	for _, path := range slices.DeleteFunc(paths, func(path *string) bool { return *path == "" }) {
		absolute, err := filepath.Abs(*path)
		if err := cmp.Or(err, exists(*path)); err != nil {
			return err
		}
		if *path, err = filepath.Rel(dir, absolute); err != nil || strings.HasPrefix(*path, "../../") {
			*path = absolute
		}
	}
	return nil
}

// plainScalar matches text that YAML reads back as it is without quotes.
var plainScalar = regexp.MustCompile(`^[\w./][\w./=$"'()&|;,+ -]*$`)

func scalar(value string) (string, error) {
	if plainScalar.MatchString(value) && !strings.HasSuffix(value, " ") && !strings.HasPrefix(value, "...") && !strings.EqualFold(value, "null") {
		return value, nil
	}
	var quoted strings.Builder // a string of JSON is one of YAML
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return strings.TrimSpace(quoted.String()), err
}
