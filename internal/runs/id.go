package runs

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"regexp"
	"strings"
	"time"
)

var separators = regexp.MustCompile(`[^a-z0-9]+`)

// Slug makes a name fit for an id, a key or a file's name.
func Slug(name string) string {
	slug := strings.Trim(separators.ReplaceAllString(strings.ToLower(name), "-"), "-")
	return fmt.Sprintf("%.40s", cmp.Or(slug, "run"))
}

// NewID makes an id that people can read, type and sort: cjson-20260131-0915-k3x7.
func NewID(name string) string {
	return fmt.Sprintf("%s-%s-%.4s", Slug(name), time.Now().Format("20060102-1504"), strings.ToLower(rand.Text()))
}
