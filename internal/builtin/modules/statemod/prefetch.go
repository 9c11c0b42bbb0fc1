package statemod

import (
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/brine-fleet/brine/internal/engine/files"
	"github.com/brine-fleet/brine/internal/engine/sls"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// maxPrefetching is how many questions one run has out to its master.
const maxPrefetching = 16

// prefetch asks about the sources of many states at once, so that they do not each wait for a round trip.
// What fails here is asked again, and reported, by the state.
func (s *scope) prefetch(ctx context.Context, chunks []*sls.Chunk) {
	if s.opts.Value("file_client") == "local" {
		return
	}
	var asking errgroup.Group
	asking.SetLimit(maxPrefetching)
	asked := map[[2]string]bool{}
	for _, c := range chunks {
		source, _ := c.Low.Value("source").(string)
		env, path, ok := files.ParseURL(source, c.Saltenv)
		if !ok || c.Module != "file" || c.Function != "managed" || c.Low.Has("saltenv") || asked[[2]string{env, path}] {
			continue
		}
		asked[[2]string{env, path}] = true
		asking.Go(func() error {
			if data.Truthy(c.Low.Value("template")) {
				_, _ = s.files.ReadFile(ctx, env, path)
			} else {
				_, _ = s.files.Stat(ctx, env, path)
			}
			return nil
		})
	}
	_ = asking.Wait()
}
