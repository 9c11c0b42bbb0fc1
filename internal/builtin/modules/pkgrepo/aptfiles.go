package pkgrepo

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/builtin/deb822"
)

// A sourceFile is a file of apt's in pieces, so that an edit leaves the rest of it byte for byte.
type sourceFile struct {
	path   string
	before string
	pieces []*piece
}

// A piece is a line, or a paragraph of a .sources file.
type piece struct {
	text    string
	sources []source
}

// An entry is a source, and where it is.
type entry struct {
	source
	file  *sourceFile
	piece *piece
}

func (f *sourceFile) isDeb822() bool { return strings.HasSuffix(f.path, ".sources") }

func readSourceFile(path string) (*sourceFile, error) {
	text, err := readIfThere(path)
	f := &sourceFile{path: path, before: text}
	if f.isDeb822() {
		for p := range deb822.Paragraphs(text) {
			f.pieces = append(f.pieces, &piece{string(p), parseStanza(p)})
		}
		return f, err
	}
	for line := range strings.Lines(text) {
		p := &piece{text: line}
		if s, ok := parseSource(line); ok {
			p.sources = []source{s}
		}
		f.pieces = append(f.pieces, p)
	}
	return f, err
}

func (f *sourceFile) text() string {
	var text strings.Builder
	for _, p := range f.pieces {
		text.WriteString(p.text)
	}
	return text.String()
}

func (f *sourceFile) append(s source) {
	if n := len(f.pieces); n > 0 {
		f.pieces[n-1].text = terminated(f.pieces[n-1].text)
	}
	f.pieces = append(f.pieces, &piece{s.String() + "\n", []source{s}})
}

// vacated reports whether an edit has taken the last source from a file of sources.list.d.
func (f *sourceFile) vacated() bool {
	return filepath.Base(filepath.Dir(f.path)) == "sources.list.d" &&
		!slices.ContainsFunc(f.pieces, func(p *piece) bool { return len(p.sources) > 0 })
}

// save writes the file if it was edited.
func (f *sourceFile) save(ctx context.Context) error {
	switch text := f.text(); {
	case text == f.before:
		return nil
	case f.vacated():
		return discard(ctx, f.path, f.before)
	default:
		return rewrite(ctx, f.path, f.before, text)
	}
}

// A sourceTree is all the files that apt reads its sources from.
type sourceTree []*sourceFile

// readSources also reads extra, a file that may lie elsewhere or not exist yet.
func (a *Apt) readSources(extra string) (sourceTree, error) {
	lists, _ := filepath.Glob(filepath.Join(a.dir, "sources.list.d/*.list"))
	stanzas, _ := filepath.Glob(filepath.Join(a.dir, "sources.list.d/*.sources"))
	paths := slices.Concat([]string{filepath.Join(a.dir, "sources.list")}, lists, stanzas)
	if extra != "" && !slices.Contains(paths, extra) {
		paths = append(paths, extra)
	}
	var tree sourceTree
	for _, path := range paths {
		f, err := readSourceFile(path)
		if err != nil {
			return nil, err
		}
		tree = append(tree, f)
	}
	return tree, nil
}

func (t sourceTree) entries() []entry {
	var all []entry
	for _, f := range t {
		for _, p := range f.pieces {
			for _, s := range p.sources {
				all = append(all, entry{s, f, p})
			}
		}
	}
	return all
}

// find returns the entry that is the best to stand for want, and that overlaps it or its alias.
func find(entries []entry, want, alias source) (best entry, found bool) {
	bestRank := -1
	for _, e := range entries {
		if !e.overlaps(want) && !e.overlaps(alias) {
			continue
		}
		rank, uncommented := 0, want
		uncommented.comment = e.comment
		for _, merit := range []bool{!e.disabled && e.overlaps(want), e.same(uncommented), !e.disabled, e.overlaps(want), e.option("arch") == want.option("arch")} {
			if rank *= 2; merit {
				rank++
			}
		}
		if rank > bestRank {
			best, bestRank = e, rank
		}
	}
	return best, bestRank >= 0
}

// file returns the file at a path that was given to readSources, or sources.list for "".
func (t sourceTree) file(path string) *sourceFile {
	return t[max(0, slices.IndexFunc(t, func(f *sourceFile) bool { return f.path == path }))]
}

func (t sourceTree) save(ctx context.Context) error {
	for _, f := range t {
		if err := f.save(ctx); err != nil {
			return err
		}
	}
	return nil
}
