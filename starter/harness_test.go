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
	// patience is how long a test waits for a command or a condition.
	patience = 3 * time.Minute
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

// bench is one user's machine: a state folder, a case and a model.
type bench struct {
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

// newBench also makes the test a parallel one.
func newBench(t *testing.T) *bench {
	t.Helper()
	t.Parallel()
	// The folder's name tests quoting. A "#" that is not escaped in the database's address would move the database.
	b := &bench{T: t, dir: filepath.Join(t.TempDir(), "a folder #1"), program: []string{testProgram(t)}}
	b.mkdir("case/src")
	b.repo = gittest.New(t, b.path("case/src"))
	b.repo.Commit("table: add the header", map[string]string{"table.h": "#define SIZE 4\nint lookup(int index);\n"})
	b.repo.Commit("table: look up squares", map[string]string{"table.c": tableSource})
	b.write("case/harness.c", harnessSource)
	b.write("case/input.txt", "4")
	b.write("case/case.yaml", caseFile)
	b.env = []string{
		asCommand + "=1",
		"PATH=" + os.Getenv("PATH"),
		"HOME=" + b.dir,
		state.Variable + "=" + b.path("state"),
	}
	b.flags = []string{"--confidence-time", "0"}
	if err := sandbox.Check(t.Context()); err != nil {
		t.Log("going on without a sandbox:", err)
		b.flags = append(b.flags, "--no-sandbox")
	}
	return b
}

func (b *bench) hasSandbox() bool { return !slices.Contains(b.flags, "--no-sandbox") }

// setenv takes entries of the form NAME=VALUE. It leaves alone any earlier b.env that a test has kept.
func (b *bench) setenv(entries ...string) { b.env = slices.Concat(b.env, entries) }

func (b *bench) path(name string) string { return filepath.Join(b.dir, name) }

func (b *bench) mkdir(name string) {
	require.NoError(b, os.MkdirAll(b.path(name), 0o755))
}

func (b *bench) write(name, content string) {
	require.NoError(b, os.WriteFile(b.path(name), []byte(content), 0o644))
}

func (b *bench) read(name string) string {
	content, err := os.ReadFile(b.path(name))
	require.NoError(b, err)
	return string(content)
}

func (b *bench) glob(pattern string) []string {
	paths, err := filepath.Glob(b.path(pattern))
	require.NoError(b, err)
	return paths
}

// filesHolding returns the paths of the bench's files that have a secret in them.
func (b *bench) filesHolding(secret string) []string {
	var paths []string
	err := filepath.WalkDir(b.dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		content, _ := os.ReadFile(path) // A command that is still running may have removed it.
		if bytes.Contains(content, []byte(secret)) {
			paths = append(paths, path)
		}
		return nil
	})
	require.NoError(b, err)
	return paths
}

func (b *bench) requireNoKey() {
	b.Helper()
	require.Empty(b, b.filesHolding(testKey), "the model's key is in these files")
}

func (b *bench) waitFor(condition func() bool) {
	b.Helper()
	require.Eventually(b, condition, patience, 20*time.Millisecond)
}

// waitForJSON waits until a file holds a whole JSON document, and decodes it.
func waitForJSON[T any](b *bench, name string) T {
	b.Helper()
	var value T
	b.waitFor(func() bool {
		content, err := os.ReadFile(b.path(name))
		return err == nil && json.Unmarshal(content, &value) == nil
	})
	return value
}

// get returns the page at an address, or else the error's text, since the server may not be up yet.
func (b *bench) get(address string) string {
	request, err := http.NewRequestWithContext(b.Context(), http.MethodGet, address, nil)
	require.NoError(b, err)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(b, err)
	return string(body)
}

// waitForPage waits until the page at an address has some text in it, and returns the page.
func (b *bench) waitForPage(address, text string) string {
	b.Helper()
	var page string
	b.waitFor(func() bool {
		page = b.get(address)
		return strings.Contains(page, text)
	})
	return page
}
