package textindex

import (
	"bufio"
	"bytes"
	"crypto/rand"
	"encoding/binary"
	"path/filepath"
	"slices"
	"unicode/utf8"

	"github.com/google/renameio/v2"
	"github.com/klauspost/compress/s2"

	"github.com/code-researcher/code-researcher/internal/text"
)

// Writer adds documents to a store. A document is a key and any number of labelled parts.
type Writer struct {
	dir     string
	onBegin func() // called for each document

	file   *renameio.PendingFile // nil between segments
	out    *bufio.Writer         // remembers the first failure until it is flushed
	toc    contents
	labels map[string]int32
	planes []*[rows]byte // the signature, eight blocks to a plane
	block  []byte
	packed []byte
	size   int64 // of the segment's text so far
	lines  int   // in the current part so far
}

// Begin starts a document. All of a store's keys have one length.
func (w *Writer) Begin(key string) error {
	if w.size >= segmentSize {
		if err := w.finish(); err != nil {
			return err
		}
	}
	if w.file == nil {
		if err := w.startSegment(); err != nil {
			return err
		}
	}
	w.toc.Keys = append(w.toc.Keys, key...)
	w.toc.DocStart = append(w.toc.DocStart, int32(len(w.toc.PartStart)))
	w.onBegin()
	return nil
}

func (w *Writer) startSegment() error {
	path := filepath.Join(w.dir, rand.Text()+segmentSuffix)
	file, err := renameio.NewPendingFile(path, renameio.WithTempDir(w.dir))
	if err != nil {
		return err
	}
	w.file = file
	w.out = bufio.NewWriterSize(file, 1<<18)
	w.labels = map[string]int32{}
	w.toc = contents{BlockStart: []int64{0}, BlockPlace: []int64{0}, BlockLine: []int{0}}
	return nil
}

// Part starts the next part of the current document.
func (w *Writer) Part(label string) {
	id, ok := w.labels[label]
	if !ok {
		id = int32(len(w.toc.Labels))
		w.labels[label] = id
		w.toc.Labels = append(w.toc.Labels, label)
	}
	w.toc.PartStart = append(w.toc.PartStart, w.size)
	w.toc.PartLabel = append(w.toc.PartLabel, id)
	w.lines = 0
}

// Lines adds whole lines, as Normalize returns them, to the current part.
func (w *Writer) Lines(text []byte) {
	for len(text) > 0 {
		n := len(text)
		if room := blockSize - len(w.block); n > room {
			n = room + bytes.IndexByte(text[room:], '\n') + 1
		}
		w.block = append(w.block, text[:n]...)
		w.size += int64(n)
		w.lines += bytes.Count(text[:n], newline)
		text = text[n:]
		if len(w.block) >= blockSize {
			w.flushBlock()
		}
	}
}

// TaggedLine adds one line that a query can find by its tag.
// Grams alone cannot tell a short name from its many uses.
func (w *Writer) TaggedLine(tag string, line []byte) {
	plane, bit := w.plane()
	for _, row := range tagRows(tag) {
		plane[row] |= bit
	}
	w.Lines(line)
}

// plane returns the current block's place in the signature.
func (w *Writer) plane() (plane *[rows]byte, bit byte) {
	n := w.toc.blocks()
	if n/8 == len(w.planes) {
		w.planes = append(w.planes, new([rows]byte))
	}
	return w.planes[n/8], 1 << (n % 8)
}

func (w *Writer) flushBlock() {
	n := w.toc.blocks()
	plane, bit := w.plane()
	var window uint64
	for _, c := range w.block {
		window = window<<8 | uint64(folded[c])
		plane[row3(window)] |= bit
		plane[row5(window)] |= bit
	}
	w.packed = seal(s2.EncodeBetter(w.packed[:cap(w.packed)], w.block))
	_, _ = w.out.Write(w.packed)
	w.toc.BlockStart = append(w.toc.BlockStart, w.size)
	w.toc.BlockPlace = append(w.toc.BlockPlace, w.toc.BlockPlace[n]+int64(len(w.packed)))
	w.toc.BlockLine = append(w.toc.BlockLine, w.lines)
	w.block = w.block[:0]
}

// writeSignature turns the planes into rows, and returns how many bytes it wrote.
func (w *Writer) writeSignature() (written int64) {
	if w.toc.blocks() < minSignedBlocks {
		return 0
	}
	width := len(w.planes)
	page := make([]byte, rowsPerPage*width, rowsPerPage*width+checksumSize)
	for first := 0; first < rows; first += rowsPerPage {
		for column, plane := range w.planes {
			for row, bits := range plane[first : first+rowsPerPage] {
				page[row*width+column] = bits
			}
		}
		n, _ := w.out.Write(seal(page))
		written += int64(n)
	}
	return written
}

// finish publishes the current segment, if there is one.
func (w *Writer) finish() error {
	if w.file == nil {
		return nil
	}
	defer w.abandon()
	if len(w.block) > 0 {
		w.flushBlock()
	}
	w.toc.DocStart = append(w.toc.DocStart, int32(len(w.toc.PartStart)))
	w.toc.PartStart = append(w.toc.PartStart, w.size)
	signatureSize := w.writeSignature()
	place := w.toc.BlockPlace[w.toc.blocks()] + signatureSize
	toc, err := pack(&w.toc)
	if err != nil {
		return err
	}
	_, _ = w.out.Write(binary.LittleEndian.AppendUint64(toc, uint64(place)))
	if err := w.out.Flush(); err != nil {
		return err
	}
	return w.file.CloseAtomicallyReplace()
}

// abandon drops whatever has not been published.
func (w *Writer) abandon() {
	if w.file != nil {
		_ = w.file.Cleanup() // the next build removes what is left
	}
	*w = Writer{dir: w.dir, onBegin: w.onBegin}
}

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
