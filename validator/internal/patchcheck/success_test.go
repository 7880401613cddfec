package patchcheck

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/crash"
)

func TestSuccessWithoutWork(t *testing.T) {
	const codes = "int drain(struct queue *q)\n{\n\tif (!q)\n\t\treturn -EINVAL;\n\ttake(q);\nok:\n\treturn 0;\n}\n"
	truths := strings.NewReplacer("-EINVAL", "false", "return 0", "return true").Replace(codes)
	for _, c := range []struct{ source, exit, want string }{
		{codes, "return (0);", "success-without-work"},
		{codes, "goto ok;", "success-without-work"},
		{truths, "return true;", "success-without-work"},
		{codes, "return -ENOENT;", ""},
		{truths, "return false;", ""},
		{strings.Replace(codes, "-EINVAL", "1", 1), "return 0;", ""},
		{strings.Replace(codes, "drain", "elsewhere", 1), "return 0;", ""},
	} {
		edit := replacement{"queue.c", c.source, "take(q);", "if (!q->count)\n" + c.exit + "\ntake(q);"}
		require.Equal(t, c.want, kindsOf(t, edit.read(t, queueCase(crash.BadAccess))), "%q in %q", c.exit, c.source)
	}
}
