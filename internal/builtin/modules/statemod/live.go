package statemod

import (
	"context"
	"fmt"
	"strings"

	"github.com/brine-fleet/brine/internal/builtin/modules/cmd"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/state"
)

// show gives whoever follows the job one line for a state that has ended. Changes are left to the result.
func show(ctx context.Context, o *state.Outcome) {
	live, c := fn.LiveOf(ctx), o.Chunk
	if live == nil {
		return
	}
	verdict, detail := "ok", ""
	switch {
	case o.Verdict == state.Failed:
		if verdict = "failed"; !cmd.IsQuiet(c.Low.Value("output_loglevel")) && o.Comment != "" {
			detail = ": " + firstLine(o.Comment)
		}
	case o.Verdict == state.Pending:
		verdict = "would change"
	case o.Changes.Len() > 0:
		verdict = "changed"
	}
	live(fmt.Appendf(nil, "[%s] %s.%s %.200s%.500s\n", verdict, c.Module, c.Function, firstLine(c.ID), detail))
}

func firstLine(text string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	return line
}
