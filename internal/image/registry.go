package image

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"github.com/code-researcher/code-researcher/internal/fault"
)

// silenceLimit is how long a registry may send nothing. It is a variable so that tests can lower it.
var silenceLimit = time.Minute

func findRemote(ctx context.Context, reference name.Reference) (*contents, error) {
	credentials, err := authn.Resolve(ctx, authn.NewMultiKeychain(authn.DefaultKeychain, podmanKeychain{}),
		reference.Context())
	if err != nil {
		// The library's own words may quote the file that holds the passwords.
		return nil, fault.Pause(fault.Setup("your credentials for %s cannot be read; check Docker's config.json and "+
			"the credential helper that it names, or Podman's auth.json", reference.Context().RegistryStr()))
	}
	found, err := remote.Get(reference,
		remote.WithContext(ctx), remote.WithAuth(credentials), remote.WithTransport(watchedTransport{}),
		// A longer outage is waited out by the caller.
		remote.WithRetryBackoff(remote.Backoff{Duration: 100 * time.Millisecond, Factor: 3, Steps: 3}),
	)
	if err != nil {
		return nil, err
	}
	if found.MediaType.IsIndex() {
		index, err := found.ImageIndex()
		if err != nil {
			return nil, err
		}
		return fromWholeIndex(index, 0)
	}
	image, err := found.Image()
	if err != nil {
		return nil, err
	}
	return fromManifest(image)
}

// podmanKeychain reads what `podman login` has saved, which the library overlooks once Docker has settings too.
type podmanKeychain struct{}

func (podmanKeychain) Resolve(target authn.Resource) (authn.Authenticator, error) {
	files := []string{os.Getenv("REGISTRY_AUTH_FILE")}
	settings, _ := os.UserConfigDir() // there may be no home folder
	for _, folder := range []string{os.Getenv("XDG_RUNTIME_DIR"), settings} {
		if folder != "" {
			files = append(files, filepath.Join(folder, "containers", "auth.json"))
		}
	}
	keys := []string{target.String(), target.RegistryStr()}
	if target.RegistryStr() == name.DefaultRegistry {
		keys = append(keys, "docker.io")
	}
	for _, file := range files {
		content, err := os.ReadFile(file)
		if err != nil {
			continue
		}
		var saved struct{ Auths map[string]authn.AuthConfig }
		if err := json.Unmarshal(content, &saved); err != nil {
			return nil, err
		}
		for _, key := range keys {
			if credentials, found := saved.Auths[key]; found {
				return authn.FromConfig(credentials), nil
			}
		}
	}
	return authn.Anonymous, nil
}

// lostConnection marks an error of the network, which says nothing about the image.
type lostConnection struct{ error }

func (e lostConnection) Unwrap() error { return e.error }

var errSilence = errors.New("the registry has stopped sending")

// watchedTransport marks the network's errors, and gives up on a server that falls silent.
type watchedTransport struct{}

func (watchedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancelCause(request.Context())
	timer := time.AfterFunc(silenceLimit, func() { cancel(errSilence) })
	response, err := remote.DefaultTransport.RoundTrip(request.WithContext(ctx))
	timer.Stop()
	if err != nil {
		cancel(nil)
		return nil, lostConnection{err}
	}
	body := response.Body
	response.Body = readCloser{watchedReader{connection{body}, timer}, func() error {
		defer cancel(nil)
		return body.Close()
	}}
	return response, nil
}

// watchedReader has a timer run only while it waits.
type watchedReader struct {
	body  io.Reader
	timer *time.Timer
}

func (r watchedReader) Read(buffer []byte) (int, error) {
	r.timer.Reset(silenceLimit)
	defer r.timer.Stop()
	return r.body.Read(buffer)
}

// connection marks each error of a download as a lostConnection.
type connection struct{ body io.Reader }

func (c connection) Read(buffer []byte) (int, error) {
	count, err := c.body.Read(buffer)
	if err != nil && !errors.Is(err, io.EOF) {
		return count, lostConnection{err}
	}
	return count, err
}
