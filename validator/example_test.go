package validator_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/validator"
)

func ExampleValidate() {
	ctx := context.Background()
	folder := writeCase() // it holds case.yaml, the repository and fix.patch
	defer os.RemoveAll(folder)

	state, err := config.Open(ctx, filepath.Join(folder, "state"))
	check(err)
	defer state.Close()
	pinned, err := state.LoadCase(ctx, filepath.Join(folder, "case.yaml"), config.Case{})
	check(err)
	diff, err := validator.ReadPatch(filepath.Join(folder, "fix.patch"))
	check(err)

	settings := config.Defaults().Checking
	settings.NoSandbox = true // This code is our own. Keep the sandbox for a patch that you do not trust.
	result, err := validator.Validate(ctx, state, validator.Request{Case: pinned, Patch: diff, Settings: settings})
	check(err)

	fmt.Println(result.Baseline.Summary)
	fmt.Println(result.Summary)
	fmt.Println("accepted:", result.Verdict == validator.Accepted)
	// Output:
	// The unpatched build crashed in 10 of 10 runs: fatal signal SIGSEGV.
	// The crash no longer reproduces. Checks passed: applies, forbidden-edit, builds, warnings, concerns, reproducer.
	// accepted: true
}

// caseScript makes a repository whose program crashes when it has no argument, a case for that, and a fix.
const caseScript = `
git init --quiet src
cat >src/main.c <<END
int main(int argc, char **argv)
{
	return argv[1][0] == '-';
}
END
git -C src add main.c
git -C src -c user.name=Ada -c user.email=ada@example.org commit --quiet --message Start

cat >case.yaml <<END
repo: src
build: cc -o program main.c
reproduce: ./program
END

cat >fix.patch <<END
--- a/main.c
+++ b/main.c
@@ -2,3 +2,3 @@
 {
-	return argv[1][0] == '-';
+	return argc > 1 && argv[1][0] == '-';
 }
END
`

// writeCase runs caseScript in a new temporary folder, free of the user's settings for git.
func writeCase() string {
	folder, err := os.MkdirTemp("", "example-")
	check(err)
	script := exec.Command("sh", "-ec", caseScript)
	script.Dir = folder
	script.Env = []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}
	script.Stderr = os.Stderr
	check(script.Run())
	return folder
}

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}
