package api

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/fleet/master/rollout"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/spelling"
)

// Salt's defaults for local_batch and local_subset.
const (
	defaultBatch  = "10%"
	defaultSubset = 3
)

// stateOptions are not passed over as other unknown fields are: a run without one would do what was not meant.
const stateOptions = "test mock pillar pillarenv saltenv exclude"

// idleFields are those of Salt's clients that would change nothing here.
const idleFields = "gather_job_timeout show_timeout show_jid verbose progress cli expect_minions listen http_response"

type jobFields struct {
	rollout.Options
	Fun        []string      `arg:"fun,required"`
	Arg        data.Value    `arg:"arg"`
	Kwarg      data.Value    `arg:"kwarg"`
	FullReturn bool          `arg:"full_return"`
	Deadline   time.Duration `arg:"deadline"`
}

// A job is a command of one of the local clients.
type job struct {
	*request
	jobFields
	client string
	order  *wire.JobRequest
}

func (r *request) jobCommand(client string, fields *data.Map) (command, error) {
	if old := take(fields, "sub"); old != nil && !fields.Has("subset") {
		fields.Set("subset", old)
	}
	if data.Equal(fields.Value("expr_form"), fields.Value("tgt_type")) { // Some clients send both, to suit any Salt.
		fields.Delete("expr_form")
	}
	known, err := r.knownFields(fields, r.server.jobFieldNames)
	j := &job{request: r, client: client}
	if err == nil {
		j.jobFields, err = fn.Bind[jobFields](fn.Args{Keyword: known})
	}
	if err != nil {
		return nil, err
	}
	if !utf8.ValidString(j.TgtType + " " + j.Delimiter) {
		return nil, errors.New("tgt_type and delimiter must be UTF-8 text")
	}
	if client == "local_batch" && j.Batch == nil {
		j.Batch = new(defaultBatch)
	} else if client == "local_subset" && j.Subset == nil {
		j.Subset = new(defaultSubset)
	}
	if j.order, err = j.Options.Request(); err != nil {
		return nil, err
	}
	j.order.Async = client == "local_async"
	j.order.Calls, err = j.calls()
	return j.run, err
}

// knownFields passes over a field that it does not know, as Salt does, but says so.
// A slip for one that it knows is refused, since that may be a safeguard.
func (r *request) knownFields(fields *data.Map, names []string) (*data.Map, error) {
	known := data.NewMap(fields.Len())
	for key, value := range fields.All() {
		switch name := data.Str(key); {
		case value == nil:
		case slices.Contains(names, name):
			known.Set(name, value)
		case slices.Contains(strings.Fields(idleFields), name):
		case slices.Contains(strings.Fields(stateOptions), name):
			return nil, fmt.Errorf("%q is no field of a command; to pass it to the function, put it in kwarg", name)
		default:
			if meant := spelling.Within(name, names, min(2, 1+len(name)/5)); meant != "" {
				return nil, fmt.Errorf("unknown field %q; did you mean %q?", name, meant)
			}
			r.notify("", fmt.Sprintf("the field %q is ignored", wire.Clip(name, wire.MaxName)))
		}
	}
	return known, nil
}

// calls returns the job's calls. For several functions, arg holds a list for each.
func (j *job) calls() (calls []*wire.Call, _ error) {
	lists := []data.Value{j.Arg}
	if len(j.Fun) > 1 {
		lists, _ = data.Items(j.Arg)
		if j.Arg == nil {
			lists = make([]data.Value, len(j.Fun))
		}
		if len(lists) != len(j.Fun) || data.Truthy(j.Kwarg) {
			return nil, errors.New("with several functions, arg must hold a list for each, and there can be no kwarg")
		}
	} else if len(j.Fun) == 0 {
		return nil, errors.New("fun: the list is empty")
	}
	for i, function := range j.Fun {
		if function == "" || slices.Contains(j.Fun[:i], function) {
			return nil, fmt.Errorf("fun: %q is empty, or is named twice", function)
		}
		args, err := j.arguments(lists[i], j.Kwarg)
		if err != nil {
			return nil, err
		}
		call, err := wire.NewCall(function, args)
		if err != nil {
			return nil, err
		}
		calls = append(calls, call)
	}
	return calls, nil
}

