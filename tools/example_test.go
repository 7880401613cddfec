package tools_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/tools"
)

func ExampleParseReport() {
	const log = `==7==ERROR: AddressSanitizer: heap-buffer-overflow on address 0x602000000020
READ of size 4 at 0x602000000020 thread T0
    #0 0x4f5a10 in ring_pop /src/ring.c:8:9
    #1 0x4f5b2c in main /src/main.c:21:3

SUMMARY: AddressSanitizer: heap-buffer-overflow /src/ring.c:8:9 in ring_pop
`
	report, err := tools.ParseReport(strings.NewReader(log))
	check(err)
	fmt.Println(report.Kind)
	for _, frame := range report.Frames() {
		fmt.Printf("%s at %s:%d\n", frame.Function, frame.File, frame.Line)
	}

	_, err = tools.ParseReport(strings.NewReader("All 12 tests passed.\n"))
	fmt.Println(errors.Is(err, tools.ErrNoCrash))
	// Output:
	// heap-buffer-overflow
	// ring_pop at /src/ring.c:8
	// main at /src/main.c:21
	// true
}

// Searching needs git and Universal Ctags.
func ExampleSearch() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "example")
	check(err)
	defer os.RemoveAll(dir)
	repo := filepath.Join(dir, "repo")
	commitFile(repo, "ring.c", "int count;\n\nint ring_pop(void)\n{\n\treturn count--;\n}\n")

	// With "" for the folder, this would share the indexes of the commands.
	state, err := config.Open(ctx, filepath.Join(dir, "state"))
	check(err)
	defer state.Close()

	result, err := tools.Search(ctx, tools.NewOptions(state, repo), tools.Query{Kind: "code", Pattern: `count--`})
	check(err)
	for _, hit := range result.Results {
		fmt.Printf("%s:%d, in %s: %s\n", hit.File, hit.Line, hit.Within, strings.TrimSpace(hit.Text))
	}
	// Output:
	// ring.c:5, in ring_pop: return count--;
}

// commitFile makes a git repository that holds one file.
func commitFile(repo, name, content string) {
	check(os.Mkdir(repo, 0o755))
	check(os.WriteFile(filepath.Join(repo, name), []byte(content), 0o644))
	for _, args := range []string{"init", "add .", "-c user.name=Ada -c user.email=ada@example.org commit -m Start"} {
		git := exec.Command("git", strings.Fields(args)...)
		git.Dir = repo
		git.Env = []string{"GIT_CONFIG_NOSYSTEM=1"} // none of the user's settings apply
		check(git.Run())
	}
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}
