package mount

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/brine-fleet/brine/internal/builtin/hosttool"
	"github.com/brine-fleet/brine/internal/builtin/textfile"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// swaps returns the type, size, use and priority of each active swap area, by path.
func swaps() (*data.Map, error) {
	text, err := textfile.Text("/proc/swaps")
	areas := &data.Map{}
	for line := range strings.Lines(text) {
		if f := strings.Fields(line); len(f) >= 5 && f[0] != "Filename" {
			areas.Set(Unescape(f[0]), data.MapOf("type", f[1], "size", f[2], "used", f[3], "priority", f[4]))
		}
	}
	return areas, err
}

// Swap describes the swap area on a device, file or tag, or returns nil if that is not active.
func Swap(ctx context.Context, name string) (*data.Map, error) {
	areas, err := swaps()
	path, found, _ := findDevice(ctx, name, func(path string) bool { return areas.Has(path) }) // What does not exist is not active.
	if !found {
		path = name
	}
	area, _ := areas.Value(path).(*data.Map)
	return area, err
}

// SwapOn activates a swap area, and describes it.
func SwapOn(ctx context.Context, name string, priority *int) (*data.Map, error) {
	command := hosttool.Command{Name: "swapon", Args: []string{name}}
	if priority != nil {
		command.Args = []string{"-p", strconv.Itoa(*priority), name}
	}
	if err := hosttool.CheckOperand("name", name); err != nil {
		return nil, err
	}
	if _, err := command.Do(ctx); err != nil {
		return nil, err
	}
	area, err := Swap(ctx, name)
	if err == nil && area == nil {
		err = fmt.Errorf("swapon succeeded, but %s is not in /proc/swaps", name)
	}
	return area, err
}

func listSwaps(context.Context, fn.Env, struct{}) (data.Value, error) { return swaps() }

type swapArg struct {
	Name string `arg:"name,required" doc:"the device or file"`
}

type swapOnArgs struct {
	swapArg
	Priority *int `arg:"priority" doc:"areas with a higher one are used first"`
}

func swapOn(ctx context.Context, _ fn.Env, a swapOnArgs) (data.Value, error) {
	area, err := Swap(ctx, a.Name)
	isNew := area == nil
	if isNew && err == nil {
		area, err = SwapOn(ctx, a.Name, a.Priority)
	}
	return data.MapOf("stats", area, "new", isNew), err
}

func swapOff(ctx context.Context, env fn.Env, a swapArg) (data.Value, error) {
	area, err := Swap(ctx, a.Name)
	if err = cmp.Or(err, hosttool.CheckOperand("name", a.Name)); err != nil || area == nil {
		return nil, err
	}
	_, err = hosttool.Command{Name: "swapoff", Args: []string{a.Name}, Timeout: -1}.Do(ctx)
	return hosttool.Verdict(env, err)
}
