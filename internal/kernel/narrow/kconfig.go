package narrow

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// symbol is an option that is on or off, as the Kconfig files describe it.
type symbol struct {
	// file is the first Kconfig file that defines it.
	file string
	// prompted means that a configuration chooses it. Any other is turned on by its causes.
	prompted bool
	// module marks a tristate: a driver or a subsystem, where a bool is mostly a feature of one.
	module   bool
	inChoice bool
	// depends has an expression for each definition. causes has one for each default and each select.
	depends, causes []string
	// selects lists what it always turns on.
	selects []string
}

func (s *symbol) folder() string { return path.Dir(s.file) }

// entry is a config, a menu, a choice or an if, with the conditions that it has so far.
type entry struct {
	// name is empty for all but a config.
	name     string
	isChoice bool
	depends  []string
}

// kconfigReader reads as much of the language as tells what an option needs. The tree's own tools do the rest.
type kconfigReader struct {
	// files holds the content of each Kconfig file that has not been read yet.
	files      map[string][]byte
	archFolder string
	symbols    map[string]*symbol
	// blocks holds the open menus, choices and ifs, and current is what the next attribute belongs to.
	blocks  []*entry
	current *entry
}

func readKconfig(files map[string][]byte, archFolder string) map[string]*symbol {
	r := &kconfigReader{files: files, archFolder: archFolder, symbols: map[string]*symbol{}, current: &entry{}}
	r.readFile("Kconfig")
	return r.symbols
}

var comment = regexp.MustCompile(`\s+#[^"]*$`)

func (r *kconfigReader) readFile(name string) {
	content := r.files[name]
	delete(r.files, name)
	lines := logicalLines(content)
	for i := 0; i < len(lines); i++ {
		keyword, rest := cutWord(comment.ReplaceAllString(lines[i], ""))
		if keyword == "help" || keyword == "---help---" {
			i += helpLength(lines[i+1:])
		} else if !r.readStructure(name, keyword, rest) {
			r.readAttribute(keyword, rest)
		}
	}
	r.begin(&entry{})
}

// logicalLines joins each line that ends in a backslash with the next.
func logicalLines(content []byte) []string {
	return strings.Split(strings.ReplaceAll(string(content), "\\\n", " "), "\n")
}

func cutWord(line string) (word, rest string) {
	line = strings.TrimSpace(line)
	if i := strings.IndexAny(line, " \t"); i >= 0 {
		return line[:i], strings.TrimSpace(line[i:])
	}
	return line, ""
}

// helpLength counts the lines of a help text, which ends at the first that is indented less than its own first.
func helpLength(lines []string) int {
	first := 0
	for i, line := range lines {
		if strings.TrimSpace(line) == "" {
			continue
		}
		indent := indentOf(line)
		if indent == 0 || indent < first {
			return i
		}
		if first == 0 {
			first = indent
		}
	}
	return len(lines)
}

func indentOf(line string) (columns int) {
	const tab = 8
	for _, r := range line {
		switch r {
		case ' ':
			columns++
		case '\t':
			columns += tab - columns%tab
		default:
			return columns
		}
	}
	return columns
}

// readStructure reports false for a keyword that does not begin or end an entry.
func (r *kconfigReader) readStructure(file, keyword, rest string) bool {
	switch keyword {
	case "config", "menuconfig":
		r.begin(&entry{name: rest})
		s := r.symbol(rest)
		if s.file == "" {
			s.file = file
		}
		s.inChoice = s.inChoice || slices.ContainsFunc(r.blocks, func(e *entry) bool { return e.isChoice })
	case "menu", "choice":
		r.begin(&entry{isChoice: keyword == "choice"})
		r.blocks = append(r.blocks, r.current)
	case "if":
		r.begin(&entry{})
		r.blocks = append(r.blocks, &entry{depends: []string{rest}})
	case "endmenu", "endchoice", "endif":
		r.begin(&entry{})
		r.blocks = r.blocks[:max(0, len(r.blocks)-1)]
	case "comment":
		r.begin(&entry{})
	case "source":
		r.begin(&entry{})
		r.readFile(strings.NewReplacer(`"`, "", "$(SRCARCH)", r.archFolder, "$SRCARCH", r.archFolder).Replace(rest))
	default:
		return false
	}
	return true
}

// begin ends the current entry. A config depends on all the blocks around it.
func (r *kconfigReader) begin(next *entry) {
	if r.current.name != "" {
		conditions := r.current.depends
		for _, block := range r.blocks {
			conditions = append(conditions, block.depends...)
		}
		s := r.symbol(r.current.name)
		s.depends = append(s.depends, allOf(conditions...))
	}
	r.current = next
}

func (r *kconfigReader) symbol(name string) *symbol {
	if r.symbols[name] == nil {
		r.symbols[name] = &symbol{}
	}
	return r.symbols[name]
}

var ifWord = regexp.MustCompile(`\sif\s`)

func (r *kconfigReader) readAttribute(keyword, rest string) {
	value := rest
	condition := "y"
	if at := ifWord.FindStringIndex(rest); at != nil {
		value = strings.TrimSpace(rest[:at[0]])
		condition = rest[at[1]:]
	}
	if keyword == "depends" {
		_, expression := cutWord(value)
		r.current.depends = append(r.current.depends, anyOf("!("+condition+")", expression))
	}
	if r.current.name == "" {
		return
	}
	s := r.symbol(r.current.name)
	s.module = s.module || strings.HasSuffix(keyword, "tristate")
	switch keyword {
	case "bool", "tristate", "prompt":
		s.prompted = s.prompted || rest != ""
	case "default", "def_bool", "def_tristate":
		s.causes = append(s.causes, allOf(value, condition))
	case "select":
		selected := r.symbol(value)
		selected.causes = append(selected.causes, allOf(r.current.name, condition))
		if condition == "y" {
			s.selects = append(s.selects, value)
		}
	}
}
