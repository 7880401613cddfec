// Package config reads case files and settings.
package config

import (
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/image"
)

// Case describes one crash: where the code is, how to build it and how to make it crash.
type Case struct {
	// Repo is a path or a git URL.
	Repo   string `yaml:"repo" json:"repo"`
	Commit string `yaml:"commit" json:"commit,omitempty"`
	// Crash is a file with the crash's report. Without it, the unpatched run's own report is used.
	Crash string `yaml:"crash" json:"crash,omitempty"`
	// Input lists the files that the reproducer is given, one at a time, as $INPUT.
	Input []string `yaml:"input" json:"input,omitempty"`
	// Corpus is a folder of inputs that must keep working.
	Corpus string `yaml:"corpus" json:"corpus,omitempty"`
	// Notes is a file of advice about the project, which every trajectory reads.
	Notes string `yaml:"notes" json:"notes,omitempty"`
	// Setup, Build, Reproduce and Test are shell commands, run at the root of a private checkout.
	Setup     string            `yaml:"setup" json:"setup,omitempty"`
	Build     string            `yaml:"build" json:"build,omitempty"`
	Reproduce string            `yaml:"reproduce" json:"reproduce,omitempty"`
	Test      string            `yaml:"test" json:"test,omitempty"`
	Env       map[string]string `yaml:"env" json:"env,omitempty"`
	// Cache is the folder in which the build keeps a compiler's cache. With one, the build never runs twice in a tree.
	Cache string `yaml:"cache" json:"cache,omitempty"`
	// Mounts lists paths of the host that commands may read, at the same paths.
	Mounts []string `yaml:"mounts" json:"mounts,omitempty"`
	// Image is a container image to run the commands in: a reference, an OCI layout or a `docker save` archive.
	Image string `yaml:"image" json:"image,omitempty"`
	// Checkout is the absolute path at which commands find the sources, and start. By default it is /src.
	Checkout string `yaml:"checkout" json:"checkout,omitempty"`
	// Timeout bounds one run of the reproducer. Zero leaves it to the kind of case.
	Timeout time.Duration `yaml:"timeout" json:"timeout_ns,omitempty"`
	Kernel  *Kernel       `yaml:"kernel" json:"kernel,omitempty"`

	// dir is the folder that $CASE_DIR is a snapshot of, and file the case file in it. Either may be empty.
	dir, file string
}

// AddFlags gives every key of a case file a flag that sets it in c.
func (c *Case) AddFlags(flags *pflag.FlagSet) {
	flags.StringVar(&c.Repo, "repo", "", "the repository: a path or a git URL")
	flags.StringVar(&c.Commit, "commit", "", "the commit that has the bug (default HEAD)")
	flags.StringVar(&c.Crash, "crash", "", "a file with the crash's report, or - for standard input")
	flags.StringArrayVar(&c.Input, "input", nil, "a file given to the reproducer as $INPUT; may be repeated")
	flags.StringVar(&c.Corpus, "corpus", "", "a folder of inputs that must keep working")
	flags.StringVar(&c.Notes, "notes", "", "a file of advice about the project, for the model")
	flags.StringVar(&c.Setup, "setup", "", "a command run once on unpatched code, with the network")
	flags.StringVar(&c.Build, "build", "", "the command that builds the program")
	flags.StringVar(&c.Cache, "cache", "", "the folder of the build's compiler cache; each patch is then built clean")
	flags.StringVar(&c.Reproduce, "reproduce", "", "the command that crashes")
	flags.StringVar(&c.Test, "test", "", "the command that runs the project's tests")
	flags.Var((*envFlag)(&c.Env), "env", "a variable for the commands; may be repeated")
	flags.StringArrayVar(&c.Mounts, "mounts", nil, "a path that the commands may read; may be repeated")
	flags.StringVar(&c.Image, "image", "", "a container image to build and run in: a reference, a layout or an archive")
	flags.StringVar(&c.Checkout, "checkout", "", "the path at which the commands find the sources (default /src)")
	flags.DurationVar(&c.Timeout, "timeout", 0, "the limit on one run of the reproducer (default 1m for a program)")
	c.Kernel = new(Kernel)
	c.Kernel.addFlags(flags)
}

