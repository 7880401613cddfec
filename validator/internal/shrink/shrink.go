// Package shrink makes an input smaller by taking parts out of it, for as long as a test still holds.
package shrink

import (
	"bytes"
	"crypto/sha256"
	"slices"
)

// A Test reports whether a candidate is still of interest. An error ends the search.
type Test func(candidate []byte) (bool, error)

// Input takes whole lines out of an input, then ever smaller chunks, then single bytes, until none can go.
// It tests no candidate twice, and never an empty one. With an error it returns the smallest input so far.
func Input(input []byte, test Test) ([]byte, error) {
	s := &search{best: input, test: test, failed: map[[sha256.Size]byte]bool{}}
	for {
		before := len(s.best)
		if err := s.round(); err != nil || len(s.best) == before {
			return s.best, err
		}
	}
}

type search struct {
	best   []byte
	test   Test
	failed map[[sha256.Size]byte]bool
}

func (s *search) round() error {
	// A fuzzer leaves a few NULs in a text.
	isText := 16*bytes.Count(s.best, []byte{0}) < len(s.best)
	if isText {
		if err := s.halve(s.removeLines); err != nil {
			return err
		}
	}
	return s.halve(s.removeChunks)
}

// halve calls remove with each power of two that is less than the input's size, from the largest down.
// Powers of two keep the fields of a binary format in their places.
func (s *search) halve(remove func(size int) error) error {
	size := 1
	for 2*size < len(s.best) {
		size *= 2
	}
	for ; size > 0; size /= 2 {
		if err := remove(size); err != nil {
			return err
		}
	}
	return nil
}

// removeLines tries to remove each run of lines that has at least size bytes. Like removeChunks it starts at the
// end, since what comes later in a file depends on what comes earlier.
func (s *search) removeLines(size int) error {
	for end := len(s.best); end > 0; {
		start := bytes.LastIndexByte(s.best[:max(0, end-size)], '\n') + 1
		if _, err := s.remove(start, end); err != nil {
			return err
		}
		end = start
	}
	return nil
}

// removeChunks tries to remove each chunk of size bytes. Pairs are tried at every offset, since brackets, quotes and
// the items of a list can go only two bytes at a time.
func (s *search) removeChunks(size int) error {
	for end := len(s.best); end > 0; {
		start := max(0, end-size)
		removed, err := s.remove(start, end)
		if err != nil {
			return err
		}
		if size == 2 && !removed {
			end--
		} else {
			end = start
		}
	}
	return nil
}

// remove takes a range out of the best input, if the test holds without it.
func (s *search) remove(start, end int) (bool, error) {
	candidate := slices.Concat(s.best[:start], s.best[end:])
	hash := sha256.Sum256(candidate)
	if len(candidate) == 0 || s.failed[hash] {
		return false, nil
	}
	holds, err := s.test(candidate)
	if err != nil {
		return false, err
	}
	if holds {
		s.best = candidate
	} else {
		s.failed[hash] = true
	}
	return holds, nil
}
