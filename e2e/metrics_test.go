package e2e

import (
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/brine-fleet/brine/internal/lang/data"
)

func (c *testCluster) monitor(member int, path string) (status int, body string) {
	c.t.Helper()
	master := c.Members[member].Master
	c.awaitLog(master, "serving metrics")
	address := regexp.MustCompile(`serving metrics.*?(127\.0\.0\.1:\d+)`).FindStringSubmatch(master.Log())[1]
	response, err := http.Get("http://" + address + path)
	must(c.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	must(c.t, err)
	return response.StatusCode, string(text)
}

func (c *testCluster) awaitStatus(path string, want int) {
	c.t.Helper()
	c.until(fmt.Sprint(path, " gives ", want), func() (string, bool) {
		status, body := c.monitor(0, path)
		return body, status == want
	})
}

// scrape adds up some members' figures, as Prometheus's parser reads them, by name and labels. A histogram gives its count.
func (c *testCluster) scrape(members ...int) map[string]float64 {
	c.t.Helper()
	sums := map[string]float64{}
	for _, member := range members {
		_, text := c.monitor(member, "/metrics")
		if strings.Contains(text, "private") {
			c.t.Errorf("an id or an argument is in the metrics:\n%s", text)
		}
		parser := expfmt.NewTextParser(model.LegacyValidation)
		families, err := parser.TextToMetricFamilies(strings.NewReader(text))
		must(c.t, err)
		for name, family := range families {
			for _, sample := range family.GetMetric() {
				key := []string{name}
				for _, label := range sample.GetLabel() {
					key = append(key, label.GetValue())
				}
				sums[strings.Join(key, " ")] += sample.GetGauge().GetValue() + sample.GetCounter().GetValue() + float64(sample.GetHistogram().GetSampleCount())
			}
		}
	}
	return sums
}

func (c *testCluster) awaitFigures(want map[string]float64, members ...int) {
	c.t.Helper()
	c.until(fmt.Sprint("the figures are ", want), func() (string, bool) {
		got, wrong := c.scrape(members...), ""
		for key, value := range want {
			if figure, present := got[key]; !present || figure != value {
				wrong += fmt.Sprintln(key, figure, present)
			}
		}
		return wrong, wrong == ""
	})
}

func TestMetricsAddUpAcrossAClusterAndReadinessFollowsItsQuorum(t *testing.T) {
	t.Parallel()
	c := newTestCluster(t, data.MapOf("metrics_address", "127.0.0.1:0", "log_level", "info"))
	must(t, c.Members[0].Master.Start())
	c.awaitStatus("/healthz", http.StatusOK)
	if status, body := c.monitor(0, "/readyz"); status != http.StatusServiceUnavailable {
		t.Errorf("one member of three gives %d: %s", status, body)
	}
	c.start()
	c.awaitStatus("/readyz", http.StatusOK)

	absent := c.startMinion("private3", 0)
	c.startMinion("private1", 0)
	c.startMinion("private2", 1)
	c.awaitFigures(map[string]float64{"brine_keys pending": 3, "brine_keys accepted": 0}, 0)
	absent.Kill()
	c.want(0, 0, "", "salt-key", "-A", "-y")
	c.awaitFigures(map[string]float64{
		"brine_keys pending": 0, "brine_keys accepted": 3, "brine_minions connected": 2, "brine_minions disconnected": 1,
		"brine_minions_unknown grains": 1, "brine_minions_unknown pillar": 1, "brine_cluster_quorum": 1,
		"brine_sessions minion": 1, "brine_connections": 1,
	}, 0)

	c.want(0, 1, "", "salt", "-t", "60", "-L", "private1,private2,private3,private4", "test.echo", "private")
	c.want(2, 1, "", "salt", "-t", "60", "private2", "test.retcode", "3")
	c.want(0, 1, "", "salt", "-t", "60", "-b", "1", "--failhard", "private[12]", "test.retcode", "3")
	c.awaitFigures(map[string]float64{
		"brine_jobs_total": 3, "brine_jobs_active": 0, "brine_outcomes_awaited": 0, "brine_job_seconds": 2, "brine_return_seconds": 3,
		"brine_outcomes_total succeeded": 2, "brine_outcomes_total failed": 2, "brine_outcomes_total not_connected": 1,
		"brine_outcomes_total no_such_minion": 1, "brine_outcomes_total not_started": 1, "brine_outcomes_total lost": 0,
		"brine_rollouts_total": 1, "brine_rollouts_active": 0, "brine_queue_length pillar": 0, "brine_pillar_render_failures_total": 0,
	}, 0, 1, 2)
	got := c.scrape(0)
	for _, key := range []string{
		"brine_pillar_render_seconds", "brine_events_fired_total", "brine_store_bytes jobs", "brine_store_commit_seconds jobs",
		"brine_store_commit_seconds audit", "process_resident_memory_bytes",
	} {
		if got[key] <= 0 {
			t.Errorf("%s is %v", key, got[key])
		}
	}

	c.Members[1].Master.Kill()
	c.Members[2].Master.Kill()
	c.awaitStatus("/readyz", http.StatusServiceUnavailable)
	c.awaitStatus("/healthz", http.StatusOK)
	c.awaitFigures(map[string]float64{"brine_cluster_quorum": 0}, 0)
}
