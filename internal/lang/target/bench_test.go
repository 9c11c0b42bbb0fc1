package target

import (
	"fmt"
	"slices"
	"testing"

	"github.com/brine-fleet/brine/internal/lang/data"
)

const compoundGrains = "G@os_family:Debian and G@roles:web* and not G@virtual_subtype:LXC"

// generateFleet gives each minion about 80 grains, decoded as a master decodes them.
// The ones that targets read are spread through the map, with the custom ones last.
func generateFleet(t testing.TB, size int) []Facts {
	var interner data.Interner
	fleet := make([]Facts, size)
	for i := range fleet {
		id := fmt.Sprintf("node%05d.example.com", i)
		grains := data.MapOf("id", id)
		for n := range 74 {
			grains.Set(fmt.Sprintf("grain_%0*d", 1+n%9, n), fmt.Sprint("value", i%(n+1)))
			if n == 37 {
				grains.Update(data.MapOf("os_family", []string{"Debian", "RedHat", "Debian"}[i%3], "mem_total", 4096+i,
					"ipv4", data.ListOf("127.0.0.1", fmt.Sprintf("10.0.%d.%d", i/256, i%256))))
			}
		}
		if i%10 == 0 {
			grains.Set("virtual_subtype", "LXC")
		}
		grains.Set("site", data.MapOf("dc", "ams", "rack", i%40))
		grains.Set("roles", data.ListOf("base", []string{"webserver", "db"}[i%2]))
		packed, err := data.Pack(grains)
		if err != nil {
			t.Fatal(err)
		}
		if grains, err = interner.UnpackMap(packed); err != nil {
			t.Fatal(err)
		}
		fleet[i] = Facts{ID: id, Grains: grains}
	}
	return fleet
}

func TestSelectSplitsALargeFleetWithoutLoss(t *testing.T) {
	fleet := generateFleet(t, 2*minShare+1)
	target := mustParse(t, "compound", "P@os_family:deb", nil)
	var want []string
	for _, f := range fleet {
		if target.Match(f) == Yes {
			want = append(want, f.ID)
		}
	}
	if got := target.Select(fleet); !slices.Equal(got.Match, want) || got.Unknown != nil {
		t.Errorf("selected %d with %d unknown, want %d", len(got.Match), len(got.Unknown), len(want))
	}
}

func TestSelectDoesNotAllocateForEachMinion(t *testing.T) {
	fleet := generateFleet(t, 1000)
	for _, expr := range []string{compoundGrains, "node*7.*", "G@mem_total:4*", "G@site:rack:7", "G@site:*:ams", "S@10.0.1.0/24", "N@web"} {
		target := mustParse(t, "compound", expr, data.MapOf("web", compoundGrains))
		if n := testing.AllocsPerRun(3, func() { target.Select(fleet) }); n > 20 {
			t.Errorf("%q allocates %v times", expr, n)
		}
	}
}

func BenchmarkSelect10000(b *testing.B) {
	fleet := generateFleet(b, 10_000)
	for _, c := range []struct{ name, expr string }{
		{"all", "*"},
		{"id", "node05000.example.com"},
		{"list", "L@node00001.example.com,node09999.example.com"},
		{"glob", "node*7.example.com"},
		{"regex", `E@node\d+7\.`},
		{"grain", "G@os_family:Debian"},
		{"grain_regex", "P@os_family:(Debian|Suse)"},
		{"network", "S@10.0.8.0/21"},
		{"compound", compoundGrains},
	} {
		b.Run(c.name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if len(mustParse(b, "compound", c.expr, nil).Select(fleet).Match) == 0 {
					b.Fatal("nothing matched")
				}
			}
		})
	}
}

func BenchmarkCompound100000(b *testing.B) {
	fleet := generateFleet(b, 100_000)
	for b.Loop() {
		if len(mustParse(b, "compound", compoundGrains, nil).Select(fleet).Match) == 0 {
			b.Fatal("nothing matched")
		}
	}
}
