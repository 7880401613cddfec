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
	const piece = 4096
	total := 0
	for ; s != ""; s = s[min(len(s), piece):] {
		part := s[:min(len(s), piece)]
		count, err := encoding().Count(part)
		if err != nil {
			count = len(part) // no token is shorter than a byte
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
