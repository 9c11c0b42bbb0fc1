package extension

import (
	"errors"
	"io"
	"os"
	"strings"
)

// shebang returns what follows #! on a script's first line, or "" if r is not a script.
func shebang(r io.Reader) string {
	head := make([]byte, 256) // as much as Linux reads
	n, _ := io.ReadFull(r, head)
	line, _, _ := strings.Cut(string(head[:n]), "\n")
	line, marked := strings.CutPrefix(line, "#!")
	if line = strings.Trim(line, " \t"); !marked || !strings.HasPrefix(line, "/") {
		return ""
	}
	return line
}

func shebangOf(path string) string {
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	return shebang(file)
}

// commandLine returns the words that start an executable. A script goes to its interpreter as the
// kernel would send it, so it needs no execute bit, which trees in git often lack.
func commandLine(path string) ([]string, error) {
	line := shebangOf(path)
	switch gap := strings.IndexAny(line, " \t"); {
	case line == "":
		return []string{path}, nil
	case strings.HasSuffix(line, "\r"):
		return nil, errors.New("it has CRLF line ends; save it with LF line ends")
	case gap < 0:
		return []string{line, path}, nil
	default:
		return []string{line[:gap], strings.TrimSpace(line[gap:]), path}, nil
	}
}