// Environ returns Env as sorted NAME=value pairs.
func (c Case) Environ() []string {
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(c.Env)) {
		pairs = append(pairs, name+"="+c.Env[name])
	}
	return pairs
}

// HasReproducer reports whether the crash can be tried, or is only known from its report.
func (c Case) HasReproducer() bool {
	return c.Reproduce != "" || (c.Kernel != nil && c.Kernel.Reproducer != "")
}

// Builds reports whether the case says how to build.
func (c Case) Builds() bool { return c.Build != "" || c.Kernel != nil }

// snapshotPaths returns the keys that name something to be copied into the snapshot.
func (c *Case) snapshotPaths() []*string {
	paths := []*string{&c.Corpus, &c.Notes}
	for i := range c.Input {
		paths = append(paths, &c.Input[i])
	}
	if c.Kernel != nil {
		paths = append(paths, c.Kernel.snapshotPaths()...)
	}
	return paths
}

// resolvePaths makes every path absolute, taking relative ones from dir.
func (c *Case) resolvePaths(dir string) {
	paths := c.snapshotPaths()
	if c.Crash != "-" {
		paths = append(paths, &c.Crash)
	}
	if !isURL(c.Repo) {
		paths = append(paths, &c.Repo)
	}
	for i := range c.Mounts {
		paths = append(paths, &c.Mounts[i])
	}
	if c.Kernel != nil {
		paths = append(paths, c.Kernel.hostPaths()...)
	}
	for _, path := range paths {
		*path = expandHome(*path)
		if *path != "" && !filepath.IsAbs(*path) {
			*path = filepath.Join(dir, *path)
		}
	}
	c.Image = image.Locate(expandHome(c.Image), dir)
}

func (c Case) check() error {
	if err := image.Check(c.Image); err != nil {
		return err
	}
	if err := c.checkCheckout(); err != nil {
		return err
	}
	if err := c.checkCache(); err != nil {
		return err
	}
	switch {
	case c.Repo == "":
		return fault.Setup("the case names no repository; add `repo: PATH` to the case file, or pass --repo")
	case !c.HasReproducer() && c.Crash == "":
		return fault.Setup("the case has neither a reproducer nor a report; add `reproduce: COMMAND` or `crash: FILE`")
	case c.Timeout < 0:
		return fault.Setup("timeout is %s; give a time above zero, such as 30s", c.Timeout)
	case c.Kernel != nil && (c.Build != "" || c.Reproduce != ""):
		return fault.Setup("the case has `kernel` as well as `build` or `reproduce`; keep one kind")
	case c.Kernel != nil:
		return c.Kernel.check()
	case c.Build == "" && c.Reproduce != "":
		return fault.Setup("the case does not say how to build, so no patch could take effect; add `build: COMMAND`")
	case len(c.Input) == 0 && usesInput.MatchString(c.Reproduce) && c.Env["INPUT"] == "":
		return fault.Setup("the reproducer uses $INPUT, but the case names no input; add `input: FILE`")
	}
	return nil
}

// commands joins all the text in which the case can refer to a file: its commands and their variables.
func (c Case) commands() string {
	return strings.Join(slices.Concat([]string{c.Setup, c.Build, c.Reproduce, c.Test}, c.Environ()), "\n")
}

// unshare gives the case its own copy of all that snapshotPaths points into, so that changing it changes no other.
func (c *Case) unshare() {
	c.Input = slices.Clone(c.Input)
	if c.Kernel != nil {
		kernel := *c.Kernel
		kernel.Patches = slices.Clone(kernel.Patches)
		c.Kernel = &kernel
	}
}

var (
	usesInput = regexp.MustCompile(`\$\{?INPUT\b`)
	gitURL    = regexp.MustCompile(`^([a-z+]+://|[\w.-]+@[\w.-]+:)`)
)

func isURL(repo string) bool { return gitURL.MatchString(repo) }

// envFlag differs from pflag's own map in taking commas and quotes in a value as they are.
type envFlag map[string]string

func (e *envFlag) String() string { return "" }
func (e *envFlag) Type() string   { return "NAME=value" }

func (e *envFlag) Set(pair string) error {
	name, value, found := strings.Cut(pair, "=")
	if !found || name == "" {
		return fault.Setup("write it as NAME=value")
	}
	if *e == nil {
		*e = envFlag{}
	}
	(*e)[name] = value
	return nil
}
