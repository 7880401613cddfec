package embedded

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
)

var loopbackNames = []string{"localhost", loopback, "::1"}

// LoopbackOnly refuses a request that names any other host. Listening on loopback is not enough: a web page can
// point its own name at 127.0.0.1, and then read what answers. Any port will do, since a tunnel may have another.
func LoopbackOnly(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		named := url.URL{Host: r.Host}
		if !slices.Contains(loopbackNames, strings.ToLower(named.Hostname())) {
			http.Error(w, "This server answers only to localhost, 127.0.0.1 and [::1]. "+
				"From another machine, forward its port with `ssh -L`.", http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
}
