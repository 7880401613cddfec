package starter

import (
	"bytes"
	"encoding/json"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/git/gittest"
	"github.com/code-researcher/code-researcher/internal/sandbox"
	"github.com/code-researcher/code-researcher/internal/state"
)

// These tests run whole commands as processes, with the real server, git, ctags and compiler.
// Only the model is scripted, so they test the pipeline and say nothing about any model's skill.

const (
	// asCommand is the variable that makes this binary run as the product.
	asCommand = "CODE_RESEARCHER_TEST_AS_COMMAND"
	// waitLimit is how long a test waits for a command or a condition.
	waitLimit = 3 * time.Minute
)

func TestMain(m *testing.M) {
	if os.Getenv(asCommand) != "" {
		os.Exit(Main(os.Args[1:]))
	}
	os.Exit(m.Run())
}

// testProgram returns the path of this binary.
func testProgram(t *testing.T) string {
	self, err := os.Executable()
	require.NoError(t, err)
	return self
}

const tableSource = `#include "table.h"

static int squares[SIZE] = {0, 1, 4, 9};

int lookup(int index)
{
	if (index > SIZE)
		return -1;
	return squares[index];
}
`

// goodCondition mends tableSource.
const goodCondition = "index < 0 || index >= SIZE"

// tableWith returns tableSource with another condition in place of its faulty one.
func tableWith(condition string) string {
	return strings.Replace(tableSource, "index > SIZE", condition, 1)
}

const harnessSource = `#include <stdio.h>
#include "table.h"
int main(int argc, char **argv) { return lookup(fgetc(fopen(argv[1], "r")) - '0') < 0; }
`

const buildCommand = `cc -g -fsanitize=bounds -I. -o harness "$CASE_DIR/harness.c" table.c`

// The case names no input, since trying its neighbours would take most of each test's time.
const caseFile = `repo: src
build: ` + buildCommand + `
reproduce: ./harness "$CASE_DIR/input.txt"
`

// inputFlags make the case name an input after all.
func inputFlags(file string) []string {
	return []string{"--input", file, "--reproduce", `./harness "$INPUT"`}
}

// testMachine is one user's machine: a state folder, a case and a model.
type testMachine struct {
	*testing.T
	dir  string
	repo *gittest.Repo
	// program is the start of every command line.
	program []string
	// env is the environment of the commands that start from now on. A later entry overrides an earlier one.
	env []string
	// flags go to every command that starts work.
	flags []string

	mu       sync.Mutex
	received []request
}

// newTestMachine also makes the test a parallel one.
func newTestMachine(t *testing.T) *testMachine {
	t.Helper()
	t.Parallel()
	// The folder's name tests quoting. A "#" that is not escaped in the database's address would move the database.
	m := &testMachine{T: t, dir: filepath.Join(t.TempDir(), "a folder #1"), program: []string{testProgram(t)}}
	m.mkdir("case/src")
	m.repo = gittest.New(t, m.path("case/src"))
	m.repo.Commit("table: add the header", map[string]string{"table.h": "#define SIZE 4\nint lookup(int index);\n"})
	m.repo.Commit("table: look up squares", map[string]string{"table.c": tableSource})
	m.write("case/harness.c", harnessSource)
	m.write("case/input.txt", "4")
	m.write("case/case.yaml", caseFile)
	m.env = []string{
		asCommand + "=1",
		"PATH=" + os.Getenv("PATH"),
		"HOME=" + m.dir,
		state.Variable + "=" + m.path("state"),
	}
	m.flags = []string{"--confidence-time", "0"}
	if err := sandbox.Check(t.Context()); err != nil {
		t.Log("going on without a sandbox:", err)
		m.flags = append(m.flags, "--no-sandbox")
	}
	return m
}

func (m *testMachine) hasSandbox() bool { return !slices.Contains(m.flags, "--no-sandbox") }

// setenv takes entries of the form NAME=VALUE. It leaves alone any earlier b.env that a test has kept.
func (m *testMachine) setenv(entries ...string) { m.env = slices.Concat(m.env, entries) }

func (m *testMachine) path(name string) string { return filepath.Join(m.dir, name) }

func (m *testMachine) mkdir(name string) {
	require.NoError(m, os.MkdirAll(m.path(name), 0o755))
}

func (m *testMachine) write(name, content string) {
	require.NoError(m, os.WriteFile(m.path(name), []byte(content), 0o644))
}

func (m *testMachine) read(name string) string {
	content, err := os.ReadFile(m.path(name))
	require.NoError(m, err)
	return string(content)
}

func (m *testMachine) glob(pattern string) []string {
	paths, err := filepath.Glob(m.path(pattern))
	require.NoError(m, err)
	return paths
}

// filesHolding returns the paths of the machine's files that have a secret in them.
func (m *testMachine) filesHolding(secret string) []string {
	var paths []string
	err := filepath.WalkDir(m.dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		content, _ := os.ReadFile(path) // A command that is still running may have removed it.
		if bytes.Contains(content, []byte(secret)) {
			paths = append(paths, path)
		}
		return nil
	})
	require.NoError(m, err)
	return paths
}

func (m *testMachine) requireNoKey() {
	m.Helper()
	require.Empty(m, m.filesHolding(testKey), "the model's key is in these files")
}

func (m *testMachine) waitFor(condition func() bool) {
	m.Helper()
	require.Eventually(m, condition, waitLimit, 20*time.Millisecond)
}

// waitForJSON waits until a file holds a whole JSON document, and decodes it.
func waitForJSON[T any](m *testMachine, name string) T {
	m.Helper()
	var value T
	m.waitFor(func() bool {
		content, err := os.ReadFile(m.path(name))
		return err == nil && json.Unmarshal(content, &value) == nil
	})
	return value
}

// get returns the page at an address, or else the error's text, since the server may not be up yet.
func (m *testMachine) get(address string) string {
	request, err := http.NewRequestWithContext(m.Context(), http.MethodGet, address, nil)
	require.NoError(m, err)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(m, err)
	return string(body)
}

// waitForPage waits until the page at an address has some text in it, and returns the page.
func (m *testMachine) waitForPage(address, text string) string {
	m.Helper()
	var page string
	m.waitFor(func() bool {
		page = m.get(address)
		return strings.Contains(page, text)
	})
	return page
}
