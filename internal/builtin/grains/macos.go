package grains

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"strconv"
	"strings"

	"github.com/brine-fleet/brine/internal/lang/data"
)

// macOSGrains adds what sw_vers and sysctl tell.
func (h host) macOSGrains(ctx context.Context, g *data.Map) {
	output, _ := h.programs.output(ctx, "sw_vers")
	product := maps.Collect(fieldsOf(output))
	release := product["ProductVersion"]
	fullName, parts := product["ProductName"]+" "+release, versionParts(release)
	g.Update(data.MapOf(
		"os", "MacOS", "os_family", "MacOS", "osfullname", fullName, "osrelease", release, "osbuild", product["BuildVersion"],
		"osarch", h.uname.machine, "init", "launchd", "ps", "ps auxwww", "transactional", false,
	))
	if major, ok := parts[0].(int); ok {
		g.Set("osrelease_info", data.Tuple(parts))
		g.Set("osmajorrelease", major)
		g.Set("osfinger", fullName+"-"+strconv.Itoa(major))
	}
	// On Apple's own processors it fails for the features, and prints the rest.
	output, _ = h.programs.output(ctx, "sysctl", "hw.ncpu", "hw.memsize", "hw.model", "vm.swapusage", "machdep.cpu.brand_string", "machdep.cpu.features")
	kernel := maps.Collect(fieldsOf(output))
	count, _ := strconv.Atoi(kernel["hw.ncpu"])
	memory, _ := strconv.Atoi(kernel["hw.memsize"])
	var swap int
	_, _ = fmt.Sscanf(kernel["vm.swapusage"], "total = %d", &swap) // It is always in MiB.
	g.Update(data.MapOf(
		"num_cpus", max(count, 1), "cpu_model", kernel["machdep.cpu.brand_string"], "cpu_flags", data.ListOf(strings.Fields(kernel["machdep.cpu.features"])...),
		"mem_total", memory>>20, "swap_total", swap, "productname", kernel["hw.model"],
	))
}

func (h host) macHardwareGrains(ctx context.Context, g *data.Map) {
	names := map[string]string{
		"Model Name": "model_name", "Boot ROM Version": "boot_rom_version", "SMC Version (system)": "smc_version", "Serial Number (system)": "system_serialnumber",
	}
	output, _ := h.programs.output(ctx, "system_profiler", "SPHardwareDataType")
	for key, value := range fieldsOf(output) {
		if grain, ok := names[key]; ok {
			g.Set(grain, value)
		}
	}
}

// macDisplayGrains also tells a virtual machine, as Salt does, by who made its display.
func (h host) macDisplayGrains(ctx context.Context, g *data.Map) {
	output, _ := h.programs.output(ctx, "system_profiler", "SPDisplaysDataType")
	gpus := &data.List{}
	for key, value := range fieldsOf(output) {
		if vendor, model, _ := strings.Cut(value, " "); key == "Chipset Model" {
			gpus.Items = append(gpus.Items, data.MapOf("vendor", strings.ToLower(vendor), "model", model))
		}
	}
	g.Set("num_gpus", len(gpus.Items))
	g.Set("gpus", gpus)
	g.Set("virtual", cmp.Or(firstSign(strings.ToLower(output), []sign{
		{"virtualbox", "VirtualBox", ""}, {"vmware", "VMware", ""}, {"0x15ad", "VMware", ""}, {"parallels", "Parallels", ""}, {"0x1ab8", "Parallels", ""},
	}).kind, "physical"))
}
