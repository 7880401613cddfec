package runs

import "slices"

// CompareEvidence orders the accepted patches of different runs as Rank does those of one, the best first.
func CompareEvidence(a, b Candidate) int { return slices.Compare(sortKey(a), sortKey(b)) }
