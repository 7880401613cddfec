package starter

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/git/gittest"
	"github.com/code-researcher/code-researcher/internal/model"
	"github.com/code-researcher/code-researcher/internal/model/modeltest"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/sandbox"
	"github.com/code-researcher/code-researcher/internal/state"
)

// These tests run whole commands as processes, with the real server, git, ctags and compiler.
// Only the model is scripted, so they test the pipeline and say nothing about any model's skill.

const (
	asCommand = "CODE_RESEARCHER_TEST_AS_COMMAND"
	testKey   = "sk-test-0123456789abcdef"
	patience  = 3 * time.Minute
)

func TestMain(m *testing.M) {
	if os.Getenv(asCommand) != "" {
		os.Exit(Main(os.Args[1:]))
	}
	os.Exit(m.Run())
}

// bench is one user's machine: a state folder, a case and a model.
type bench struct {
	*testing.T
	dir  string
	repo *gittest.Repo
	env  []string
	// flags go to every command that starts work.
	flags []string

	mu       sync.Mutex
	requests []request
}

// request is one call that the scripted model got.
type request struct {
	model.Request
	phase runs.Kind
	// nth counts the calls of this phase, over all trajectories.
	nth int
}

func (r request) text() string { return modeltest.Text(r.Request) }

const tableSource = `#include "table.h"

static int squares[SIZE] = {0, 1, 4, 9};

int lookup(int index)
{
	if (index > SIZE)
		return -1;
	return squares[index];
}
`

const harnessSource = `#include <stdio.h>
#include "table.h"
int main(int argc, char **argv) { return lookup(fgetc(fopen(argv[1], "r")) - '0') < 0; }
`

// The case names no input, since trying its neighbours would take most of each test's time.
const caseFile = `repo: src
build: cc -g -fsanitize=bounds -I. -o harness "$CASE_DIR/harness.c" table.c
reproduce: ./harness "$CASE_DIR/input.txt"
`

func withInput(file string) []string {
	return []string{"--input", file, "--reproduce", `./harness "$INPUT"`}
}

func newBench(t *testing.T) *bench {
	t.Helper()
	t.Parallel()
	b := &bench{T: t, dir: filepath.Join(t.TempDir(), "a folder #1")}
	require.NoError(t, os.MkdirAll(b.path("case/src"), 0o755))
	b.repo = gittest.New(t, b.path("case/src"))
	b.repo.Commit("table: add the header", map[string]string{"table.h": "#define SIZE 4\nint lookup(int index);\n"})
	b.repo.Commit("table: look up squares", map[string]string{"table.c": tableSource})
	b.write("case/harness.c", harnessSource)
	b.write("case/input.txt", "4")
	b.write("case/case.yaml", caseFile)
	b.env = []string{asCommand + "=1", "PATH=" + os.Getenv("PATH"), "HOME=" + b.dir, state.Variable + "=" + b.path("state")}
	b.flags = []string{"--confidence-time", "0"}
	if err := sandbox.Check(t.Context()); err != nil {
		t.Log("going on without a sandbox:", err)
		b.flags = append(b.flags, "--no-sandbox")
	}
	return b
}

func (b *bench) path(name string) string { return filepath.Join(b.dir, name) }

func (b *bench) write(name, content string) {
	require.NoError(b, os.WriteFile(b.path(name), []byte(content), 0o644))
}

func (b *bench) read(name string) string {
	content, err := os.ReadFile(b.path(name))
	require.NoError(b, err)
	return string(content)
}

// serve puts a handler behind the model's address.
func (b *bench) serve(handle func(http.ResponseWriter, *http.Request, request)) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var got request
		if json.NewDecoder(r.Body).Decode(&got.Request) != nil {
			http.NotFound(w, r)
			return
		}
		got.phase = modeltest.Phase(got.Request)
		b.mu.Lock()
		for _, earlier := range append(b.requests, got) {
			if earlier.phase == got.phase {
				got.nth++
			}
		}
		b.requests = append(b.requests, got)
		b.mu.Unlock()
		handle(w, r, got)
	}))
	b.Cleanup(server.Close)
	b.env = append(b.env, "OPENAI_API_KEY="+testKey, "OPENAI_BASE_URL="+server.URL)
}

// script makes the model say what reply returns, at 1,000 tokens a call.
func (b *bench) script(reply func(context.Context, request) string) {
	b.serve(func(w http.ResponseWriter, r *http.Request, got request) { respond(w, reply(r.Context(), got)) })
}

var respond = modeltest.Respond

func (b *bench) asked(phases ...runs.Kind) []request {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(b.requests), func(r request) bool { return phases != nil && !slices.Contains(phases, r.phase) })
}

func rewrite(condition string) string {
	return `<hypothesis>The bound is off by one.</hypothesis><subject>reject an index equal to the size</subject>
<patch><symbol file="table.c" name="lookup" start_line="5">
int lookup(int index)
{
    if (` + condition + `)
        return -1;
    return squares[index];
}
</symbol></patch>`
}

const goodCondition = "index < 0 || index >= SIZE"

// competent is a model that researches for two steps and gets everything right.
func competent(_ context.Context, r request) string {
	switch {
	case r.phase == runs.Analysis && len(r.Messages) == 2:
		return "I will read it.\n<actions>\nsearch_definition(\"lookup\")\nsearch_code(\"SIZE\")\nsearch_commits(\"squares\")\n</actions>"
	case r.phase == runs.Analysis:
		return "The bound is wrong.\n<actions>\ndone\n</actions>"
	case r.phase == runs.Filter:
		return "<keep>1</keep>"
	case r.phase == runs.Synthesis:
		return rewrite(goodCondition)
	}
	return "<opinion>It mends the bound.</opinion><grade>accurate</grade>"
}

// process is a command under way.
type process struct {
	*exec.Cmd
	b              *bench
	stdout, stderr bytes.Buffer
}

func (b *bench) start(args ...string) *process {
	self, err := os.Executable()
	require.NoError(b, err)
	ctx, cancel := context.WithTimeout(b.Context(), patience)
	p := &process{Cmd: exec.CommandContext(ctx, self, args...), b: b}
	p.Dir, p.Env, p.Stdout, p.Stderr = b.dir, b.env, &p.stdout, &p.stderr
	require.NoError(b, p.Start())
	b.Cleanup(func() {
		cancel()
		_ = p.Wait() // most have been waited for
	})
	return p
}

// ends waits for the command, which must end with a status.
func (p *process) ends(status int) *process {
	p.b.Helper()
	_ = p.Wait() // the status says more
	require.Equal(p.b, status, p.ProcessState.ExitCode(), "%v\n%s\n%s", p.Args[1:], &p.stderr, &p.stdout)
	return p
}

func decoded[T any](p *process) (value T) {
	p.b.Helper()
	require.NoError(p.b, json.Unmarshal(p.stdout.Bytes(), &value), p.stdout.String())
	return value
}

// fix starts `fix` on the bench's case, with one trajectory unless the flags say otherwise.
func (b *bench) fix(flags ...string) *process {
	return b.start(slices.Concat([]string{"fix", "case/case.yaml", "--json", "--out", "out", "-k", "1"}, b.flags, flags)...)
}

func (b *bench) onlyRun() listed {
	runs := decoded[map[string][]listed](b.start("runs", "--json").ends(statusOK))["runs"]
	require.Len(b, runs, 1)
	return runs[0]
}

func (b *bench) waitFor(condition func() bool) {
	b.Helper()
	require.Eventually(b, condition, patience, 20*time.Millisecond)
}
