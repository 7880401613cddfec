package starter

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A state holds absolute paths, and its queues are named after the host. So each command runs in
// bubblewrap, where its test's folder has this path and the host has this name.
const (
	homePath = "/home/ada"
	hostName = "example"
)

// home is a machine whose commands see it at homePath.
type home struct{ *testMachine }

// newHome makes a machine run the given program, inside bubblewrap.
func newHome(m *testMachine, program string) home {
	if !m.hasSandbox() {
		m.Skip("a stored state can only be given its path by bubblewrap")
	}
	const mountedProgram = "/home/code-researcher"
	m.program = []string{
		"bwrap", "--unshare-uts", "--hostname", hostName, "--unshare-pid", "--die-with-parent",
		"--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--tmpfs", "/tmp", "--tmpfs", "/home",
		"--bind", m.dir, homePath, "--chdir", homePath, "--ro-bind", program, mountedProgram,
		mountedProgram,
	}
	m.setenv("HOME="+homePath, "CODE_RESEARCHER_STATE="+homePath+"/state")
	return home{m}
}

// runJSON runs a command that must succeed, with --json.
func (h home) runJSON(args ...string) *process {
	h.Helper()
	return h.run(append(args, "--json")...)
}

// forEachRelease gives a test its own copy of each stored home, today's program and goodModel.
func forEachRelease(t *testing.T, test func(home)) {
	t.Parallel()
	archives, err := filepath.Glob("testdata/state-*.tar.zst")
	require.NoError(t, err)
	require.NotEmpty(t, archives)
	for _, archive := range archives {
		t.Run(filepath.Base(archive), func(t *testing.T) {
			h := newHome(newTestMachine(t), testProgram(t))
			h.unpack(archive)
			h.script(goodModel)
			test(h)
		})
	}
}

func (h home) unpack(archive string) {
	require.NoError(h, os.RemoveAll(h.path("case")))
	file, err := os.Open(archive)
	require.NoError(h, err)
	defer file.Close()
	decoder, err := zstd.NewReader(file)
	require.NoError(h, err)
	defer decoder.Close()
	tar := exec.CommandContext(h.Context(), "tar", "-x", "--no-same-owner", "-C", h.dir)
	tar.Stdin = decoder
	output, err := tar.CombinedOutput()
	require.NoError(h, err, "%s", output)
}

// readOnlyCommands returns commands by name. What the release printed for each is stored in printed/NAME.json.
func (h home) readOnlyCommands() map[string][]string {
	run := h.read("ids/finished-run")
	evaluation := h.read("ids/finished-evaluation")
	return map[string][]string{
		"runs":               {"runs"},
		"show-finished":      {"show", run},
		"show-interrupted":   {"show", h.read("ids/interrupted-run")},
		"show-step":          {"show", run, "--step", "2"},
		"resume-finished":    {"resume", run},
		"eval-resume":        {"eval", "--resume", evaluation},
		"eval-report":        {"eval", "--report", evaluation},
		"eval-report-folder": {"eval", "--report", "scores"},
		"search-definition":  {"search", "definition", "lookup", "--repo", "case/src", "--commit", "HEAD~"},
		"search-code":        {"search", "code", "SIZE", "--repo", "case/src", "--commit", "HEAD~"},
		"search-commits":     {"search", "commits", "squares", "--repo", "case/src", "--commit", "HEAD~"},
	}
}

// requireAllOf checks that today's JSON has every value of the released one. It may have more keys.
func (h home) requireAllOf(released, today, about string) {
	h.Helper()
	want := h.flatten(released)
	got := h.flatten(today)
	require.NotEmpty(h, want)
	for path, value := range want {
		assert.Equal(h, value, got[path], "%s: %s", about, path)
	}
}

// flatten returns the values in a JSON document by their paths.
func (h home) flatten(document string) map[string]string {
	values := map[string]string{}
	var add func(path string, value any)
	add = func(path string, value any) {
		switch value := value.(type) {
		case map[string]any:
			for key, member := range value {
				add(path+"."+key, member)
			}
		case []any:
			values[path] = fmt.Sprint("a list of ", len(value))
			for i, element := range value {
				add(fmt.Sprintf("%s[%d]", path, i), element)
			}
		case float64:
			// Processors differ in the last digits of a statistic.
			values[path] = fmt.Sprintf("%.12g", value)
		default:
			values[path] = fmt.Sprintf("%#v", value)
		}
	}
	var whole any
	require.NoError(h, json.Unmarshal([]byte(document), &whole), document)
	add("", whole)
	return values
}
