package textindex

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sync/atomic"

	"github.com/klauspost/compress/s2"
)

const segmentSuffix = ".segment"

var newline = []byte{'\n'}

// segment is an open file of a store.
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
	if err != nil {
		return s.damaged()
	}
	var footer [footerSize]byte
	if _, err := io.ReadFull(s.file, footer[:]); err != nil {
		return s.damaged()
	}
	place := int64(binary.LittleEndian.Uint64(footer[:]))
	if place < 0 || place >= end {
		return s.damaged()
	}
	sealed := make([]byte, end-place)
	if _, err := s.file.ReadAt(sealed, place); err != nil {
		return s.damaged()
	}
	if !unpack(sealed, &s.contents) {
		return s.damaged()
	}
	return nil
}

// damaged removes the segment, so that the next build replaces it, and returns ErrDamaged.
func (s *segment) damaged() error {
	alreadyRemoved := s.removed.Swap(true)
	if !alreadyRemoved {
		if err := os.Remove(s.file.Name()); err != nil && !errors.Is(err, os.ErrNotExist) {
			return err
		}
	}
	return fmt.Errorf("%s: %w", s.file.Name(), ErrDamaged)
}

// reader reads checked bytes into buffers that it reuses, and keeps the last block.
type reader struct {
	sealed  []byte
	text    []byte // of the last block
	segment *segment
	block   int
}

// readSealed returns a block or a page without its checksum. The bytes are valid until the next read.
func (r *reader) readSealed(s *segment, from, to int64) ([]byte, error) {
	r.sealed = slices.Grow(r.sealed[:0], int(to-from))[:to-from]
	_, err := s.file.ReadAt(r.sealed, from)
	if errors.Is(err, io.EOF) {
		return nil, s.damaged()
	}
	if err != nil {
		return nil, err
	}
	data, ok := unseal(r.sealed)
	if !ok {
		return nil, s.damaged()
	}
	return data, nil
}

// row returns one row of the signature.
func (r *reader) row(s *segment, row uint64) ([]byte, error) {
	width := s.rowBytes()
	size := int64(rowsPerPage*width + checksumSize)
	from := s.BlockPlace[s.blocks()] + int64(row/rowsPerPage)*size
	page, err := r.readSealed(s, from, from+size)
	if err != nil {
		return nil, err
	}
	return page[int(row%rowsPerPage)*width:][:width], nil
}

// piece returns the text of a part that lies in one block, and the number of its first line.
func (r *reader) piece(p Part, block int) ([]byte, int, error) {
	s := p.segment
	if r.segment != s || r.block != block {
		packed, err := r.readSealed(s, s.BlockPlace[block], s.BlockPlace[block+1])
		if err != nil {
			return nil, 0, err
		}
		if r.text, err = s2.Decode(r.text[:cap(r.text)], packed); err != nil {
			return nil, 0, s.damaged()
		}
		r.segment = s
		r.block = block
	}
	from := s.PartStart[p.number] - s.BlockStart[block]
	to := s.PartStart[p.number+1] - s.BlockStart[block]
	line := 1
	if from < 0 {
		line += s.BlockLine[block]
	}
	return r.text[max(0, from):min(to, int64(len(r.text)))], line, nil
}
