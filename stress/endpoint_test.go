package stress

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/model"
	"github.com/code-researcher/code-researcher/internal/model/modeltest"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/state"
	"github.com/code-researcher/code-researcher/internal/store"
)

// endpoint is a model that goes by the prompt alone, so a call that is made again gets the same
// answer. Each reply has a serial number, by which it can be found in the store.
type endpoint struct {
	m      *machine
	url    string
	server *httptest.Server

	// A test may set the fields from here to searches, before the first call.

	// intercept may answer a call in place of the model, and says whether it has.
	intercept func(http.ResponseWriter, *http.Request, runs.Kind) bool
	// patch writes the edits of a synthesis reply.
	patch func(prompt string, serial int64) string
	// notes is the reasoning of an analysis reply, and searches the number of its actions.
	notes    string
	searches int

	replies atomic.Int64
	// replied gets a value after a reply, if anything is waiting for one.
	replied chan struct{}
	mu      sync.Mutex
	// served holds the serial numbers of the replies to each prompt.
	served map[store.Ref][]int64
}

func newEndpoint(m *machine) *endpoint {
	e := &endpoint{
		m:         m,
		patch:     scriptedPatch,
		notes:     "The bound may be off by one.",
		searches:  1,
		replied:   make(chan struct{}),
		served:    map[store.Ref][]int64{},
		intercept: func(http.ResponseWriter, *http.Request, runs.Kind) bool { return false },
	}
	e.server = httptest.NewServer(e)
	m.Cleanup(func() { e.server.Close() })
	e.url = e.server.URL
	return e
}

// goDownFor refuses every connection for a time, and then listens at the same address again.
func (e *endpoint) goDownFor(outage time.Duration) {
	address := e.server.Listener.Addr().String()
	e.server.CloseClientConnections()
	e.server.Close()
	time.Sleep(outage)
	listener, err := new(net.ListenConfig).Listen(e.m.Context(), "tcp", address)
	require.NoError(e.m, err)
	e.server = &httptest.Server{Listener: listener, Config: &http.Server{Handler: e}}
	e.server.Start()
}

func (e *endpoint) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var request model.Request
	if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
		http.NotFound(w, r)
		return
	}
	if len(request.Messages) == 1 {
		modeltest.Respond(w, "OK") // this only tries the model's name, beside a long build
		return
	}
	if e.intercept(w, r, modeltest.Phase(request)) {
		return
	}
	serial := e.replies.Add(1)
	prompt := modeltest.Text(request)
	reply := e.reply(request, serial)
	e.checkNotPaidTwice(prompt, serial)
	const bytesPerToken = 4
	modeltest.RespondAt(w, reply, len(prompt)/bytesPerToken, len(reply)/bytesPerToken)
	select {
	case e.replied <- struct{}{}:
	default:
	}
}

const serialMark = "Reply number "

// checkNotPaidTwice fails the test if a stored reply is asked for again.
// Only the first prompts of trajectories are alike, since every later one quotes a serial number.
func (e *endpoint) checkNotPaidTwice(prompt string, serial int64) {
	if !strings.Contains(prompt, serialMark) {
		return
	}
	ref := store.Hash([]byte(prompt))
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, earlier := range e.served[ref] {
		calls, _ := filepath.Glob(filepath.Join(e.m.state.Join(state.Store), "runs/*/calls/*.json"))
		for _, call := range calls {
			stored, _ := os.ReadFile(call) // what cannot be read is not stored
			if strings.Contains(string(stored), fmt.Sprintf("%s%d.", serialMark, earlier)) {
				e.m.Errorf("%s was stored, and has been paid for again", call)
			}
		}
	}
	e.served[ref] = append(e.served[ref], serial)
}

// searchFormats are taken in turn, and each round of them names the next function.
var searchFormats = []string{
	`search_definition("lookup_%d")`,
	`search_code("lookup_%d\b")`,
	`search_commits("lookup_%d")`,
}

func (e *endpoint) reply(request model.Request, serial int64) string {
	reasoning := fmt.Sprintf("%s%d. %s", serialMark, serial, e.notes)
	switch modeltest.Phase(request) {
	case runs.Analysis:
		var actions string
		for i := range e.searches {
			n := len(request.Messages)/2*e.searches + i
			actions += fmt.Sprintf(searchFormats[n%len(searchFormats)]+"\n", n/len(searchFormats))
		}
		return reasoning + "\n<actions>\n" + actions + "</actions>"
	case runs.Filter:
		return reasoning + "<keep>1</keep>"
	case runs.Synthesis:
		edits := e.patch(modeltest.Text(request), serial)
		return "<hypothesis>" + reasoning + "</hypothesis><subject>mend the bound</subject><patch>" + edits + "</patch>"
	}
	return "<opinion>" + reasoning + "</opinion><grade>accurate</grade>"
}

var (
	crashedFunction = regexp.MustCompile(`lookup_(\d+)`)
	scriptHint      = regexp.MustCompile(`script: (\S+)`)
)

// scriptedPatch follows the script in the run's hint. Its comment makes each trajectory's patch a build of its own.
func scriptedPatch(prompt string, serial int64) string {
	script := strings.Split(scriptHint.FindStringSubmatch(prompt)[1], ",")
	word := script[min(strings.Count(prompt, "That patch was tried"), len(script)-1)]
	return rewrite(prompt, fmt.Sprintf("%s /* %s%d */", conditions[runs.Verdict(word)], serialMark, serial))
}

// rewrite gives the crashed function another guard.
func rewrite(prompt, condition string) string {
	_, report, _ := strings.Cut(prompt, "# The crash")
	bug, _ := strconv.Atoi(crashedFunction.FindStringSubmatch(report)[1])
	source := function(bug, condition)
	return fmt.Sprintf("<symbol file=%q name=\"lookup_%d\">\n%s</symbol>", sourceFile(bug), bug, source)
}
