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

	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/starter/internal/scaffold"
)

// initResult is the result of `init`.
type initResult struct {
	File string `json:"file"`
	Kind string `json:"kind"`
	// Lacks says what must be added before the case can be run.
	Lacks string `json:"lacks,omitempty"`
}

func initCommand(a *app) *cobra.Command {
	var draft scaffold.Draft
	var out string
	var force bool
	command := &cobra.Command{
		Use:   "init [REPO]",
		Short: "Write a commented case file for a CMake, autotools, Meson, Make or kernel tree",
		Example: `  code-researcher init
  code-researcher init ~/src/parser --input crash-1a2b --reproduce '_build/parse "$INPUT"'
  code-researcher init ~/linux --kernel-config syzbot.config --kernel-reproducer repro.c`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			draft.Repo = cmp.Or(optionalArg(args), ".")
			result, err := writeCase(command.Context(), draft, out, force)
			if err != nil {
				return err
			}
			if len(draft.Input) > 0 && draft.Reproduce != "" && !strings.Contains(draft.Reproduce, "INPUT") {
				a.warn(`--reproduce does not name $INPUT; ` +
					`if your shell has dropped it, put the command in single quotes: './prog "$INPUT"'`)
			}
			return printResult(a, result, func() { a.printNewCase(result) })
		},
	}
	flags := command.Flags()
	flags.SortFlags = false
	flags.StringVar(&out, "out", "case.yaml", "the file to write, or a folder for it (end a new one with /)")
	flags.BoolVar(&force, "force", false, "replace that file if it exists")
	flags.StringVar(&draft.Kind, "kind", "",
		strings.Join(scaffold.Kinds(), ", ")+" (default the first whose files are committed)")
	flags.StringVar(&draft.Sanitizer, "sanitizer", "address",
		"address, undefined, thread, memory or leak, or a list such as address,undefined")
	flags.StringVar(&draft.Reproduce, "reproduce", "", "the command that crashes")
	flags.StringArrayVar(&draft.Input, "input", nil, "a file given to the reproducer as $INPUT; may be repeated")
	flags.StringVar(&draft.Crash, "crash", "", "a file with the crash's report")
	flags.StringVar(&draft.KernelConfig, "kernel-config", "",
		"the kernel's .config (default the tree's own, or else defconfig)")
	flags.StringVar(&draft.KernelReproducer, "kernel-reproducer", "", "a C file or a .syz program")
	a.addJSON(command)
	return command
}

func (a *app) printNewCase(result initResult) {
	a.print(plain, "Wrote %s, for this %s tree.", result.File, result.Kind)
	if result.Lacks != "" {
		a.print(yellow, "Edit it: %s.", result.Lacks)
	}
	a.print(plain, "Then run `code-researcher fix` on it.")
}

func writeCase(ctx context.Context, draft scaffold.Draft, out string, force bool) (initResult, error) {
	if namesFolder(out) {
		out = filepath.Join(out, "case.yaml")
	}
	content, kind, err := scaffold.Write(ctx, draft, filepath.Dir(out))
	if err != nil {
		return initResult{}, err
	}
	err = createFile(out, content, force)
	if errors.Is(err, fs.ErrExist) {
		return initResult{}, fault.Setup("%s exists; name another file with --out, or replace it with --force", out)
	}
	if err != nil {
		return initResult{}, fault.Setup("%v; name a file that you can write with --out", err)
	}
	result := initResult{File: out, Kind: kind}
	if _, err := config.Load(out, config.Case{}); err != nil {
		result.Lacks = err.Error()
	}
	return result, nil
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
