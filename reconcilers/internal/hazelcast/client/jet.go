package client

import (
	"context"
	"time"

	"github.com/google/uuid"

	"github.com/lockstep-gitops/lockstep/reconcilers/api/hazelcast/v1alpha1"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/hazelcast/wire"
)

const (
	typeGetClusterMetadata = 0x200E00
	typeTerminateJob       = 0xFE0200
	typeJoinJob            = 0xFE0500
	typeResumeJob          = 0xFE0900
	typeListJobs           = 0xFE0F00

	// A graceful restart or suspension takes a last snapshot, if the job takes any.
	restartGracefully = 0
	suspendGracefully = 2
	cancelForcefully  = 5

	// suspendedOnRequest is the cause of every suspension that no error has brought about.
	suspendedOnRequest = "Requested by user"
)

// jobPhases has the phases by the members' numbers.
var jobPhases = map[int32]v1alpha1.JetJobPhase{
	0: v1alpha1.JobNotRunning, 1: v1alpha1.JobStarting, 2: v1alpha1.JobRunning, 3: v1alpha1.JobSuspended,
	4: v1alpha1.JobSuspendedExportingSnapshot, 5: v1alpha1.JobCompleting, 6: v1alpha1.JobExecutionFailed, 7: v1alpha1.JobCompleted,
}

// Job is a cluster's summary of a Jet job.
type Job struct {
	ID int64
	// ExecutionID changes whenever the job starts anew.
	ExecutionID int64
	Phase       v1alpha1.JetJobPhase
	// Completed is zero until the cluster has recorded how the job ended.
	Submitted, Completed time.Time
	// FailureText and SuspensionCause may be whole stack traces.
	FailureText, SuspensionCause string
	Canceled                     bool
}

// SuspendedByError reports whether the job was suspended in place of failing.
func (j Job) SuspendedByError() bool {
	return j.Phase == v1alpha1.JobSuspended && j.SuspensionCause != "" && j.SuspensionCause != suspendedOnRequest
}

// Jobs returns the jobs of one name, those that have ended included. Only the master's answer
// is sure to be complete.
func (c *Client) Jobs(ctx context.Context, name string) ([]Job, error) {
	var jobs []Job
	err := c.call(ctx, typeListJobs, nil, func(r *wire.Reader) {
		r.List(func() {
			r.Struct(func(r *wire.Reader) {
				if job, itsName := readJob(r); itsName == name {
					jobs = append(jobs, job)
				}
			})
		})
	})
	return jobs, err
}

func readJob(r *wire.Reader) (job Job, name string) {
	r.Bool() // Whether it is a light job, which is named by its id.
	job.ID, job.ExecutionID, name = r.Int64(), r.Int64(), r.Text()
	job.Phase, job.Submitted = jobPhases[r.Int32()], time.UnixMilli(r.Int64())
	if completed := r.Int64(); completed != 0 {
		job.Completed = time.UnixMilli(completed)
	}
	job.FailureText = r.Text()
	r.Struct(func(*wire.Reader) {}) // Its SQL.
	job.SuspensionCause, job.Canceled = r.Text(), r.Bool()
	return job, name
}

// AwaitJob returns nil as soon as a job has completed, and is the client's last use. The member
// refuses if the job ends in another way, or the master changes.
func (c *Client) AwaitJob(ctx context.Context, id int64) error {
	var parameters wire.Writer
	parameters.Int64(id)
	parameters.UUID(uuid.Nil) // The coordinator of a light job.
	return c.conn.Await(ctx, typeJoinJob, &parameters, timeout)
}

// RestartJob has a running job begin a new execution.
func (c *Client) RestartJob(ctx context.Context, id int64) error {
	return c.terminateJob(ctx, id, restartGracefully)
}

// SuspendJob stops a running job until it is resumed.
func (c *Client) SuspendJob(ctx context.Context, id int64) error {
	return c.terminateJob(ctx, id, suspendGracefully)
}

// CancelJob ends a job in any phase.
func (c *Client) CancelJob(ctx context.Context, id int64) error {
	return c.terminateJob(ctx, id, cancelForcefully)
}

func (c *Client) terminateJob(ctx context.Context, id int64, mode int32) error {
	return c.call(ctx, typeTerminateJob, func(w *wire.Writer) {
		w.Int64(id)
		w.Int32(mode)
		w.UUID(uuid.Nil) // The coordinator of a light job.
	}, nil)
}

// ResumeJob starts a suspended job.
func (c *Client) ResumeJob(ctx context.Context, id int64) error {
	return c.call(ctx, typeResumeJob, func(w *wire.Writer) { w.Int64(id) }, nil)
}

// Metadata is what the members of a cluster have in common.
type Metadata struct {
	// ID lasts for as long as any member does.
	ID   string
	Time time.Time
}

// Metadata asks for the cluster's id and clock.
func (c *Client) Metadata(ctx context.Context) (Metadata, error) {
	var metadata Metadata
	err := c.call(ctx, typeGetClusterMetadata, nil, func(r *wire.Reader) {
		r.Byte() // The cluster's state.
		metadata.Time, metadata.ID = time.UnixMilli(r.Int64()), r.UUID().String()
	})
	return metadata, err
}
