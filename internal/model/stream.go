package model

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"iter"
	"net/http"
	"regexp"
	"strings"

	"github.com/anthropics/anthropic-sdk-go/v2/packages/ssestream"
)

// events yields the data of each server-sent event. An error is the last thing that it yields.
type events = iter.Seq2[[]byte, error]

var streamOpening = regexp.MustCompile(`^\s*(data:|event:|:)`)

// isStream goes by how an answer opens, since servers that ignore "stream" and proxies are careless of its type.
func isStream(header http.Header, source *bufio.Reader) bool {
	const enough = 16
	opening, _ := source.Peek(enough) // a shorter answer is judged by what there is
	if bytes.HasPrefix(bytes.TrimSpace(opening), []byte("{")) {
		return false
	}
	return streamOpening.Match(opening) || strings.HasPrefix(header.Get("Content-Type"), "text/event-stream")
}

// readEvents reads a stream of any of the APIs, and turns an event that reports an error into a refusal.
// go-openai's own reader would lose a gateway's reason, and would not tell a stream's end from a break.
func readEvents(source io.Reader) events {
	return func(yield func([]byte, error) bool) {
		decoder := ssestream.NewDecoder(&http.Response{Body: limited(source, maxStream)})
		for decoder.Next() {
			data := bytes.TrimSpace(decoder.Event().Data)
			if refused := errorEvent(data); refused != nil {
				yield(nil, refused)
				return
			}
			if len(data) > 0 && !yield(data, nil) {
				return
			}
		}
		if err := decoder.Err(); err != nil {
			yield(nil, readFailure(err))
		}
	}
}

// errorEvent returns nil for an event that reports no error.
func errorEvent(data []byte) *refusal {
	var event struct {
		// The Responses API puts the fields of an error into the event itself.
		apiError
		Error *apiError
	}
	_ = json.Unmarshal(data, &event) // the API's own reader reports bad JSON
	switch {
	case event.Error != nil && event.Error.describe() != "":
		return event.Error.late()
	case event.Error != nil:
		return (&apiError{Message: string(data)}).late()
	case event.Type == "error":
		return event.late()
	}
	return nil
}
