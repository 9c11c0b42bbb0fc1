package status

import (
	"context"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/brine-fleet/brine/internal/builtin/hosttool"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/fn/fntest"
	"github.com/brine-fleet/brine/internal/lang/data"
)

func expect(t *testing.T, got data.Value, want string) {
	t.Helper()
	if data.Repr(got) != data.Repr(fntest.Value(t, want)) {
		t.Errorf("got %s, want %s", data.Repr(got), want)
	}
}

var samples = []struct {
	parse      func(string) *data.Map
	text, want string
}{
	{parseLoadAvg, "0.50 1.00 2.25 1/99 7", "{1-min: 0.5, 5-min: 1.0, 15-min: 2.25}"},
	{parseCPUInfo, "processor\t: 0\n\nprocessor\t: 1\nflags\t: fpu de\npower management:", "{processor: '1', flags: [fpu, de], power management: ''}"},
	{parseMemInfo, "MemTotal:  100 kB\nHugePages_Free: 0", "{MemTotal: {value: '100', unit: kB}, HugePages_Free: {value: '0'}}"},
	{parseVMStats, "pgfault 12", "{pgfault: 12}"},
	{parseNetStats, "TcpExt: A B C\nTcpExt: 1 2 3", "{TcpExt: {A: 1, B: 2}}"},
	{parseCPUStats, "cpu  1 2 3 4 5 6 7 8 9\ncpu0 1 2\nintr 3 1 2\nsoftirq 4 4",
		`{cpu: {idle: 4, iowait: 5, irq: 6, nice: 2, softirq: 7, steal: 8, system: 3, user: 1},
		cpu0: 1, intr: {total: 3, irqs: [1, 2]}, softirq: {total: 4, softirqs: [4]}}`},
	{parseDiskStats, " 8 0 sda 1 2 3 4 5 6 7 8 9 10 11 12",
		`{sda: {major: 8, minor: 0, device: sda, reads_issued: 1, reads_merged: 2, sectors_read: 3, ms_spent_reading: 4,
		writes_completed: 5, writes_merged: 6, sectors_written: 7, ms_spent_writing: 8, io_in_progress: 9,
		ms_spent_in_io: 10, weighted_ms_spent_in_io: 11}}`},
	{parseNetDev, "Inter-| Receive\n  lo:1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16",
		`{lo: {iface: lo, rx_bytes: 1, rx_compressed: 7, rx_drop: 4, rx_errs: 3, rx_fifo: 5, rx_frame: 6, rx_multicast: 8,
		rx_packets: 2, tx_bytes: 9, tx_carrier: 15, tx_colls: 14, tx_compressed: 16, tx_drop: 12, tx_errs: 11,
		tx_fifo: 13, tx_packets: 10}}`},
}

func TestProcFiles(t *testing.T) {
	for _, s := range samples {
		expect(t, s.parse(s.text), s.want)
	}
}

func TestWWithAndWithoutFrom(t *testing.T) {
	for _, line := range []string{"ann pts/0 192.0.2.1 09:15 2.00s 0.05s 0.01s vi a", "ann pts/0 09:15 2.00s 0.05s 0.01s vi a"} {
		expect(t, parseW(line), "[{idle: 2.00s, jcpu: 0.05s, login: '09:15', pcpu: 0.01s, tty: pts/0, user: ann, what: vi a}]")
	}
}

func TestUptime(t *testing.T) {
	expect(t, describeUptime(time.Unix(1_000_000, 5000), 90_300),
		"{seconds: 90300, since_iso: '1970-01-11T12:41:40.000005', since_t: 909700, days: 1, time: '1:5'}")
}

func TestDiskUsageSelectsByPathAndType(t *testing.T) {
	const mounts = "/dev/a / ext4 rw\n/dev/b /my\\040disk ext3 rw\nproc /proc proc rw"
	if got := selectPaths(mounts, []string{"ext?", "/tmp"}); !slices.Equal(got, []string{"/tmp", "/", "/my disk"}) {
		t.Errorf("got %q", got)
	}
	fntest.New(Register).Expect(t, "status.diskusage", "/proc, /no/such/path", "{/proc: {available: 0, total: 0}}")
}

func TestAllStatusReadsThisHost(t *testing.T) {
	result, err := fntest.New(Register).Call(t, "status.all_status", "")
	if err != nil {
		t.Fatal(err)
	}
	for _, path := range []string{"meminfo:MemTotal:value", "cpustats:cpu:idle", "netdev:lo:rx_bytes", "uptime:seconds", "loadavg:15-min"} {
		if _, ok := data.Lookup(result.Value, path, ":"); !ok {
			t.Errorf("%s is missing", path)
		}
	}
}

func TestCustom(t *testing.T) {
	env := fntest.New(Register)
	env.OptsMap = fntest.Map(t, "{status.netdev.custom: [nothing], status.nope.custom: [a]}")
	env.Expect(t, "status.custom", "", "{nothing: UNKNOWN}")
	if len(env.Notices) != 1 {
		t.Errorf("got notices %q, want one for status.nope", env.Notices)
	}
}

func TestAChildIsFound(t *testing.T) {
	if _, err := hosttool.Find("ps"); err != nil {
		t.Skip(err)
	}
	child := exec.Command("sleep", "86.75")
	if err := child.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() { _, _ = child.Process.Kill(), child.Wait() }()

	env, id := fntest.New(Register), strconv.Itoa(child.Process.Pid)
	env.Expect(t, "status.pid", `' `+id+` .*(?<=sleep) 86\.75$'`, "'"+id+"'")
	result, err := env.Call(t, "status.procs", "")
	if got, _ := data.Lookup(result.Value, id+":cmd", ":"); got != "sleep 86.75" {
		t.Errorf("got command %v, error %v", got, err)
	}
}

type ownDaemon struct{ fn.Daemon }

func (ownDaemon) PID(context.Context) int { return os.Getpid() }

func TestOnlyTheDaemonFindsItself(t *testing.T) {
	if _, err := hosttool.Find("ps"); err != nil {
		t.Skip(err)
	}
	id := strconv.Itoa(os.Getpid())
	for want, ctx := range map[string]context.Context{"": t.Context(), id: fn.WithDaemon(t.Context(), ownDaemon{})} {
		if got, err := pid(ctx, nil, pidArgs{`^\S+ +` + id + " "}); got != want {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
	}
}

func FuzzParsers(f *testing.F) {
	for _, s := range samples {
		f.Add(s.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		parseW(text)
		selectPaths(text, nil)
		for _, s := range samples {
			if _, err := data.Pack(s.parse(text)); err != nil {
				t.Error(err)
			}
		}
	})
}
