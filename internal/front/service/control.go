package service

import (
	"bufio"
	"context"
	"errors"
	"slices"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/brine-fleet/brine/internal/fleet/master"
	"github.com/brine-fleet/brine/internal/fleet/store"
	"github.com/brine-fleet/brine/internal/fleet/wire"
)

// control is the Control service.
type control struct {
	wire.UnimplementedControlServer
	service *Service
}

func (c *control) Run(request *wire.JobRequest, stream wire.Control_RunServer) error {
	return asStatus(c.service.Run(stream.Context(), request, stream.Send))
}

func (c *control) Preview(ctx context.Context, request *wire.PreviewRequest) (*wire.PreviewReply, error) {
	reply, err := c.service.Preview(ctx, request)
	return reply, asStatus(err)
}

func (c *control) CallRunner(ctx context.Context, request *wire.RunnerRequest) (*wire.RunnerReply, error) {
	reply, err := c.service.Call(ctx, master.Runner, request)
	return reply, asStatus(err)
}

func (c *control) ListKeys(ctx context.Context, _ *wire.Empty) (*wire.KeyList, error) {
	reply, err := c.service.ListKeys(ctx)
	return reply, asStatus(err)
}

func (c *control) Backup(_ *wire.Empty, stream wire.Control_BackupServer) error {
	out := bufio.NewWriterSize(chunkWriter{stream}, backupChunk)
	err := c.service.master.Backup(stream.Context(), out)
	if failure := out.Flush(); failure == nil && errors.Is(err, store.ErrDamaged) {
		return status.Error(codes.DataLoss, err.Error())
	} else if err == nil {
		return failure
	}
	return asStatus(err)
}

const backupChunk = 256 << 10

type chunkWriter struct{ stream wire.Control_BackupServer }

func (w chunkWriter) Write(p []byte) (int, error) {
	for chunk := range slices.Chunk(p, backupChunk) {
		if err := w.stream.Send(&wire.FileChunk{Data: chunk}); err != nil {
			return 0, err
		}
	}
	return len(p), nil
}

func (c *control) ChangeKeys(ctx context.Context, change *wire.KeyChange) (*wire.KeyList, error) {
	reply, err := c.service.ChangeKeys(ctx, change)
	return reply, asStatus(err)
}
