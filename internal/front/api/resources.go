package api

import (
	"cmp"
	"net/http"

	"github.com/brine-fleet/brine/internal/lang/data"
)

func showMinions(r *request) error {
	if err := r.runOwn(data.MapOf("client", "local", "tgt", cmp.Or(r.PathValue("id"), "*"), "fun", "grains.items")); err != nil {
		return err
	}
	return r.sendReturn(r.completed...)
}

func startJobs(r *request) error {
	items, err := r.objects()
	if err != nil {
		return err
	}
	for _, item := range items {
		item.Set("client", "local_async")
	}
	if err := r.runOwn(items...); err != nil {
		return err
	}
	links := &data.List{}
	for _, started := range r.completed {
		if jid, ok := data.Step(started, "jid"); ok {
			links.Items = append(links.Items, data.MapOf("href", r.server.cfg.RootPrefix+"/jobs/"+data.Str(jid)))
		}
	}
	return r.send(http.StatusAccepted, r.envelope("return", data.ListOf(r.completed...), "_links", data.MapOf("jobs", links)))
}

// callOwn returns the value of a runner or a wheel function, which is called as the request's caller.
func (r *request) callOwn(client, function string, keyword *data.Map) (data.Value, error) {
	run, err := r.command(data.MapOf("client", client, "fun", function, "kwarg", keyword, "full_return", true))
	if err != nil {
		return nil, err
	}
	items, err := run(r.caller)
	if err != nil {
		return nil, err
	}
	value, _ := data.Lookup(items[0], "data:return", ":")
	if problem, failed := value.(string); failed { // These functions all return maps.
		return nil, fail(http.StatusUnprocessableEntity, "%s", problem)
	}
	return value, nil
}

// listJobs takes the arguments of jobs.list_jobs in its query.
func listJobs(r *request) error {
	filters, err := parseForm(r.URL.RawQuery)
	if err != nil {
		return err
	}
	filters.Delete("_") // Scripts add it to get past caches.
	filters.Delete("token")
	jobs, err := r.callOwn("runner", "jobs.list_jobs", filters)
	if err != nil {
		return err
	}
	return r.sendReturn(jobs)
}

func showJob(r *request) error {
	info, err := r.callOwn("runner", "jobs.list_job", data.MapOf("jid", r.PathValue("jid")))
	if err != nil {
		return err
	}
	found, _ := data.Step(info, "Result")
	results, _ := found.(*data.Map)
	returns := data.NewMap(results.Len())
	for id, result := range results.All() {
		value, _ := data.Step(result, "return")
		returns.Set(id, value)
	}
	return r.send(http.StatusOK, r.envelope("info", data.ListOf(info), "return", data.ListOf(returns)))
}
