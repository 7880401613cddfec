package agent

import (
	"context"

	"github.com/code-researcher/code-researcher/internal/crash"
	"github.com/code-researcher/code-researcher/tools"
)

// shownDossier is the source and history of a report's frames. People get the whole, and a model the short form.
type shownDossier struct{ whole, short string }

// shorten keeps the first frames of each stack, and the commit of each one's own line. Models ask for what else they
// need, and seldom use the rest, which would be sent with every call.
func shorten(dossier tools.Dossier) tools.Dossier {
	const (
		framesOfCrash = 3
		framesOfOther = 2
	)
	short := tools.Dossier{}
	shown := map[string]int{}
	for _, suspect := range dossier.Suspects {
		most := framesOfOther
		if suspect.Stack == dossier.Suspects[0].Stack {
			most = framesOfCrash
		}
		shown[suspect.Stack]++
		if shown[suspect.Stack] <= most {
			suspect.Commits = suspect.Commits[:min(1, len(suspect.Commits))]
			short.Suspects = append(short.Suspects, suspect)
		}
	}
	return short
}

// dossier indexes the commit, and returns the source and history of the report's frames if the run is to see them.
func (a *Agent) dossier(ctx context.Context, report *crash.Report) (shownDossier, error) {
	searcher, release, err := a.searcher(ctx)
	if err != nil {
		return shownDossier{}, err
	}
	defer release()
	if a.WholeIndexes && a.switches.History {
		if err := searcher.Index(ctx); err != nil {
			return shownDossier{}, err
		}
	}
	if !a.switches.Dossier || a.GivenStack || a.GivenFiles != nil {
		return shownDossier{}, nil
	}
	dossier, err := searcher.Triage(ctx, report)
	if err != nil {
		return shownDossier{}, err
	}
	if !a.switches.History {
		bare := dossier.WithoutHistory()
		return shownDossier{whole: bare.Text(), short: shorten(bare).Text()}, nil
	}
	cause, err := a.showGivenCause(ctx, searcher)
	return shownDossier{whole: dossier.Text() + cause, short: shorten(dossier).Text() + cause}, err
}
