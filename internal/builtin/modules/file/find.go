package file

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/engine/account"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
)

type findArgs struct {
	Path     string    `arg:"path,required" doc:"where to start; may be a glob"`
	Actions  []string  `arg:"*args" doc:"print, which is the default; delete is refused"`
	MinDepth int       `arg:"mindepth" doc:"skip what is fewer levels below path"`
	MaxDepth *int      `arg:"maxdepth" doc:"go at most this many levels below path"`
	Print    string    `arg:"print" default:"path" doc:"what to return of each: path, name, size, type, mode, mtime, user, group, md5"`
	Test     bool      `arg:"test" doc:"ignored: nothing is changed"`
	Criteria *data.Map `arg:"**kwargs" doc:"name, iname, regex, iregex, type, owner, group, size, mtime, grep; delete and exec are refused"`
}

// A finder is one search.
type finder struct {
	findArgs
	accounts account.Database
	criteria []criterion
	columns  []string
	rows     [][]data.Value
}

// A candidate is a file that is being looked at.
type candidate struct {
	path   string
	cached *metadata
}

// metadata follows links, so as in Salt only a dangling one has the type l.
func (c *candidate) metadata() *metadata {
	if c.cached == nil {
		m, _ := metadataOf(c.path, true) // A file that has just gone is left out, by its zero mode.
		c.cached = &m
	}
	return c.cached
}

func find(ctx context.Context, _ fn.Env, a findArgs) (data.Value, error) {
	if slices.Contains(a.Actions, "delete") || a.Criteria.Has("delete") || a.Criteria.Has("exec") {
		return nil, errors.New("file.find only looks: it has no delete or exec. Pass its result to a state or a command")
	}
	accounts, err := account.Load("")
	if err != nil {
		return nil, err
	}
	f := &finder{findArgs: a, accounts: accounts, columns: words(a.Print)}
	if len(f.columns) == 0 || slices.Contains(a.Actions, "print") {
		f.columns = []string{"path"}
	}
	if problem := f.parseCriteria(ctx); problem != nil {
		return "error: " + problem.Error(), nil //nolint:nilerr // Salt returns it as the value.
	}
	for _, start := range ExpandGlob(pathArg{a.Path}.expanded()) {
		if err := f.visit(ctx, start, 0, IsDir(start)); err != nil {
			return nil, err
		}
	}

	slices.SortFunc(f.rows, func(a, b []data.Value) int { return slices.CompareFunc(a, b, compareCells) })
	found := &data.List{Items: make([]data.Value, len(f.rows))}
	for i, row := range f.rows {
		if found.Items[i] = data.ListOf(row...); len(row) == 1 {
			found.Items[i] = row[0]
		}
	}
	return found, nil
}

// visit enters no link below the start, and passes over a directory that it cannot read.
func (f *finder) visit(ctx context.Context, path string, depth int, isDir bool) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if depth >= f.MinDepth {
		if err := f.consider(ctx, &candidate{path: path}); err != nil {
			return err
		}
	}
	if !isDir || (f.MaxDepth != nil && depth >= *f.MaxDepth) {
		return nil
	}
	entries, _ := os.ReadDir(path)
	for _, entry := range entries {
		if err := f.visit(ctx, joinTwo(path, entry.Name()), depth+1, entry.IsDir()); err != nil {
			return err
		}
	}
	return nil
}

func (f *finder) consider(ctx context.Context, c *candidate) error {
	for _, met := range f.criteria {
		if ok, err := met(c); !ok || err != nil {
			return err
		}
	}
	var row []data.Value
	for _, column := range f.columns {
		cell, err := f.cell(ctx, c, column)
		if err != nil {
			return err
		}
		if cell != nil {
			row = append(row, cell)
		}
	}
	if c.cached == nil || c.cached.Mode != 0 {
		f.rows = append(f.rows, row)
	}
	return nil
}

// cell returns nil for an unknown column, which Salt leaves out.
func (f *finder) cell(ctx context.Context, c *candidate, column string) (data.Value, error) {
	switch column {
	case "path":
		return c.path, nil
	case "name":
		return lastName(c.path), nil
	case "size":
		return int(c.metadata().Size), nil
	case "type":
		_, letter := c.metadata().kind()
		return letter, nil
	case "mode":
		return int(c.metadata().Mode & 0o777), nil
	case "mtime":
		return int(c.metadata().Mtim.Sec), nil
	case "user":
		return c.metadata().user(f.accounts), nil
	case "group":
		return c.metadata().group(f.accounts), nil
	case "md5":
		if !c.metadata().IsRegular() {
			return "", nil
		}
		return hashFile(ctx, c.path, "md5")
	}
	return nil, nil
}

func compareCells(a, b data.Value) int {
	x, _ := a.(int)
	y, _ := b.(int)
	s, _ := a.(string)
	t, _ := b.(string)
	return cmp.Or(strings.Compare(s, t), cmp.Compare(x, y))
}

// words splits at commas and white space.
func words(text string) []string { return strings.Fields(strings.ReplaceAll(text, ",", " ")) }
