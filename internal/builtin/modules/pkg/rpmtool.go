package pkg

import (
	"context"
	"slices"
	"strings"
)

// rpmTool is the part of a manager that dnf and zypper leave to rpm.
type rpmTool struct{ *Host }

// first returns the first line that a query prints, or "" if it finds nothing.
func (r rpmTool) first(ctx context.Context, selector, operand string) (string, error) {
	out, err := r.run(ctx, call{program: "rpm", args: []string{"--query", "--queryformat", `%{NAME}.%{ARCH}\n`, selector, "--", operand}, ok: []int{1}})
	if out.Code != 0 {
		return "", err
	}
	name, _, _ := strings.Cut(out.Stdout, "\n")
	return r.inventoryName(name), err
}

func (r rpmTool) provider(ctx context.Context, name string) (string, error) {
	return r.first(ctx, "--whatprovides", name)
}

func (r rpmTool) owner(ctx context.Context, path string) (string, error) {
	return r.first(ctx, "--file", path)
}

func (rpmTool) inspect(ctx context.Context, path string) (string, error) {
	version, err := query(ctx, "rpm", "--query", "--nosignature", "--nomanifest", "--queryformat", rpmEdition, "--package", "--", path)
	return strings.TrimPrefix(version, "0:"), err
}

func (rpmTool) files(ctx context.Context, name string) ([]string, error) {
	output, err := query(ctx, "rpm", "--query", "--list", "--", name)
	return slices.DeleteFunc(lines(output), func(line string) bool { return line[0] != '/' }), err
}

// cutArch splits "name.arch". The arch is "" unless it is one that rpm knows.
func cutArch(name string) (base, arch string) {
	if dot := strings.LastIndexByte(name, '.'); dot > 0 {
		known := "noarch x86_64 x86_64_v2 x86_64_v3 i386 aarch64 arm ppc ppc64 ppc64le s390 s390x riscv64 loongarch64"
		if slices.Contains(strings.Fields(known), archFamily(name[dot+1:])) {
			return name[:dot], name[dot+1:]
		}
	}
	return name, ""
}
