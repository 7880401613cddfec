package config_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/code-researcher/code-researcher/config"
)

// makeCase is a shell script that makes a repository, a crashing input and a case file that names both.
const makeCase = `
git init --quiet parser
git -C parser -c user.name=Ada -c user.email=ada@example.org commit --quiet --allow-empty --message=Start
echo '((((' >crash-1
cat >case.yaml <<'END'
repo: parser
input: crash-1
build: make
reproduce: ./parse "$INPUT"
END
`

func ExampleState_LoadCase() {
	ctx := context.Background()
	folder, err := os.MkdirTemp("", "example")
	check(err)
	defer os.RemoveAll(folder)
	setup := exec.CommandContext(ctx, "sh", "-ec", makeCase)
	setup.Dir = folder
	setup.Env = []string{"PATH=" + os.Getenv("PATH")} // your own settings for git stay out of it
	check(setup.Run())

	state, err := config.Open(ctx, filepath.Join(folder, "state"))
	check(err)
	defer state.Close()

	// The keys that are set in the last argument override the file's.
	pinned, err := state.LoadCase(ctx, filepath.Join(folder, "case.yaml"), config.Case{Build: "make -j8"})
	check(err)

	// The case is now fixed to one commit, and its files are in the store.
	fmt.Println("project:", pinned.Project)
	fmt.Println("build:", pinned.Build)
	fmt.Println("digits in the commit's id:", len(pinned.Commit))
	for name := range pinned.Files {
		fmt.Println("stored:", name)
	}
	// Output:
	// project: parser
	// build: make -j8
	// digits in the commit's id: 40
	// stored: crash-1
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func ExampleIsSetupError() {
	_, err := config.Load("no-such-case.yaml", config.Case{})
	fmt.Println(config.IsSetupError(err))
	// Output: true
}
