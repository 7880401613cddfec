package textindex

import (
	"bytes"
	"slices"

	"github.com/code-researcher/code-researcher/tools/internal/linematch"
)

// Query is one search for one pattern. It is not safe for concurrent use.
type Query struct {
	pattern    *linematch.Pattern
	tag        string
	candidates map[*segment][]byte // a bit for each block that may hold a match; nil if none may
	last       *segment            // the segment last looked up, which is usually the next one too
	lastBits   []byte
	reader     reader
	err        error // the first failure to read a signature
}

// NewQuery prepares a search. A tag, unless empty, promises that every matching line was written with it.
func NewQuery(pattern *linematch.Pattern, tag string) *Query {
	return &Query{pattern: pattern, tag: tag, candidates: map[*segment][]byte{}}
}

// Misses is a quick check, true only if no part of the document matches or it is not stored.
func (q *Query) Misses(d Doc) bool { return !d.Stored() || q.bits(d.segment) == nil }

// MayMatch is false only if no line of the part matches. It reads no text. Scan reports its errors.
func (q *Query) MayMatch(p Part) bool {
	bits := q.bits(p.segment)
	for block, end := p.blocks(); bits != nil && block < end; block++ {
		if isSet(bits, block) {
			return true
		}
	}
	return false
}

// bits returns a segment's entry in candidates, which it works out on first use.
func (q *Query) bits(s *segment) []byte {
	if s != q.last {
		bits, ok := q.candidates[s]
		if !ok {
			bits = q.readBits(s)
			q.candidates[s] = bits
		}
		q.last = s
		q.lastBits = bits
	}
	return q.lastBits
}

func (q *Query) readBits(s *segment) []byte {
	bits := bytes.Repeat([]byte{0xff}, s.rowBytes())
	if s.blocks() < minSignedBlocks {
		return bits
	}
	if q.tag != "" {
		for _, row := range tagRows(q.tag) {
			q.intersect(s, row, bits)
		}
	}
	q.narrow(s, q.pattern.Needs, bits)
	if empty(bits) {
		return nil
	}
	return bits
}

func isSet(bits []byte, block int) bool { return bits[block/8]&(1<<(block%8)) != 0 }

func empty(bits []byte) bool { return bytes.Count(bits, []byte{0}) == len(bits) }

// narrow clears the bits of the blocks that cannot meet needs.
func (q *Query) narrow(s *segment, needs linematch.Needs, bits []byte) {
	var window uint64
	for i := range len(needs.Text) {
		window = window<<8 | uint64(folded[needs.Text[i]])
		if i >= 2 {
			q.intersect(s, row3(window), bits)
		}
		if i >= 4 {
			q.intersect(s, row5(window), bits)
		}
	}
	for _, condition := range needs.All {
		q.narrow(s, condition, bits)
	}
	if len(needs.Any) == 0 {
		return
	}
	union := make([]byte, len(bits))
	for _, alternative := range needs.Any {
		arm := slices.Clone(bits)
		q.narrow(s, alternative, arm)
		for i := range union {
			union[i] |= arm[i]
		}
	}
	copy(bits, union)
}

// intersect clears the bits that are clear in one row of the signature.
func (q *Query) intersect(s *segment, number uint64, bits []byte) {
	if q.err != nil || empty(bits) {
		return
	}
	var row []byte
	row, q.err = q.reader.row(s, number)
	for i := range row {
		bits[i] &= row[i]
	}
}
