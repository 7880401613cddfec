package starter

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/stretchr/testify/require"
)

// browser drives Chromium by its DevTools protocol: JSON messages on two pipes, each ended by a zero byte.
type browser struct {
	*testMachine
	commands *os.File
	answers  *bufio.Reader
	sent     int
}

// tab is one page of a browser.
type tab struct {
	*browser
	target, session string
}

// startBrowser starts a Chromium that can reach only loopback, or skips the test if there is none.
func (m *testMachine) startBrowser() *browser {
	chromium, err := exec.LookPath("chromium")
	if err != nil && os.Getenv("CI") != "true" {
		m.Skip("chromium is not on PATH")
	}
	require.NoError(m, err)
	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
		"--disable-component-update", "--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
		"--user-data-dir=" + m.path("browser"), "--window-size=1600,2000", "--remote-debugging-pipe",
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox") // it does not start as root otherwise
	}
	itsInput, commands, err := os.Pipe()
	require.NoError(m, err)
	defer itsInput.Close()
	answers, itsOutput, err := os.Pipe()
	require.NoError(m, err)
	defer itsOutput.Close()
	require.NoError(m, answers.SetDeadline(time.Now().Add(waitLimit)))

	command := exec.Command(chromium, args...)
	command.ExtraFiles = []*os.File{itsInput, itsOutput}
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	require.NoError(m, command.Start())
	m.Cleanup(func() {
		// Its helpers go too, or they would write to the folder while that is being removed.
		_ = syscall.Kill(-command.Process.Pid, syscall.SIGKILL)
		_ = command.Wait()
		commands.Close()
		answers.Close()
	})
	return &browser{testMachine: m, commands: commands, answers: bufio.NewReader(answers)}
}

// send returns the result of one command, whose parameters are JSON. The session is empty for the browser's own.
func send[Result any](b *browser, session, method, parameters string) Result {
	b.Helper()
	b.sent++
	const message = `{"id":%d,"sessionId":%q,"method":%q,"params":%s}` + "\x00"
	_, err := fmt.Fprintf(b.commands, message, b.sent, session, method, parameters)
	require.NoError(b, err)
	for {
		encoded, err := b.answers.ReadBytes(0)
		require.NoError(b, err, "no answer to %s %s", method, parameters)
		var answer struct {
			ID     int
			Result Result
		}
		require.NoError(b, json.Unmarshal(bytes.TrimSuffix(encoded, []byte{0}), &answer))
		if answer.ID == b.sent {
			return answer.Result
		}
	}
}

func (b *browser) open(address string) tab {
	created := send[struct{ TargetID string }](b, "", "Target.createTarget", fmt.Sprintf(`{"url":%q}`, address))
	return b.attach(created.TargetID)
}

func (b *browser) attach(target string) tab {
	parameters := fmt.Sprintf(`{"targetId":%q,"flatten":true}`, target)
	return tab{b, target, send[struct{ SessionID string }](b, "", "Target.attachToTarget", parameters).SessionID}
}

// opened waits for the tab that a link has opened on one of our pages.
func (b *browser) opened() tab {
	b.Helper()
	for {
		all := send[struct {
			TargetInfos []struct{ TargetID, Type, URL string }
		}](b, "", "Target.getTargets", "{}")
		for _, target := range all.TargetInfos {
			if target.Type == "page" && strings.Contains(target.URL, "/inspect/") {
				return b.attach(target.TargetID)
			}
		}
		time.Sleep(50 * time.Millisecond)
	}
}

func (t tab) close() {
	send[struct{}](t.browser, "", "Target.closeTarget", fmt.Sprintf(`{"targetId":%q}`, t.target))
}

// await returns the first string other than the empty one that a script gives.
// The script sees the page and each of its frames in `pages`.
func (t tab) await(script string) string {
	t.Helper()
	const pages = `const pages = [document, ...[...document.querySelectorAll("iframe")].map(f => f.contentDocument)];`
	parameters := fmt.Sprintf(`{"expression":%q}`, "{"+pages+script+"}")
	for {
		answer := send[struct{ Result struct{ Value string } }](t.browser, t.session, "Runtime.evaluate", parameters)
		if answer.Result.Value != "" {
			return answer.Result.Value
		}
		time.Sleep(50 * time.Millisecond)
	}
}

// read waits until the page or one of its frames shows some words, and returns all that it shows.
func (t tab) read(words string) string {
	t.Helper()
	const script = `pages.filter(page => page.readyState == "complete").map(page => page.body.innerText)
		.find(text => text.includes(%q))`
	return t.await(fmt.Sprintf(script, words))
}

// click uses the mouse on a link, in the page or frame that shows some words. It waits until the link lies still.
func (t tab) click(link, words string) {
	t.Helper()
	send[struct{}](t.browser, t.session, "Page.bringToFront", "{}")
	const script = `const page = pages.find(page => page.body.innerText.includes(%q));
		const link = [...page.links].find(link => link.innerText.trim() == %q);
		link.scrollIntoView({block: "center", behavior: "instant"});
		const box = link.getBoundingClientRect(), frame = page.defaultView.frameElement?.getBoundingClientRect();
		const x = box.x + box.width / 2 + (frame?.x ?? 0), y = box.y + box.height / 2 + (frame?.y ?? 0);
		document.elementFromPoint(x, y).contains(page.defaultView.frameElement ?? link) ? '"x":' + x + ',"y":' + y : ""`
	var last string
	for {
		place := t.await(fmt.Sprintf(script, words, link))
		if place == last {
			break
		}
		last = place
		time.Sleep(300 * time.Millisecond)
	}
	for _, event := range []string{"mousePressed", "mouseReleased"} {
		parameters := fmt.Sprintf(`{"type":%q,%s,"button":"left","clickCount":1}`, event, last)
		send[struct{}](t.browser, t.session, "Input.dispatchMouseEvent", parameters)
	}
}
