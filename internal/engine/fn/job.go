package fn

import "context"

// A Job is the outermost call that a function serves.
type Job struct {
	JID      string // empty under salt-call
	Function string
}

type jobKey struct{}

// WithJob returns a context for the functions of a job.
func WithJob(ctx context.Context, job Job) context.Context {
	return context.WithValue(ctx, jobKey{}, job)
}

// JobOf returns what WithJob was given, or the zero Job.
func JobOf(ctx context.Context) Job {
	job, _ := ctx.Value(jobKey{}).(Job)
	return job
}
