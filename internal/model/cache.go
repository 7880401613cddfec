package model

import (
	"crypto/sha256"
	"fmt"
)

// isCacheMark reports whether Claude is told to cache a conversation up to and including one of its messages.
// It allows four marks, and looks back from each for what an earlier call has cached.
//
// The first message is the system prompt, which all conversations share. The next call will mostly repeat the last
// message, but a closing remark is left out of it then, so the one before is marked too.
func isCacheMark(messages []Message, index int) bool {
	return index == 0 || index >= len(messages)-2
}

// promptCacheKey is a request's CacheKey in the 64 characters that OpenAI allows, without the names that it may hold.
func promptCacheKey(request Request, q quirks) string {
	if request.CacheKey == "" || q.noCacheHints {
		return ""
	}
	return fmt.Sprintf("%x", sha256.Sum256([]byte(request.CacheKey)))
}
