// Package textindex stores immutable documents under fixed keys and finds the lines in them
// that match a pattern.
//
// A store is a folder of segments. A segment is written once and renamed into place, so a kill
// loses only unfinished ones and readers need no lock. It holds, in order:
//
//	blocks     the documents' text end to end, cut at line ends about every 32 KB, each compressed
//	signature  32,768 rows of one bit per block, 16 rows to a page. A row's bit is set if the block
//	           holds a 3-gram or 5-gram, with ASCII case folded, that hashes to that row,
//	           or was given a tag that does
//	contents   the keys, and where each document, part and block lies: a compressed gob
//	8 bytes    the offset of the contents
//
// Every block and page, and the contents, ends with a CRC-32C that is checked on each read.
//
// Zoekt would not do instead. By its design notes, an index takes 3.5 times the text, where ours may take 60%.
// It tells versions apart by a mask of branches and not by object id, and it does not index changes.
package textindex

import (
	"bytes"
	"encoding/binary"
	"encoding/gob"
	"errors"
	"hash/crc32"

	"github.com/cespare/xxhash/v2"
	"github.com/klauspost/compress/s2"
)

const (
	// blockSize trades the text that a false candidate costs against how well a block compresses.
	blockSize = 32 << 10
	// rows makes the signature an eighth of the text, with about a quarter of its bits set.
	// Rows are plain bits, which cost 4 for each one that is set. A roaring bitmap would spend 16.
	rowBits     = 15
	rows        = 1 << rowBits
	rowsPerPage = 16
	// minSignedBlocks is the size below which a segment has no signature, and is simply read.
	minSignedBlocks = 8
	// segmentSize bounds a writer's memory and the work that a kill can lose.
	segmentSize = 64 << 20

	checksumSize = 4
	footerSize   = 8
)

// ErrDamaged reports that a segment failed a check. It has been removed, so building again mends the store.
var ErrDamaged = errors.New("the index is damaged")

// contents lists what a segment holds. Each list of starts has one more element, the end.
type contents struct {
	Keys       []byte  // of one length, end to end
	DocStart   []int32 // each document's first part
	PartStart  []int64 // offsets in the text
	PartLabel  []int32 // indexes into Labels
	Labels     []string
	BlockStart []int64 // offsets in the text
	BlockPlace []int64 // offsets in the file
	BlockLine  []int   // how many lines of the part that a block starts in lie in earlier blocks
}

func (c *contents) blocks() int   { return len(c.BlockStart) - 1 }
func (c *contents) rowBytes() int { return (c.blocks() + 7) / 8 }

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// seal appends a checksum.
func seal(data []byte) []byte {
	return binary.LittleEndian.AppendUint32(data, crc32.Checksum(data, castagnoli))
}

// unseal removes the checksum, and reports whether it was right.
func unseal(sealed []byte) ([]byte, bool) {
	n := len(sealed) - checksumSize
	if n <= 0 {
		return nil, false
	}
	return sealed[:n], crc32.Checksum(sealed[:n], castagnoli) == binary.LittleEndian.Uint32(sealed[n:])
}

func pack[T contents | savedView](value *T) ([]byte, error) {
	var plain bytes.Buffer
	if err := gob.NewEncoder(&plain).Encode(value); err != nil {
		return nil, err
	}
	return seal(s2.EncodeBetter(nil, plain.Bytes())), nil
}

func unpack[T contents | savedView](sealed []byte, value *T) bool {
	packed, ok := unseal(sealed)
	if !ok {
		return false
	}
	plain, err := s2.Decode(nil, packed)
	if err != nil {
		return false
	}
	return gob.NewDecoder(bytes.NewReader(plain)).Decode(value) == nil
}

// folded maps each byte to itself, but capitals to small letters.
var folded = func() (table [256]byte) {
	for c := range table {
		table[c] = byte(c)
		if 'A' <= c && c <= 'Z' {
			table[c] += 'a' - 'A'
		}
	}
	return table
}()

// row3 and row5 hash the last three or five bytes in window.
func row3(window uint64) uint64 { return (window & 0xffffff) * 0x9e3779b97f4a7c15 >> (64 - rowBits) }
func row5(window uint64) uint64 {
	return (window & 0xffffffffff) * 0xc2b2ae3d27d4eb4f >> (64 - rowBits)
}

// tagRows hashes a tag to enough rows that about one block in a thousand has them all by chance.
func tagRows(tag string) (numbers [6]uint64) {
	hash := xxhash.Sum64String(tag)
	for i := range numbers {
		numbers[i] = (hash + uint64(i)*(hash>>32|1)) % rows
	}
	return numbers
}
