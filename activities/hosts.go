package activities

import (
	"context"
	"hash/crc32"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/buildtree"
	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/store"
)

// warmHosts returns the store's folder of the hosts that have built a case's tree. It is only a hint:
// a wrong entry costs a build, and each host names its own trees exactly.
func warmHosts(c config.Pinned) (string, error) {
	recipe := []string{c.Commit, c.Setup, c.Build}
	if c.Kernel != nil {
		recipe = append(recipe, c.Kernel.Base, c.Kernel.Compiler, string(c.Files[c.Kernel.Config].Content))
	}
	if !c.ImagePin.IsZero() {
		recipe = append(recipe, c.ImagePin.ID)
	}
	key, err := store.Key(append(recipe, c.Environ()...))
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
	run, err := a.openRun(ctx, in.Task)
	if err != nil {
		return "", err
	}
	folder, err := warmHosts(run.Case)
	if err != nil {
		return "", err
	}
	if in.Gone != "" {
		if err := run.Blobs.Delete(ctx, folder+in.Gone+".json"); err != nil {
			return "", err
		}
		notice := runs.Step{Kind: runs.Retry, Summary: "the build host " + in.Gone + " is gone, so the work moves"}
		if _, err := run.Record(ctx, notice); err != nil {
			return "", err
		}
	}
	keys, err := run.Blobs.List(ctx, folder)
	if err != nil {
		return "", err
	}
	// Any other name is a write that is under way.
	keys = slices.DeleteFunc(keys, func(key string) bool { return path.Ext(key) != ".json" })
	if len(keys) == 0 {
		return "", nil
	}
	chosen := keys[crc32.ChecksumIEEE([]byte(in.Run))%uint32(len(keys))]
	return strings.TrimSuffix(path.Base(chosen), ".json"), nil
}

// BuildOnHost is Build for a fleet. It returns the host's name, and records that the host has the tree.
func (a *Activities) BuildOnHost(ctx context.Context, task Task) (string, error) {
	run, err := a.openRun(ctx, task)
	if err != nil {
		return "", err
	}
	folder, err := warmHosts(run.Case)
	if err != nil {
		return "", err
	}
	if err := build(ctx, run); err != nil {
		return "", err
	}
	host := run.Dir.Host()
	step := runs.Step{Kind: runs.Building, Summary: "built the unpatched commit on " + host}
	if _, err := run.Record(ctx, step); err != nil {
		return "", err
	}
	return host, store.Write(ctx, run.Blobs, folder+host+".json", time.Now())
}

// HostLoad is how busy a build host is.
type HostLoad struct {
	// Full means that a patch would have to wait, and Overloaded that many are waiting already.
	Full       bool `json:"full"`
	Overloaded bool `json:"overloaded"`
}

// AnnouncePatch tells a run's host that a patch is coming, and returns how busy it is without that one.
func (a *Activities) AnnouncePatch(context.Context, Task) (HostLoad, error) {
	load := a.env.Trees.Load()
	a.env.Trees.Expect()
	return HostLoad{Full: load != buildtree.Idle, Overloaded: load == buildtree.Overloaded}, nil
}

// OfferInput offers a patch to whichever build host takes the activity.
type OfferInput struct {
	Task
	// Busy is the run's own host.
	Busy string `json:"busy"`
	// MayBuild allows a host that must first make the unpatched build.
	MayBuild bool `json:"may_build"`
}

// OfferPatch returns the name of this host if it can start on a run's patch at once, or else nothing.
func (a *Activities) OfferPatch(ctx context.Context, in OfferInput) (string, error) {
	host := a.env.Dir.Host()
	if host == in.Busy || a.env.Trees.Load() != buildtree.Idle {
		return "", nil
	}
	if !in.MayBuild {
		if warm, err := a.isWarm(ctx, in.Task); err != nil || !warm {
			return "", err
		}
	}
	a.env.Trees.Expect()
	return host, nil
}

// isWarm reports whether this host is recorded as having a run's tree.
func (a *Activities) isWarm(ctx context.Context, task Task) (bool, error) {
	run, err := a.openRun(ctx, task)
	if err != nil {
		return false, err
	}
	folder, err := warmHosts(run.Case)
	if err != nil {
		return false, err
	}
	keys, err := run.Blobs.List(ctx, folder)
	return slices.Contains(keys, folder+run.Dir.Host()+".json"), err
}

// Ping shows that a host is there, however busy.
func (*Activities) Ping(context.Context) error { return nil }

// ReproduceAgain makes sure that a run's crash also comes on the host that the work has moved to.
// Where it does not, every patch would look like a fix.
func (a *Activities) ReproduceAgain(ctx context.Context, in BriefInput) (runs.Baseline, error) {
	run, err := a.openRun(ctx, in.Task)
	if err != nil {
		return runs.Baseline{}, err
	}
	run.Case.Reported = in.Baseline.Report
	baseline, err := reproduce(ctx, run)
	baseline.Minimised = in.Baseline.Minimised
	if err != nil || baseline.Reproduced() {
		return baseline, err
	}
	return baseline, fault.Setup("the work moved to %s, whose unpatched build does not show the crash; "+
		"give all build hosts the same compilers and files. %s", run.Dir.Host(), baseline.Summary)
}
