package textindex

import (
	"bytes"
	"context"
	"iter"
	"runtime"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/code-researcher/code-researcher/tools/internal/linematch"
)

const (
	// A scan reads pieces in waves that double in size, so that one that stops early wastes little.
	firstWave = 16
	lastWave  = 1024
	// stride is how many neighbouring pieces one goroutine takes, since they often share a block.
	stride = 8
)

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

// scanner is what one goroutine of a scan reuses from wave to wave.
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
			if isSet(bits, block) {
				wave = append(wave, piece{id: id, part: part, block: block})
			}
		}
		if len(wave) < size {
			continue
		}
		if err := q.scanWave(ctx, scanners, wave); err != nil {
			return err
		}
		more := deliver(wave, found)
		if !more {
			return nil
		}
		wave = wave[:0]
		size = min(2*size, lastWave)
	}
	if err := q.scanWave(ctx, scanners, wave); err != nil {
		return err
	}
	deliver(wave, found)
	return nil
}

// scanWave fills in the hits of each piece, on several goroutines.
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
