package starter

import (
	"bytes"
	"cmp"
	"encoding/json"
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/store"
)

const (
	temporalKey = "temporal-key-0123456789"
	storeSecret = "store-secret-0123456789"
)

// cluster is a user's machine with a real Temporal server and a real S3 server, all on loopback.
type cluster struct {
	*bench
	programs string
	// frontend is Temporal's own address. Commands and workers reach it through TLS, with an API key.
	frontend string
	// keyless is the environment without the model's settings.
	keyless []string
}

func newCluster(t *testing.T) *cluster {
	programs := os.Getenv("FLEET_TEST_PATH")
	if programs == "" {
		t.Skip("run by `make test-fleet`")
	}
	c := &cluster{bench: newBench(t), programs: programs, frontend: freeAddress(t)}
	c.startTemporal()
	c.startS3()
	c.keyless = slices.Clone(c.env)
	return c
}

func (c *cluster) port() string { return strings.TrimPrefix(freeAddress(c.T), "127.0.0.1:") }

func (c *cluster) command(name string, args ...string) *exec.Cmd {
	command := exec.CommandContext(c.Context(), "env", append([]string{name}, args...)...)
	command.Env = []string{"PATH=" + c.programs + ":" + os.Getenv("PATH"), "HOME=" + c.dir}
	command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return command
}

// daemon starts a program that runs until the test ends, and returns the file that has its output.
func (c *cluster) daemon(command *exec.Cmd) string {
	output, err := os.Create(filepath.Join(c.TempDir(), "output"))
	require.NoError(c, err)
	command.Stdout, command.Stderr = output, output
	require.NoError(c, command.Start())
	c.Cleanup(func() {
		_ = command.Wait() // it is killed
		if said, _ := os.ReadFile(output.Name()); c.Failed() {
			c.Logf("%.60s: %s", command.Args[1], said[max(0, len(said)-1500):])
		}
		output.Close()
	})
	return output.Name()
}

func (c *cluster) temporal(args ...string) (string, error) {
	output, err := c.command("temporal", append(args, "--address", c.frontend)...).Output()
	return string(output), err
}

func (c *cluster) startTemporal() {
	c.daemon(c.command("temporal", "server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", strings.TrimPrefix(c.frontend, "127.0.0.1:"),
		"--dynamic-config-value", "frontend.enableServerVersionCheck=false"))
	c.waitFor(func() bool {
		_, err := c.temporal("operator", "namespace", "describe", "--namespace", "default")
		return err == nil
	})
	// The development server has neither TLS nor keys, so a proxy stands in front of it.
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: c.frontend})
	transport := &http.Transport{Protocols: new(http.Protocols)}
	transport.Protocols.SetUnencryptedHTTP2(true)
	proxy.Transport, proxy.ErrorLog = transport, log.New(io.Discard, "", 0)
	gate := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+temporalKey {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		proxy.ServeHTTP(w, r)
	}))
	gate.EnableHTTP2, gate.Config.ErrorLog = true, proxy.ErrorLog
	gate.StartTLS()
	c.Cleanup(gate.Close)
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: gate.Certificate().Raw})
	c.setenv("TEMPORAL_ADDRESS="+gate.Listener.Addr().String(), "TEMPORAL_API_KEY="+temporalKey,
		"TEMPORAL_TLS_SERVER_CA_CERT_DATA="+string(authority))
}

