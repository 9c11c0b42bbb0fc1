package events

import (
	"fmt"
	"strings"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// maxCallReturn keeps a script that polls a large listing from filling the stream.
const maxCallReturn = 16 << 10

// callTag returns the tag for a step of a call of runner.NAME or wheel.NAME.
func callTag(function, jid, step string) string {
	if strings.HasPrefix(function, "wheel.") {
		return "salt/wheel/" + jid + "/" + step
	}
	return "salt/run/" + jid + "/" + step
}

func callBegan(function data.Value, jid, user string, arguments data.Value) *data.Map {
	return data.MapOf("fun", function, "jid", jid, "user", user, "fun_args", arguments)
}

func callEnded(began *data.Map, result fn.Result) *data.Map {
	began.Update(data.MapOf("return", result.Value, "success", result.Retcode == 0))
	return began
}

// Call fires the first event of a call of runner.NAME or wheel.NAME, and returns what fires the last.
// It is for a call that only reads, and so is not in the job log; one that is gets its events from there.
func (b *Bus) Call(call *wire.Call, jid, user string) (ended func(fn.Result)) {
	name := call.GetFunction()
	function, arguments := wire.DescribeCalls([]*wire.Call{call})
	b.Fire(Event{Tag: callTag(name, jid, "new"), Data: callBegan(function, jid, user, arguments)})
	return func(result fn.Result) {
		if !strings.HasPrefix(name, "runner.manage.") && !strings.HasPrefix(name, "wheel.") {
			result.Value = "The return is left out, since it may hold pillar or the output of jobs."
		} else if packed, err := data.Pack(result.Value); err != nil || len(packed) > maxCallReturn {
			result.Value = fmt.Sprintf("The return is left out, since it is larger than %d KiB.", maxCallReturn>>10)
		}
		b.Fire(Event{Tag: callTag(name, jid, "ret"), Data: callEnded(callBegan(function, jid, user, arguments), result)})
	}
}
