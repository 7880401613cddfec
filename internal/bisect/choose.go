package bisect

import (
	"math"
	"math/bits"
	"slices"
)

const (
	// With fewSkips among the candidates, they are taken to be a broken stretch, and its ends are looked for.
	fewSkips = 3
	// With manySkips, no more is tried inside that stretch, unless only lastFew are left. mostSkips ends any search.
	manySkips = 12
	lastFew   = 8
	mostSkips = 40

	// sampleSize is how many commits are compared at each step: one for each bit of a word.
	sampleSize = 64
	// A trial that the proof needs with a chance of decisiveShare is made firm at once, which saves a second build.
	decisiveShare = 0.1
)

// choose returns the candidate whose trial would tell most, if any is worth trying.
func (s *search) choose() (commit int, decisive, found bool) {
	open := slices.DeleteFunc(slices.Clone(s.candidates), s.isSeen)
	skipped := slices.DeleteFunc(slices.Clone(s.candidates), func(commit int) bool { return !s.isSkipped(commit) })
	if len(open) == 0 || len(skipped) >= mostSkips {
		return 0, false, false
	}
	if len(skipped) >= fewSkips {
		if edge := s.edge(open, skipped); len(edge) > 0 {
			return s.halve(edge, s.equalWeights(edge), nil), true, true
		}
	}
	if len(skipped) >= manySkips && len(open) > lastFew {
		return 0, false, false
	}
	weights := s.shares()
	commit = s.halve(open, weights, skipped)
	return commit, s.stakes(weights)[commit] >= decisiveShare, true
}

// stakes returns for each commit the chance that the proof will need its trial: that it or a child is the answer.
func (s *search) stakes(weights []float64) []float64 {
	stakes := slices.Clone(weights)
	for _, commit := range s.candidates {
		for _, parent := range s.Parents[commit] {
			stakes[parent] += weights[commit]
		}
	}
	return stakes
}

// edge returns the open commits that are above all the skipped ones, or failing that, those below them.
// The second kind is worth a search only if something older is known to work.
func (s *search) edge(open, skipped []int) []int {
	without := func(excluded set) []int {
		return slices.DeleteFunc(slices.Clone(open), func(commit int) bool { return excluded[commit] })
	}
	if above := without(s.ancestors(skipped...)); len(above) > 0 || len(s.those(s.isBefore)) == 0 {
		return above
	}
	return without(s.descendants(skipped...))
}

func (s *search) equalWeights(commits []int) []float64 {
	weights := make([]float64, len(s.Commits))
	for _, commit := range commits {
		weights[commit] = 1 / float64(len(commits)+1)
	}
	return weights
}

// shares returns each commit's chance of being the answer. A merge also stands for the side branch that it brings,
// for as long as that is not eligible.
func (s *search) shares() []float64 {
	shares := make([]float64, len(s.Commits))
	standsFor := make([]int, len(s.Commits))
	total := 0.0
	for _, commit := range s.ancestors(s.top).members() {
		if s.cleared[commit] {
			continue
		}
		if s.eligible[commit] {
			standsFor[commit] = commit
		}
		for _, parent := range s.Parents[commit] {
			standsFor[parent] = max(standsFor[parent], standsFor[commit])
		}
		shares[standsFor[commit]] += float64(s.Weights[commit])
		total += float64(s.Weights[commit])
	}
	for commit := range shares {
		shares[commit] /= total
	}
	return shares
}

// halve returns the open commit whose trial is worth most. A trial that parts the weight into halves is worth one
// build, and so is one that the proof would need anyway. It keeps away from skipped commits, whose neighbours are often
// broken too.
func (s *search) halve(open []int, weights []float64, skipped []int) int {
	sample := s.sample(open, weights)
	stakes := s.stakes(weights)
	best := sample[0]
	bestScore := math.Inf(-1)
	for i, below := range s.weighAncestors(sample, weights) {
		score := (entropy(below) + stakes[sample[i]]) * s.safety(sample[i], skipped)
		if score > bestScore {
			best = sample[i]
			bestScore = score
		}
	}
	return best
}

// entropy is how many bits are learnt from an answer that is yes with a chance of p.
func entropy(p float64) float64 {
	if p <= 0 || p >= 1 {
		return 0
	}
	return -p*math.Log2(p) - (1-p)*math.Log2(1-p)
}

// safety falls from 1 to 0 as a candidate gets nearer to a skipped one.
func (s *search) safety(commit int, skipped []int) float64 {
	place := func(commit int) float64 {
		index, _ := slices.BinarySearch(s.candidates, commit)
		return float64(index)
	}
	// A broken stretch is guessed to be this long.
	stretch := float64(len(s.candidates)) / 16
	safety := 1.0
	for _, other := range skipped {
		distance := math.Abs(place(commit) - place(other))
		safety = min(safety, distance/(distance+stretch))
	}
	return safety
}

// sample returns at most sampleSize open commits. They are spread evenly by weight, each with the commit after it,
// which is usually its parent. Weighing the ancestors of every commit would take quadratic time.
func (s *search) sample(open []int, weights []float64) []int {
	if len(open) <= sampleSize {
		return open
	}
	total := 0.0
	for _, commit := range open {
		total += weights[commit]
	}
	stride := total / (sampleSize / 2)
	var sample []int
	var passed, next float64
	for i, commit := range open {
		passed += weights[commit]
		if passed > next {
			sample = append(sample, open[i:min(i+2, len(open))]...)
			next = (math.Floor(passed/stride) + 1) * stride
		}
	}
	sample = slices.Compact(sample)
	return sample[:min(len(sample), sampleSize)]
}

// weighAncestors returns the weight of each sampled commit with its ancestors, in one pass over the graph.
func (s *search) weighAncestors(sample []int, weights []float64) []float64 {
	// A commit has the bit of each sampled commit that it leads to.
	leadsTo := make([]uint64, len(s.Commits))
	for bit, commit := range sample {
		leadsTo[commit] = 1 << bit
	}
	sums := make([]float64, len(sample))
	for commit, parents := range s.Parents {
		for _, parent := range parents {
			leadsTo[parent] |= leadsTo[commit]
		}
		for rest := leadsTo[commit]; rest != 0 && weights[commit] > 0; rest &= rest - 1 {
			sums[bits.TrailingZeros64(rest)] += weights[commit]
		}
	}
	return sums
}
