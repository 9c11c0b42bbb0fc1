package extension

import (
	"context"
	"errors"
	"fmt"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// RunScript implements fn.Extensions.
func (h *Host) RunScript(ctx context.Context, env fn.Env, script fn.Script) (data.Value, error) {
	h.mu.Lock()
	h.refresh(utils)
	renderer := h.catalog.renderer
	h.mu.Unlock()

	var l limit
	if h.servesMany() { // It is rendering pillar, for which a minion waits.
		l = limit{h.cfg.ExtensionPillarTimeout, "extension_pillar_timeout"}
	}
	answer, err := (&call{origin: origin{extension: renderer}, host: h, env: env, script: &script}).run(ctx, l)
	if failure, ok := errors.AsType[*Error](err); ok {
		fault := &fn.ScriptError{Problem: failure.Problem, Detail: failure.Detail}
		if failure.File == script.Path {
			fault.Line = failure.Line
		} else if failure.Line > 0 {
			fault.Problem = fmt.Sprintf("%s at %s:%d", failure.Problem, failure.File, failure.Line)
		}
		return nil, fault
	}
	return answer.Value, err
}
