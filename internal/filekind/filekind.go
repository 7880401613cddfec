// Package filekind tells what a file of a C or C++ project holds, by its name and failing that by its content.
package filekind

import (
	"bytes"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/code-researcher/code-researcher/internal/outline"
)

// Kind is what a file holds.
type Kind int

// The kinds.
const (
	// Data is whatever is none of the others, binary or text.
	Data Kind = iota
	// C is C or C++, which may be a template or a fragment.
	C
	// Lex is a grammar whose lines each start with a pattern, as for flex and gperf.
	Lex
	// Yacc is a grammar with its C in braces, as for bison and lemon.
	Yacc
	Assembly
	// Build is a makefile or the like.
	Build
	// Script is for an interpreter.
	Script
	// Foreign is for the compiler of another language.
	Foreign
	// Document is for people.
	Document
)

// HoldsC reports whether the file has C in it.
func (k Kind) HoldsC() bool { return k == C || k == Lex || k == Yacc }

var (
	buildName = regexp.MustCompile(`^((GNU)?[Mm]akefile.*|Kbuild.*|Kconfig.*|CMakeLists\.txt|CMakePresets\.json|` +
		`configure(\.ac|\.in)?|meson(\.build|\.options|_options\.txt)|BUILD(\.bazel|\.gn)?|\.bazelrc|` +
		`SCons(truct|cript)|.*defconfig)$`)
	documentName = regexp.MustCompile(`^((?i:readme|change(log|s)|news|authors|thanks|copying|licen[cs]e|credits|` +
		`maintainers|release[_-]?notes)|TODO|HISTORY|INSTALL|BUGS|NOTICE)([.-].*)?$|^\.(git\w+|mailmap)$`)
	documentFolder = regexp.MustCompile(`(?i)(^|/)(docs?|documentation|man|changelogs?(\.d)?)/`)

	extensions = map[Kind]string{
		C:        "re rl m mm",
		Lex:      "l ll lex lpp lxx gperf",
		Yacc:     "y yy ypp yxx lemon",
		Assembly: "s S sx asm nasm",
		Build:    "mk mak am m4 cmake bzl gn gni gyp gypi ninja",
		Script:   "sh bash py pl pm rb lua tcl awk sed js ts php",
		Foreign:  "rs go java cs swift zig f f90 proto",
		Document: "md markdown rst adoc texi texinfo pod man 1 2 3 4 5 6 7 8 9",
	}
)

// Of returns the kind of a file.
func Of(file string, content []byte) Kind {
	named := ByName(file)
	switch {
	case named == Lex && !sectionMark.Match(content): // Lisp and LLVM use the same extensions
	case named != Data:
		return named
	case bytes.IndexByte(content, 0) >= 0:
		return Data
	case bytes.HasPrefix(content, []byte("#!")):
		return Script
	}
	return byContent(content)
}

// ByName returns the kind that a file's name shows, or else Data.
func ByName(file string) Kind {
	name := path.Base(file)
	kind := byExtension(name)
	// A template has the name of what it makes, and then an extension of its own, as in config.h.cmake.
	made := byExtension(strings.TrimSuffix(name, path.Ext(name)))
	switch {
	case buildName.MatchString(name):
		return Build
	case kind == Build && made.HoldsC():
		return made
	case kind != Data:
		return kind
	case made != Data && made != Build:
		return made
	case documentName.MatchString(name), documentFolder.MatchString(file):
		return Document
	}
	return Data
}

func byExtension(name string) Kind {
	if outline.LanguageOf(name) != outline.None {
		return C
	}
	for kind, list := range extensions {
		if slices.Contains(strings.Fields(list), strings.TrimPrefix(path.Ext(name), ".")) {
			return kind
		}
	}
	return Data
}

var (
	sectionMark = regexp.MustCompile(`(?m)^%%\s*$`)
	yaccSign    = regexp.MustCompile(`(?m)^%(token|type|union|left|right|nonassoc|start|include)\b`)
	// cSign matches a directive, a statement with a call, or the start of a function's body.
	cSign = regexp.MustCompile(`(?m)^\s*#\s*(include\s*[<"]|(define|undef|ifn?def)\s+[A-Z_]|pragma\s)|` +
		`\w ?\(.*\);|\)\s*\{|^\s*return\b.*;`)
)

func byContent(content []byte) Kind {
	switch {
	case yaccSign.Match(content):
		return Yacc
	case sectionMark.Match(content):
		return Lex
	case cSign.Match(content):
		return C
	}
	return Data
}
