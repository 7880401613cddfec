// Package scaffold writes the first case file for a project, from what its last commit holds.
package scaffold

import (
	"bytes"
	"cmp"
	"context"
	_ "embed"
	"os"
	"path/filepath"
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
	Commit    string
	Crash     string
	Input     []string
	Reproduce string
	// Target names a fuzz target.
	Target string
	// Corpus is a folder of good inputs.
	Corpus string
	// KernelConfig and KernelReproducer are for a kernel tree.
	KernelConfig, KernelReproducer string
}

var sanitizers = []string{"address", "undefined", "thread", "memory", "leak"}

//go:embed case.yaml.tmpl
var templateSource string

var caseTemplate = template.Must(template.New("").Funcs(template.FuncMap{"yaml": YAMLScalar}).Parse(templateSource))

type templateData struct {
	Draft
	recipe
	// Clang is set for libFuzzer and MemorySanitizer, which gcc lacks.
	Clang bool
	// Fuzzed is set if the reproducer is a fuzz target.
	Fuzzed bool
}

// Written is a commented case file.
type Written struct {
	Content []byte
	// Kind is the kind of tree that it is for.
	Kind string
	// Target is the fuzz target that it runs, if any.
	Target string
	// Warnings tell of guesses.
	Warnings []string
}

// Write returns a case file that is to be kept in dir.
func Write(ctx context.Context, d Draft, dir string) (Written, error) {
	t, err := readTree(ctx, d.Repo, d.Commit)
	if err != nil {
		return Written{}, err
	}
	targets, err := d.wantedTargets(ctx, t)
	if err != nil {
		return Written{}, err
	}
	system, err := t.system(d.Kind, len(targets) > 0)
	if err != nil {
		return Written{}, err
	}
	d.Kind = system.name
	d.Repo = t.dir
	d.Sanitizer = cmp.Or(d.Sanitizer, "address")
	if d.Kind == Kernel && d.KernelConfig == "" {
		treeConfig := filepath.Join(t.dir, ".config")
		if _, err := os.Stat(treeConfig); err == nil {
			d.KernelConfig = treeConfig
		}
	}
	if err := d.check(); err != nil {
		return Written{}, err
	}
	written := Written{Kind: d.Kind}
	data := templateData{Draft: d, recipe: system.recipe(t), Clang: strings.Contains(d.Sanitizer, "memory")}
	if len(targets) > 0 || d.Target != "" {
		if err := data.addFuzzTarget(ctx, t, targets, &written); err != nil {
			return Written{}, err
		}
	}
	if err := data.makeRelative(dir); err != nil {
		return Written{}, err
	}
	var buffer bytes.Buffer
	if err := caseTemplate.Execute(&buffer, data); err != nil {
		return Written{}, err
	}
	written.Content = buffer.Bytes()
	return written, nil
}

// wantedTargets returns the tree's fuzz targets, unless the crash is a kernel's or another program's.
func (d Draft) wantedTargets(ctx context.Context, t tree) ([]fuzzTarget, error) {
	if system, _ := t.system(d.Kind, false); system.name == Kernel || d.Reproduce != "" && d.Target == "" {
		return nil, nil
	}
	return t.fuzzTargets(ctx)
}

func (data *templateData) addFuzzTarget(ctx context.Context, t tree, targets []fuzzTarget, written *Written) error {
	target, note, err := data.chooseTarget(targets)
	if err != nil {
		return err
	}
	written.Target = string(target)
	if note != "" {
		written.Warnings = append(written.Warnings, note)
	}
	if t.has(".clusterfuzzlite/Dockerfile") {
		written.Warnings = append(written.Warnings,
			"this build is a guess; for the project's own, give its .clusterfuzzlite folder to --oss-fuzz")
	}
	var command string
	if data.recipe, command, err = t.withFuzzTarget(ctx, data.recipe, target); err != nil {
		return err
	}
	data.Reproduce = cmp.Or(data.Reproduce, command)
	data.Corpus = t.seeds(target, len(targets) == 1)
	data.Clang = true
	data.Fuzzed = true
	return nil
}

func (d Draft) check() error {
	for name := range strings.SplitSeq(d.Sanitizer, ",") {
		if !slices.Contains(sanitizers, name) {
			return fault.Setup("there is no sanitizer %q; %s", name, text.Suggest(name, sanitizers))
		}
	}
	switch {
	case d.Kind == Kernel && (d.Reproduce != "" || d.Input != nil || d.Target != ""):
		return fault.Setup("a kernel's reproducer is a program for the guest; " +
			"give --kernel-reproducer, and not --reproduce, --input or --target")
	case d.Kind != Kernel && d.KernelConfig+d.KernelReproducer != "":
		return fault.Setup("this is a %s tree, not a kernel; "+
			"leave out the --kernel- flags, or add --kind kernel", d.Kind)
	}
	return nil
}

func (d *Draft) makeRelative(dir string) error {
	d.Input = slices.Clone(d.Input)
	paths := []*string{&d.Repo, &d.Crash, &d.Corpus, &d.KernelConfig, &d.KernelReproducer}
	for i := range d.Input {
		paths = append(paths, &d.Input[i])
	}
	return MakeRelative(dir, paths...)
}
