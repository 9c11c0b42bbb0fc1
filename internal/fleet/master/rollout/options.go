package rollout

import (
	"errors"
	"time"

	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/target"
)

// Options are a job's target and safeguards, as an orchestration or a reaction gives them.
type Options struct {
	Tgt       data.Value    `arg:"tgt,required" doc:"the minions to run it on"`
	TgtType   string        `arg:"tgt_type" alias:"expr_form" default:"glob" doc:"the kind of target"`
	Delimiter string        `arg:"delimiter" doc:"between the keys of a grain or pillar target"`
	Timeout   time.Duration `arg:"timeout" doc:"seconds that a connected minion has to acknowledge; the job itself may take longer"`
	Strict    bool          `arg:"strict" doc:"send nothing if it is unknown whether some minion matches"`
	Expect    string        `arg:"expect" doc:"send nothing unless the target selects this many, such as 5 or 5-9"`
	Subset    *int          `arg:"subset" doc:"run on this many of the minions, picked at random"`

	Batch          *string       `arg:"batch" doc:"run on this many at a time, such as 5 or 10%; or in stages, such as 1,10%,100%"`
	BatchWait      time.Duration `arg:"batch_wait" doc:"seconds after each return before the next minion starts"`
	Failhard       *bool         `arg:"failhard" doc:"start no more batches after a failure"`
	MaxFailures    string        `arg:"max_failures" doc:"start no more batches after this many failures, such as 3 or 5%"`
	WaitForOffline time.Duration `arg:"wait_for_offline" doc:"seconds to hold the job for minions that are not connected"`
}

// Request checks the options, and returns a request that lacks only its calls.
func (o Options) Request() (*wire.JobRequest, error) {
	spec, err := target.SpecOf(o.Tgt, o.TgtType, o.Delimiter)
	if err != nil {
		return nil, err
	}
	spec.Expr = wire.Text(spec.Expr)
	request := &wire.JobRequest{
		Target: wire.NewTarget(spec), TimeoutMs: o.Timeout.Milliseconds(), Strict: o.Strict, Expect: o.Expect,
		BatchWaitMs: o.BatchWait.Milliseconds(), MaxFailures: o.MaxFailures, WaitForOfflineMs: o.WaitForOffline.Milliseconds(),
	}
	// A template's empty variable must not take a safeguard away.
	if o.Batch != nil {
		if request.Batch = *o.Batch; request.GetBatch() == "" {
			return nil, errors.New("batch: the value is empty")
		}
	}
	if o.Subset != nil {
		if request.Subset = int64(*o.Subset); *o.Subset < 1 {
			return nil, errors.New("subset: want a number from 1")
		}
	}
	if o.MaxFailures == "" && o.Failhard != nil && *o.Failhard {
		request.MaxFailures = "1"
	}
	_, err = Parse(request)
	return request, err
}
