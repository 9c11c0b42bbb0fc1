// Package httpmod is Salt's http module.
package httpmod

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"

	"github.com/brine-fleet/brine/internal/engine/fetch"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// maxBody leaves room in a return for the body, its text and what it decodes to.
const maxBody = 16 << 20

// statusTimeout is the status by which Salt reports that time ran out.
const statusTimeout = 599

// Register adds the module's functions to r.
func Register(r *fn.Registry) {
	fn.Add(r, "http.query", "Send an HTTP request. Return a map with its body, or with an error.", query)
	fn.Add(r, "http.wait_for_successful_query", "Repeat an HTTP request until it gives no error. Return what http.query does.", waitForQuery)
}

type queryArgs struct {
	requestArgs
	replyArgs
	Test    bool       `arg:"test,keyword" doc:"send nothing, unless there is a test_url"`
	TestURL string     `arg:"test_url,keyword" doc:"with test, the URL to use instead"`
	Backend data.Value `arg:"backend,keyword" doc:"ignored: there is one client"`
	Hide    data.Value `arg:"hide_fields,keyword" doc:"ignored: no field is ever logged"`
	Stray   *data.Map  `arg:"**kwargs" doc:"ignored, with a warning; Salt's for cookies, rendering, forms and output files are refused"`
}

func (a queryArgs) checkStray(env fn.Env) error {
	for name, value := range a.Stray.All() {
		switch name {
		case "auth", "cookies", "persist_session", "data_render", "header_file", "header_render", "formdata",
			"text_out", "headers_out", "decode_out", "stream", "handle":
			if data.Truthy(value) {
				return fmt.Errorf("unknown argument %q: Salt acts on it, and Brine does not", name)
			}
		default:
			env.Notify(fmt.Sprintf("http.query: ignored the unknown argument %v", name))
		}
	}
	return nil
}

// query gives a failure of the exchange as its value, as Salt does, so that a template can go on.
func query(ctx context.Context, env fn.Env, a queryArgs) (data.Value, error) {
	if err := a.checkStray(env); err != nil {
		return nil, err
	}
	result := &data.Map{}
	if a.Test {
		if a.TestURL == "" {
			return result, nil
		}
		a.URL = a.TestURL
		result.Set("test", true)
	}
	options, err := a.options(env.Opts())
	if err != nil {
		return nil, err
	}
	request, err := a.request()
	if err != nil {
		return nil, err
	}

	response, err := fetch.Do(ctx, options, request)
	if err != nil {
		return a.failure(result, err), ctx.Err()
	}
	defer response.Body.Close()
	if code := response.StatusCode; a.RaiseError && code/100 != 2 {
		result.Set("status", code)
		result.Set("error", fmt.Sprintf("HTTP %d:%s", code, response.Status[3:]))
		return result, nil
	}
	body, err := io.ReadAll(response.Body)
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		err = fmt.Errorf("the body is larger than %d bytes; cp.get_url streams to a file", options.MaxBody)
	}
	if err != nil {
		return a.failure(result, err), ctx.Err()
	}
	return result, a.describe(result, response, body)
}

func (a queryArgs) failure(result *data.Map, cause error) *data.Map {
	message := cause.Error()
	if timeout, ok := errors.AsType[net.Error](cause); ok && timeout.Timeout() {
		result.Set("status", statusTimeout)
		message = fmt.Sprintf("HTTP %d: Timeout during request", statusTimeout)
	} else if a.Status {
		result.Set("status", 0)
	}
	result.Set("error", message)
	return result
}
