package starter

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/runs"
)

// markup would be a link, an image and a script if it were ever read as Markdown or HTML.
const markup = "[x](/x) ![y](/y) <img src=/z> </pre><script>alert(1)</script>"

// lastLine ends a file that is longer than any clipped account of it.
const lastLine = "/* the end of the long file */"

var stepLink = regexp.MustCompile(`^\[Full text\]\((/inspect/[0-9a-f-]+/\d+)\) (.*)$`)

// talkativeModel first says much, and puts markup wherever it can. Then it is goodModel.
func talkativeModel(ctx context.Context, r request) string {
	if !r.opensResearch() {
		return strings.Replace(goodModel(ctx, r), "off by one.", "off by one. "+markup, 1)
	}
	return strings.Repeat("I wonder. ", 500) + markup + "\n<actions>\n" + `read_lines("long.c", 1, 100)` + "\n" +
		fmt.Sprintf("search_code(%q)", strings.Repeat(markup, 3)) + "\n</actions>\n<run>seq 1000 1700</run>"
}

func (m *testMachine) addLongFile() {
	filler := strings.Repeat("/* "+strings.Repeat("filler ", 8)+"*/\n", 80)
	m.repo.Commit("add a long file", map[string]string{"long.c": filler + lastLine + "\n"})
}

// summaries returns those of a workflow's activities, as the API gives them.
func (m *testMachine) summaries(ui, workflow string) []string {
	var response struct {
		History struct {
			Events []struct {
				EventType    string
				UserMetadata struct{ Summary struct{ Data []byte } }
			}
		}
	}
	page := m.waitForPage(ui+workflowsAPI+"/"+workflow+"/history", `"events"`)
	require.NoError(m, json.Unmarshal([]byte(page), &response))
	var summaries []string
	for _, event := range response.History.Events {
		if event.EventType == "EVENT_TYPE_ACTIVITY_TASK_SCHEDULED" {
			var summary string
			require.NoError(m, json.Unmarshal(event.UserMetadata.Summary.Data, &summary))
			summaries = append(summaries, summary)
		}
	}
	return summaries
}

// stepText follows the link of the first step whose summary has some words.
func (m *testMachine) stepText(workflow, words string) string {
	m.Helper()
	for _, summary := range m.summaries(m.uiAddress(), workflow) {
		link := stepLink.FindStringSubmatch(summary)
		require.NotNil(m, link, summary)
		if strings.Contains(link[2], words) {
			page := m.waitForPage(m.uiAddress()+link[1], words)
			require.NotContains(m, page, "A part cannot be read")
			return page
		}
	}
	require.Fail(m, "no step has these words", words)
	return ""
}

func (m *testMachine) askUI(method, host, path string) (status int, body string) {
	return m.askAs(host, method, m.uiAddress()+path)
}

// askAs sends a request as a browser would that knows the server by the given name.
func (m *testMachine) askAs(host, method, address string) (status int, body string) {
	request, err := http.NewRequestWithContext(m.Context(), method, address, nil)
	require.NoError(m, err)
	request.Host = host
	request.Header.Set("Accept", "text/html")
	request.Header.Set("Sec-Fetch-Site", "same-origin")
	response, err := http.DefaultClient.Do(request)
	require.NoError(m, err)
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	require.NoError(m, err)
	return response.StatusCode, string(content)
}

func TestEveryStepLinksToItsWholeText(t *testing.T) {
	m := newTestMachine(t)
	m.addLongFile()
	seenUnderWay := make(chan struct{})
	m.script(func(ctx context.Context, r request) string {
		if r.is(runs.Synthesis, 1) {
			select {
			case <-seenUnderWay:
			case <-ctx.Done():
			}
			return patchReply("undeclared_name")
		}
		return talkativeModel(ctx, r)
	})
	fix := m.fix()
	m.waitForSyntheses(1)
	run := m.onlyRun().Run
	trajectory := run + "-trajectory-1"
	require.Contains(t, m.stepText(trajectory, "read_lines"), lastLine)
	require.Contains(t, m.stepText(trajectory, "write the hypothesis"), "This step has not ended")
	close(seenUnderWay)
	fix.requireExit(statusOK)

	// Another process now holds the server, and nothing polls the run's queues.
	m.start("serve")
	m.fetchHistory(run)
	first := m.requests()[0]
	call := m.stepText(trajectory, "Call 1")
	require.Contains(t, call, talkativeModel(t.Context(), first))
	for _, message := range first.Messages {
		require.Contains(t, call, message.Content)
	}
	require.Contains(t, m.stepText(trajectory, "read_lines"), lastLine)
	if m.hasSandbox() {
		require.Contains(t, m.stepText(trajectory, "Run the model's script"), "\n1350\n")
	}
	require.Contains(t, m.stepText(trajectory, "Keep what bears"), "===== No call =====")
	require.Regexp(t, `(?s)Verdict: build-fails.*error: .*undeclared_name`, m.stepText(trajectory, "Apply the patch"))
	require.Contains(t, m.stepText(trajectory, "Show the model why"), "undeclared_name")
	require.Regexp(t, `(?s)passed +reproducer.*index >= SIZE`, m.stepText(trajectory, "Rerun the reproducer"))
	require.Contains(t, m.stepText(run, "Build the unpatched"), buildCommand)
	require.Contains(t, m.stepText(run, "Reproduce the crash"), "index 4 out of bounds")
	require.Contains(t, m.stepText(run, "Index the commit"), "return squares[index]")
	require.Equal(t, m.read("out/fix.patch"), m.get(m.uiAddress()+"/inspect/"+run+"/results/fix.patch"))

	m.requireMarkupStaysText(trajectory)
	m.requireUIIsGuarded(run)
}

