package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/brine-fleet/brine/internal/front/sandbox"
	"github.com/brine-fleet/brine/internal/lang/data"
)

const (
	restCallers = 32
	restBurst   = 5 * time.Second
)

type restFigures struct {
	one, all  time.Duration
	perSecond float64
}

// restCalls times test.ping through each product's salt-api, without TLS, on connections that stay open.
func (b *bench) restCalls(ctx context.Context) error {
	brine, err := b.measureREST(ctx, "brine-rest", b.bin, b.runs)
	if err != nil {
		return err
	}
	var salt restFigures
	var saltRate string
	if _, err := os.Stat(filepath.Join(b.saltBin, "salt-api")); b.saltBin != "" && err == nil {
		if salt, err = b.measureREST(ctx, "salt-rest", b.saltBin, min(b.runs, maxSaltRuns)); err != nil {
			return fmt.Errorf("in Salt: %w", err)
		}
		saltRate = fmt.Sprintf("Salt %.0f a second", salt.perSecond)
	}
	b.add("`test.ping` over REST, on one minion", showTime(brine.one), beside("Salt", salt.one, brine.one))
	b.add(fmt.Sprintf("The same on %d minion processes", b.processes), showTime(brine.all), beside("Salt", salt.all, brine.all))
	b.add(fmt.Sprintf("One-minion calls from %d REST clients", restCallers), fmt.Sprintf("%.0f a second", brine.perSecond), saltRate)
	return nil
}

func (b *bench) measureREST(ctx context.Context, name, bin string, runs int) (figures restFigures, err error) {
	api, err := sandbox.NewConsole(b.dir, data.MapOf("alice", sandbox.AllRights()))
	if err != nil {
		return figures, err
	}
	fleet, err := b.newFleet(name, bin, api.Settings)
	if err != nil {
		return figures, err
	}
	defer fleet.Close()
	if err := b.startProcesses(ctx, fleet, b.processes); err != nil {
		return figures, err
	}
	c := &restClient{Client: http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: restCallers}}, url: api.URL}
	defer c.CloseIdleConnections()
	if err := api.Start(ctx, fleet); err != nil {
		return figures, err
	} else if err := c.logIn(ctx, "alice", api.Password); err != nil {
		return figures, err
	}
	var oneErr, allErr error
	figures.one, oneErr = median(runs, func() error { return c.ping(ctx, "minion0", 1) })
	figures.all, allErr = median(runs, func() error { return c.ping(ctx, "*", b.processes) })

	var callers errgroup.Group
	var calls atomic.Int64
	began := time.Now()
	for range restCallers {
		callers.Go(func() (err error) {
			for err == nil && time.Since(began) < restBurst {
				err = c.ping(ctx, fmt.Sprint("minion", calls.Add(1)%int64(b.processes)), 1)
			}
			return err
		})
	}
	err = errors.Join(oneErr, allErr, callers.Wait())
	figures.perSecond = float64(calls.Load()) / time.Since(began).Seconds()
	return figures, err
}

type restClient struct {
	http.Client
	url, token string
}

func (c *restClient) post(ctx context.Context, path, body string) (text string, _ http.Header, _ error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.url+path, strings.NewReader(body))
	if err != nil {
		return "", nil, err
	}
	if request.Header.Set("Content-Type", "application/json"); c.token != "" {
		request.Header.Set("X-Auth-Token", c.token)
	}
	reply, err := c.Do(request)
	if err != nil {
		return "", nil, err
	}
	defer reply.Body.Close()
	read, err := io.ReadAll(reply.Body)
	if err == nil && reply.StatusCode != http.StatusOK {
		err = fmt.Errorf("POST %s: %s: %.300s", path, reply.Status, read)
	}
	return string(read), reply.Header, err
}

func (c *restClient) logIn(ctx context.Context, user, password string) error {
	_, header, err := c.post(ctx, "/login", fmt.Sprintf(`{"eauth": "file", "username": %q, "password": %q}`, user, password))
	c.token = header.Get("X-Auth-Token")
	return err
}

func (c *restClient) ping(ctx context.Context, target string, count int) error {
	text, _, err := c.post(ctx, "/", `[{"client": "local", "tgt": "`+target+`", "fun": "test.ping"}]`)
	if err == nil && strings.Count(text, `": true`) != count {
		err = fmt.Errorf("want %d pings from %s, and got %.300s", count, target, text)
	}
	return err
}
