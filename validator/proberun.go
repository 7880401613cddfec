package validator

import (
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"

	"github.com/code-researcher/code-researcher/internal/buildtree"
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
	// TimedOut means that we stopped it. Report then describes a hang, though the limit may only have been short.
	TimedOut bool `json:"timed_out,omitempty"`
}

func newOutcome(run runResult) outcome {
	if run.ending == crashed {
		run.report.Text = text.Clip(run.report.Text, maxExcerpt)
		return outcome{Report: run.report, TimedOut: run.timedOut}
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

// probeRunner runs probes in a copy of one build. Both builds' copies are at the same paths and free to write,
// so that nothing but the patch sets them apart.
type probeRunner struct {
	*reproducer
	files *buildtree.Copy
	// timeout is the limit on one probe, and spent is what all have taken so far.
	timeout, spent time.Duration
	// replaced names the file of the case in whose place the last probe still is.
	replaced string
	hasHung  bool
}

// newProbeRunner returns a runner, which the caller closes. The copy's scratch folder gets the case's snapshot,
// as hard links, so that a probe can take the place of a file.
func (v *validation) newProbeRunner(ctx context.Context, build *buildtree.Build) (*probeRunner, error) {
	files, err := build.Copy(ctx)
	if err != nil {
		return nil, err
	}
	box := v.box(files)
	caseMount := slices.IndexFunc(box.Mounts, func(m sandbox.Mount) bool { return m.Guest == guestCase })
	box.Mounts[caseMount].Host = files.Scratch
	box.Env = append(box.Env, "CASE_DIR="+box.Path(guestCase))

	r := &probeRunner{reproducer: program{v.Validator}.newReproducer(files, box), files: files}
	r.timeout = r.program.timeout()
	if !v.original.IsHang() {
		r.timeout = min(r.timeout, leastProbeTime+probeSlack*v.baseline.Slowest)
	}
	for name := range v.pinned.Files {
		if err := r.linkCaseFile(name); err != nil {
			r.close()
			return nil, err
		}
	}
	return r, nil
}

func (r *probeRunner) close() {
	r.reproducer.close()
	r.files.Close()
}

// linkCaseFile puts one of the snapshot's files in the copy, in the place of whatever is there.
func (r *probeRunner) linkCaseFile(name string) error {
	file := filepath.Join(r.files.Scratch, name)
	if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
		return err
	}
	if err := os.RemoveAll(file); err != nil {
		return err
	}
	return os.Link(filepath.Join(r.program.caseDir, name), file)
}

func (r *probeRunner) try(ctx context.Context, p probe) (outcome, error) {
	return r.tryWithin(ctx, p, r.timeout)
}

// wasCutShort reports whether a probe was stopped before the case's own limit, so that it may only be slow.
func (r *probeRunner) wasCutShort(o outcome) bool {
	return o.TimedOut && r.timeout < r.program.timeout()
}

// tryPatiently gives a probe that is cut short the case's own limit, until one has been seen to hang.
func (r *probeRunner) tryPatiently(ctx context.Context, p probe) (outcome, error) {
	o, err := r.try(ctx, p)
	if err != nil || !r.wasCutShort(o) || r.hasHung {
		return o, err
	}
	o, err = r.tryWithin(ctx, p, r.program.timeout())
	r.hasHung = o.TimedOut
	return o, err
}

// layOut puts a probe in its place. Most follow one that had the same place, which then need not be restored.
func (r *probeRunner) layOut(p probe) error {
	if r.replaced != "" && (r.replaced != p.Name || p.content == nil) {
		if err := r.linkCaseFile(r.replaced); err != nil {
			return err
		}
		r.replaced = ""
	}
	if p.content == nil {
		return nil
	}
	// The file may be a link, so writing to it would change the snapshot.
	file := filepath.Join(r.files.Scratch, p.Name)
	if err := os.Remove(file); err != nil {
		return err
	}
	r.replaced = p.Name
	return os.WriteFile(file, p.content, 0o555)
}

func (r *probeRunner) tryWithin(ctx context.Context, p probe, timeout time.Duration) (outcome, error) {
	if err := r.layOut(p); err != nil {
		return outcome{}, err
	}
	run, err := r.runInput(ctx, path.Join(guestCase, p.Name), timeout)
	if err != nil {
		return outcome{}, fmt.Errorf("run %s: %w", p.Label, err)
	}
	r.spent += run.cost
	return newOutcome(run), nil
}
