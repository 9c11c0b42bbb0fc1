package master

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/brine-fleet/brine/internal/fleet/cluster"
)

// healthTimeout is shorter than an election, so that one is reported rather than waited out.
const healthTimeout = 3 * time.Second

// ClusterHealth is a cluster as one member sees it.
type ClusterHealth struct {
	Members []cluster.Member
	Faults  []string // none if it is healthy
}

// checkServing is checkResolvable for a caller that wants a prompt answer.
func (c *member) checkServing(ctx context.Context, usesNodegroups bool) error {
	ctx, cancel := context.WithTimeoutCause(ctx, healthTimeout, errors.New("the store does not answer; the members may be choosing a leader"))
	defer cancel()
	err := c.checkResolvable(ctx, usesNodegroups)
	if errors.Is(err, context.DeadlineExceeded) {
		return context.Cause(ctx)
	}
	return err
}

// ClusterHealth works without a quorum too.
func (m *Master) ClusterHealth(ctx context.Context) (health ClusterHealth, err error) {
	c := m.member
	if c == nil {
		return health, errors.New("this master is not in a cluster: cluster_id is not set")
	}
	if err := c.checkServing(ctx, true); err != nil {
		health.Faults = append(health.Faults, err.Error())
	}
	health.Members = c.node.Members(c)
	for _, each := range health.Members {
		if each.Fault != "" && !slices.Contains(health.Faults, each.Fault) {
			health.Faults = append(health.Faults, each.Fault)
		}
	}
	return health, nil
}
