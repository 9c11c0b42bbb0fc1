package network

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/brine-fleet/brine/internal/builtin/hosttool"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
)

type hostArgs struct {
	Host string `arg:"host,required" doc:"a name or an address"`
}

// check refuses what is not a name or an address. Salt drops the odd characters, and so probes
// some other host; dig would take a leading + or @ for an option.
func (a hostArgs) check() error {
	if err := hosttool.CheckOperand("host", a.Host); err != nil {
		return err
	}
	const nameCharacters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-_"
	if _, err := netip.ParseAddr(a.Host); err != nil && (a.Host == "" || strings.Trim(a.Host, nameCharacters) != "") {
		return fmt.Errorf("host %q is neither a name nor an address", a.Host)
	}
	return nil
}

func (a hostArgs) probe(ctx context.Context, program string, options ...string) (hosttool.Output, error) {
	if err := a.check(); err != nil {
		return hosttool.Output{}, err
	}
	return hosttool.Run(ctx, program, append(options, a.Host)...)
}

func printed(out hosttool.Output) string { return strings.Trim(out.Stdout+"\n"+out.Stderr, "\n") }

type pingArgs struct {
	hostArgs
	Timeout       data.Value `arg:"timeout" default:"false" doc:"seconds to wait for each reply"`
	ReturnBoolean bool       `arg:"return_boolean" doc:"return whether the host answered, not ping's output"`
}

func ping(ctx context.Context, _ fn.Env, a pingArgs) (data.Value, error) {
	options := []string{"-c", "4"}
	if data.Truthy(a.Timeout) {
		timeout := data.Str(a.Timeout)
		if seconds, err := strconv.ParseFloat(timeout, 64); err != nil || seconds < 0 {
			return nil, fmt.Errorf("timeout %q: want a number of seconds", timeout)
		}
		options = append(options, "-W", timeout)
	}
	out, err := a.probe(ctx, "ping", options...)
	switch {
	case err != nil:
		return nil, err
	case a.ReturnBoolean:
		return out.Code == 0, nil
	}
	return fn.Result{Value: printed(out), Retcode: out.Code}, nil
}

func dig(ctx context.Context, _ fn.Env, a hostArgs) (data.Value, error) {
	out, err := a.probe(ctx, "dig")
	if err != nil {
		return nil, err
	}
	return fn.Result{Value: printed(out), Retcode: out.Code}, nil
}

func traceroute(ctx context.Context, _ fn.Env, a hostArgs) (data.Value, error) {
	out, err := a.probe(ctx, "traceroute")
	if err = cmp.Or(err, out.Failure("traceroute")); err != nil {
		return nil, err
	}
	return parseTraceroute(out.Stdout), nil
}

// parseTraceroute reads lines such as " 1  gw (10.0.0.1)  0.3 ms *  0.2 ms". A hop is named
// for the first router that answered, and has a time for each answer.
func parseTraceroute(output string) *data.List {
	hops := &data.List{}
	for line := range strings.Lines(output) {
		words := slices.DeleteFunc(strings.Fields(line), func(word string) bool { return word == "*" })
		if len(words) == 0 {
			continue
		}
		count, err := strconv.Atoi(words[0])
		if err != nil {
			continue
		}
		hop := data.MapOf("count", count, "hostname", "*")
		if len(words) > 2 {
			hop.Update(data.MapOf("hostname", words[1], "ip", strings.Trim(words[2], "()")))
		}
		answers := 0
		for i, word := range words[1:] {
			if delay, err := strconv.ParseFloat(words[i], 64); err == nil && word == "ms" {
				answers++
				hop.Set("ms"+strconv.Itoa(answers), delay)
			}
		}
		hops.Items = append(hops.Items, hop)
	}
	return hops
}

type connectArgs struct {
	Host    string        `arg:"host,required" doc:"a name or an address"`
	Port    string        `arg:"port" doc:"a number or a service's name"`
	Proto   string        `arg:"proto,keyword" default:"tcp" doc:"tcp, or udp, which succeeds only on a reply"`
	Timeout time.Duration `arg:"timeout,keyword" default:"5" doc:"seconds to wait"`
	Family  string        `arg:"family,keyword" doc:"ipv4 or ipv6; either if absent"`
}

func connect(ctx context.Context, _ fn.Env, a connectArgs) (data.Value, error) {
	outcome := func(reached bool, format string, args ...any) (data.Value, error) { //nolint:unparam // It is what connect returns.
		return data.MapOf("result", reached, "comment", fmt.Sprintf(format, args...)), nil
	}
	switch {
	case a.Host == "":
		return outcome(false, "Required argument, host, is missing.")
	case a.Port == "" || a.Port == "0":
		return outcome(false, "Required argument, port, is missing.")
	case a.Proto != "udp":
		a.Proto = "tcp"
	}
	ctx, cancel := context.WithTimeout(ctx, a.Timeout)
	defer cancel()

	network := "ip"
	if a.Family == "ipv4" || a.Family == "ipv6" {
		network += strings.TrimPrefix(a.Family, "ipv")
	}
	addrs, err := net.DefaultResolver.LookupNetIP(ctx, network, a.Host)
	if err != nil {
		return outcome(false, "Unable to resolve host %s on %s port %s", a.Host, a.Proto, a.Port)
	}
	addr := addrs[0].Unmap().String()
	if reach(ctx, a.Proto, net.JoinHostPort(addr, a.Port)) != nil {
		return outcome(false, "Unable to connect to %s (%s) on %s port %s", a.Host, addr, a.Proto, a.Port)
	}
	return outcome(true, "Successfully connected to %s (%s) on %s port %s", a.Host, addr, a.Proto, a.Port)
}

func reach(ctx context.Context, proto, address string) error {
	conn, err := new(net.Dialer).DialContext(ctx, proto, address)
	if err != nil {
		return err
	}
	defer conn.Close()
	if proto == "tcp" {
		return nil
	}
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	if _, err := conn.Write([]byte("brine")); err != nil {
		return err
	}
	_, err = conn.Read(make([]byte, 1))
	return err
}
