package file

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/brine-fleet/brine/internal/engine/files"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/regex"
)

// anyPiece reports whether a piece of a file, as split cuts it, is wanted. It streams, so the
// file may be of any size. As in Salt, a file that cannot be read holds nothing.
func anyPiece(ctx context.Context, path string, split bufio.SplitFunc, wanted func([]byte) (bool, error)) (found bool, err error) {
	err = withContent(ctx, path, func(r io.Reader) error {
		pieces := bufio.NewScanner(r)
		pieces.Buffer(make([]byte, 32<<10), files.MaxRead)
		pieces.Split(split)
		for pieces.Scan() {
			if found, err = wanted(pieces.Bytes()); found || err != nil {
				return err
			}
		}
		return pieces.Err()
	})
	if _, unreadable := errors.AsType[*fs.PathError](err); unreadable {
		return false, nil
	}
	if err != nil {
		return false, fmt.Errorf("search %s: %w", path, err)
	}
	return found, nil
}

// windows cuts pieces of at least size bytes, each of which repeats the last overlap bytes of the one before.
func windows(size, overlap int) bufio.SplitFunc {
	return func(pending []byte, atEOF bool) (int, []byte, error) {
		switch {
		case atEOF && len(pending) > 0:
			return len(pending), pending, nil
		case len(pending) >= size+overlap:
			return len(pending) - overlap, pending, nil
		}
		return 0, nil, nil
	}
}

// lines cuts after \n, \r\n or \r, and keeps that ending.
func lines(pending []byte, atEOF bool) (int, []byte, error) {
	end := bytes.IndexAny(pending, "\r\n") + 1
	switch {
	case end > 0 && bytes.HasPrefix(pending[end-1:], []byte("\r\n")):
		end++
	case end == 0 && atEOF:
		end = len(pending)
	case end == len(pending) && !atEOF: // A \n may follow.
		end = 0
	}
	if end == 0 {
		return 0, nil, nil
	}
	return end, pending[:end], nil
}

func matchesIn(re *regex.Regexp, text []byte) (bool, error) {
	match, err := re.Search(string(text))
	return match != nil, err
}

type containsArgs struct {
	pathArg
	Text string `arg:"text,required" doc:"the text; white space around it is dropped"`
}

func contains(ctx context.Context, _ fn.Env, a containsArgs) (data.Value, error) {
	text := []byte(strings.TrimSpace(a.Text))
	return anyPiece(ctx, a.expanded(), windows(16<<10, len(text)), func(piece []byte) (bool, error) {
		return bytes.Contains(piece, text), nil
	})
}

type containsRegexArgs struct {
	pathArg
	Regex string `arg:"regex,required" doc:"sought in each line"`
	Lchar string `arg:"lchar" doc:"characters to drop from the start of each line first"`
}

func containsRegex(ctx context.Context, _ fn.Env, a containsRegexArgs) (data.Value, error) {
	re, err := regex.Compile(a.Regex, 0)
	if err != nil {
		return nil, fmt.Errorf("regex: %w", err)
	}
	return anyPiece(ctx, a.expanded(), lines, func(line []byte) (bool, error) {
		return matchesIn(re, bytes.TrimLeft(line, a.Lchar))
	})
}

type searchArgs struct {
	pathArg
	Pattern         string     `arg:"pattern,required" doc:"a regular expression"`
	Flags           data.Value `arg:"flags" default:"8" doc:"Python's flags, as a number or by name; 8 is MULTILINE"`
	Bufsize         data.Value `arg:"bufsize" default:"1" doc:"ignored"`
	IgnoreIfMissing bool       `arg:"ignore_if_missing" doc:"return False for a missing file, not an error"`
	Multiline       bool       `arg:"multiline" doc:"add MULTILINE to flags"`
}

func search(ctx context.Context, _ fn.Env, a searchArgs) (data.Value, error) {
	flags, err := RegexFlags(a.Flags)
	if err != nil {
		return nil, err
	}
	if a.Multiline {
		flags |= regex.Multiline
	}
	// Salt searches bytes, in which \w and case know only ASCII.
	re, err := regex.Compile(a.Pattern, flags&^regex.Unicode|regex.ASCII)
	if err != nil {
		return nil, fmt.Errorf("pattern: %w", err)
	}
	path := Resolve(a.expanded())
	if _, err := os.Stat(path); err != nil {
		if a.IgnoreIfMissing {
			return false, nil
		}
		return nil, fn.SaltError("File not found: %s", path)
	}
	content, err := readWhole(ctx, path)
	if err != nil {
		return nil, err
	}
	if !LooksLikeText(content) {
		return nil, fn.SaltError("Cannot perform string replacements on a binary file: %s", path)
	}
	return matchesIn(re, content)
}

// RegexFlags reads Python's flags, given as a number or by name.
func RegexFlags(v data.Value) (regex.Flags, error) {
	if number, ok := v.(int); ok {
		return regex.Flags(number), nil
	}
	names, ok := data.Items(v)
	if !ok {
		names = []data.Value{v}
	}
	var flags regex.Flags
	for _, name := range names {
		switch strings.ToUpper(data.Str(name)) {
		case "I", "IGNORECASE":
			flags |= regex.IgnoreCase
		case "M", "MULTILINE":
			flags |= regex.Multiline
		case "S", "DOTALL":
			flags |= regex.DotAll
		case "X", "VERBOSE":
			flags |= regex.Verbose
		case "A", "ASCII":
			flags |= regex.ASCII
		case "U", "UNICODE":
			flags |= regex.Unicode
		default:
			return 0, fn.SaltError("Invalid re flag given: %s", data.Str(name))
		}
	}
	return flags, nil
}
