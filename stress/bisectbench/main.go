// Bisectbench counts and times the builds of `code-researcher bisect` beside those of `git bisect run`.
// It takes a folder whose subfolders are the cases of programs, and prints a table.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/code-researcher/code-researcher/internal/bisect"
	"github.com/code-researcher/code-researcher/internal/buildtree"
	"github.com/code-researcher/code-researcher/internal/state"
)

func main() {
	program := flag.String("program", "code-researcher", "the program to measure")
	step := flag.String("step", "", "act as the script of `git bisect run`, in this scratch folder")
	flag.Parse()
	ctx := context.Background()
	if *step != "" {
		os.Exit(runStep(ctx, *step, flag.Arg(0)))
	}
	if err := compareAll(ctx, *program, flag.Arg(0)); err != nil {
		log.Fatal(err)
	}
}

// score is how one tool did on one case.
type score struct {
	// answer is a commit, or else words.
	answer string
	// builds leaves out that of the case's own commit, which both tools need. took includes it.
	builds int
	took   time.Duration
}

func compareAll(ctx context.Context, program, folder string) error {
	cases, _ := filepath.Glob(filepath.Join(folder, "*", "case.yaml")) // an odd name matches nothing
	if folder == "" || len(cases) == 0 {
		return errors.New("no cases; set BISECT_CASES to a folder whose subfolders each have a case.yaml")
	}
	fmt.Println("| Case | Answer | git's answer | Builds | git's | git's, to find a good commit | " +
		"Seconds | git's | git's, to find a good commit | Load |")
	fmt.Println(strings.Repeat("|---", 10) + "|")
	for _, path := range cases {
		if err := compare(ctx, program, path); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	return nil
}

func compare(ctx context.Context, program, casePath string) error {
	casePath, err := filepath.Abs(casePath)
	if err != nil {
		return err
	}
	scratch, err := os.MkdirTemp("", "bisectbench-")
	if err != nil {
		return err
	}
	defer func() { _ = buildtree.RemoveAll(scratch) }() // it is a temporary folder
	ours, err := measureOurs(ctx, program, casePath, filepath.Join(scratch, "state"))
	if err != nil {
		return err
	}
	theirs, finding, err := measureGit(ctx, casePath, scratch)
	if err != nil {
		return err
	}
	if theirs.answer == ours.answer {
		theirs.answer = "the same"
	}
	loads, err := os.ReadFile("/proc/loadavg")
	if err != nil {
		return err
	}
	load, _, _ := strings.Cut(string(loads), " ")
	fmt.Printf("| %s | %s | %s | %d | %d | %d | %.0f | %.0f | %.0f | %s |\n", filepath.Base(filepath.Dir(casePath)),
		ours.answer, theirs.answer, ours.builds, theirs.builds, finding.builds,
		ours.took.Seconds(), theirs.took.Seconds(), finding.took.Seconds(), load)
	return nil
}

// measureOurs starts from an empty state folder, and gives no good commit.
func measureOurs(ctx context.Context, program, casePath, stateDir string) (score, error) {
	command := exec.CommandContext(ctx, program, "bisect", casePath, "--json")
	command.Env = append(os.Environ(), state.Variable+"="+stateDir)
	command.Stderr = os.Stderr
	begin := time.Now()
	out, runErr := command.Output()
	var result bisect.Result
	if err := json.Unmarshal(out, &result); err != nil || result.Outcome == "" {
		return score{}, errors.Join(runErr, err)
	}
	ours := score{answer: fmt.Sprintf("%.8s", result.Commit), builds: result.Builds, took: time.Since(begin)}
	if result.Commit == "" {
		ours.answer = fmt.Sprintf("%s (%d)", result.Outcome, result.CandidateCount)
	}
	return ours, nil
}
