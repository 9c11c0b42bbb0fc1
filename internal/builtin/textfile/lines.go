package textfile

import (
	"context"
	"os"
	"path/filepath"
	"strings"
)

// Text returns a file's text. A missing file has none.
func Text(path string) (string, error) {
	f, err := Read(path)
	if err != nil {
		return "", err
	}
	return f.Text, nil
}

// Edit passes a system file's text through change, and saves any difference. It makes a missing
// file and its folders, and starts again if something else changes the file.
func Edit(ctx context.Context, path string, change func(text string) string) error {
	for attempt := 1; ; attempt++ {
		if err := editOnce(path, change); !again(ctx, err, attempt) {
			return err
		}
	}
}

func editOnce(path string, change func(text string) string) error {
	f, err := Read(path)
	if err != nil {
		return err
	}
	text := change(f.Text)
	if text != f.Text && !f.Exists() {
		f.Dest.Mode, f.Dest.ForceMode = 0o644, true
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
	}
	return f.Update(text)
}

// MapLines passes each line, with its ending, through change.
func MapLines(text string, change func(line string) string) string {
	var result strings.Builder
	for line := range strings.Lines(text) {
		result.WriteString(change(line))
	}
	return result.String()
}

// AddLine adds a line and its ending, after ending the last one if need be.
func AddLine(text, line string) string {
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	return text + line + "\n"
}

// Variable returns the last value that lines such as KEY="value" give to key.
func Variable(text, key string) (value string, found bool) {
	for line := range strings.Lines(text) {
		if rest, sets := strings.CutPrefix(strings.TrimSpace(line), key+"="); sets {
			rest, _, _ = strings.Cut(rest, " #")
			value, found = strings.Trim(rest, `"' `), true
		}
	}
	return value, found
}

// SetVariable replaces the lines that set key or, with none, adds one. value must bring any quotes.
func SetVariable(text, key, value string) string {
	if _, found := Variable(text, key); !found {
		return AddLine(text, key+"="+value)
	}
	return MapLines(text, func(line string) string {
		if _, sets := Variable(line, key); sets {
			return key + "=" + value + "\n"
		}
		return line
	})
}
