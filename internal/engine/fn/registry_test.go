package fn

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/brine-fleet/brine/internal/lang/data"
)

type waitArgs struct {
	Timeout time.Duration `arg:"timeout,keyword" default:"5" doc:"seconds to wait"`
}

type fixedArgs struct {
	Name  string `arg:"name,required" doc:"what to find"`
	Kind  string `arg:"tgt_type" alias:"expr_form" default:":" doc:"how to match"`
	Exact bool   `arg:"exact" doc:"match case"`
	waitArgs
}

type openArgs struct {
	First  data.Value `arg:"first" default:"[1]" doc:"any value"`
	Rest   []string   `arg:"*args" doc:"more"`
	Limit  *int       `arg:"limit" doc:"at most"`
	Others *data.Map  `arg:"**kwargs" doc:"the others"`
}

func testRegistry() *Registry {
	r := &Registry{}
	Add(r, "demo.fixed", "Find a thing.", func(_ context.Context, _ Env, a fixedArgs) (data.Value, error) {
		return fmt.Sprintf("%s %s %v %v", a.Name, a.Kind, a.Exact, a.Timeout), nil
	})
	Add(r, "demo.open", "Take anything.", func(_ context.Context, _ Env, a openArgs) (data.Value, error) {
		return fmt.Sprintf("%s %q %v %s", data.Repr(a.First), a.Rest, a.Limit != nil, data.Repr(a.Others)), nil
	})
	Add(r, "demo.fail", "Fail.", func(context.Context, Env, struct{}) (data.Value, error) {
		return Result{Value: "output", Retcode: 3}, nil
	})
	Add(r, "demo.crash", "Panic.", func(context.Context, Env, struct{}) (data.Value, error) { panic("oops") })
	return r
}

func callLine(t *testing.T, line string) (Result, error) {
	words := strings.Fields(line)
	return testRegistry().Call(t.Context(), nil, words[0], ParseWords(words[1:], nil))
}

func TestArgumentsAreBound(t *testing.T) {
	for line, want := range map[string]string{
		"demo.fixed a":                             "a : false 5s",
		"demo.fixed 1 glob yes timeout=0.5":        "1 glob true 500ms",
		"demo.fixed expr_form=grain name=a":        "a grain false 5s",
		"demo.fixed a None timeout=None":           "a : false 5s",
		"demo.open":                                "[1] [] false {}",
		"demo.open None limit=None":                "None [] false {}",
		"demo.open a b 3 limit=0 other=[1] args=x": `'a' ["b" "3"] true {'other': [1], 'args': 'x'}`,
	} {
		if got, err := callLine(t, line); err != nil || got.Value != want {
			t.Errorf("%s: got %v, %v; want %s", line, got.Value, err, want)
		}
	}
}

func TestBadArgumentsAreNamedButNotQuoted(t *testing.T) {
	for line, want := range map[string]string{
		"demo.fixed":                          `missing required argument "name"`,
		"demo.fixed None":                     `argument "name": got None, want a value`,
		"demo.fixed a b true 5":               "it takes 3 by position, and got 4",
		"demo.fixed a name=b":                 `argument "name" is given twice`,
		"demo.fixed a tgt_type=b expr_form=c": `argument "tgt_type" is given twice`,
		"demo.fixed a timeot=1":               `unknown argument "timeot"; did you mean "timeout"?`,
		"demo.fixed a password=hunter2":       `unknown argument "password"`,
		"demo.fixed a timeout=hunter2":        `argument "timeout": got str, want a number of seconds`,
	} {
		_, err := callLine(t, line)
		bad, ok := errors.AsType[*ArgumentError](err)
		if !ok || bad.Error() != "Passed invalid arguments to demo.fixed: "+want || !strings.HasPrefix(bad.Hint(), "Find a thing.") {
			t.Errorf("%s: got %v, want %s", line, err, want)
		}
	}
}

func TestARequiredMapOrListIsNeverNil(t *testing.T) {
	type args struct {
		Map  *data.Map  `arg:"map,required"`
		List *data.List `arg:"list,required"`
		Text *string    `arg:"text,required"`
	}
	for line, refused := range map[string]bool{"None [] a": true, "{} None a": true, "{} [] None": false} {
		if _, err := Bind[args](ParseWords(strings.Fields(line), nil)); (err != nil) != refused {
			t.Errorf("%s: got %v", line, err)
		}
	}
}

func TestCallReportsFailures(t *testing.T) {
	if got, err := callLine(t, "demo.fail"); err != nil || got.Value != "output" || got.Retcode != 3 {
		t.Errorf("got %+v, %v", got, err)
	}
	for name, want := range map[string]string{
		"demo.crash": "demo.crash crashed: oops",
		"demo.opne":  "'demo.opne' is not available. Did you mean 'demo.open'?",
		"no.such":    "'no.such' is not available.",
	} {
		if _, err := callLine(t, name); err == nil || err.Error() != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestDocListsEveryArgument(t *testing.T) {
	for name, want := range map[string]string{
		"demo.fail": "Fail.",
		"demo.fixed": `Find a thing.

    name (required): what to find
    tgt_type=':': how to match
    exact=False: match case
    timeout=5: seconds to wait`,
		"demo.open": `Take anything.

    first=[1]: any value
    limit=None: at most
    *args: more
    **kwargs: the others`,
	} {
		if f, _ := testRegistry().Find(name); f.Doc() != want {
			t.Errorf("got\n%s\nwant\n%s", f.Doc(), want)
		}
	}
}

func TestKeepRemovesTheRest(t *testing.T) {
	r := testRegistry()
	r.Keep(func(name string) bool { return strings.HasPrefix(name, "demo.f") })
	if got := r.Names(); !slices.Equal(got, []string{"demo.fail", "demo.fixed"}) {
		t.Errorf("got %v", got)
	}
}

func TestANameIsRegisteredOnce(t *testing.T) {
	defer func() {
		if recover() == nil {
			t.Error("the second registration was accepted")
		}
	}()
	Add(testRegistry(), "demo.fail", "", func(context.Context, Env, struct{}) (data.Value, error) { return nil, nil })
}
