package slsutil

import (
	"context"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/jinja"
)

// The default words are Salt's, so that files which it wrote do not change.
type bannerArgs struct {
	Width   int     `arg:"width" default:"72" doc:"the width of the box"`
	Comment string  `arg:"commentchar" default:"#" doc:"what starts and ends each line"`
	Border  string  `arg:"borderchar" default:"#" doc:"the character of the top and bottom lines"`
	Start   *string `arg:"blockstart" doc:"a line before the box, such as /*"`
	End     *string `arg:"blockend" doc:"a line after the box"`
	Title   string  `arg:"title" default:"THIS FILE IS MANAGED BY SALT - DO NOT EDIT" doc:"the centred heading"`
	Text    string  `arg:"text" default:"The contents of this file are managed by Salt. Any changes to this file may be overwritten automatically and without warning." doc:"the body"`
	Newline bool    `arg:"newline" doc:"end with a newline"`
}

const maxBannerWidth = 1000

func banner(ctx context.Context, _ fn.Env, a bannerArgs) (data.Value, error) {
	left, right := strings.TrimRightFunc(a.Comment, unicode.IsSpace), strings.TrimSpace(a.Comment)
	textWidth := a.Width - utf8.RuneCountInString(left+right) - 2
	if textWidth <= 0 || a.Width > maxBannerWidth {
		return nil, fmt.Errorf("width must leave room for text, and be at most %d", maxBannerWidth)
	}
	_, size := utf8.DecodeRuneInString(a.Border)
	border := a.Comment + strings.Repeat(a.Border[:size], textWidth+2) + right
	spacer := a.Comment + strings.Repeat(" ", max(0, a.Width-2*utf8.RuneCountInString(a.Comment))) + a.Comment

	var lines []string
	if a.Start != nil {
		lines = append(lines, *a.Start)
	}
	lines = append(lines, border)
	for _, part := range [][2]string{{a.Title, "center"}, {a.Text, "ljust"}} {
		filled, err := fill(ctx, part[0], part[1], textWidth)
		if err != nil {
			return nil, err
		}
		lines = append(lines, spacer)
		for line := range strings.Lines(filled) {
			lines = append(lines, left+" "+strings.TrimSuffix(line, "\n")+" "+right)
		}
	}
	lines = append(lines, border)
	if a.End != nil {
		lines = append(lines, *a.End)
	}
	if a.Newline {
		lines = append(lines, "")
	}
	return strings.Join(lines, "\n"), nil
}

// fill wraps text, and pads each line with a method of Python's strings. The template engine
// has Python's rules for both.
func fill(ctx context.Context, text, pad string, width int) (string, error) {
	const source = "{% for line in (text.expandtabs().splitlines()|join(' ')|wordwrap(width)).splitlines() %}{{ line[pad](width) }}\n{% endfor %}"
	template, err := jinja.Parse("banner", source, jinja.Syntax{})
	if err != nil {
		return "", err
	}
	return new(jinja.Environment).Render(ctx, template, jinja.Run{Vars: map[string]jinja.Value{"text": text, "pad": pad, "width": width}})
}
