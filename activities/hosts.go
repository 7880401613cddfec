package activities

import (
	"context"
	"hash/crc32"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/store"
)

// warmHosts is the store's folder of the hosts that have built the run's tree. It is only a hint:
// a wrong entry costs a build, and each host names its own trees exactly.
func (w *work) warmHosts() (string, error) {
	recipe := []string{w.Case.Commit, w.Case.Setup, w.Case.Build}
	if kernel := w.Case.Kernel; kernel != nil {
		recipe = append(recipe, kernel.Base, kernel.Compiler, string(w.Case.Files[kernel.Config].Content))
	}
	key, err := store.Key(append(recipe, w.Case.Environ()...))
	return "warm/" + key + "/", err
}

// FindHostInput asks for a host with a run's tree.
type FindHostInput struct {
	Task
	// Gone is a host that has stopped answering, and is to be forgotten.
	Gone string `json:"gone,omitempty"`
}

// FindHost names a host that has built the run's tree, if any has. Runs are spread among several.
func (a *Activities) FindHost(ctx context.Context, in FindHostInput) (string, error) {
	return attempt(ctx, a, in.Task, func(ctx context.Context, w *work) (string, error) {
		folder, err := w.warmHosts()
		if err == nil && in.Gone != "" {
			if err = w.blobs.Delete(ctx, folder+in.Gone+".json"); err == nil {
				_, err = w.log(ctx, runs.Step{Kind: runs.Retry, Summary: "the build host " + in.Gone + " is gone, so the work moves"})
			}
		}
		if err != nil {
			return "", err
		}
		keys, err := w.blobs.List(ctx, folder)
		if keys = slices.DeleteFunc(keys, func(key string) bool { return path.Ext(key) != ".json" }); len(keys) == 0 {
			return "", err
		}
		chosen := keys[crc32.ChecksumIEEE([]byte(in.Run))%uint32(len(keys))]
		return strings.TrimSuffix(path.Base(chosen), ".json"), nil
	})
}

// BuildOnHost is Build for a fleet. It returns the host's name, and records that the host has the tree.
func (a *Activities) BuildOnHost(ctx context.Context, task Task) (string, error) {
	return attempt(ctx, a, task, func(ctx context.Context, w *work) (string, error) {
		host := w.state.Host()
		folder, err := w.warmHosts()
		if err != nil {
			return "", err
		}
		if _, err := w.build(ctx, "built the unpatched commit on "+host); err != nil {
			return "", err
		}
		return host, store.Write(ctx, w.blobs, folder+host+".json", time.Now())
	})
}

// Ping shows that a host is there, however busy.
func (*Activities) Ping(context.Context) error { return nil }

// ReproduceAgain makes sure that a run's crash also comes on the host that the work has moved to.
// Where it does not, every patch would look like a fix.
func (a *Activities) ReproduceAgain(ctx context.Context, in BriefInput) (runs.Baseline, error) {
	return attempt(ctx, a, in.Task, func(ctx context.Context, w *work) (runs.Baseline, error) {
		w.Case.Reported = in.Baseline.Report
		baseline, err := w.reproduce(ctx)
		if err == nil && !baseline.Reproduced() {
			err = fault.Setup("the work moved to %s, whose unpatched build does not show the crash; "+
				"give all build hosts the same compilers and files. %s", w.state.Host(), baseline.Summary)
		}
		return baseline, err
	})
}
