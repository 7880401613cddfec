package starter

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"

	"github.com/code-researcher/code-researcher/internal/model"
	"github.com/code-researcher/code-researcher/internal/model/modeltest"
	"github.com/code-researcher/code-researcher/internal/runs"
)

const testKey = "sk-test-0123456789abcdef"

// trial is the phase of the call that tries a model beside a long build, as any build may be on a busy machine.
const trial runs.Kind = "trial"

// request is one call that the scripted model got.
type request struct {
	model.Request
	phase runs.Kind
	// nth counts the calls of this phase from 1, over all trajectories.
	nth int
}

func (r request) text() string { return modeltest.Text(r.Request) }

// is reports whether this is the nth call of a phase.
func (r request) is(phase runs.Kind, nth int) bool { return r.phase == phase && r.nth == nth }

// opensResearch reports whether this is a trajectory's first call.
func (r request) opensResearch() bool { return r.phase == runs.Analysis && len(r.Messages) == 2 }

// serveModel puts a handler behind the model's address, gives later commands that address and a key, and returns it.
func (m *testMachine) serveModel(handle func(http.ResponseWriter, *http.Request, request)) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var body model.Request
		if err := json.NewDecoder(r.Body).Decode(&body); err != nil {
			http.NotFound(w, r)
			return
		}
		handle(w, r, m.recordRequest(body))
	}))
	m.Cleanup(server.Close)
	m.setenv("OPENAI_API_KEY="+testKey, "OPENAI_BASE_URL="+server.URL)
	return server.URL
}

func (m *testMachine) recordRequest(body model.Request) request {
	m.mu.Lock()
	defer m.mu.Unlock()
	r := request{Request: body, phase: modeltest.Phase(body), nth: 1}
	if len(body.Messages) == 1 {
		r.phase = trial
	}
	for _, earlier := range m.received {
		if earlier.phase == r.phase {
			r.nth++
		}
	}
	m.received = append(m.received, r)
	return r
}

// script makes the model say what reply returns, at 1,000 tokens a call. The context ends when the caller has gone.
func (m *testMachine) script(reply func(context.Context, request) string) {
	m.serveModel(func(w http.ResponseWriter, r *http.Request, got request) {
		modeltest.Respond(w, reply(r.Context(), got))
	})
}

// requests returns the model's calls so far in the given phases, or all but the trials if none is given.
func (m *testMachine) requests(phases ...runs.Kind) []request {
	m.mu.Lock()
	defer m.mu.Unlock()
	var matching []request
	for _, r := range m.received {
		if len(phases) == 0 && r.phase != trial || slices.Contains(phases, r.phase) {
			matching = append(matching, r)
		}
	}
	return matching
}

func (m *testMachine) waitForSyntheses(count int) {
	m.Helper()
	m.waitFor(func() bool { return len(m.requests(runs.Synthesis)) >= count })
}

// patchReply proposes a patch that gives lookup another condition. It indents with spaces, where the file has tabs.
func patchReply(condition string) string {
	return `<hypothesis>The bound is off by one.</hypothesis><subject>reject an index equal to the size</subject>
<patch><symbol file="table.c" name="lookup" start_line="5">
int lookup(int index)
{
    if (` + condition + `)
        return -1;
    return squares[index];
}
</symbol></patch>`
}

// goodModel researches for two steps and gets everything right.
func goodModel(_ context.Context, r request) string {
	switch {
	case r.opensResearch():
		return `I will read it.
<actions>
search_definition("lookup")
search_code("SIZE")
search_commits("squares")
</actions>`
	case r.phase == runs.Analysis:
		return "The bound is wrong.\n<actions>\ndone\n</actions>"
	case r.phase == runs.Filter:
		return "<keep>1</keep>"
	case r.phase == runs.Synthesis:
		return patchReply(goodCondition)
	}
	return "<opinion>It mends the bound.</opinion><grade>accurate</grade>"
}

// stallingModel is goodModel, except that its first synthesis hangs until the caller has gone.
func stallingModel(ctx context.Context, r request) string {
	if r.is(runs.Synthesis, 1) {
		<-ctx.Done()
	}
	return goodModel(ctx, r)
}

// silentModel never answers.
func silentModel(ctx context.Context, _ request) string {
	<-ctx.Done()
	return ""
}
