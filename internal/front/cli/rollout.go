//go:build linux

package cli

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/brine-fleet/brine/internal/fleet/master/rollout"
	"github.com/brine-fleet/brine/internal/fleet/wire"
)

// rolloutFlags pace a job, and guard its size.
type rolloutFlags struct {
	batch, safeSize, maxFailures, expect, retry string
	wait, waitForOffline                        secondsFlag
	safeLimit, subset                           uint32
	failhard, retryLost                         bool
}

func (f *rolloutFlags) add(flags *pflag.FlagSet) {
	flags.StringVarP(&f.batch, "batch", "b", "", "run on this `many` minions at a time, such as 5 or 10%; or in stages, such as 1,10%,100%")
	flags.StringVar(&f.batch, "batch-size", "", "the same as --batch")
	flags.Var(&f.wait, "batch-wait", "wait this long after each return before the next minion starts")
	flags.Uint32Var(&f.safeLimit, "batch-safe-limit", 0, "run in batches if the target selects this `many` minions or more")
	flags.StringVar(&f.safeSize, "batch-safe-size", "", "the `size` of those batches (default 8)")
	flags.StringVar(&f.maxFailures, "max-failures", "", "start on no more minions after this `many` failures, such as 3 or 5%")
	flags.BoolVar(&f.failhard, "failhard", false, "the same as --max-failures 1")
	flags.Uint32Var(&f.subset, "subset", 0, "run on this `many` of the minions, picked at random")
	flags.StringVar(&f.expect, "expect", "", "refuse the job unless the target selects this `many` minions, such as 5, 5-9 or 5-")
	flags.Var(&f.waitForOffline, "wait-for-offline", "hold the job this long for minions that are not connected")
	flags.StringVar(&f.retry, "retry", "", "run the job with this `jid` again, where it failed or never ran")
	flags.BoolVar(&f.retryLost, "retry-lost", false, "with --retry, also where it was lost, though it may have run there")
}

// addTo checks the flags, and puts them in a request.
func (f *rolloutFlags) addTo(command *cobra.Command, request *wire.JobRequest) error {
	if _, err := oneOf(command, "failhard", "max-failures"); err != nil {
		return err
	}
	given := command.Flags().Changed
	// A script's empty variable must not take a safeguard away.
	for _, name := range []string{"batch", "batch-size", "batch-safe-size", "max-failures", "expect", "retry"} {
		if given(name) && command.Flag(name).Value.String() == "" {
			return usageError(command, "--%s: the value is empty", name)
		}
	}
	paced := f.batch != "" || f.safeLimit > 0 || f.waitForOffline > 0
	switch {
	case given("subset") && f.subset == 0:
		return usageError(command, "--subset: want a number from 1")
	case given("max-failures") && !paced:
		return usageError(command, "--max-failures can stop only a job that runs in batches; add --batch")
	case f.retryLost && f.retry == "":
		return usageError(command, "--retry-lost needs --retry")
	}
	request.Batch, request.BatchWaitMs, request.BatchSafeLimit, request.BatchSafeSize = f.batch, f.wait.milliseconds(), int64(f.safeLimit), f.safeSize
	request.MaxFailures, request.Expect, request.Subset, request.WaitForOfflineMs = f.maxFailures, f.expect, int64(f.subset), f.waitForOffline.milliseconds()
	if request.Retry, request.RetryLost = wire.Text(f.retry), f.retryLost; f.failhard {
		request.MaxFailures = "1"
	}
	if _, err := rollout.Parse(request); err != nil {
		return usageError(command, "%v", err)
	}
	return nil
}