func (c *cluster) startS3() {
	data, s3 := c.TempDir(), c.port()
	c.write("s3.json", `{"identities": [{"name": "fleet", "actions": ["Admin", "Read", "Write", "List"],
		"credentials": [{"accessKey": "fleet", "secretKey": "`+storeSecret+`"}]}]}`)
	require.NoError(c, os.Rename(c.path("s3.json"), filepath.Join(data, "s3.json")))
	args := []string{
		"server", "-dir=" + data, "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", "-master.volumeSizeLimitMB=64", "-volume.max=32",
		"-s3", "-s3.port=" + s3, "-s3.port.iceberg=0", "-s3.config=" + filepath.Join(data, "s3.json"),
	}
	for _, flag := range []string{"master.port", "master.port.grpc", "volume.port", "volume.port.grpc", "filer.port", "filer.port.grpc", "s3.port.grpc"} {
		args = append(args, "-"+flag+"="+c.port())
	}
	weed := c.command("weed", args...)
	weed.Dir = data
	c.daemon(weed)
	endpoint := "http://127.0.0.1:" + s3
	c.waitFor(func() bool {
		return c.command("curl", "--fail", "--noproxy", "*", "--aws-sigv4", "aws:amz:us-east-1:s3", "--user", "fleet:"+storeSecret,
			"--header", "x-amz-content-sha256: UNSIGNED-PAYLOAD", "--request", "PUT", endpoint+"/crashes").Run() == nil
	})
	c.setenv(store.Variable+"=s3://crashes/team?use_path_style=true&endpoint="+endpoint,
		"AWS_ACCESS_KEY_ID=fleet", "AWS_SECRET_ACCESS_KEY="+storeSecret, "AWS_REGION=us-east-1", "AWS_EC2_METADATA_DISABLED=true")
}

// host is a worker with a name and a disk of its own.
type host struct {
	*exec.Cmd
	name string
	// disk is what the host has in place of the user's folder. It can write nowhere else but to its own /tmp.
	disk, output string
}

func (c *cluster) join(name string, env []string, flags ...string) *host {
	self, err := os.Executable()
	require.NoError(c, err)
	h := &host{name: name, disk: c.TempDir()}
	require.NoError(c, os.Mkdir(filepath.Join(h.disk, "machine"), 0o755))
	h.Cmd = c.command("bwrap", slices.Concat([]string{
		"--ro-bind", "/", "/", "--dev", "/dev", "--bind", "/proc", "/proc", "--tmpfs", "/tmp", "--ro-bind", self, self, "--bind", h.disk, c.dir,
		"--chdir", c.dir, "--unshare-uts", "--hostname", name, "--die-with-parent", self, "worker",
	}, flags)...)
	h.Env = env
	h.output = c.daemon(h.Cmd)
	c.waitFor(func() bool { return h.printed("Working as") || h.printed("code-researcher:") })
	return h
}

func (h *host) printed(words string) bool {
	output, _ := os.ReadFile(h.output)
	return bytes.Contains(output, []byte(words))
}

func (h *host) trees() []string {
	stamps, _ := filepath.Glob(filepath.Join(h.disk, "state", "trees", "*", "work"))
	return stamps
}

// compiling reports whether the host's tree has a patch with some words in it.
func (h *host) compiling(words string) bool {
	return slices.ContainsFunc(h.trees(), func(work string) bool {
		source, _ := os.ReadFile(filepath.Join(work, "src", "table.c"))
		return bytes.Contains(source, []byte(words))
	})
}

// put makes a file that this host's builds see under $MACHINE.
func (h *host) put(t require.TestingT, name, content string) {
	require.NoError(t, os.WriteFile(filepath.Join(h.disk, "machine", name), []byte(content), 0o644))
}

// history returns a workflow's history, with its payloads readable.
func (c *cluster) history(id string) string {
	history, err := c.temporal("workflow", "show", "--detailed", "--workflow-id", id)
	require.NoError(c, err)
	return history
}

// keep stores a history for the replay test, if the test was asked to.
func (c *cluster) keep(id, name string) {
	if *historiesDir != "" {
		history, err := c.temporal("workflow", "show", "--output", "json", "--workflow-id", id)
		var compact bytes.Buffer
		require.NoError(c, cmp.Or(err, json.Compact(&compact, []byte(identity.ReplaceAllString(history, `"identity":"worker"`)))))
		require.NoError(c, os.WriteFile(filepath.Join(*historiesDir, name+".json"), compact.Bytes(), 0o644))
	}
}
