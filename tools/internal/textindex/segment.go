package textindex

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sort"
	"sync/atomic"
	"unicode/utf8"

	"github.com/klauspost/compress/s2"

	"github.com/code-researcher/code-researcher/internal/text"
)

const segmentSuffix = ".segment"

var newline = []byte{'\n'}

// Normalize returns source as it is stored, searched and shown: UTF-8, without carriage
// returns, and with a newline after the last line. Line numbers do not change.
func Normalize(source []byte) []byte {
	if len(source) > 0 && source[len(source)-1] != '\n' {
		source = append(slices.Clip(source), '\n')
	}
	if !utf8.Valid(source) {
		source = []byte(text.Decode(source))
	}
	if bytes.IndexByte(source, '\r') >= 0 {
		source = bytes.ReplaceAll(source, []byte{'\r'}, nil)
	}
	return source
}

type segment struct {
	contents
	file      *os.File
	partBlock []int32 // the block that each part starts in
	removed   atomic.Bool
}

func openSegment(path string) (*segment, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	s := &segment{file: file}
	if err := s.readContents(); err != nil {
		file.Close()
		return nil, err
	}
	s.partBlock = make([]int32, len(s.PartStart))
	block := 0
	for part, start := range s.PartStart {
		for block+1 < s.blocks() && s.BlockStart[block+1] <= start {
			block++
		}
		s.partBlock[part] = int32(block)
	}
	return s, nil
}

func (s *segment) readContents() error {
	end, err := s.file.Seek(-footerSize, io.SeekEnd)
	var footer [footerSize]byte
	if err == nil {
		_, err = io.ReadFull(s.file, footer[:])
	}
	place := int64(binary.LittleEndian.Uint64(footer[:]))
	if err != nil || place < 0 || place >= end {
		return s.damaged()
	}
	sealed := make([]byte, end-place)
	if _, err := s.file.ReadAt(sealed, place); err != nil || !unpack(sealed, &s.contents) {
		return s.damaged()
	}
	return nil
}

func (s *segment) damaged() error {
	if !s.removed.Swap(true) {
		if err := os.Remove(s.file.Name()); err != nil && !errors.Is(err, os.ErrNotExist) {
			return err
		}
	}
	return fmt.Errorf("%s: %w", s.file.Name(), ErrDamaged)
}

// reader reads checked bytes into buffers that it reuses, and keeps the last block.
type reader struct {
	sealed, text []byte
	segment      *segment
	number       int
}

func (r *reader) checked(s *segment, from, to int64) ([]byte, error) {
	r.sealed = slices.Grow(r.sealed[:0], int(to-from))[:to-from]
	if _, err := s.file.ReadAt(r.sealed, from); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	} else if data, ok := unseal(r.sealed); ok && err == nil {
		return data, nil
	}
	return nil, s.damaged()
}

func (r *reader) row(s *segment, row uint64) ([]byte, error) {
	width := s.rowBytes()
	size := int64(rowsPerPage*width + checksumSize)
	from := s.BlockPlace[s.blocks()] + int64(row/rowsPerPage)*size
	page, err := r.checked(s, from, from+size)
	if err != nil {
		return nil, err
	}
	return page[int(row%rowsPerPage)*width:][:width], nil
}

// piece returns the text of a part that lies in one block, and the number of its first line.
func (r *reader) piece(p Part, block int) ([]byte, int, error) {
	s := p.segment
	if r.segment != s || r.number != block {
		packed, err := r.checked(s, s.BlockPlace[block], s.BlockPlace[block+1])
		if err != nil {
			return nil, 0, err
		}
		if r.text, err = s2.Decode(r.text[:cap(r.text)], packed); err != nil {
			return nil, 0, s.damaged()
		}
		r.segment, r.number = s, block
	}
	from, to := s.PartStart[p.number]-s.BlockStart[block], s.PartStart[p.number+1]-s.BlockStart[block]
	line := 1
	if from < 0 {
		line += s.BlockLine[block]
	}
	return r.text[max(0, from):min(to, int64(len(r.text)))], line, nil
}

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
	first, end = int(s.partBlock[p.number]), int(s.partBlock[p.number+1])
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
