package starter

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/starter/internal/ossfuzz"
	"github.com/code-researcher/code-researcher/starter/internal/scaffold"
)

// initResult is the result of `init`.
type initResult struct {
	File string `json:"file"`
	Kind string `json:"kind"`
	// Target is the fuzz target that the case runs, if any.
	Target string `json:"target,omitempty"`
	// Sanitizer and Checkout are what was chosen for an OSS-Fuzz project.
	Sanitizer string `json:"sanitizer,omitempty"`
	Checkout  string `json:"checkout,omitempty"`
	// Lacks says what must be added before the case can be run.
	Lacks string `json:"lacks,omitempty"`
}

// ossFuzzKind is the kind of a case that is made from a project's definition.
const ossFuzzKind = "oss-fuzz"

// initFlags are the flags of `init`.
type initFlags struct {
	draft scaffold.Draft
	out   string
	force bool
	// definition is the folder that --oss-fuzz names. The others are only for that.
	definition, image, builder, checkout string
}

func initCommand(a *app) *cobra.Command {
	var f initFlags
	command := &cobra.Command{
		Use:   "init [REPO]",
		Short: "Write a commented case file for a CMake, autotools, Meson, Make, kernel or OSS-Fuzz project",
		Example: `  code-researcher init
  code-researcher init ~/src/parser --input crash-1a2b --reproduce '_build/parse "$INPUT"'
  code-researcher init ~/src/parser --oss-fuzz ~/oss-fuzz/projects/parser --crash notice.txt --input testcase --out bug/
  code-researcher init ~/linux --kernel-config syzbot.config --kernel-reproducer repro.c`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			if err := f.check(command.Flags()); err != nil {
				return err
			}
			f.draft.Repo = optionalArg(args)
			result, err := a.initCase(command.Context(), f)
			if err != nil {
				return err
			}
			return printResult(a, result, func() { a.printNewCase(result) })
		},
	}
	f.add(command.Flags())
	a.addJSON(command)
	return command
}

func (f *initFlags) add(flags *pflag.FlagSet) {
	flags.SortFlags = false
	flags.StringVar(&f.out, "out", "case.yaml", "the file to write, or a folder for it (end a new one with /)")
	flags.BoolVar(&f.force, "force", false, "replace that file if it exists")
	flags.StringVar(&f.draft.Kind, "kind", "",
		strings.Join(scaffold.Kinds(), ", ")+" (default the first whose files are committed)")
	flags.StringVar(&f.draft.Commit, "commit", "", "the commit that has the bug (default HEAD)")
	flags.StringVar(&f.draft.Sanitizer, "sanitizer", "address",
		"address, undefined, thread, memory or leak, or a list such as address,undefined")
	flags.StringVar(&f.draft.Reproduce, "reproduce", "", "the command that crashes (default a fuzz target)")
	flags.StringVar(&f.draft.Target, "target", "", "the fuzz target (default the one that the report names)")
	flags.StringArrayVar(&f.draft.Input, "input", nil, "a file given to the reproducer as $INPUT; may be repeated")
	flags.StringVar(&f.draft.Crash, "crash", "", "a file with the crash's report, or with OSS-Fuzz's notice")
	flags.StringVar(&f.definition, "oss-fuzz", "", "a project's folder in OSS-Fuzz, or a .clusterfuzzlite folder")
	flags.StringVar(&f.image, "image", "", "with --oss-fuzz: the project's ready image (default build the Dockerfile)")
	flags.StringVar(&f.builder, "builder", "",
		"with --oss-fuzz: "+strings.Join(ossfuzz.Builders, ", ")+" (default the first that is installed)")
	flags.StringVar(&f.checkout, "checkout", "",
		"with --oss-fuzz: the repository's folder in the image (default the one that has its files)")
	flags.StringVar(&f.draft.KernelConfig, "kernel-config", "",
		"the kernel's .config (default the tree's own, or else defconfig)")
	flags.StringVar(&f.draft.KernelReproducer, "kernel-reproducer", "", "a C file or a .syz program")
}

