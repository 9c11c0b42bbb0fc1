package grains

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/brine-fleet/brine/internal/lang/data"
)

func (h host) hardwareGrains(g *data.Map) {
	h.cpuGrains(g)
	h.memoryGrains(g)
	h.deviceTreeGrains(g)
	h.dmiGrains(g)
}

func (h host) cpuGrains(g *data.Map) {
	count, model, flags := 0, "Unknown", ""
	for key, value := range fieldsOf(h.text("proc/cpuinfo")) {
		switch key {
		case "processor":
			count++
		case "# processors": // s390
			count, _ = strconv.Atoi(value)
		case "vendor_id", "model name", "cpu":
			model = value
		case "Processor": // old ARM kernels
			model, _, _ = strings.Cut(value, "-")
			count = 1
		case "flags", "Features":
			flags = value
		}
	}
	g.Set("num_cpus", count)
	g.Set("cpu_model", model)
	g.Set("cpu_flags", data.ListOf(strings.Fields(flags)...))
}

func (h host) memoryGrains(g *data.Map) {
	g.Set("mem_total", 0)
	g.Set("swap_total", 0)
	for key, value := range fieldsOf(h.text("proc/meminfo")) {
		kibibytes, _ := strconv.Atoi(strings.TrimSuffix(value, " kB"))
		switch key {
		case "MemTotal":
			g.Set("mem_total", kibibytes/1024)
		case "SwapTotal":
			g.Set("swap_total", kibibytes/1024)
		}
	}
}

func (h host) deviceTreeGrains(g *data.Map) {
	property := func(name string) string { return strings.TrimRight(h.text("proc/device-tree/"+name), "\x00") }
	model := property("model")
	if manufacturer, product, ok := strings.Cut(model, ","); ok {
		g.Set("manufacturer", manufacturer)
		g.Set("productname", product)
	} else if model != "" {
		g.Set("productname", model)
	}
	if serial := cmp.Or(property("serial-number"), property("system-id")); serial != "" {
		g.Set("serialnumber", serial)
	}
}

func (h host) dmiGrains(g *data.Map) {
	for _, field := range []struct{ grain, file string }{
		{"biosversion", "bios_version"},
		{"biosvendor", "bios_vendor"},
		{"biosreleasedate", "bios_date"},
		{"boardname", "board_name"},
		{"productname", "product_name"},
		{"manufacturer", "sys_vendor"},
		{"serialnumber", "product_serial"},
	} {
		if value, ok := h.read("sys/class/dmi/id/" + field.file); ok {
			g.Set(field.grain, value)
		}
	}
	if uuid, ok := h.read("sys/class/dmi/id/product_uuid"); ok {
		g.Set("uuid", strings.ToLower(uuid))
	}
}

// gpuGrains finds display controllers in /sys, and asks lspci only for their names.
func (h host) gpuGrains(ctx context.Context, g *data.Map) {
	const devices = "sys/bus/pci/devices"
	gpus := &data.List{}
	if h.enabled("enable_gpu_grains") && h.enabled("enable_lspci") && h.installed("lspci") {
		for _, slot := range h.list(devices) {
			class := h.text(path.Join(devices, slot, "class"))
			if !strings.HasPrefix(class, "0x03") {
				continue
			}
			if description, ok := h.programs.output(ctx, "lspci", "-vmm", "-s", slot); ok {
				gpus.Items = append(gpus.Items, gpuOf(description))
			}
		}
	}
	g.Set("num_gpus", len(gpus.Items))
	g.Set("gpus", gpus)
}

func gpuOf(description string) *data.Map {
	gpu := data.MapOf("vendor", "unknown", "model", "")
	for key, value := range fieldsOf(description) {
		switch key {
		case "Device":
			gpu.Set("model", value)
		case "Vendor":
			words := strings.FieldsFunc(strings.ToLower(value), func(r rune) bool { return r < 'a' || r > 'z' })
			known := []string{"nvidia", "amd", "ati", "intel", "vmware", "matrox", "aspeed"}
			if i := slices.IndexFunc(known, func(name string) bool { return slices.Contains(words, name) }); i >= 0 {
				gpu.Set("vendor", known[i])
			}
		}
	}
	return gpu
}
