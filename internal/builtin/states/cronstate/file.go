package cronstate

import (
	"context"

	"github.com/brine-fleet/brine/internal/builtin/filesource"
	"github.com/brine-fleet/brine/internal/builtin/modules/cron"
	"github.com/brine-fleet/brine/internal/builtin/textfile"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/state"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/textedit"
)

type fileArgs struct {
	Source   string `arg:"name,required" doc:"the URL of the crontab"`
	Hash     string `arg:"source_hash" doc:"the hash that a source from the web must have, or the URL of a file of hashes"`
	HashName string `arg:"source_hash_name" doc:"the entry to look for in that file"`
	userArg
	Template string    `arg:"template" doc:"the engine that renders the source"`
	Context  *data.Map `arg:"context" doc:"variables that override defaults"`
	Replace  bool      `arg:"replace" default:"true" doc:"if False, leave a crontab that has anything in it"`
	Defaults *data.Map `arg:"defaults" doc:"variables for the template"`
	Extra    *data.Map `arg:"**kwargs" doc:"more variables for the template"`
}

func wholeFile(ctx context.Context, env fn.Env, a fileArgs) (state.Plan, error) {
	old, err := cron.Peek(ctx, a.User)
	if err != nil && !cron.IsUnavailable(err) {
		return state.Plan{}, err
	}
	if !a.Replace && old != "" {
		return state.Plan{Comment: "User " + a.User + " already has a crontab. No changes made"}, nil
	}
	variables := data.MapOf("source", a.Source, "user", a.User)
	variables.Update(a.Extra)
	text, err := filesource.Source{URL: a.Source, Hash: a.Hash, HashName: a.HashName}.Render(ctx, env,
		filesource.Template{Engine: a.Template, Extra: variables, Defaults: a.Defaults, Context: a.Context})
	subject := "Crontab for user " + a.User
	if err != nil || cron.Same(old, text) {
		return state.Plan{Comment: subject + " is in the correct state"}, err
	}
	diff := textedit.Diff(old, text)
	return state.Plan{
		Comment: "The following values are set to be changed:\ndiff: " + diff, Done: subject + " was updated",
		Apply: textfile.Commit(data.MapOf("diff", diff), func(ctx context.Context) error { return cron.Write(ctx, a.User, text) }),
	}, nil
}
