package protocol

import (
	"regexp"
	"strconv"

	"github.com/code-researcher/code-researcher/internal/text"
)

// maxRange bounds the numbers that one range, such as 3-9, adds after its first.
const maxRange = 100

var numberOrRange = regexp.MustCompile(`(\d{1,4})(?: *- *(\d{1,4}))?`)

// Kept reads the filter's reply: the numbers of the entries to keep. It is nil if the reply names none.
func Kept(reply string) []int {
	block, _ := Tag(reply, "keep")
	var numbers []int
	for _, match := range numberOrRange.FindAllStringSubmatch(text.Clip(block, maxAction), -1) {
		first, _ := strconv.Atoi(match[1])
		last, _ := strconv.Atoi(match[2]) // zero for a single number
		for n := first; n <= max(first, min(last, first+maxRange)); n++ {
			numbers = append(numbers, n)
		}
	}
	return numbers
}
