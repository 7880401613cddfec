package modeltest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/code-researcher/code-researcher/internal/model"
)

// thought is what every stand-in's model thinks before it answers.
const thought = "Let me think."

// StandIn is a provider with one key and one model, written from the specifications of the three APIs.
// It refuses unknown fields, only streams, and counts tokens as model.Size does.
type StandIn struct {
	Key, Model string
	// Reply gives the model's words.
	Reply func(model.Request) string

	mu sync.Mutex
	// cached holds the beginnings of conversations that have been written to the cache.
	cached [][]model.Message
}

// Handler serves all three APIs under /v1.
func (s *StandIn) Handler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /v1/models", s.listModels)
	mux.HandleFunc("POST /v1/chat/completions", s.chat)
	mux.HandleFunc("POST /v1/responses", s.responses)
	mux.HandleFunc("POST /v1/messages", s.messages)
	return mux
}

func (s *StandIn) listModels(w http.ResponseWriter, r *http.Request) {
	if !s.hasKey(r) {
		refuse(w, http.StatusUnauthorized, "authentication_error", "the key is wrong")
		return
	}
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprintf(w, `{"data":[{"id":%s}],"has_more":false}`, quote(s.Model))
}

func (s *StandIn) hasKey(r *http.Request) bool {
	return r.Header.Get("Authorization") == "Bearer "+s.Key
}

// call is the body of a request in one of the APIs.
type call interface {
	request() model.Request
	// objection is what the API says of a request that it does not take, or empty.
	objection() string
}

// accept reads a request into body. If it reports false, it has refused the request.
func (s *StandIn) accept(w http.ResponseWriter, r *http.Request, body call) bool {
	decoder := json.NewDecoder(r.Body)
	decoder.DisallowUnknownFields()
	err := decoder.Decode(body)
	switch {
	case !s.hasKey(r):
		refuse(w, http.StatusUnauthorized, "authentication_error", "the key is wrong")
	case err != nil, r.Header.Get("Content-Type") != "application/json":
		// The field goes unnamed, so that a client cannot pass by leaving it out on a second try.
		refuse(w, http.StatusBadRequest, "invalid_request_error", "malformed")
	case body.request().Model != s.Model:
		refuse(w, http.StatusNotFound, "not_found_error", "model: "+body.request().Model)
	case body.objection() != "":
		refuse(w, http.StatusBadRequest, "invalid_request_error", body.objection())
	default:
		w.Header().Set("Content-Type", "text/event-stream")
		return true
	}
	return false
}

func refuse(w http.ResponseWriter, status int, kind, message string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	fmt.Fprintf(w, `{"type":"error","error":{"type":%s,"message":%s}}`, quote(kind), quote(message))
}

// outcome is a model's reply, in the pieces of a stream, with what it has used.
type outcome struct {
	pieces []string
	isCut  bool
	usage  model.Usage
}

// complete asks the model. marks are the lengths of the conversation's beginnings that are to be cached.
// A token of output is a piece here, so that a limit can cut a reply.
func (s *StandIn) complete(request model.Request, marks []int) outcome {
	result := outcome{pieces: strings.SplitAfter(s.Reply(request), " "), usage: s.useCache(request.Messages, marks)}
	result.isCut = request.MaxOutput > 0 && len(result.pieces) >= request.MaxOutput
	if result.isCut {
		result.pieces = result.pieces[:request.MaxOutput-1]
	}
	result.usage.Reasoning = 1
	result.usage.Completion = result.usage.Reasoning + len(result.pieces)
	return result
}

func (s *StandIn) useCache(messages []model.Message, marks []int) model.Usage {
	s.mu.Lock()
	defer s.mu.Unlock()
	usage := model.Usage{Prompt: model.Size(messages)}
	if len(marks) == 0 {
		return usage
	}
	marked := messages[:slices.Max(marks)]
	for _, known := range s.cached {
		if len(known) <= len(marked) && slices.Equal(known, marked[:len(known)]) {
			usage.Cached = max(usage.Cached, model.Size(known))
		}
	}
	usage.CacheWrite = model.Size(marked) - usage.Cached
	for _, mark := range marks {
		s.cached = append(s.cached, messages[:mark])
	}
	return usage
}

// event sends a named event. fields is the JSON of its fields besides the type, each after a comma.
func event(w http.ResponseWriter, name, fields string) {
	fmt.Fprintf(w, "event: %s\ndata: {\"type\":%s%s}\n\n", name, quote(name), fields)
}

func quote(s string) string {
	encoded, _ := json.Marshal(s) // a string always encodes
	return string(encoded)
}
