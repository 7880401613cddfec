package config

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestACacheHasAFolderOfItsOwn(t *testing.T) {
	for _, folder := range []string{"/ccache", "/ccache/cache", "/var/cache/objects"} {
		require.NoError(t, Case{Cache: folder}.checkCache())
	}
	refused := []string{"cache", "/", "/ccache/../usr", "/usr/cache", "/case", "/work", "/work/code/.cache"}
	for _, folder := range refused {
		require.ErrorContains(t, Case{Cache: folder, Checkout: "/work/code"}.checkCache(), "such as /ccache", folder)
	}
	require.ErrorContains(t, Case{Cache: "/ccache", Kernel: &Kernel{}}.checkCache(), "leave out `cache`")
}
