package filekind

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestOf(t *testing.T) {
	for _, c := range []struct {
		file, content string
		want          Kind
	}{
		{"config.h.cmake", "", C},
		{"doc/example.c", "", C},
		{"news.c", "", C},
		{"skeleton", "#include <a.h>\n", C},
		{"scan.l.in", "%%\n", Lex},
		{"module.ll", "@a = global i32 0\n", Data},
		{"grammar", "%token A\n%%\n", Yacc},
		{"copy.S.in", "", Assembly},
		{"Makefile.inc", "", Build},
		{"flags.cmake", "", Build},
		{"table.c.py", "f(1);\n", Script},
		{"generate", "#!/bin/sh\nf() {\n", Script},
		{"lib.rs", "f(1);\n", Foreign},
		{"NEWS", "f(1);\n", Document},
		{"Documentation/locks.txt", "f(1);\n", Document},
		{"image", "\x00f(1);\n", Data},
		{"settings.ini", "# include the rest\n", Data},
	} {
		require.Equal(t, c.want, Of(c.file, []byte(c.content)), c.file)
	}
}
