package conclusion

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/code-researcher/code-researcher/activities/internal/work"
	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/text"
)

// These limits keep the advice short enough for a terminal, and for a digest of many runs.
const (
	maxReasons = 5
	maxReply   = 1000
)

// advise says why a run has no patch, and what to try next. It returns nil for any other outcome.
func advise(result runs.Result, settings config.Settings, exchanges []runs.Exchange) *runs.Advice {
	if result.Outcome != runs.OutcomeNoPatch {
		return nil
	}
	reply := lastReply(exchanges)
	return &runs.Advice{Reasons: reasons(result, settings), Reply: reply, Next: suggestions(result, settings, reply)}
}

// reasons tells how the trajectories ended. Those that ended alike share a sentence.
func reasons(result runs.Result, settings config.Settings) []string {
	var stories []string
	numbers := map[string][]string{}
	for _, t := range result.Trajectories {
		story := howItEnded(t, result.Candidates, settings)
		if numbers[story] == nil {
			stories = append(stories, story)
		}
		numbers[story] = append(numbers[story], strconv.Itoa(t.Number))
	}
	sentences := []string{}
	for _, story := range stories[:min(len(stories), maxReasons)] {
		noun := english.PluralWord(len(numbers[story]), "Trajectory", "Trajectories")
		sentences = append(sentences, noun+" "+english.WordSeries(numbers[story], "and")+" "+story)
	}
	if len(stories) > maxReasons {
		sentences = append(sentences, "The report's timeline tells how the others ended.")
	}
	return sentences
}

// howItEnded completes a sentence whose subject is one trajectory or several.
func howItEnded(t runs.Trajectory, ranked []runs.Candidate, settings config.Settings) string {
	var shared string
	if settings.Trajectories > 1 {
		shared = fmt.Sprintf(", shared among %d trajectories", settings.Trajectories)
	}
	var story string
	switch t.Ending {
	case runs.OutOfTokens:
		tokens := humanize.Comma(int64(settings.MaxTokens))
		story = fmt.Sprintf("ran out of tokens: the budget was %s%s.", tokens, shared)
	case runs.OutOfMoney:
		story = fmt.Sprintf("ran out of money: the budget was %g%s.", settings.MaxCost, shared)
	case runs.OutOfTime:
		story = fmt.Sprintf("ran out of time: a trajectory may work for %s.", settings.MaxTime)
	case runs.NoPatch:
		story = "got no usable patch from the model."
	case runs.Broken:
		story = "stopped at an error."
	case runs.Stopped:
		story = "had to stop early."
	default:
		return "ended with a patch that the validator did not accept. " + asSentence(rejection(t, ranked))
	}
	if t.Detail != "" {
		story += " The last problem: " + asSentence(t.Detail)
	}
	return story
}

// rejection returns the validator's words for the verdict that ended a trajectory.
func rejection(t runs.Trajectory, ranked []runs.Candidate) string {
	var last runs.Candidate
	for _, c := range ranked {
		if c.Trajectory == t.Number && string(c.Verdict) == t.Detail && c.Round > last.Round {
			last = c
		}
	}
	if last.Summary == "" {
		return "The verdict was " + t.Detail
	}
	return last.Summary
}

func asSentence(words string) string {
	return strings.TrimSuffix(text.Line(words, work.MaxLine), ".") + "."
}

// lastReply returns the last reply of the last trajectory that had one. The exchanges are in the ledger's order.
func lastReply(exchanges []runs.Exchange) *runs.LastReply {
	if len(exchanges) == 0 {
		return nil
	}
	last := exchanges[len(exchanges)-1]
	first := slices.IndexFunc(exchanges, func(e runs.Exchange) bool { return e.Trajectory == last.Trajectory })
	return &runs.LastReply{
		Trajectory: last.Trajectory,
		Step:       len(exchanges) - first,
		Text:       text.Ends(strings.TrimSpace(last.Reply.Text), maxReply),
	}
}

func suggestions(result runs.Result, settings config.Settings, reply *runs.LastReply) []runs.Suggestion {
	var next []runs.Suggestion
	suggest := func(purpose, arguments string) {
		next = append(next, runs.Suggestion{Purpose: purpose, Command: "code-researcher " + arguments})
	}
	budgets := largerBudgets(result, settings)
	if budgets != "" {
		suggest("Go on from here with a larger budget", "resume "+result.Run+" "+budgets)
	}
	if len(result.Candidates) > 0 {
		suggest("Say what should change in the best patch", "revise "+result.Run+" --comment TEXT")
	}
	if budgets == "" {
		suggest("Start again with the same case and flags, and tell the model where to look", "fix CASE --hint TEXT")
	}
	if anyEnded(result, runs.NoPatch) {
		suggest("Start again with another model", "fix CASE --model NAME")
	}
	if reply != nil {
		suggest("Read the whole of the last prompt and reply",
			fmt.Sprintf("show %s --trajectory %d --step %d", result.Run, reply.Trajectory, reply.Step))
	}
	return next
}

// largerBudgets returns flags that double each budget that ran out. A run can pass its budget of tokens by a whole
// call, so there it is the tokens used that are doubled.
func largerBudgets(result runs.Result, settings config.Settings) string {
	var flags []string
	if anyEnded(result, runs.OutOfTokens) {
		flags = append(flags, fmt.Sprintf("--max-tokens %d", 2*max(settings.MaxTokens, result.Usage.Tokens())))
	}
	if anyEnded(result, runs.OutOfMoney) {
		flags = append(flags, fmt.Sprintf("--max-cost %g", 2*settings.MaxCost))
	}
	if anyEnded(result, runs.OutOfTime) {
		flags = append(flags, fmt.Sprintf("--max-time %s", 2*settings.MaxTime))
	}
	return strings.Join(flags, " ")
}

func anyEnded(result runs.Result, ending runs.Ending) bool {
	return slices.ContainsFunc(result.Trajectories, func(t runs.Trajectory) bool { return t.Ending == ending })
}