// check refuses the flags that would be ignored. It leaves the sanitizer to the notice unless the user names one.
func (f *initFlags) check(flags *pflag.FlagSet) error {
	if f.definition == "" {
		for _, name := range []string{"oss-fuzz", "image", "builder", "checkout"} {
			if flags.Changed(name) {
				return fault.Setup("--%s needs a project's definition; name its folder with --oss-fuzz", name)
			}
		}
		return nil
	}
	for _, name := range []string{"kind", "reproduce", "kernel-config", "kernel-reproducer"} {
		if flags.Changed(name) {
			return fault.Setup("the definition that --oss-fuzz names says how to build and run; leave out --%s", name)
		}
	}
	if !flags.Changed("sanitizer") {
		f.draft.Sanitizer = ""
	}
	return nil
}

func (a *app) printNewCase(result initResult) {
	if result.Kind == ossFuzzKind {
		a.print(plain, "Wrote %s, which builds the repository at %s with the %s sanitizer.",
			result.File, result.Checkout, result.Sanitizer)
	} else {
		a.print(plain, "Wrote %s, for this %s tree.", result.File, result.Kind)
	}
	if result.Target != "" {
		a.print(plain, "It runs the fuzz target %s.", result.Target)
	}
	if result.Lacks != "" {
		a.print(yellow, "Edit it: %s.", result.Lacks)
	}
	a.print(plain, "Then run `code-researcher fix` on it.")
}

func (a *app) initCase(ctx context.Context, f initFlags) (initResult, error) {
	if namesFolder(f.out) {
		f.out = filepath.Join(f.out, "case.yaml")
	}
	write := a.initFromTree
	if f.definition != "" {
		write = a.initFromDefinition
	}
	result, err := write(ctx, f)
	if err != nil {
		return initResult{}, err
	}
	result.File = f.out
	if _, err := config.Load(f.out, config.Case{}); err != nil {
		result.Lacks = err.Error()
	}
	return result, nil
}

func (a *app) initFromTree(ctx context.Context, f initFlags) (initResult, error) {
	draft := f.draft
	draft.Repo = cmp.Or(draft.Repo, ".")
	written, err := scaffold.Write(ctx, draft, filepath.Dir(f.out))
	if err != nil {
		return initResult{}, err
	}
	err = createFile(f.out, written.Content, f.force)
	if errors.Is(err, fs.ErrExist) {
		return initResult{}, fault.Setup("%s exists; name another file with --out, or replace it with --force", f.out)
	}
	if err != nil {
		return initResult{}, fault.Setup("%v; name a file that you can write with --out", err)
	}
	a.warn(written.Warnings...)
	if len(draft.Input) > 0 && draft.Reproduce != "" && !strings.Contains(draft.Reproduce, "INPUT") {
		a.warn(`--reproduce does not name $INPUT; ` +
			`if your shell has dropped it, put the command in single quotes: './prog "$INPUT"'`)
	}
	return initResult{Kind: written.Kind, Target: written.Target}, nil
}

func (a *app) initFromDefinition(ctx context.Context, f initFlags) (initResult, error) {
	if err := a.openState(); err != nil {
		return initResult{}, err
	}
	chosen, err := ossfuzz.Init(ctx, a.state(), ossfuzz.Request{
		Dir: f.definition, Out: f.out, Force: f.force, Image: f.image, Builder: f.builder,
		Repo: f.draft.Repo, Commit: f.draft.Commit, Checkout: f.checkout,
		Crash: f.draft.Crash, Target: f.draft.Target, Sanitizer: f.draft.Sanitizer, Input: f.draft.Input,
		Say:  func(line string) { a.say("%s", line) },
		Warn: func(line string) { a.warn(line) },
	})
	result := initResult{
		Kind: ossFuzzKind, Target: chosen.Target, Sanitizer: chosen.Sanitizer, Checkout: chosen.Checkout,
	}
	return result, err
}

// namesFolder reports whether path is a folder, or is written as one.
func namesFolder(path string) bool {
	if strings.HasSuffix(path, "/") {
		return true
	}
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func createFile(path string, content []byte, replace bool) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	mode := os.O_EXCL
	if replace {
		mode = os.O_TRUNC
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|mode, 0o644)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	return errors.Join(err, file.Close())
}
