package textindex

import (
	"bytes"
	"sort"
)

// Doc is a stored document. The zero Doc stands for one that is not stored, and has no parts.
type Doc struct {
	segment *segment
	number  int32
}

// Stored reports whether d is not the zero Doc.
func (d Doc) Stored() bool { return d.segment != nil }

// Key returns the key that the document is stored under.
func (d Doc) Key() string {
	size := len(d.segment.Keys) / (len(d.segment.DocStart) - 1)
	return string(d.segment.Keys[int(d.number)*size:][:size])
}

// Parts returns how many parts the document has.
func (d Doc) Parts() int {
	if !d.Stored() {
		return 0
	}
	return int(d.segment.DocStart[d.number+1] - d.segment.DocStart[d.number])
}

// Part returns one of the document's parts.
func (d Doc) Part(i int) Part { return Part{d.segment, d.segment.DocStart[d.number] + int32(i)} }

// Part is a labelled run of lines.
type Part struct {
	segment *segment
	number  int32
}

// Label returns the label that the part was written with.
func (p Part) Label() string { return p.segment.Labels[p.segment.PartLabel[p.number]] }

// Size returns the length of the part's text.
func (p Part) Size() int64 { return p.segment.PartStart[p.number+1] - p.segment.PartStart[p.number] }

// blocks returns the half-open range of blocks that hold the part.
func (p Part) blocks() (first, end int) {
	s := p.segment
	first = int(s.partBlock[p.number])
	end = int(s.partBlock[p.number+1])
	if p.Size() == 0 {
		return first, first
	}
	if s.BlockStart[end] < s.PartStart[p.number+1] {
		end++
	}
	return first, end
}

// Text returns all of the part.
func (p Part) Text() ([]byte, error) {
	var r reader
	whole := make([]byte, 0, p.Size())
	for block, end := p.blocks(); block < end; block++ {
		piece, _, err := r.piece(p, block)
		if err != nil {
			return nil, err
		}
		whole = append(whole, piece...)
	}
	return whole, nil
}

// Lines returns those of the lines from..to, counted from 1, that exist. It reads only their blocks.
func (p Part) Lines(from, to int) ([]string, error) {
	var r reader
	var lines []string
	block, end := p.blocks()
	// Skip the blocks that end before the line from.
	block += sort.Search(end-block-1, func(i int) bool { return p.segment.BlockLine[block+1+i] >= from })
	for ; block < end; block++ {
		piece, number, err := r.piece(p, block)
		if err != nil {
			return nil, err
		}
		for line := range bytes.Lines(piece) {
			if number > to {
				return lines, nil
			}
			if number >= from {
				lines = append(lines, string(line[:len(line)-1]))
			}
			number++
		}
	}
	return lines, nil
}
