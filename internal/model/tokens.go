package model

import (
	"sync"

	"github.com/tiktoken-go/tokenizer/codec"
)

// MessageOverhead is what the framing of one message costs.
const MessageOverhead = 4

var encoding = sync.OnceValue(codec.NewO200kBase)

// Tokens counts by OpenAI's o200k_base. Other models' counts differ a little.
func Tokens(s string) int {
	// The encoder is quadratic in the length of a word, so a very long text is counted in pieces.
	const pieceSize = 4096
	total := 0
	for start := 0; start < len(s); start += pieceSize {
		piece := s[start:min(start+pieceSize, len(s))]
		count, err := encoding().Count(piece)
		if err != nil {
			count = len(piece) // no token is shorter than a byte
		}
		total += count
	}
	return total
}

// Size counts the tokens of a conversation.
func Size(messages []Message) int {
	total := 0
	for _, message := range messages {
		total += MessageOverhead + Tokens(message.Content)
	}
	return total
}
