package image_test

import (
	"context"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/image"
	. "github.com/code-researcher/code-researcher/internal/image/imagetest" //nolint:revive // for tables
	"github.com/code-researcher/code-researcher/internal/state"
)

// TestMain keeps the tests from the credentials of whoever runs them.
func TestMain(m *testing.M) {
	for _, name := range []string{"HOME", "DOCKER_CONFIG", "XDG_CONFIG_HOME", "XDG_RUNTIME_DIR", "REGISTRY_AUTH_FILE"} {
		_ = os.Setenv(name, "/nonexistent")
	}
	m.Run()
}

// watched serves an image. Each request for its last layer goes to onLayer, unless that is nil.
type watched struct {
	reference string
	fetches   atomic.Int32
	onLayer   atomic.Pointer[http.HandlerFunc]
}

func watch(t *testing.T, made v1.Image) *watched {
	layer := filepath.Base(lastLayer(t, "", made))
	w := &watched{}
	w.reference = Serve(t, func(out http.ResponseWriter, r *http.Request, next http.Handler) {
		if strings.HasSuffix(r.URL.Path, layer) {
			w.fetches.Add(1)
			if handler := w.onLayer.Load(); handler != nil {
				next = handler
			}
		}
		next.ServeHTTP(out, r)
	}).Push("tools:1", made)
	return w
}

func (w *watched) answer(handler http.HandlerFunc) { w.onLayer.Store(&handler) }

func status(code int) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(code) }
}

func TestAPinOutlastsItsTag(t *testing.T) {
	registry := Serve(t, nil)
	m := newMachine(t)
	first := marked(t, "first")
	pin := m.pin(registry.Push("tools:latest", first))
	digest, err := first.Digest()
	require.NoError(t, err)
	require.Equal(t, registry.Host+"/tools:latest@"+digest.String(), pin.String())

	require.NotEqual(t, pin.ID, m.pin(registry.Push("tools:latest", marked(t, "second"))).ID)
	require.Equal(t, []string{"/mark first"}, m.files(pin))
	require.Equal(t, pin.ID, m.pin(pin.String()).ID, "a report's name for it can be used again")
}

func TestADigestNeedsItsRegistryOnlyOnce(t *testing.T) {
	var down atomic.Bool
	registry := Serve(t, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if down.Load() {
			next = status(http.StatusServiceUnavailable)
		}
		next.ServeHTTP(w, r)
	})
	m := newMachine(t)
	tag := registry.Push("tools:1", withShell(t))
	exact := m.pin(tag).String()
	m.files(m.pin(exact))

	down.Store(true)
	m.files(m.pin(exact))
	_, err := m.fetch(tag)
	_, isOutage := fault.AsOutage(err)
	require.True(t, isOutage, err)
}

func TestPlatforms(t *testing.T) {
	forPlatform := func(system, arch string) mutate.IndexAddendum {
		made := marked(t, system+"/"+arch)
		config, err := made.ConfigFile()
		require.NoError(t, err)
		config.OS = system
		config.Architecture = arch
		made, err = mutate.ConfigFile(made, config)
		require.NoError(t, err)
		return mutate.IndexAddendum{Add: made, Descriptor: v1.Descriptor{Platform: config.Platform()}}
	}
	others := mutate.AppendManifests(empty.Index,
		forPlatform("linux", "s390x"), forPlatform("unknown", "unknown"), forPlatform("windows", runtime.GOARCH))
	registry := Serve(t, nil)
	m := newMachine(t)
	m.refuses(registry.Push("others:1", others), "it is for linux/s390x, unknown/unknown, windows/")
	m.refuses(registry.Push("single:1", forPlatform("linux", "s390x").Add.(v1.Image)), "it is for linux/s390x, and")

	pin := m.pin(registry.Push("all:1", mutate.AppendManifests(others, forPlatform("linux", runtime.GOARCH))))
	require.Equal(t, []string{"/mark linux/" + runtime.GOARCH}, m.files(pin))
	pin.Arch = "s390x"
	_, err := pin.Unpack(t.Context(), m.dir, m.blobs)
	require.ErrorContains(t, err, "it is for linux/s390x")
}

func TestAnImageOverTheLimitIsNotDownloaded(t *testing.T) {
	w := watch(t, marked(t, "1"))
	image.SetLimits(t, 500, 100, 500)
	newMachine(t).refuses(w.reference, "over the limit of 500 B")
	require.Zero(t, w.fetches.Load())
}

func TestALayerAtAnotherAddressIsRefused(t *testing.T) {
	layers, err := marked(t, "1").Layers()
	require.NoError(t, err)
	registry := Serve(t, nil)
	foreign := mutate.Addendum{Layer: layers[1], URLs: []string{"http://" + registry.Host}}
	made, err := mutate.Append(withShell(t), foreign)
	require.NoError(t, err)
	newMachine(t).refuses(registry.Push("tools:1", made), "another address")
}

