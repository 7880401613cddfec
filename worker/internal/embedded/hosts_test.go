package embedded

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestOnlyLoopbackNamesAreAnswered(t *testing.T) {
	handler := LoopbackOnly(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	statusFor := func(host string) int {
		request := httptest.NewRequest(http.MethodGet, "/", nil)
		request.Host = host
		response := httptest.NewRecorder()
		handler.ServeHTTP(response, request)
		return response.Code
	}
	for _, host := range []string{"localhost", "LocalHost:8080", "127.0.0.1", "127.0.0.1:20000", "[::1]", "[::1]:80"} {
		require.Equal(t, http.StatusOK, statusFor(host), host)
	}
	for _, host := range []string{
		"", "other.example", "other.example:20000", "localhost.example", "127.0.0.1.example", "notlocalhost",
		"localhost:80.example", "localhost@other.example", "0.0.0.0:20000", "[::]:20000",
	} {
		require.Equal(t, http.StatusForbidden, statusFor(host), host)
	}
}
