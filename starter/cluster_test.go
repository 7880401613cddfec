package starter

import (
	"bytes"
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
	*testMachine
	// programs is where the servers' programs are looked for, before PATH.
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
	c := &cluster{testMachine: newTestMachine(t), programs: programs}
	c.startTemporal()
	c.startS3()
	c.keyless = slices.Clone(c.env)
	return c
}

// command goes through env(1), since Go would look the program up in our own PATH.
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
	command.Stdout = output
	command.Stderr = output
	require.NoError(c, command.Start())
	c.Cleanup(func() {
		_ = command.Wait() // The end of the test has killed it.
		if c.Failed() {
			printed, _ := os.ReadFile(output.Name())
			c.Logf("%.60s: %s", command.Args[1], printed[max(0, len(printed)-1500):])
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
	port := freePort(c.T)
	c.frontend = "127.0.0.1:" + port
	c.daemon(c.command("temporal", "server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", port,
		"--dynamic-config-value", "frontend.enableServerVersionCheck=false"))
	c.waitFor(func() bool {
		_, err := c.temporal("operator", "namespace", "describe", "--namespace", "default")
		return err == nil
	})
	c.startTemporalProxy()
}

// startTemporalProxy adds TLS and an API key, which the development server lacks.
func (c *cluster) startTemporalProxy() {
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: c.frontend})
	transport := &http.Transport{Protocols: new(http.Protocols)}
	transport.Protocols.SetUnencryptedHTTP2(true)
	proxy.Transport = transport
	proxy.ErrorLog = log.New(io.Discard, "", 0)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+temporalKey {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		proxy.ServeHTTP(w, r)
	}))
	server.EnableHTTP2 = true
	server.Config.ErrorLog = proxy.ErrorLog
	server.StartTLS()
	c.Cleanup(server.Close)
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	c.setenv("TEMPORAL_ADDRESS="+server.Listener.Addr().String(), "TEMPORAL_API_KEY="+temporalKey,
		"TEMPORAL_TLS_SERVER_CA_CERT_DATA="+string(authority))
}

const s3Identities = `{"identities": [{
	"name": "fleet",
	"actions": ["Admin", "Read", "Write", "List"],
	"credentials": [{"accessKey": "fleet", "secretKey": "` + storeSecret + `"}]
}]}`

func (c *cluster) startS3() {
	data := c.TempDir()
	identities := filepath.Join(data, "s3.json")
	require.NoError(c, os.WriteFile(identities, []byte(s3Identities), 0o644))
	port := freePort(c.T)
	args := []string{
		"server", "-dir=" + data, "-ip=127.0.0.1", "-ip.bind=127.0.0.1",
		"-master.telemetry=false", "-master.volumeSizeLimitMB=64", "-volume.max=32",
		"-s3", "-s3.port=" + port, "-s3.port.iceberg=0", "-s3.config=" + identities,
		"-s3.port.grpc=" + freePort(c.T),
	}
	for _, service := range []string{"master", "volume", "filer"} {
		args = append(args, "-"+service+".port="+freePort(c.T), "-"+service+".port.grpc="+freePort(c.T))
	}
	weed := c.command("weed", args...)
	weed.Dir = data
	c.daemon(weed)
	endpoint := "http://127.0.0.1:" + port
	c.waitFor(func() bool {
		makeBucket := c.command("curl", "--fail", "--noproxy", "*",
			"--aws-sigv4", "aws:amz:us-east-1:s3", "--user", "fleet:"+storeSecret,
			"--header", "x-amz-content-sha256: UNSIGNED-PAYLOAD", "--request", "PUT", endpoint+"/crashes")
		return makeBucket.Run() == nil
	})
	c.setenv(
		store.Variable+"=s3://crashes/team?use_path_style=true&endpoint="+endpoint,
		"AWS_ACCESS_KEY_ID=fleet",
		"AWS_SECRET_ACCESS_KEY="+storeSecret,
		"AWS_REGION=us-east-1",
		"AWS_EC2_METADATA_DISABLED=true",
	)
}

// history returns a workflow's history, with its payloads readable.
func (c *cluster) history(id string) string {
	history, err := c.temporal("workflow", "show", "--detailed", "--workflow-id", id)
	require.NoError(c, err)
	return history
}

// exportHistory is saveHistory for a cluster, which has no UI.
func (c *cluster) exportHistory(name, id string) {
	if *historiesDir == "" {
		return
	}
	history, err := c.temporal("workflow", "show", "--output", "json", "--workflow-id", id)
	require.NoError(c, err)
	var compact bytes.Buffer
	require.NoError(c, json.Compact(&compact, []byte(history)))
	c.writeHistory(name, compact.Bytes())
}
