package runs

import (
	"slices"
	"strings"
)

// Advice tells a person why a run has no patch, and what to try next.
// The report, the terminal and a night's digest show it in place of the summary, which has only codes.
type Advice struct {
	// Reasons has a sentence or two for each way in which trajectories ended.
	Reasons []string `json:"reasons"`
	// Reply is nil if the model never replied.
	Reply *LastReply `json:"reply,omitempty"`
	// Next puts the most promising command first.
	Next []Suggestion `json:"next"`
}

// LastReply is the model's reply that ended a run.
type LastReply struct {
	Trajectory int `json:"trajectory"`
	// Step is the number by which `show --step` knows the call.
	Step int `json:"step"`
	// Text is clipped in the middle.
	Text string `json:"text"`
}

// Suggestion is a command to try. A word in capitals, such as CASE, is for the user to fill in.
type Suggestion struct {
	Purpose string `json:"purpose"`
	Command string `json:"command"`
}

// NotReviewed begins the Detail of a trajectory whose last challenge failed.
const NotReviewed = "not reviewed: "

// ChallengeFailure words a warning if the challenge of a run's accepted patch failed. Otherwise it is empty.
func ChallengeFailure(result Result) string {
	if result.Outcome != OutcomeAccepted || len(result.Candidates) == 0 {
		return ""
	}
	if result.Pause != nil {
		return "The review of the patch is unfinished, because the run is paused: " + result.Pause.Reason
	}
	best := result.Candidates[0]
	isLater := func(c Candidate) bool { return c.Trajectory == best.Trajectory && c.Round > best.Round }
	if slices.ContainsFunc(result.Candidates, isLater) {
		return "" // a failed challenge ends its trajectory, so this patch's did not fail
	}
	for _, t := range result.Trajectories {
		cause, failed := strings.CutPrefix(t.Detail, NotReviewed)
		if !failed || t.Number != best.Trajectory {
			continue
		}
		if best.Review != nil {
			return "The patch was only partly reviewed, because its challenge failed: " + cause
		}
		return "The patch was not reviewed, because its challenge failed: " + cause
	}
	return ""
}
