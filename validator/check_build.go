package validator

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/code-researcher/code-researcher/internal/crash"
	"github.com/code-researcher/code-researcher/internal/patch"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/store"
	"github.com/code-researcher/code-researcher/internal/text"
	"github.com/code-researcher/code-researcher/validator/internal/logdiff"
	"github.com/code-researcher/code-researcher/validator/internal/patchcheck"
)

// checkApplies tries the patch on the commit's own files, since a build tree also holds files that the user has not.
func (v *validation) checkApplies(ctx context.Context) (finding, error) {
	commit := v.pinned.Commit
	changes, err := v.preview(ctx, v.diff)
	if refusal, ok := errors.AsType[*patch.Refusal](err); ok {
		if refusal.Escapes {
			return rejected(runs.ForbiddenEdit, "the patch is forbidden: "+refusal.Reason, ""), nil
		}
		evidence := fmt.Sprintf("the patch does not apply to the files of commit %.12s "+
			"(those of submodules are not among them)", commit)
		return rejected(runs.DoesNotApply, evidence, refusal.Reason), nil
	}
	if err != nil {
		return finding{}, err
	}
	v.changes = changes
	result := passed("changes %s of commit %.12s", text.Count(len(changes), "file"), commit)
	if len(changes) > 0 && changes[0].Mended {
		result.evidence += ", once the white space that copying has changed is restored; " +
			"`git apply` needs the patch in its original form"
	}
	return result, nil
}

func (v *Validator) preview(ctx context.Context, diff []byte) ([]patch.Change, error) {
	readFile := func(path string) ([]byte, error) { return v.repo.ReadFile(ctx, v.pinned.Commit, path) }
	return patch.Preview(ctx, diff, readFile)
}

func (v *validation) checkBuilds(ctx context.Context) (finding, error) {
	if !v.pinned.Builds() {
		return notRun("the case does not say how to build"), nil
	}
	if err := v.openTree(ctx); err != nil {
		return finding{}, err
	}
	if err := v.adoptBaseline(ctx); err != nil {
		return finding{}, err
	}
	return v.buildOrReject(ctx)
}

func (v *validation) buildOrReject(ctx context.Context) (finding, error) {
	err := v.buildPatched(ctx)
	if refusal, ok := errors.AsType[*patch.Refusal](err); ok {
		const evidence = "the patch changes lines that the build itself rewrites"
		return rejected(runs.DoesNotApply, evidence, refusal.Reason), nil
	}
	if failure, ok := errors.AsType[*buildFailure](err); ok {
		return rejected(runs.BuildFails, "the patched build "+failure.Error(), excerpt(failure.Output)), nil
	}
	if err != nil {
		return finding{}, err
	}
	switch {
	case v.note.Stale != "":
		v.raise("stale-build", "%s", v.note.Stale)
		return partial("%s", v.note.Stale), nil
	case v.note.Whole != nil:
		return v.note.Whole.finding(), nil
	case v.note.Cached:
		return passed("built from clean sources, with the unpatched build's cache"), nil
	case v.note.CleanBecause != "":
		return passed("built from clean sources, since %s", v.note.CleanBecause), nil
	}
	return passed("rebuilt from the unpatched build's tree"), nil
}

// adoptBaseline makes sure that the tree on which the patch is built has itself shown the crash.
func (v *validation) adoptBaseline(ctx context.Context) (err error) {
	if !v.pinned.HasReproducer() {
		return nil
	}
	given := v.baseline
	if v.baseline, err = v.ownBaseline(ctx, given); err != nil || v.baseline.Report == given.Report {
		return err
	}
	v.original, err = store.Load[*crash.Report](ctx, v.blobs, v.baseline.Report)
	return err
}

func (v *validation) checkWarnings(context.Context) (finding, error) {
	if v.patched == nil {
		return notRun("nothing was built"), nil
	}
	before, err := os.ReadFile(v.tree.View().Log())
	if err != nil {
		return finding{}, err
	}
	after, err := os.ReadFile(v.patched.Written().Log())
	if err != nil {
		return finding{}, err
	}
	var lines []string
	for _, warning := range logdiff.NewWarnings(before, after) {
		file, onAddedLine := v.locate(warning)
		if logdiff.IsCut(before) && !onAddedLine {
			continue // the unpatched build may have had it in the part of its log that was not kept
		}
		message := text.Line(warning.Message, 200)
		lines = append(lines, fmt.Sprintf("%s:%d: %s", file, warning.Line, message))
		if len(lines) <= maxListed {
			v.Concerns = append(v.Concerns, runs.Concern{
				Kind: "new-warning", Detail: "the compiler now warns: " + message, File: file, Line: warning.Line,
			})
		}
	}
	if len(lines) > 0 {
		return flagged("%s: %s", text.Count(len(lines), "new compiler warning"), listSome(lines)), nil
	}
	return passed("the compiler, with the case's own flags, gave no warning that the unpatched build lacks"), nil
}

// locate names a warning's file as the patch does. A compiler may name it from a folder above or below the root.
func (v *validation) locate(warning logdiff.Warning) (file string, onAddedLine bool) {
	path := "/" + strings.TrimLeft(warning.File, "./")
	for _, change := range v.changes {
		if strings.HasSuffix(path, "/"+change.Path) || strings.HasSuffix("/"+change.Path, path) {
			return change.Path, patchcheck.AddedLines(change)[warning.Line]
		}
	}
	return text.Line(strings.TrimPrefix(warning.File, v.checkout+"/"), 200), false
}
