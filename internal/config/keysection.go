package config

import (
	"regexp"
	"slices"
	"strings"
)

// keySection locates client_keys among the lines of a settings file. Editing
// lines, rather than printing the tree again, keeps the user's comments and layout.
type keySection struct {
	lines  []string
	starts []int  // the first line of each entry
	end    int    // the line after the last entry
	indent string // before each entry's dash
}

var (
	sectionHead = regexp.MustCompile(`(?i)^( *)(["']?client[-_ ]?keys["']? *:)(.*?)(\s+#.*)?$`)
	entryHead   = regexp.MustCompile(`^( *)-( |$)`)
)

// findKeySection adds the section if it is missing, and turns a list in
// brackets into one with an entry on each line.
func findKeySection(source string, line int, keys []ClientKey) (s keySection, ok bool) {
	if source != "" {
		s.lines = strings.Split(strings.TrimSuffix(source, "\n"), "\n")
	}
	head := slices.IndexFunc(s.lines, sectionHead.MatchString)
	if head < 0 {
		head, s.lines = len(s.lines), append(s.lines, "client_keys:")
	}
	if line != 0 && line != head+1 {
		return s, false
	}
	parts := sectionHead.FindStringSubmatch(s.lines[head])
	margin, inline := parts[1], strings.TrimSpace(parts[3])
	s.lines[head] = margin + parts[2] + parts[4]
	s.indent = margin + "  "
	s.scan(head, len(margin))
	if inline == "" {
		return s, len(s.starts) == len(keys)
	}
	s.lines = slices.Delete(s.lines, head+1, s.end)
	s.starts, s.end = nil, head+1
	for _, key := range keys {
		entry, err := formatKey(key)
		if err != nil {
			return s, false
		}
		s.lines, s.starts, s.end = s.add(entry), append(s.starts, s.end), s.end+1
	}
	return s, true
}

// scan finds the entries below the section's first line.
func (s *keySection) scan(head, margin int) {
	s.end = head + 1
	for i := head + 1; i < len(s.lines); i++ {
		line := s.lines[i]
		if isFiller(line) {
			continue
		}
		content := strings.TrimLeft(line, " ")
		dash := entryHead.FindStringSubmatch(line)
		if len(line)-len(content) <= margin && dash == nil && content[0] != ']' {
			return
		}
		if dash != nil && (len(s.starts) == 0 || dash[1] == s.indent) {
			s.starts, s.indent = append(s.starts, i), dash[1]
		}
		s.end = i + 1
	}
}

func (s keySection) add(entry string) []string {
	return slices.Insert(s.lines, s.end, s.indent+"- "+entry)
}

// remove leaves the comments that follow an entry, as they introduce the next.
func (s keySection) remove(index int) []string {
	end := append(s.starts, s.end)[index+1]
	for isFiller(s.lines[end-1]) {
		end--
	}
	return slices.Delete(s.lines, s.starts[index], end)
}

func isFiller(line string) bool {
	line = strings.TrimSpace(line)
	return line == "" || line[0] == '#'
}
