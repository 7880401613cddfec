package store

import (
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/fault"
)

func failWith(status int, code string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		fmt.Fprintf(w, "<Error><Code>%s</Code><RequestId>A301B</RequestId></Error>", code)
	}
}

func hangUp(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }

// s3Of returns a store whose server answers every request in one way.
func s3Of(t *testing.T, answer http.HandlerFunc) *Store {
	server := httptest.NewServer(answer)
	t.Cleanup(server.Close)
	for name, value := range map[string]string{
		"AWS_ACCESS_KEY_ID": "made-up", "AWS_SECRET_ACCESS_KEY": "made-up",
		"AWS_EC2_METADATA_DISABLED": "true", "AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
	} {
		t.Setenv(name, value)
	}
	s, err := openS3(t.Context(), "s3://bucket?region=here&use_path_style=true&endpoint="+server.URL)
	require.NoError(t, err)
	return s
}

// useEveryWay makes each kind of request of each store, all at once since the SDK waits between its tries.
func useEveryWay(t *testing.T, check func(error), stores ...*Store) {
	var requests sync.WaitGroup
	for _, s := range stores {
		requests.Go(func() { check(Write(t.Context(), s, "key", 1)) })
		requests.Go(func() {
			_, err := Read[int](t.Context(), s, "key")
			check(err)
		})
		requests.Go(func() {
			_, err := s.List(t.Context(), "folder/")
			check(err)
		})
		requests.Go(func() {
			_, err := s.Download(t.Context(), "key")
			check(err)
		})
	}
	requests.Wait()
}

func TestARefusalOfS3Pauses(t *testing.T) {
	pauses := func(err error) { assert.True(t, fault.IsPause(err) && fault.IsSetup(err), "%v", err) }
	useEveryWay(t, pauses,
		s3Of(t, failWith(http.StatusForbidden, "InvalidAccessKeyId")),
		s3Of(t, failWith(http.StatusBadRequest, "ExpiredToken")),
		s3Of(t, failWith(http.StatusNotFound, "NoSuchBucket")))
}

func TestAnS3ThatIsBusyOrDownIsWaitedFor(t *testing.T) {
	isWaitedFor := func(err error) {
		_, isOutage := fault.AsOutage(err)
		assert.True(t, isOutage, "%v", err)
	}
	useEveryWay(t, isWaitedFor, s3Of(t, failWith(http.StatusServiceUnavailable, "SlowDown")), s3Of(t, hangUp))
}

func TestAKeyThatS3LacksIsOnlyAbsent(t *testing.T) {
	_, err := Read[int](t.Context(), s3Of(t, failWith(http.StatusNotFound, "NoSuchKey")), "key")
	require.ErrorIs(t, err, fs.ErrNotExist)
}
