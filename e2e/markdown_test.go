package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// A page is one Markdown file of the repository.
type page struct {
	path     string // from the top of the repository
	prose    string // all but the examples, which leave empty lines
	examples []example
}

// An example is a fenced block.
type example struct {
	language, text string
	line           int
}

var fence = regexp.MustCompile("(?ms)^( *)```(\\w*)\n(.*?)^ *```$")

func readPage(path string) (*page, error) {
	text, err := os.ReadFile(filepath.Join("..", path))
	p := &page{path: path}
	for _, at := range fence.FindAllSubmatchIndex(text, -1) {
		indent := regexp.MustCompile("(?m)^" + string(text[at[2]:at[3]]))
		p.examples = append(p.examples, example{
			language: string(text[at[4]:at[5]]), text: indent.ReplaceAllString(string(text[at[6]:at[7]]), ""),
			line: 1 + strings.Count(string(text[:at[0]]), "\n"),
		})
	}
	p.prose = fence.ReplaceAllStringFunc(string(text), func(block string) string { return strings.Repeat("\n", strings.Count(block, "\n")) })
	return p, err
}

// allPages returns the manual, and the pages at the top of the repository.
func allPages(t *testing.T) (pages []*page) {
	t.Helper()
	for _, pattern := range []string{"../*.md", "../docs/*.md", "../docs/*/*.md"} {
		paths, _ := filepath.Glob(pattern) // The pattern is well formed.
		for _, path := range paths {
			p, err := readPage(strings.TrimPrefix(path, "../"))
			must(t, err)
			pages = append(pages, p)
		}
	}
	return pages
}

// example returns the only one that holds the text.
func (p *page) example(text string) (example, error) {
	found := slices.DeleteFunc(slices.Clone(p.examples), func(e example) bool { return !strings.Contains(e.text, text) })
	if len(found) != 1 {
		return example{}, fmt.Errorf("%s has %d examples with %q, want one", p.path, len(found), text)
	}
	return found[0], nil
}

// exampleIn returns the text of a page's example.
func exampleIn(t *testing.T, path, text string) string {
	t.Helper()
	p, err := readPage(path)
	must(t, err)
	e, err := p.example(text)
	must(t, err)
	return e.text
}

var (
	heading     = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInAnchor = regexp.MustCompile(`[^\p{L}\p{N}_ -]`)
	codeSpan    = regexp.MustCompile("`[^`\n]*`")
	linkTarget  = regexp.MustCompile(`\]\(([^)\s]+)\)`)
)

// anchors returns the names that GitHub gives the page's headings.
func (p *page) anchors() (all []string) {
	seen := map[string]int{}
	for _, found := range heading.FindAllStringSubmatch(p.prose, -1) {
		anchor := strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(found[1]), ""), " ", "-")
		if seen[anchor]++; seen[anchor] > 1 {
			anchor = fmt.Sprint(anchor, "-", seen[anchor]-1)
		}
		all = append(all, anchor)
	}
	return all
}

func TestEveryLinkLeadsSomewhereAndEveryPageIsLinked(t *testing.T) {
	t.Parallel()
	pages, anchors, linked := allPages(t), map[string][]string{}, map[string]bool{"README.md": true}
	for _, p := range pages {
		anchors[p.path] = p.anchors()
	}
	for _, p := range pages {
		for _, found := range linkTarget.FindAllStringSubmatch(codeSpan.ReplaceAllString(p.prose, ""), -1) {
			if strings.Contains(found[1], "://") {
				continue
			}
			file, anchor, hasAnchor := strings.Cut(found[1], "#")
			path := p.path
			if file != "" {
				path = filepath.Join(filepath.Dir(p.path), file)
				linked[path] = true
			}
			if _, err := os.Stat(filepath.Join("..", path)); err != nil {
				t.Errorf("%s links to %s, which is not there", p.path, found[1])
			} else if hasAnchor && !slices.Contains(anchors[path], anchor) {
				t.Errorf("%s links to %s, and %s has no such heading", p.path, found[1], path)
			}
		}
	}
	for _, p := range pages {
		if !linked[p.path] {
			t.Errorf("no page links to %s", p.path)
		}
	}
}
