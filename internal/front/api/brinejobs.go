package api

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/fleet/master/rollout"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/front/output"
	"github.com/brine-fleet/brine/internal/lang/data"
)

const maxJobsPage = 1000

type confirmedJob struct {
	rollout.Options
	Function  string   `arg:"fun,required"`
	Words     []string `arg:"words"` // as on the command line
	Confirmed []string `arg:"confirmed,required"`
}

func (c confirmedJob) request() (*wire.JobRequest, error) {
	if c.MaxFailures != "" && c.Batch == nil && c.WaitForOffline == 0 {
		return nil, errors.New("max_failures can stop only a job that runs in batches; give a batch")
	}
	job, err := c.Request()
	if err != nil {
		return nil, err
	}
	call, err := wire.NewCall(c.Function, fn.ParseWords(c.Words, nil))
	job.Calls, job.Follow, job.Confirmed = []*wire.Call{call}, true, &wire.Confirmed{}
	for _, id := range c.Confirmed {
		job.Confirmed.Ids = append(job.Confirmed.Ids, wire.Text(id))
	}
	return job, err
}

func (s *Server) runAndStream(r *request) error {
	body, err := bindBody[confirmedJob](r)
	client := "local"
	if body.Batch != nil {
		client = "local_batch"
	}
	if err = cmp.Or(err, s.checkClient(client)); err != nil {
		return err
	}
	job, err := body.request()
	if err != nil {
		return mistake("%v", err)
	}
	return s.streamJob(r, job)
}

func (s *Server) attachToJob(r *request) error {
	return s.streamJob(r, &wire.JobRequest{Attach: wire.Text(r.PathValue("jid"))})
}

func (s *Server) streamJob(r *request, job *wire.JobRequest) error {
	stream, err := s.control.Run(r.ctx, job)
	if err != nil {
		return err
	}
	groups, first := resultGroups{}, true
	return relay(r, stream, func(update *wire.JobUpdate) *data.Map {
		if first {
			if first = false; job.GetAttach() == "" {
				update.Target, update.Calls, update.User = job.GetTarget(), job.GetCalls(), r.user
			}
			shown := showSelection(update.GetSelection())
			function, arguments := wire.DescribeCalls(update.GetCalls())
			shown.Update(data.MapOf("jid", update.GetJid(), "fun", function, "arg", arguments, "user", update.GetUser(), "rollout", update.GetRollout(),
				"tgt", update.GetTarget().GetExpr(), "tgt_type", cmp.Or(update.GetTarget().GetType(), "glob")))
			return shown
		}
		outcomes, pieces := &data.List{}, &data.List{}
		for _, outcome := range update.GetOutcomes() {
			outcomes.Items = append(outcomes.Items, groups.show(outcome))
		}
		for _, piece := range update.GetOutput() {
			pieces.Items = append(pieces.Items, data.MapOf("id", piece.GetId(), "offset", int(piece.GetOffset()), "text", wire.Text(string(piece.GetText()))))
		}
		return data.MapOf("outcomes", outcomes, "output", pieces)
	})
}

// resultGroups numbers the different results of a job, by the rule of --out=summary.
type resultGroups map[[sha256.Size]byte]int

// show describes an outcome. Only the first of a group has the result.
func (g resultGroups) show(outcome *wire.Outcome) *data.Map {
	shown := data.MapOf("id", outcome.GetId(), "outcome", outcome.GetKind().Label())
	if !outcome.GetKind().Final() {
		return shown
	}
	details := data.MapOf("reason", outcome.GetReason())
	if outcome.GetKind() == wire.Outcome_RETURNED {
		result := outcome.GetResult().Decode()
		shown.Set("retcode", result.Retcode)
		details = data.MapOf("return", result.Value, "notices", data.ListOf(outcome.GetResult().GetNotices()...))
	}
	_, key, err := output.Likeness(details, outcome.Failed())
	if err != nil { // It is too deep to compare, so it stands alone.
		key = []byte(outcome.GetId())
	}
	sum := sha256.Sum256(fmt.Append(key, outcome.GetKind(), shown.Value("retcode")))
	if g[sum] == 0 {
		g[sum] = len(g) + 1
		shown.Update(details)
	}
	shown.Set("group", g[sum])
	return shown
}

func (s *Server) listLatestJobs(r *request) error {
	count, err := strconv.Atoi(cmp.Or(r.query("count"), "100"))
	if err != nil || count < 1 || count > maxJobsPage {
		return mistake("count: want a number from 1 to %d", maxJobsPage)
	}
	filters := data.MapOf("count", count+1) // The extra one shows whether there are more.
	for name, argument := range map[string]string{"fun": "search_function", "user": "search_user", "minion": "search_minion", "before": "before"} {
		if value := r.query(name); value != "" {
			filters.Set(argument, value)
		}
	}
	result, err := r.callOwn("runner", "jobs.list_jobs", filters)
	if err != nil {
		return err
	}
	found, _ := result.(*data.Map)
	var jobs []data.Value
	for jid, value := range found.All() {
		job, _ := value.(*data.Map)
		jobs = append(jobs, data.MapOf("jid", jid, "fun", job.Value("Function"), "arg", job.Value("Arguments"),
			"tgt", job.Value("Target"), "tgt_type", job.Value("Target-type"), "user", job.Value("User")))
	}
	slices.Reverse(jobs)
	return r.send(http.StatusOK, data.MapOf("jobs", &data.List{Items: jobs[:min(count, len(jobs))]}, "more", len(jobs) > count))
}

func (s *Server) cancelRollout(r *request) error {
	result, err := r.callOwn("runner", "jobs.cancel", data.MapOf("jid", r.PathValue("jid")))
	if err != nil {
		return err
	}
	return r.send(http.StatusOK, result)
}
