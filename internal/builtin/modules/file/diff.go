package file

import (
	"bytes"
	"context"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"

	"github.com/brine-fleet/brine/internal/builtin/filesource"
	"github.com/brine-fleet/brine/internal/builtin/modules/cp"
	"github.com/brine-fleet/brine/internal/engine/files"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/diff"
)

// Diff describes the change between two contents that differ: as a unified diff if both are text.
func Diff(before, after io.Reader) (string, error) {
	var lines [2][]string
	var kinds [2]string
	for i, content := range []io.Reader{before, after} {
		var err error
		if lines[i], kinds[i], err = readLines(content, i == 0 || kinds[0] == "text"); err != nil {
			return "", err
		}
	}
	switch {
	case kinds[0] != kinds[1]:
		return "Replace " + kinds[0] + " file with " + kinds[1] + " file", nil
	case kinds[0] != "text":
		return "Replace " + kinds[0] + " file", nil
	}
	return diff.Lines(lines[0], lines[1]), nil
}

// readLines returns no lines for content whose kind is binary or large, or if only its kind is wanted.
func readLines(r io.Reader, wantLines bool) (lines []string, kind string, err error) {
	var content strings.Builder
	if _, err := io.Copy(&content, io.LimitReader(r, SampleSize)); err != nil || !LooksLikeText([]byte(content.String())) {
		return nil, "binary", err
	}
	if f, isFile := r.(*os.File); isFile {
		if info, err := f.Stat(); err != nil || info.Size() > files.MaxRead {
			return nil, "large", err
		} else if wantLines {
			content.Grow(int(info.Size()))
		}
	}
	sampled, rest := int64(content.Len()), io.Writer(&content)
	if !wantLines {
		rest = io.Discard
	}
	if size, err := io.Copy(rest, io.LimitReader(r, files.MaxRead)); err != nil || sampled+size > files.MaxRead {
		return nil, "large", err
	} else if !wantLines {
		return nil, "text", nil
	}
	lines = make([]string, 0, strings.Count(content.String(), "\n")+1)
	for line := range strings.Lines(content.String()) {
		if !utf8.ValidString(line) {
			line, _ = charmap.ISO8859_1.NewDecoder().String(line) // It reads any byte.
		}
		lines = append(lines, line)
	}
	return lines, "text", nil
}

// SampleSize is how many bytes of a file LooksLikeText reads.
const SampleSize = 512

// LooksLikeText judges as Salt does, by the first bytes: no NUL, and either UTF-8 or 70% printable ASCII.
// Unlike Salt, it lets the sample end inside a character.
func LooksLikeText(content []byte) bool {
	head, odd := content[:min(len(content), SampleSize)], 0
	for _, b := range head {
		if (b < ' ' || b > '~') && strings.IndexByte("\n\r\t\f\b", b) < 0 {
			odd++
		}
	}
	isUTF8 := utf8.Valid(head)
	for end := SampleSize - utf8.UTFMax + 1; len(head) == SampleSize && end < SampleSize; end++ {
		isUTF8 = isUTF8 || (!utf8.FullRune(head[end:]) && utf8.Valid(head[:end]))
	}
	return bytes.IndexByte(head, 0) < 0 && (isUTF8 || odd*10 <= len(head)*3)
}

// HiddenDiff returns what stands in for a diff that is not to be shown, or "".
func HiddenDiff(ctx context.Context, env fn.Env, template, show bool) (string, error) {
	if template {
		if obfuscate, err := fn.Call(ctx, env, "config.option", "obfuscate_templates"); err != nil || data.Truthy(obfuscate) {
			return "<Obfuscated Template>", err
		}
	}
	if !show {
		return "<show_changes=False>", nil
	}
	return "", nil
}

type getDiffArgs struct {
	Before        string `arg:"file1,required" doc:"a path or a URL"`
	After         string `arg:"file2,required" doc:"a path or a URL"`
	Saltenv       string `arg:"saltenv" default:"base" doc:"the environment of a salt:// URL"`
	ShowFilenames bool   `arg:"show_filenames" default:"true" doc:"name the files in the diff's header"`
	ShowChanges   bool   `arg:"show_changes" default:"true" doc:"if False, only say that they differ"`
	Template      bool   `arg:"template" doc:"heed the option obfuscate_templates"`
	BeforeHash    string `arg:"source_hash_file1" doc:"the hash that file1 must have, if it is on the web"`
	AfterHash     string `arg:"source_hash_file2" doc:"the hash that file2 must have, if it is on the web"`
}

func getDiff(ctx context.Context, env fn.Env, a getDiffArgs) (data.Value, error) {
	var contents [2]io.Reader
	var names [2]string
	var sums [2]filesource.Sum
	for i, d := range []cp.Download{{URL: a.Before, Hash: a.BeforeHash}, {URL: a.After, Hash: a.AfterHash}} {
		d.Saltenv = a.Saltenv
		f, name, err := d.Fetch(ctx, env)
		if err != nil {
			return nil, err
		}
		defer f.Close()
		if sums[i], err = filesource.SumOf("sha256", io.NewSectionReader(f, 0, 1<<62)); err != nil {
			return nil, err
		}
		contents[i], names[i] = f, name
	}
	if sums[0] == sums[1] {
		return "", nil
	}
	if hidden, err := HiddenDiff(ctx, env, a.Template, a.ShowChanges); hidden != "" {
		return hidden, err
	}
	text, err := Diff(contents[0], contents[1])
	if hunks, isDiff := strings.CutPrefix(text, "--- \n+++ \n"); isDiff && a.ShowFilenames {
		text = "--- " + names[0] + "\n+++ " + names[1] + "\n" + hunks
	}
	return text, err
}
