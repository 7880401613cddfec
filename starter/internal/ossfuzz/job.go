package ossfuzz

import (
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"

	"github.com/code-researcher/code-researcher/internal/crash"
	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/input"
	"github.com/code-researcher/code-researcher/internal/text"
)

// libFuzzer is the engine of every case, as it is of OSS-Fuzz's own `reproduce`. An input does not depend on the
// engine that found it.
const libFuzzer = "libfuzzer"

// job is the build of the project that shows the crash.
type job struct {
	crash.Notice
	// isLeak is true if the report is known to be of a leak.
	isLeak bool
}

// readJob returns what the crash's report says, if there is one.
func readJob(ctx context.Context, report string) (job, error) {
	if report == "" {
		return job{}, nil
	}
	if report == input.Stdin {
		return job{}, fault.Setup("a case file cannot name standard input; save the notice to a file")
	}
	file, err := input.Log.Open(ctx, report)
	if err != nil {
		return job{}, err
	}
	defer file.Close()
	parsed, err := crash.Parse(file)
	if errors.Is(err, crash.ErrNoCrash) {
		return job{}, fault.Setup("%s holds no crash that can be read; give --crash the notice down to the end of "+
			"its Crash State, or the sanitizer's report", report)
	}
	if err != nil {
		return job{}, err
	}
	if _, err := file.Seek(0, io.SeekStart); err != nil {
		return job{}, err
	}
	notice, err := crash.ReadNotice(file)
	return job{Notice: notice, isLeak: parsed.Class == crash.Leak}, err
}

// testCaseName matches the name under which ClusterFuzz hands out a test case, and captures the target.
var testCaseName = regexp.MustCompile(`^clusterfuzz-testcase-(?:minimized-)?(.+)-\d{10,}\b`)

// architectures has, for each processor, the names of the architectures that it runs. The first is its own.
var architectures = map[string][]string{"amd64": {"x86_64", "i386"}, "arm64": {"aarch64"}}

// settle lets the user's flags override the notice, and fills in what neither gives.
func (j *job) settle(r Request, d definition) error {
	if j.Project != "" && !d.isLite && j.Project != d.name {
		r.warn("the notice is for the project %s, but the folder is that of %s", j.Project, d.name)
	}
	j.Target = cmp.Or(r.Target, j.Target)
	for _, file := range r.Input {
		if match := testCaseName.FindStringSubmatch(filepath.Base(file)); match != nil && match[1] != "minimized" {
			j.Target = cmp.Or(j.Target, match[1])
		}
	}
	if !d.hasLibFuzzer() {
		return fault.Setup("the fuzzing_engines of %s leave out libfuzzer, so its programs may take their input in "+
			"any way; write a case by hand with `image`, `checkout` and `build: compile`", d.name)
	}
	if j.Engine != "" && j.Engine != libFuzzer {
		r.warn("%s found the crash, but the case builds for libFuzzer, as OSS-Fuzz's `reproduce` does", j.Engine)
	}
	runsHere := architectures[runtime.GOARCH]
	j.Architecture = cmp.Or(j.Architecture, runsHere[0])
	if !slices.Contains(runsHere, j.Architecture) {
		return fault.Setup("the crash was found on %s, which this machine cannot run; use a machine that can",
			j.Architecture)
	}
	return j.settleSanitizer(r, d)
}

func (j *job) settleSanitizer(r Request, d definition) error {
	j.Sanitizer = cmp.Or(r.Sanitizer, j.Sanitizer, d.usualSanitizer())
	if _, known := runnerOptions[j.Sanitizer]; !known {
		return fault.Setup("an OSS-Fuzz case takes one sanitizer, and %q is none; %s",
			j.Sanitizer, text.Suggest(j.Sanitizer, slices.Sorted(maps.Keys(runnerOptions))))
	}
	if !d.listsSanitizer(j.Sanitizer) {
		r.warn("OSS-Fuzz does not build %s with the sanitizer %s, so that may fail", d.name, j.Sanitizer)
	}
	return nil
}
