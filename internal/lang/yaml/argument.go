package yaml

import (
	"strings"

	"github.com/brine-fleet/brine/internal/lang/data"
)

// Argument types one command-line argument as Salt does. It is read as YAML, but stays as it was
// typed where that would lose something: a "#", the underscores of 1_000, a line break, or a
// command such as "echo a: b". A list needs its brackets and a map its braces.
func Argument(text string) data.Value {
	trimmed := strings.TrimSpace(text)
	switch {
	case text == "None":
		return nil
	case trimmed == "", trimmed == "---", trimmed == "...", text == "|", text == "!",
		strings.Contains(text, "_") && strings.Trim(trimmed, "0123456789_") == "",
		strings.ContainsAny(text, "\t\r\n"):
		return text
	}
	v, err := Load([]byte(text))
	if err != nil {
		return text
	}
	hasComment := strings.Contains(text, "#")
	var keepText bool
	switch v.(type) {
	case nil, string:
		keepText = hasComment
	case *data.Map:
		keepText = !hasComment && text[0] != '{'
	case *data.List:
		keepText = !hasComment && text[0] != '['
	case []byte:
		keepText = !hasComment
	}
	if keepText {
		return text
	}
	return data.Unordered(v)
}
