package embedded

import (
	"bytes"
	_ "embed"
	"io/fs"
	"log/slog"
	"net/http"

	"github.com/labstack/echo/v4"
	"github.com/labstack/echo/v4/middleware"
	uiconfig "github.com/temporalio/ui-server/v2/server/config"
	"github.com/temporalio/ui-server/v2/server/csrf"
	"github.com/temporalio/ui-server/v2/server/route"
	"github.com/temporalio/ui-server/v2/ui"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"

	"github.com/code-researcher/code-researcher/worker/internal/inspect"
)

//go:embed ui.js
var script []byte

// webHandler serves Temporal's UI with our pages beside it. There is no login, so nothing may be changed through it.
func webHandler(frontend, store string) (http.Handler, error) {
	temporalUI, err := uiHandler(frontend)
	if err != nil {
		return nil, err
	}
	temporal, err := client.NewLazyClient(client.Options{
		HostPort: frontend, Namespace: Namespace, Logger: log.NewStructuredLogger(slog.New(slog.DiscardHandler)),
	})
	if err != nil {
		return nil, err
	}
	mux := http.NewServeMux()
	mux.Handle("GET /", temporalUI)
	mux.Handle("POST /api/v1/namespaces/{namespace}/workflows/{workflow}/query/{query}", temporalUI)
	mux.Handle("GET "+inspect.Prefix, inspect.Site{Temporal: temporal, Namespace: Namespace, Store: store}.Handler())
	return LoopbackOnly(mux), nil
}

// uiHandler puts the UI together from its routes, since its own server insists on a port that takes any host.
func uiHandler(frontend string) (http.Handler, error) {
	settings, err := uiconfig.NewConfigProviderWithRefresh(&uiconfig.Config{
		TemporalGRPCAddress: frontend,
		DefaultNamespace:    Namespace,
		DisableWriteActions: true,
		DisableNewsFetch:    true,
	})
	if err != nil {
		return nil, err
	}
	assets, err := uiAssets()
	if err != nil {
		return nil, err
	}
	index, err := fs.ReadFile(assets, "index.html")
	if err != nil {
		return nil, err
	}
	const secureCookie = false // there is no TLS
	routes := echo.New()
	routes.Use(middleware.Secure(), csrf.EnsureTokenCookie(secureCookie))
	routes.Use(middleware.CSRFWithConfig(csrf.MiddlewareConfig(settings, secureCookie)))
	route.SetHealthRoute(routes)
	route.SetRenderRoute(routes, "/")
	if err := route.SetAPIRoutes(routes, settings, nil); err != nil {
		return nil, err
	}
	if err := route.SetUIRoutes(routes, "", assets, settings); err != nil {
		return nil, err
	}
	// This replaces the UI's own route for its one page.
	routes.GET("/*", withScript(index))
	return routes, nil
}

func uiAssets() (fs.FS, error) {
	assets, err := ui.Assets()
	if err != nil {
		return nil, err
	}
	return fs.Sub(assets, "local")
}

// withScript serves the UI's page with our script in it. That goes before the page's policy, which would forbid it.
func withScript(index []byte) echo.HandlerFunc {
	const policy = `<meta http-equiv="content-security-policy"`
	page := bytes.Replace(index, []byte(policy), []byte("<script>"+string(script)+"</script>"+policy), 1)
	return func(c echo.Context) error {
		c.Response().Header().Set("Content-Security-Policy", "frame-src 'self'")
		return c.HTMLBlob(http.StatusOK, page)
	}
}