func (m *testMachine) requireMarkupStaysText(trajectory string) {
	for _, page := range []string{"", "/panel", "/1", "/3", "/results/report.html"} {
		_, html := m.askUI(http.MethodGet, "localhost", "/inspect/"+trajectory+page)
		require.Contains(m, html, "&lt;script&gt;", page)
		require.NotRegexp(m, `<script|<img|href="/x"`, html, page)
	}
}

func (m *testMachine) requireUIIsGuarded(run string) {
	pages := "/inspect/" + run
	for _, path := range []string{"/", "/render", "/healthz", workflowsAPI, pages + "/1"} {
		status, _ := m.askUI(http.MethodGet, "localhost:8233", path)
		require.Equal(m, http.StatusOK, status, path)
		status, _ = m.askUI(http.MethodGet, "other.example", path)
		require.Equal(m, http.StatusForbidden, status, path)
	}
	for _, path := range []string{
		"/inspect/unknown", "/inspect/00000000-0000-0000", "/inspect/..%2F..%2Fcase/results/case.yaml",
		pages + "/0", pages + "/99", pages + "/x", pages + "/results/", pages + "/results/..%2Frun.json",
	} {
		status, body := m.askUI(http.MethodGet, "localhost", path)
		require.Equal(m, http.StatusNotFound, status, "%s: %s", path, body)
	}
	for _, path := range []string{"/" + run + "/terminate", "/query/terminate"} {
		status, _ := m.askUI(http.MethodPost, "localhost", workflowsAPI+path)
		require.Equal(m, http.StatusMethodNotAllowed, status, path)
	}
}

func TestARunWithNoPatchShowsTheReplayThatBrokeIt(t *testing.T) {
	m := newChallengeMachine(t)
	metrics := "127.0.0.1:" + freePort(t)
	m.start("serve", "--metrics", metrics)
	m.replyInTurn(map[runs.Kind][]string{runs.Analysis: {finalReply(halfCondition)}, runs.Challenging: {belowZero}})
	result := decodeOutput[runs.Result](m.fix("--retries", "0").requireExit(statusNoPatch))

	m.fetchHistory(result.Run)
	replay := m.stepText(result.Run+"-trajectory-1", "Replay the counterexamples")
	require.Regexp(t, `(?s)A negative index is still read.*printf /.*index -1.*Verdict: still-crashes`, replay)
	pages := m.uiAddress() + "/inspect/" + result.Run
	overview := m.get(pages)
	for _, want := range []string{"Repair: no-patch", result.Advice.Reasons[0], "(still-crashes)", halfCondition} {
		require.Contains(t, overview, want)
	}
	input := result.Candidates[0].Replays[0].Input
	require.Equal(t, "/", m.get(fmt.Sprintf("%s/results/counterexamples/input-%.12s", pages, input)))

	m.waitForPage("http://"+metrics+"/metrics", "temporal_")
	status, _ := m.askAs("other.example", http.MethodGet, "http://"+metrics+"/metrics")
	require.Equal(t, http.StatusForbidden, status)
}

func TestInspectingARunInChromium(t *testing.T) {
	m := newTestMachine(t)
	chromium := m.startBrowser()
	m.addLongFile()
	m.script(talkativeModel)
	result := decodeOutput[runs.Result](m.fix().requireExit(statusOK))
	trajectory := result.Run + "-trajectory-1"
	m.start("serve")
	m.fetchHistory(result.Run)
	m.waitForPage(m.uiAddress()+workflowsAPI+"?query=Outcome=%27accepted%27", `"Repair"`)

	ui := chromium.open(m.uiAddress())
	require.Regexp(t, `(?s)Outcome.*Crash.*Project.*accepted`, ui.read(result.Title))
	readLink := func(link, beside, words string) string {
		t.Helper()
		ui.click(link, beside)
		page := chromium.opened()
		defer page.close()
		return page.read(words)
	}

	ui.click(result.Run, result.Title)
	require.Contains(t, ui.read("Repair: accepted"), "The bound is off by one. "+markup)
	require.Contains(t, ui.read("Repair: accepted"), goodCondition)
	require.Contains(t, readLink("Report", "Repair: accepted", result.Title), "fix.patch")

	ui.click("Back to Workflows", "Back to Workflows")
	ui.click(trajectory, result.Title)
	require.Contains(t, ui.read("Trajectory: accepted"), goodCondition)
	require.Contains(t, readLink("Full text", "read_lines", "Result of read_lines"), lastLine)
	call := readLink("Full text", "Call 1: reason", "Reply")
	require.Contains(t, call, markup)
	require.Contains(t, call, strings.TrimSpace(m.requests()[0].Messages[0].Content))

	// The timeline cuts a long summary before it reads it as Markdown.
	require.Contains(t, ui.read("search_code"), "[x](/x)")
	const countForeign = `String(pages.slice(1).flatMap(page =>
		[...page.querySelectorAll("img, script, a:not([href^='/inspect/'])")]).length)`
	require.Equal(t, "0", ui.await(countForeign))
}
