package backlog

import (
	"fmt"
	"strings"

	"github.com/code-researcher/code-researcher/internal/crash"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/text"
)

// Change is a crash whose fate a night has changed.
type Change struct {
	Crash string `json:"crash"`
	Title string `json:"title"`
	Fate
}

// OpenPatch is an accepted patch that has been neither merged nor dismissed, from whichever night.
type OpenPatch struct {
	// Crash is the first of the crashes that it ends, and AlsoEnds has the others.
	Crash    string         `json:"crash"`
	AlsoEnds []string       `json:"also_ends,omitempty"`
	Title    string         `json:"title"`
	Severity crash.Severity `json:"severity,omitzero"`
	Run      string         `json:"run"`
	// Subject is a model's words.
	Subject  string         `json:"subject,omitempty"`
	Evidence string         `json:"evidence"`
	Concerns []runs.Concern `json:"concerns,omitempty"`
	// New means that this night has made it.
	New bool `json:"new,omitempty"`
	// Commit is the last at which it has passed.
	Commit  string `json:"commit"`
	Rebased bool   `json:"rebased,omitempty"`
	// Conflicts names the crashes whose open patches change the same lines otherwise.
	Conflicts []string `json:"conflicts,omitempty"`
	// Request is the page of its pull or merge request, if it has been published.
	Request string `json:"request,omitempty"`
	// Out is the folder with the patch and its report, unless that could not be written.
	Out string `json:"out,omitempty"`
}

// changeWords has a sentence for each kind of change, about one crash and about several.
var changeWords = []struct {
	state     State
	one, many string
}{
	{Merged, "1 patch was merged.", "%d patches were merged."},
	{FixedOtherwise, "1 crash was fixed otherwise.", "%d crashes were fixed otherwise."},
	{CameBack, "1 crash has come back.", "%d crashes have come back."},
	{Stale, "1 patch had gone stale.", "%d patches had gone stale."},
}

// sumUpChanges only counts, and quotes nothing.
func sumUpChanges(changes []Change) []string {
	counts := map[State]int{}
	for _, change := range changes {
		counts[change.State]++
	}
	var sentences []string
	for _, words := range changeWords {
		if n := counts[words.state]; n == 1 {
			sentences = append(sentences, words.one)
		} else if n > 1 {
			sentences = append(sentences, fmt.Sprintf(words.many, n))
		}
	}
	return sentences
}

// today lists what a person can do now, the most pressing first.
func (d Digest) today() []string {
	var tasks []string
	if problems := d.countProblems(); problems > 0 {
		tasks = append(tasks, "Look at "+text.Count(problems, "problem")+".")
	}
	if len(d.Open) == 1 {
		tasks = append(tasks, "Review the open patch, for the crash "+d.Open[0].Crash+".")
	} else if len(d.Open) > 1 {
		tasks = append(tasks, fmt.Sprintf("Review %d open patches. That for the crash %s has the best evidence.",
			len(d.Open), d.Open[0].Crash))
	}
	told := map[string]bool{}
	for _, open := range d.Open {
		if len(open.Conflicts) > 0 && !told[open.Crash] {
			tasks = append(tasks, fmt.Sprintf("The patch for %s conflicts with that for %s. "+
				"Merge one, and the next night checks the rest again.", open.Crash, strings.Join(open.Conflicts, ", ")))
		}
		for _, other := range open.Conflicts {
			told[other] = true
		}
	}
	return tasks
}