func (j *job) run(c caller) ([]data.Value, error) {
	ctx, stopWaiting := context.WithCancel(c.ctx)
	defer stopWaiting()
	stream, err := j.server.control.Run(ctx, j.order)
	if err != nil {
		return nil, err
	}
	first, err := stream.Recv()
	if status.Code(err) == codes.Unavailable || status.Code(err) == codes.Canceled {
		j.notify("", "job history shows whether the job was sent")
	}
	if err != nil {
		return nil, err
	}
	jid, selection := first.GetJid(), first.GetSelection()
	j.notify("", slices.Concat(selection.GetNotices(), first.GetNotices())...)
	switch {
	case jid == "":
		return []data.Value{&data.Map{}}, nil
	case j.order.GetAsync():
		return []data.Value{data.MapOf("jid", jid, "minions", data.ListOf(selection.GetMatch()...))}, nil
	case j.Deadline > 0:
		defer time.AfterFunc(j.Deadline, stopWaiting).Stop()
	}
	return j.items(jid, gather(first, stream)), nil
}

// gather returns one outcome for each minion of a job, however the stream ends.
func gather(first *wire.JobUpdate, stream wire.Control_RunClient) (outcomes []*wire.Outcome) {
	selection := first.GetSelection()
	awaited := make(map[string]bool, len(selection.GetMatch())) // true for those that have been sent the job
	for _, id := range slices.Concat(selection.GetMatch(), selection.GetNoSuch()) {
		awaited[id] = !first.GetRollout()
	}
	update, err := stream.Recv()
	for ; err == nil; update, err = stream.Recv() {
		for _, outcome := range update.GetOutcomes() {
			if awaited[outcome.GetId()] = true; outcome.GetKind().Final() {
				delete(awaited, outcome.GetId())
				outcomes = append(outcomes, outcome)
			}
		}
	}
	masterStopped := errors.Is(err, io.EOF) || status.Code(err) == codes.Unavailable
	for _, id := range slices.Sorted(maps.Keys(awaited)) {
		outcome := &wire.Outcome{Id: id, Kind: wire.Outcome_RUNNING}
		if !awaited[id] {
			outcome.Kind = wire.Outcome_WAITING
		} else if masterStopped && !first.GetRollout() {
			outcome.Kind, outcome.Reason = wire.Outcome_LOST, "The master stopped while the job was out."
		}
		outcomes = append(outcomes, outcome)
	}
	return outcomes
}

// items returns one map of all the minions or, for local_batch, a map for each in the order that they ended.
func (j *job) items(jid string, outcomes []*wire.Outcome) (items []data.Value) {
	together, shared := data.NewMap(len(outcomes)), &data.Interner{}
	for _, outcome := range outcomes {
		id := outcome.GetId()
		j.notify(id+": ", outcome.GetResult().GetNotices()...)
		switch {
		case outcome.GetKind() == wire.Outcome_LEFT:
			j.notify(id, " no longer matches, because its grains have just changed; it ran nothing")
		case j.client == "local_batch":
			items = append(items, data.MapOf(id, j.shown(jid, outcome, shared)))
		default:
			together.Set(id, j.shown(jid, outcome, shared))
		}
	}
	if items == nil {
		return []data.Value{together.Sorted()}
	}
	return items
}

// wantsFalse reports whether an absent minion is to be false. Some builds of Salt give that, and
// others words. SaltGUI knows only false, and would take the words for a result.
func (r *request) wantsFalse() bool {
	if chosen := r.server.cfg.AbsentAsFalse; chosen != nil {
		return *chosen
	}
	return r.Header.Get("Origin") != ""
}

func (j *job) shown(jid string, outcome *wire.Outcome, shared *data.Interner) data.Value {
	if kind := outcome.GetKind(); (kind == wire.Outcome_NOT_CONNECTED || kind == wire.Outcome_LOST) && j.wantsFalse() {
		j.notify(outcome.GetId()+": ", kind.Label())
		return false
	}
	result := outcome.ShownSharing(jid, shared)
	if !j.FullReturn {
		return result.Value
	}
	full := data.MapOf("ret", result.Value, "retcode", result.Retcode, "jid", jid)
	if outcome.GetKind() != wire.Outcome_RETURNED {
		full.Update(data.MapOf("out", "no_return", "outcome", outcome.GetKind().Label()))
	} else if result.Outputter != "" {
		full.Set("out", result.Outputter)
	}
	return full
}
