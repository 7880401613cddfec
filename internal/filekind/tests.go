package filekind

import (
	"path"
	"regexp"
)

var (
	testFolder = regexp.MustCompile(`(?i)(^|/)((unit|self|lib|regression)?[_-]?test(e?s)?|testing|` +
		`test[_-]?(suite|data|cases)|regress(ion)?)/`)
	testName = regexp.MustCompile(`^(?i:(run|self|unit)?[_-]?tests?)[\d_.A-Z-]|` +
		`[_.-](unit)?tests?\.|[a-z]Tests?\.`)
)

// InTestFolder reports whether a file lies in a folder that is named like one of tests.
func InTestFolder(file string) bool { return testFolder.MatchString(file) }

// NamedLikeTest reports whether a file's own name is like a test's.
func NamedLikeTest(file string) bool { return testName.MatchString(path.Base(file)) }
