package validator

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"

	"github.com/code-researcher/code-researcher/internal/crash"
	"github.com/code-researcher/code-researcher/internal/sandbox"
	"github.com/code-researcher/code-researcher/internal/store"
	"github.com/code-researcher/code-researcher/internal/text"
	"github.com/code-researcher/code-researcher/validator/internal/logdiff"
)

// A probe gets probeSlack times as long as the crash took, and leastProbeTime on top.
// The case's own limit would be too generous, since a variation often loops.
const (
	probeSlack     = 4
	leastProbeTime = 3 * time.Second
)

// outcome is what one build does with a probe.
type outcome struct {
	// Report is set if it crashed or hung.
	Report *crash.Report `json:"report,omitempty"`
	// Exit says otherwise how it ended.
	Exit exit `json:"exit,omitzero"`
	// Output is the hash of all that it printed, and Excerpt a part of that.
	Output  store.Ref `json:"output,omitempty"`
	Excerpt string    `json:"excerpt,omitempty"`
}

func newOutcome(run runResult) outcome {
	if run.ending == crashed {
		run.report.Text = text.Clip(run.report.Text, maxExcerpt)
		return outcome{Report: run.report}
	}
	output := []byte(logdiff.Normalize(run.output))
	return outcome{Exit: run.exit, Output: store.Hash(output), Excerpt: text.Ends(printable(output), maxExcerpt/4)}
}

func (o outcome) crashed() bool   { return o.Report != nil }
func (o outcome) succeeded() bool { return !o.crashed() && o.Exit == exit{} }

// sameEnding reports whether both crashed, in whatever way, or both exited in the same way.
func (o outcome) sameEnding(other outcome) bool {
	return o.crashed() == other.crashed() && o.Exit == other.Exit
}

func (o outcome) equal(other outcome) bool {
	if o.crashed() && other.crashed() {
		return crash.Same(o.Report, other.Report)
	}
	return o.sameEnding(other) && o.Output == other.Output
}

func (o outcome) String() string {
	if o.crashed() {
		return text.Clip(o.Report.Text, maxExcerpt)
	}
	return fmt.Sprintf("%s\n%s", o.Exit, o.Excerpt)
}

func (o outcome) summary() string {
	if o.crashed() {
		return o.Report.Title
	}
	return fmt.Sprintf("%q and %s", text.Line(o.Excerpt, 120), o.Exit)
}

// probeRunner runs probes on whichever build the work folder holds. Both builds run there, at the same paths
// and free to write, so that nothing but the patch sets them apart.
type probeRunner struct {
	program program
	box     sandbox.Box
	// caseCopy is a copy of the case's snapshot, made of hard links, in which a probe takes the place of a file.
	caseCopy string
	timeout  time.Duration
}

func (v *validation) unpatchedRunner() (probeRunner, error) {
	v.needsRebuild = true
	if err := v.tree.Restore(); err != nil {
		return probeRunner{}, err
	}
	return v.newRunner()
}

func (v *validation) patchedRunner(ctx context.Context) (probeRunner, error) {
	if v.needsRebuild {
		if err := v.buildPatched(ctx); err != nil {
			return probeRunner{}, err
		}
		v.needsRebuild = false
	}
	return v.newRunner()
}

// newRunner copies the case's files into the work folder, which must hold the wanted build.
func (v *validation) newRunner() (probeRunner, error) {
	r := probeRunner{
		program:  program{v.Validator},
		box:      v.box(v.tree.Work(), true),
		caseCopy: filepath.Join(string(v.tree.Work()), "case"),
	}
	r.timeout = r.program.timeout()
	if !v.original.IsHang() {
		r.timeout = min(r.timeout, leastProbeTime+probeSlack*v.baseline.Slowest)
	}
	caseMount := slices.IndexFunc(r.box.Mounts, func(m sandbox.Mount) bool { return m.Guest == guestCase })
	r.box.Mounts[caseMount].Host = r.caseCopy
	r.box.Env = append(r.box.Env, "CASE_DIR="+r.box.Path(guestCase))

	if err := v.tree.MarkDirty(); err != nil {
		return probeRunner{}, err
	}
	if err := os.RemoveAll(r.caseCopy); err != nil {
		return probeRunner{}, err
	}
	for name := range v.pinned.Files {
		if err := r.linkCaseFile(name); err != nil {
			return probeRunner{}, err
		}
	}
	return r, nil
}

// linkCaseFile puts one of the snapshot's files in the copy, in the place of whatever is there.
func (r probeRunner) linkCaseFile(name string) error {
	file := filepath.Join(r.caseCopy, name)
	if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
		return err
	}
	if err := os.RemoveAll(file); err != nil {
		return err
	}
	return os.Link(filepath.Join(r.program.caseDir, name), file)
}

// tryAll runs probes in order, and starts no more once limit has passed.
func (r probeRunner) tryAll(ctx context.Context, probes []probe, limit time.Duration) ([]outcome, error) {
	var outcomes []outcome
	begin := time.Now()
	for _, p := range probes {
		if time.Since(begin) >= limit {
			break
		}
		o, err := r.try(ctx, p)
		if err != nil {
			return nil, err
		}
		outcomes = append(outcomes, o)
	}
	return outcomes, nil
}

func (r probeRunner) try(ctx context.Context, p probe) (_ outcome, err error) {
	if p.content != nil {
		// The file is a link, so writing to it would change the snapshot.
		file := filepath.Join(r.caseCopy, p.Name)
		if err := os.Remove(file); err != nil {
			return outcome{}, err
		}
		defer func() { err = errors.Join(err, r.linkCaseFile(p.Name)) }()
		if err := os.WriteFile(file, p.content, 0o555); err != nil {
			return outcome{}, err
		}
	}
	run, err := r.program.reproduce(ctx, r.box, path.Join(guestCase, p.Name), r.timeout)
	if err != nil {
		return outcome{}, fmt.Errorf("run %s: %w", p.Label, err)
	}
	return newOutcome(run), nil
}
