package rank

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/record"
)

func candidate(verdict record.Verdict, line int, grade record.Grade, concerns int) record.Candidate {
	c := record.Candidate{Diff: fmt.Sprintf("diff --git a/a.c b/a.c\n--- a/a.c\n+++ b/a.c\n@@ -%d +%[1]d @@\n-old\n+new\n", line)}
	c.Verdict, c.Concerns = verdict, make([]record.Concern, concerns)
	if grade != "" {
		c.Review = &record.Review{Grade: grade}
	}
	return c
}

func TestEvidenceThenAgreementDecides(t *testing.T) {
	candidates := []record.Candidate{
		candidate(record.Accepted, 101, record.Accurate, 0),
		candidate(record.Accepted, 200, record.Accurate, 0),
		candidate(record.Accepted, 100, "", 0),
		candidate(record.Accepted, 300, record.Incorrect, 0),
		candidate(record.Accepted, 400, record.Accurate, 1),
		candidate(record.Unverified, 500, "", 0),
		candidate(record.StillCrashes, 200, "", 0),
		candidate("", 600, "", 0),
	}
	for i := range candidates {
		candidates[i].Trajectory = i + 1
	}
	slices.Reverse(candidates)
	Rank(candidates)
	for i, c := range candidates {
		require.Equal(t, i+1, c.Trajectory)
	}
	require.Equal(t, 1, candidates[0].Agreeing)
	require.Zero(t, candidates[1].Agreeing, "a rejected patch lends no support")
}
