package report

import (
	"context"
	"encoding/json"
	"fmt"
	"html"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// measure runs in a page that holds the reports in frames, so that one start of the browser sees them all.
const measure = `<script>onload = () => {
  const seen = [...document.querySelectorAll("iframe")].map(frame => {
    const page = frame.contentDocument, root = page.documentElement;
    page.querySelectorAll("details").forEach(d => d.open = true);
    const rgb = frame.contentWindow.getComputedStyle(page.body).backgroundColor.match(/\d+/g);
    return {
      Name: frame.name, Scheme: frame.style.colorScheme, Background: rgb[0] < 128 ? "dark" : "light",
      Headline: page.querySelector(".headline").innerText, Overflow: root.scrollWidth - root.clientWidth,
      Foreign: page.querySelectorAll(
        "script, [src], [href]:not([href^='#'], [href='fix.patch'], [href^='minimised-'])").length,
      Requests: frame.contentWindow.performance.getEntriesByType("resource").length,
    };
  });
  document.body.innerHTML = "<output></output>";
  document.querySelector("output").textContent = JSON.stringify(seen);
}</script>`

func findChromium(t *testing.T) string {
	chromium, err := exec.LookPath("chromium")
	if err != nil && os.Getenv("CI") != "true" {
		t.Skip("chromium is not on PATH")
	}
	require.NoError(t, err)
	return chromium
}

func TestInChromium(t *testing.T) {
	t.Parallel()
	chromium := findChromium(t)
	mux := http.NewServeMux()
	serve := func(path, content string) {
		mux.HandleFunc(path, func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte(content)) })
	}
	frames := "<!doctype html>" + measure
	wanted := map[string]string{}
	for outcome, headline := range headlines {
		for scheme, run := range map[string]runData{"light": sample(outcome), "dark": poisoned(outcome)} {
			name := string(outcome) + "-" + scheme
			serve("/"+name, render(t, run))
			const frame = `<iframe name=%q src="/%[1]s" style="width:340px;color-scheme:%s"></iframe>`
			frames += fmt.Sprintf(frame, name, scheme)
			wanted[name] = headline
		}
	}
	serve("/{$}", frames)
	server := httptest.NewServer(mux)
	defer server.Close()

	var seen []struct {
		Name, Scheme, Background, Headline string
		Overflow, Foreign, Requests        int
	}
	require.NoError(t, json.Unmarshal(browse(t, chromium, server.URL), &seen))
	require.Len(t, seen, len(wanted))
	for _, page := range seen {
		require.Equal(t, wanted[page.Name], page.Headline)
		require.Equal(t, page.Scheme, page.Background, page.Name)
		require.Zero(t, page.Overflow, "%s is wider than a phone", page.Name)
		require.Zero(t, page.Foreign+page.Requests, "%s reaches outside itself", page.Name)
	}
}

// browse loads a page and returns the text of its output element.
func browse(t *testing.T, chromium, url string) []byte {
	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
		"--disable-component-update", "--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
		"--user-data-dir=" + t.TempDir(), "--allow-file-access-from-files", "--dump-dom",
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox") // it does not start as root otherwise
	}
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, chromium, append(args, url)...)
	cmd.WaitDelay = 10 * time.Second
	dom, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", dom)
	output := regexp.MustCompile(`<output>(\[.*\])</output>`).FindSubmatch(dom)
	require.NotNil(t, output, "%s", dom)
	return []byte(html.UnescapeString(string(output[1])))
}
