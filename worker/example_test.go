package worker_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/code-researcher/code-researcher/activities"
	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/worker"
)

// This example repairs a small C program. The model is scripted, but the builds, the crash and the checks are
// real, so it needs git, ctags and a C compiler.
func ExampleClient() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "example")
	check(err)
	defer os.RemoveAll(dir)
	model := httptest.NewServer(http.HandlerFunc(scriptedModel))
	defer model.Close()

	state, err := config.Open(ctx, filepath.Join(dir, "state"))
	check(err)
	defer state.Close()
	pinned, err := state.LoadCase(ctx, writeCase(dir), config.Case{})
	check(err)

	client := worker.NewClient(state, worker.Options{Model: worker.Endpoint{Address: model.URL, KeyVariable: "none"}})
	defer client.Close()
	run, err := client.Start(ctx, activities.Job{Case: pinned, Settings: quickSettings()}, worker.StartOptions{})
	check(err)
	result, err := client.Wait(ctx, run)
	check(err)

	fmt.Println(result.Outcome == worker.OutcomeAccepted)
	fmt.Println(result.Candidates[0].Hypothesis)
	// Output:
	// true
	// The bound is off by one.
}

// quickSettings go straight to one patch, with no research and no review.
func quickSettings() config.Settings {
	settings := config.Defaults()
	settings.Trajectories = 1
	settings.MaxCalls = 0
	settings.NoFilter = true
	settings.NoReview = true
	settings.ConfidenceTime = 0
	settings.NoSandbox = true // only because the patch is known; a real model's code belongs in the sandbox
	return settings
}

// scriptedModel stands in for a model. Whatever it is asked, it replies with the same patch.
func scriptedModel(w http.ResponseWriter, _ *http.Request) {
	const reply = `<hypothesis>The bound is off by one.</hypothesis>
<patch><symbol file="table.c" name="lookup" start_line="3">
int lookup(int index)
{
	return index >= 4 ? -1 : squares[index];
}
</symbol></patch>`
	fmt.Fprintf(w, `{"choices": [{"message": {"role": "assistant", "content": %q}, "finish_reason": "stop"}]}`, reply)
}

// writeCase makes a repository whose program reads past the end of an array, and returns its case file.
func writeCase(dir string) string {
	const source = `static int squares[4] = {0, 1, 4, 9};

int lookup(int index)
{
	return index > 4 ? -1 : squares[index];
}
`
	const harness = "int lookup(int index);\nint main(void) { lookup(4); }\n"
	const caseFile = `repo: table
build: cc -g -fsanitize=bounds -o harness "$CASE_DIR/harness.c" table.c
reproduce: ./harness
`
	folder := filepath.Join(dir, "case")
	repo := filepath.Join(folder, "table")
	check(os.MkdirAll(repo, 0o755))
	check(os.WriteFile(filepath.Join(repo, "table.c"), []byte(source), 0o644))
	check(os.WriteFile(filepath.Join(folder, "harness.c"), []byte(harness), 0o644))
	check(os.WriteFile(filepath.Join(folder, "case.yaml"), []byte(caseFile), 0o644))

	git := exec.Command("sh", "-c",
		"git init && git add . && git -c user.name=Ada -c user.email=ada@example.org commit -m 'Add a table'")
	git.Dir = repo
	git.Env = []string{"PATH=" + os.Getenv("PATH")}
	check(git.Run())
	return filepath.Join(folder, "case.yaml")
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}
