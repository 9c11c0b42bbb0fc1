package render

import (
	"context"
	"strings"
)

func (j *job) jinja(_ context.Context, text string) (string, error) {
	if strings.Contains(text, "{{") || strings.Contains(text, "{%") || strings.Contains(text, "{#") {
		return "", &Error{Path: j.Path, Problem: "Jinja syntax cannot be evaluated"}
	}
	return text, nil
}
