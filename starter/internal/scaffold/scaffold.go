// Package scaffold writes the first case file for a project, from what its last commit holds.
package scaffold

import (
	"bytes"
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

// Draft holds what the user has given for the case. Its paths start from the working folder.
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
var templateSource string

var caseTemplate = template.Must(template.New("").Funcs(template.FuncMap{"yaml": yamlScalar}).Parse(templateSource))

type templateData struct {
	Draft
	recipe
	// Clang is set for MemorySanitizer, which gcc lacks.
	Clang bool
}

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
	d.Kind = system.name
	d.Repo = t.dir
	if d.Kind == Kernel && d.KernelConfig == "" {
		treeConfig := filepath.Join(t.dir, ".config")
		if _, err := os.Stat(treeConfig); err == nil {
			d.KernelConfig = treeConfig
		}
	}
	if err := d.check(); err != nil {
		return nil, "", err
	}
	if err := d.makeRelative(dir); err != nil {
		return nil, "", err
	}
	data := templateData{Draft: d, recipe: system.recipe(t), Clang: strings.Contains(d.Sanitizer, "memory")}
	var buffer bytes.Buffer
	if err := caseTemplate.Execute(&buffer, data); err != nil {
		return nil, "", err
	}
	return buffer.Bytes(), d.Kind, nil
}

func (d Draft) check() error {
	for name := range strings.SplitSeq(d.Sanitizer, ",") {
		if !slices.Contains(sanitizers, name) {
			return fault.Setup("there is no sanitizer %q; %s", name, text.Suggest(name, sanitizers))
		}
	}
	switch {
	case d.Kind == Kernel && (d.Reproduce != "" || d.Input != nil):
		return fault.Setup("a kernel's reproducer is a program for the guest; " +
			"give --kernel-reproducer, and neither --reproduce nor --input")
	case d.Kind != Kernel && d.KernelConfig+d.KernelReproducer != "":
		return fault.Setup("this is a %s tree, not a kernel; "+
			"leave out the --kernel- flags, or add --kind kernel", d.Kind)
	}
	return nil
}

// makeRelative makes the paths start from dir, except those that are far from it, which become absolute.
func (d *Draft) makeRelative(dir string) error {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	d.Input = slices.Clone(d.Input)
	paths := []*string{&d.Repo, &d.Crash, &d.KernelConfig, &d.KernelReproducer}
	for i := range d.Input {
		paths = append(paths, &d.Input[i])
	}
	for _, path := range paths {
		if *path == "" {
			continue
		}
		absolute, err := filepath.Abs(*path)
		if err != nil {
			return err
		}
		if _, err := os.Stat(*path); err != nil {
			return fault.Setup("%v; check the path", err)
		}
		relative, err := filepath.Rel(dir, absolute)
		if err != nil || strings.HasPrefix(relative, "../../") {
			*path = absolute
		} else {
			*path = relative
		}
	}
	return nil
}

// plainScalar matches text that YAML reads back as it is without quotes.
var plainScalar = regexp.MustCompile(`^[\w./][\w./=$"'()&|;,+ -]*$`)

func yamlScalar(value string) (string, error) {
	isSpecial := strings.HasSuffix(value, " ") || strings.HasPrefix(value, "...") || strings.EqualFold(value, "null")
	if plainScalar.MatchString(value) && !isSpecial {
		return value, nil
	}
	var quoted strings.Builder // a JSON string is also a YAML string
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return "", err
	}
	return strings.TrimSpace(quoted.String()), nil
}
