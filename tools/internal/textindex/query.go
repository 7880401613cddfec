package textindex

import (
	"bytes"
	"context"
	"iter"
	"runtime"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/code-researcher/code-researcher/tools/internal/linematch"
)

const (
	// A scan reads pieces in waves that double in size, so that one that stops early wastes little.
	firstWave, lastWave = 16, 1024
	// stride is how many neighbouring pieces one goroutine takes, since they often share a block.
	stride = 8
)

// Query is one search for one pattern. It is not safe for concurrent use.
type Query struct {
	pattern    *linematch.Pattern
	tag        string
	candidates map[*segment][]byte // a bit for each block that may hold a match; nil if none may
	last       *segment
	lastBits   []byte
	reader     reader
	err        error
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
		if bits[block/8]&(1<<(block%8)) != 0 {
			return true
		}
	}
	return false
}

func (q *Query) bits(s *segment) []byte {
	if s != q.last {
		bits, ok := q.candidates[s]
		if !ok {
			bits = q.readBits(s)
			q.candidates[s] = bits
		}
		q.last, q.lastBits = s, bits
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
	if q.narrow(s, q.pattern.Needs, bits); empty(bits) {
		return nil
	}
	return bits
}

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
	for _, each := range needs.All {
		q.narrow(s, each, bits)
	}
	if len(needs.Any) == 0 {
		return
	}
	union := make([]byte, len(bits))
	for _, one := range needs.Any {
		arm := slices.Clone(bits)
		q.narrow(s, one, arm)
		for i := range union {
			union[i] |= arm[i]
		}
	}
	copy(bits, union)
}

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

// Hit is a matching line of a part.
type Hit struct {
	Line int // counted from 1
	Text string
}

// piece is the share of one part that lies in one block.
type piece struct {
	id    int
	part  Part
	block int
	hits  []Hit
}

type scanner struct {
	reader  reader
	matcher *linematch.Matcher
}

// Scan searches the parts, each given with an id of the caller's, and passes those that match
// to found in the same order, until it returns false. It reads somewhat ahead of found.
func (q *Query) Scan(ctx context.Context, parts iter.Seq2[int, Part], found func(int, Part, []Hit) bool) error {
	scanners := make([]scanner, runtime.GOMAXPROCS(0))
	var wave []piece
	size := firstWave
	for id, part := range parts {
		bits := q.bits(part.segment)
		for block, end := part.blocks(); bits != nil && block < end; block++ {
			if bits[block/8]&(1<<(block%8)) != 0 {
				wave = append(wave, piece{id: id, part: part, block: block})
			}
		}
		if len(wave) >= size {
			if err := q.scanWave(ctx, scanners, wave); err != nil || !deliver(wave, found) {
				return err
			}
			wave, size = wave[:0], min(2*size, lastWave)
		}
	}
	err := q.scanWave(ctx, scanners, wave)
	if err == nil {
		deliver(wave, found)
	}
	return err
}

func (q *Query) scanWave(ctx context.Context, scanners []scanner, wave []piece) error {
	if q.err != nil {
		return q.err
	}
	var group errgroup.Group
	var taken atomic.Int64
	for i := range min(len(scanners), (len(wave)+stride-1)/stride) {
		s := &scanners[i]
		if s.matcher == nil {
			s.matcher = q.pattern.Matcher()
		}
		group.Go(func() error {
			for ctx.Err() == nil {
				end := int(taken.Add(stride))
				if end-stride >= len(wave) {
					break
				}
				if err := s.scan(wave[end-stride : min(end, len(wave))]); err != nil {
					return err
				}
			}
			return ctx.Err()
		})
	}
	return group.Wait()
}

func (s *scanner) scan(pieces []piece) error {
	for i := range pieces {
		p := &pieces[i]
		text, number, err := s.reader.piece(p.part, p.block)
		if err != nil {
			return err
		}
		counted := 0
		for at, line := range s.matcher.Lines(text) {
			number += bytes.Count(text[counted:at], newline)
			counted = at
			p.hits = append(p.hits, Hit{number, string(line)})
		}
	}
	return nil
}

// deliver joins the pieces of each part, and reports whether found wants more.
func deliver(wave []piece, found func(int, Part, []Hit) bool) bool {
	var hits []Hit
	for i, p := range wave {
		hits = append(hits, p.hits...)
		if i+1 < len(wave) && wave[i+1].id == p.id && wave[i+1].part == p.part {
			continue
		}
		if len(hits) > 0 && !found(p.id, p.part, hits) {
			return false
		}
		hits = nil
	}
	return true
}
