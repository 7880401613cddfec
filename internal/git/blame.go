package git

import (
	"context"
	"fmt"
	"regexp"
	"strconv"
)

// BlameRun is a run of lines, both ends included, and the commit that last changed them.
type BlameRun struct {
	Commit   string
	From, To int
}

// blameHeader starts each run in git blame --incremental: the commit, the old line, the line now, and the length.
var blameHeader = regexp.MustCompile(`(?m)^([0-9a-f]{40,64}) \d+ (\d+) (\d+)$`)

// Blame tells which commits last changed the lines from..to of a file, as it is at a commit. The runs are in no order.
// It ignores changes of white space, and the user's text filters and list of commits to skip.
func (r *Repo) Blame(ctx context.Context, commit, path string, from, to int) ([]BlameRun, error) {
	out, err := r.Output(ctx, "blame", "--incremental", "--no-textconv", "--no-ignore-revs-file", "-w",
		fmt.Sprintf("-L%d,%d", from, to), commit, "--", path)
	if err != nil {
		return nil, err
	}
	var runs []BlameRun
	for _, header := range blameHeader.FindAllStringSubmatch(string(out), -1) {
		// The pattern lets only digits through.
		first, _ := strconv.Atoi(header[2])
		length, _ := strconv.Atoi(header[3])
		runs = append(runs, BlameRun{Commit: header[1], From: first, To: first + length - 1})
	}
	return runs, nil
}