func TestCredentials(t *testing.T) {
	const password = "open-sesame"
	registry := Serve(t, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if _, given, _ := r.BasicAuth(); given != password {
			w.Header().Set("WWW-Authenticate", `Basic realm="tests"`)
			http.Error(w, "refused: "+given, http.StatusUnauthorized)
			return
		}
		next.ServeHTTP(w, r)
	})
	reference := registry.Push("private:1", marked(t, "1"))
	login := func(password string) string {
		auth := base64.StdEncoding.EncodeToString([]byte("me:" + password))
		return fmt.Sprintf(`{"auths": {%q: {"auth": %q}}}`, registry.Host, auth)
	}
	const docker, podman = "docker/config.json", "run/containers/auth.json"
	for name, c := range map[string]struct {
		files   map[string]string
		refusal string
	}{
		"Docker's":                 {map[string]string{docker: login(password)}, ""},
		"Podman's":                 {map[string]string{podman: login(password)}, ""},
		"Podman's beside Docker's": {map[string]string{docker: "{}", podman: login(password)}, ""},
		"a helper's": {map[string]string{
			docker:                   `{"credsStore": "test"}`,
			"docker-credential-test": `#!/bin/sh` + "\n" + `echo '{"Username": "me", "Secret": "` + password + `"}'`,
		}, ""},
		"none":          {nil, "sign in with `docker login`"},
		"a wrong one":   {map[string]string{docker: login("wrong-sesame")}, "401 Unauthorized"},
		"a broken file": {map[string]string{docker: "sesame"}, "cannot be read"},
	} {
		t.Run(name, func(t *testing.T) {
			home := t.TempDir()
			t.Setenv("DOCKER_CONFIG", filepath.Join(home, "docker"))
			t.Setenv("XDG_RUNTIME_DIR", filepath.Join(home, "run"))
			t.Setenv("PATH", home)
			for file, content := range c.files {
				require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(home, file)), 0o700))
				require.NoError(t, os.WriteFile(filepath.Join(home, file), []byte(content), 0o700))
			}
			_, err := newMachine(t).fetch(reference)
			if c.refusal == "" {
				require.NoError(t, err)
				return
			}
			require.ErrorContains(t, err, c.refusal)
			require.True(t, fault.IsPause(err) && fault.IsSetup(err))
			require.NotContains(t, err.Error(), "sesame")
		})
	}
}

func TestFailuresAreSortedByWhoMustAct(t *testing.T) {
	image.SetSilenceLimit(t, 500*time.Millisecond)
	w := watch(t, marked(t, "1"))
	m := newMachine(t)
	for name, c := range map[string]struct {
		answer   http.HandlerFunc
		isOutage bool
	}{
		"down":    {status(http.StatusBadGateway), true},
		"busy":    {status(http.StatusTooManyRequests), true},
		"refused": {status(http.StatusForbidden), false},
		"deleted": {status(http.StatusNotFound), false},
		"cut off": {func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprint(w, "\x1f\x8b")
			w.(http.Flusher).Flush()
			panic(http.ErrAbortHandler)
		}, true},
		"silent": {func(w http.ResponseWriter, r *http.Request) {
			w.(http.Flusher).Flush()
			<-r.Context().Done()
		}, true},
	} {
		w.answer(c.answer)
		_, err := m.fetch(w.reference)
		_, isOutage := fault.AsOutage(err)
		require.Equal(t, c.isOutage, isOutage, "%s: %v", name, err)
		require.Equal(t, !c.isOutage, fault.IsPause(err), "%s: %v", name, err)
	}
}

func TestARegistryThatCannotBeReachedOrTrusted(t *testing.T) {
	server := httptest.NewUnstartedServer(status(http.StatusOK))
	server.Config.ErrorLog = Quiet
	server.StartTLS()
	reference := server.Listener.Addr().String() + "/tools:1"
	m := newMachine(t)
	m.refuses(reference, "SSL_CERT_FILE")

	server.Close()
	_, err := m.fetch(reference)
	_, isOutage := fault.AsOutage(err)
	require.True(t, isOutage, err)
}

func TestManyUsersUnpackAnImageOnce(t *testing.T) {
	w := watch(t, marked(t, "1"))
	m := newMachine(t)
	var users errgroup.Group
	for range 8 {
		users.Go(func() error {
			unpacked, err := m.fetch(w.reference)
			if err == nil {
				_, err = os.Stat(filepath.Join(unpacked.Root(), "mark"))
			}
			return err
		})
	}
	require.NoError(t, users.Wait())
	require.EqualValues(t, 1, w.fetches.Load())
}

func TestAnInterruptedUnpackingBeginsAgain(t *testing.T) {
	w := watch(t, marked(t, "1"))
	m := newMachine(t)
	pin := m.pin(w.reference)
	ctx, interrupt := context.WithCancel(t.Context())
	w.answer(func(_ http.ResponseWriter, r *http.Request) {
		interrupt()
		<-r.Context().Done()
	})
	_, err := pin.Unpack(ctx, m.dir, m.blobs)
	require.ErrorIs(t, err, context.Canceled)
	require.NoDirExists(t, m.dir.Join(state.Images, pin.Folder()))

	// A kill leaves the draft behind.
	draft := m.dir.Join(state.Images, pin.Folder()+".draft", "root")
	require.NoError(t, os.MkdirAll(draft, 0o755))
	require.NoError(t, os.WriteFile(filepath.Join(draft, "half"), nil, 0o644))
	w.onLayer.Store(nil)
	require.Equal(t, []string{"/mark 1"}, m.files(pin))
}
