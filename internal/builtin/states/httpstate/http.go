// Package httpstate holds the states that check the reply to an HTTP request.
package httpstate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/brine-fleet/brine/internal/builtin/modules/httpmod"
	"github.com/brine-fleet/brine/internal/engine/fetch"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/state"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/regex"
)

// Register adds the states to r.
func Register(r *state.Registry) {
	state.Add(r, "http.query", "Send an HTTP request, and check the reply.", query)
	state.Add(r, "http.wait_for_successful_query", "Repeat an HTTP request until the reply passes a check.", waitForQuery)
}

type checkArgs struct {
	Name       string        `arg:"name,required" doc:"an http or https URL"`
	Match      *string       `arg:"match" doc:"what the body must hold"`
	MatchType  string        `arg:"match_type" default:"string" doc:"string or pcre"`
	Status     data.Value    `arg:"status" doc:"the status that the reply must have"`
	StatusType string        `arg:"status_type" default:"string" doc:"string, pcre or list"`
	Interval   time.Duration `arg:"request_interval" default:"0.25" doc:"seconds between requests, while waiting"`
	TestURL    string        `arg:"test_url" doc:"where test mode sends the request; without it, none is sent"`
	Request    *data.Map     `arg:"**kwargs" doc:"arguments of the function http.query"`
}

type queryArgs struct {
	checkArgs
	WaitFor time.Duration `arg:"wait_for" doc:"seconds to keep trying while the request gives an error"`
}

func query(_ context.Context, env fn.Env, a queryArgs) (state.Plan, error) {
	return a.plan(env, a.WaitFor, func(v verdict) bool { return v.answered })
}

type waitArgs struct {
	checkArgs
	WaitFor time.Duration `arg:"wait_for" default:"300" doc:"seconds to keep trying"`
}

func waitForQuery(_ context.Context, env fn.Env, a waitArgs) (state.Plan, error) {
	return a.plan(env, a.WaitFor, func(v verdict) bool { return v.passed })
}

// plan leaves the request to Apply, since a request may change what it is sent to.
func (a checkArgs) plan(env fn.Env, limit time.Duration, final func(verdict) bool) (state.Plan, error) {
	if _, err := a.judge(nil); err != nil {
		return state.Plan{}, err
	}
	plan := state.Plan{Comment: "The request would have been sent (TEST MODE)"}
	plan.Apply = func(ctx context.Context, r *state.Result) error {
		var v verdict
		err := httpmod.Poll(ctx, limit, a.Interval, func() (_ bool, err error) {
			v, err = a.send(ctx, env, a.Name)
			return final(v), err
		})
		if r.Comment = v.comment; err == nil && !v.passed {
			return errors.New(v.comment)
		}
		return err
	}
	if a.TestURL != "" {
		plan.Preview = func(ctx context.Context) (state.Plan, error) {
			v, err := a.send(ctx, env, a.TestURL)
			return state.Plan{Comment: fmt.Sprintf("%s (TEST MODE, TEST URL WAS: %s)", v.comment, fetch.Redact(a.TestURL)), Apply: plan.Apply}, err
		}
	}
	return plan, nil
}

type verdict struct {
	answered, passed bool
	comment          string
}

func (a checkArgs) send(ctx context.Context, env fn.Env, url string) (verdict, error) {
	options := a.Request.Copy()
	options.Update(data.MapOf("text", true, "status", true))
	result, err := env.Functions().Call(ctx, env, "http.query", fn.Args{Positional: []data.Value{url}, Keyword: options})
	if err != nil {
		return verdict{}, err
	}
	reply, _ := result.Value.(*data.Map)
	return a.judge(reply)
}

// judge fails only for a check that makes no sense.
func (a checkArgs) judge(reply *data.Map) (verdict, error) {
	if a.Match == nil && a.Status == nil {
		return verdict{}, errors.New("Either match text (match) or a status code (status) is required.")
	}
	v := verdict{answered: !reply.Has("error"), passed: true}
	var sentences []string
	for _, check := range []func(*data.Map) (string, bool, error){a.checkBody, a.checkStatus} {
		subject, found, err := check(reply)
		switch {
		case err != nil:
			return verdict{}, err
		case subject == "":
		case found:
			sentences = append(sentences, subject+" was found.")
		default:
			sentences, v.passed = append(sentences, subject+" was not found."), false
		}
	}
	if !v.passed && !v.answered {
		sentences = append(sentences, data.Str(reply.Value("error")))
	}
	v.comment = strings.Join(sentences, " ")
	return v, nil
}

func (a checkArgs) checkBody(reply *data.Map) (subject string, found bool, err error) {
	body, _ := reply.Value("text").(string)
	if raw, ok := reply.Value("text").([]byte); ok {
		body = string(raw)
	}
	switch {
	case a.Match == nil:
		return "", false, nil
	case a.MatchType == "string":
		return `Match text "` + *a.Match + `"`, strings.Contains(body, *a.Match), nil
	case a.MatchType == "pcre":
		found, err = search(*a.Match, body)
		return `Match pattern "` + *a.Match + `"`, found, err
	}
	return "", false, fmt.Errorf("match_type %q: want string or pcre", a.MatchType)
}

func (a checkArgs) checkStatus(reply *data.Map) (subject string, found bool, err error) {
	got, want := data.Str(reply.Value("status")), data.Str(a.Status)
	choices, isList := data.Items(a.Status)
	switch {
	case a.Status == nil:
		return "", false, nil
	case isList:
		if slices.ContainsFunc(choices, func(choice data.Value) bool { return data.Str(choice) == got }) {
			return "Status " + got, true, nil
		}
		return "Status " + want, false, nil
	case a.StatusType == "string" || a.StatusType == "list":
		return "Status " + want, got == want, nil
	case a.StatusType == "pcre":
		found, err = search(want, got)
		return `Status pattern "` + want + `"`, found, err
	}
	return "", false, fmt.Errorf("status_type %q: want string, pcre or list", a.StatusType)
}

func search(pattern, text string) (bool, error) {
	re, err := regex.Compile(pattern, 0)
	if err != nil {
		return false, err
	}
	match, err := re.Search(text)
	return match != nil, err
}
