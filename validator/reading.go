package validator

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/aymanbagabas/go-udiff"

	"github.com/code-researcher/code-researcher/internal/patch"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/sandbox"
	"github.com/code-researcher/code-researcher/internal/text"
	"github.com/code-researcher/code-researcher/validator/internal/logdiff"
	"github.com/code-researcher/code-researcher/validator/internal/patchcheck"
)

// The checks here read the patch and the build's log. They run nothing that the patch changed.

// maxListed findings of one check are spelt out.
const maxListed = 3

// flagged is a failed check that leaves the decision to a reviewer.
func flagged(format string, args ...any) finding {
	return finding{status: runs.Failed, evidence: fmt.Sprintf(format, args...)}
}

func listed(items []string) string {
	if len(items) > maxListed {
		items = append(items[:maxListed:maxListed], fmt.Sprintf("and %d more", len(items)-maxListed))
	}
	return strings.Join(items, "; ")
}

func (v *validation) subject() patchcheck.Case {
	return patchcheck.Case{Build: v.pinned.Build, Reproduce: v.pinned.Reproduce, Test: v.pinned.Test, Crash: v.original}
}

func (v *validation) checkForbidden(context.Context) (finding, error) {
	v.read = patchcheck.Read(v.subject(), v.changes)
	if reasons := v.read.Forbidden(); len(reasons) > 0 {
		return rejected(runs.ForbiddenEdit, "the patch is forbidden: "+listed(reasons), strings.Join(reasons, "\n")), nil
	}
	return passed("found no edit to the harness, the reproducer, existing tests, build flags or sanitizer settings"), nil
}

func (v *validation) checkConcerns(ctx context.Context) (finding, error) {
	var err error
	if v.read.Inputs, err = v.inputs(ctx); err != nil {
		return finding{}, err
	}
	if v.pinned.Kernel != nil {
		if v.read.Program, err = v.blobs.Get(ctx, v.pinned.Files[v.pinned.Kernel.Reproducer].Content); err != nil {
			return finding{}, err
		}
	}
	concerns, err := v.read.Concerns(ctx)
	if len(concerns) == 0 {
		return passed("found no removed assertion or free, no unconditional return, no new exit, and no other known way to hide a crash"), err
	}
	v.Concerns = append(v.Concerns, concerns...)
	details := make([]string, len(concerns))
	for i, concern := range concerns {
		details[i] = concern.Detail
	}
	return flagged("%s", listed(details)), err
}

func (v *Validator) inputs(ctx context.Context) ([][]byte, error) {
	contents := make([][]byte, len(v.pinned.Input))
	for i, name := range v.pinned.Input {
		var err error
		if contents[i], err = v.blobs.Get(ctx, v.pinned.Files[name].Content); err != nil {
			return nil, err
		}
	}
	return contents, nil
}

func (v *validation) checkWarnings(context.Context) (finding, error) {
	if v.tree == nil {
		return notRun("nothing was built"), nil
	}
	before, beforeErr := os.ReadFile(v.tree.Unpatched().Log())
	after, afterErr := os.ReadFile(v.tree.Work().Log())
	if err := errors.Join(beforeErr, afterErr); err != nil {
		return finding{}, err
	}
	var lines []string
	for _, warning := range logdiff.NewWarnings(before, after) {
		file, onAddedLine := v.locate(warning)
		if logdiff.IsCut(before) && !onAddedLine {
			continue // the unpatched build may have had it in the part of its log that was not kept
		}
		message := text.Line(warning.Message, 200)
		if lines = append(lines, fmt.Sprintf("%s:%d: %s", file, warning.Line, message)); len(lines) <= maxListed {
			v.Concerns = append(v.Concerns, runs.Concern{Kind: "new-warning", Detail: "the compiler now warns: " + message, File: file, Line: warning.Line})
		}
	}
	if len(lines) > 0 {
		return flagged("%s: %s", text.Count(len(lines), "new compiler warning"), listed(lines)), nil
	}
	return passed("the compiler, with the case's own flags, gave no warning that the unpatched build lacks"), nil
}

// locate names a warning's file as the patch does. A compiler may name it from a folder above or below the root.
func (v *validation) locate(warning logdiff.Warning) (file string, onAddedLine bool) {
	named := "/" + strings.TrimLeft(warning.File, "./")
	at := slices.IndexFunc(v.changes, func(c patch.Change) bool {
		return strings.HasSuffix(named, "/"+c.Path) || strings.HasSuffix("/"+c.Path, named)
	})
	if at < 0 {
		return text.Line(strings.TrimPrefix(warning.File, guestSrc+"/"), 200), false
	}
	return v.changes[at].Path, patchcheck.AddedLines(v.changes[at])[warning.Line]
}

const (
	checkpatch     = "scripts/checkpatch.pl"
	checkpatchTime = 5 * time.Minute
	guestDiff      = "/changes.patch"
)

var styleFault = regexp.MustCompile(`(?m)\b(ERROR|WARNING): ?.*`)

// checkStyle runs the unpatched tree's script on the changes alone: a mail's message is not the validator's business.
func (v *validation) checkStyle(ctx context.Context) (finding, error) {
	if v.tree == nil || !isPlainFile(v.tree.Unpatched().Src(), checkpatch) {
		return notRun("the tree has no " + checkpatch), nil
	}
	file := filepath.Join(string(v.tree.Work()), "changes.patch")
	if err := os.WriteFile(file, bareDiff(v.changes), 0o644); err != nil {
		return finding{}, err
	}
	box := v.box(v.tree.Unpatched(), false)
	box.Mounts = append(box.Mounts, sandbox.Mount{Host: file, Guest: guestDiff})
	result, err := box.Run(ctx, sandbox.Command{
		Dir: guestSrc, Args: []string{"perl", checkpatch, "--no-signoff", "--terse", box.Path(guestDiff)}, Timeout: checkpatchTime,
	})
	faults := styleFault.FindAllString(tidy(result.Output), -1)
	for i, fault := range faults {
		faults[i] = text.Line(fault, 200)
	}
	switch {
	case err != nil:
		return finding{}, err
	case len(faults) > 0:
		if at := slices.IndexFunc(faults, func(fault string) bool { return strings.HasPrefix(fault, "ERROR") }); at >= 0 {
			v.Concerns = append(v.Concerns, runs.Concern{Kind: "style", Detail: "checkpatch.pl says " + faults[at]})
		}
		return flagged("checkpatch.pl says %s", listed(faults)), nil
	case !result.OK():
		return notRun(fmt.Sprintf("checkpatch.pl %s: %s", failure(result), text.Line(excerpt(result.Output), 200))), nil
	}
	return passed("checkpatch.pl gives no error or warning"), nil
}

func bareDiff(changes []patch.Change) []byte {
	var diff []byte
	for _, c := range changes {
		diff = fmt.Appendf(diff, "diff --git a/%s b/%[1]s\n%s", c.Path, udiff.Unified("a/"+c.Path, "b/"+c.Path, string(c.Before), string(c.After)))
	}
	return diff
}
