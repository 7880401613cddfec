package narrow

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// ReadFile returns a file of a kernel's tree, or nothing if there is none.
type ReadFile func(name string) []byte

var (
	// listLine matches a line such as "obj-$(CONFIG_X) += x.o" or "x-objs := a.o", and captures what the list
	// makes up, the rest of its name, and its members.
	listLine   = regexp.MustCompile(`^\s*([\w-]+?)-(y|m|objs|\$[({].*?)\s*[:+]?=(.*)`)
	optionName = regexp.MustCompile(`\bCONFIG_(\w+)`)
)

// Listing returns the options under which the makefiles build a source file. listed is false if they do not name its
// object, as with a header or a file that another includes. The options are then those of its folder.
func Listing(read ReadFile, file string) (options []string, listed bool) {
	object := strings.TrimSuffix(file, path.Ext(file)) + ".o"
	isSource := path.Ext(file) != ".h"
	for folder := path.Dir(file); ; folder = path.Dir(folder) {
		lines := slices.Concat(
			logicalLines(read(path.Join(folder, "Kbuild"))), logicalLines(read(path.Join(folder, "Makefile"))))
		if isSource && !listed {
			var own []string
			own, listed = conditionsOf(lines, strings.TrimPrefix(object, folder+"/"), nil)
			options = append(options, own...)
		}
		for below := path.Dir(file); len(below) > len(folder) && below != "."; below = path.Dir(below) {
			descent, _ := conditionsOf(lines, strings.TrimPrefix(below, folder+"/")+"/", nil)
			options = append(options, descent...)
		}
		if folder == "." || folder == "/" {
			return options, listed
		}
	}
}

// conditionsOf looks for the lists that have a member, and for the lists that have what those make up.
// outer holds the members that led here.
func conditionsOf(lines []string, member string, outer []string) (options []string, found bool) {
	var open conditionals
	for _, line := range lines {
		open.follow(line)
		list := listLine.FindStringSubmatch(line)
		if list == nil || !slices.Contains(membersOf(list[3]), member) {
			continue
		}
		found = true
		options = slices.Concat(options, open.options(), optionsIn(list[2]))
		if whole := list[1] + ".o"; whole != member && !slices.Contains(outer, whole) {
			further, _ := conditionsOf(lines, whole, append(outer, member))
			options = append(options, further...)
		}
	}
	return options, found
}

var addPrefix = regexp.MustCompile(`\$\(addprefix\s+([\w/.-]+),([^)]*)\)`)

func membersOf(list string) []string {
	members := strings.Fields(addPrefix.ReplaceAllString(list, ""))
	for _, call := range addPrefix.FindAllStringSubmatch(list, -1) {
		for name := range strings.FieldsSeq(call[2]) {
			members = append(members, call[1]+name)
		}
	}
	return members
}

func optionsIn(text string) []string {
	var names []string
	for _, match := range optionName.FindAllStringSubmatch(text, -1) {
		names = append(names, match[1])
	}
	return names
}

// conditionals holds the conditions that are open at a line of a makefile or of C.
type conditionals []string

var directive = regexp.MustCompile(`^\s*#\s*(if|endif)|^\s*(ifn?def|ifn?eq|endif)\b`)

func (c *conditionals) follow(line string) {
	match := directive.FindStringSubmatch(line)
	switch {
	case match == nil:
	case match[1]+match[2] == "endif":
		*c = (*c)[:max(0, len(*c)-1)]
	default:
		*c = append(*c, line)
	}
}

// options ignores a condition's sense. The code was built, so an option that it wants off is off already.
func (c *conditionals) options() []string { return optionsIn(strings.Join(*c, " ")) }

// guards returns the options of the #if lines around a line of C.
func guards(source []byte, line int) []string {
	lines := strings.Split(string(source), "\n")
	var open conditionals
	for _, text := range lines[:min(len(lines), max(0, line))] {
		open.follow(text)
	}
	return open.options()
}
