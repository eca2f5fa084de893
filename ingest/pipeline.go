// Package ingest holds what all sources share: the pipeline that decodes and
// encodes runs of records on all cores, and hands them on in their order.
package ingest

import (
	"context"

	"livecube/internal/parallel"
)

const (
	// TaskRecords is the most records in a task: enough to spread the fixed
	// costs of a chunk, such as a Raft commit for its new ids.
	TaskRecords = 16 << 10
	// maxTaskBytes holds TaskRecords typical events.
	maxTaskBytes = 4 << 20
	// pipelineBytes bounds the records of all tasks in flight, however many
	// cores there are.
	pipelineBytes = 32 << 20
	// maxWorkers is far more than one ordered consumer can keep up with.
	maxWorkers = 30
	// spareTasks keep the cores busy while other tasks wait for an fsync.
	spareTasks = 2
)

func tasksInFlight() int { return min(parallel.Cores(), maxWorkers) + spareTasks }

// TaskBytes is the size of records at which a task is full.
func TaskBytes() int { return min(maxTaskBytes, pipelineBytes/tasksInFlight()) }

// Pipeline takes tasks through three stages.
type Pipeline[Task any] struct {
	// Produce makes the tasks, on the goroutine that calls Run. submit blocks
	// while the pipeline is full, and fails once it has been stopped.
	Produce func(ctx context.Context, submit func(Task) error) error
	// Work runs on many tasks at once.
	Work func(context.Context, Task) error
	// Finish sees one task at a time, in the order of submission.
	Finish func(context.Context, Task) error
}

// flight is a submitted task; done delivers the outcome of its Work.
type flight[Task any] struct {
	task Task
	done chan error
}

// Run returns when no stage is running any more. A failure stops the pipeline
// once all earlier tasks are finished, so the error returned is the first in
// the order of the input, whichever happened first.
func (p Pipeline[Task]) Run(ctx context.Context) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	// The finisher holds one more task than the queue.
	queue := make(chan flight[Task], tasksInFlight()-1)
	finished := make(chan error)
	go func() { finished <- p.finishAll(ctx, stop, queue) }()

	produced := guarded(ctx, func() error {
		return p.Produce(ctx, func(task Task) error { return p.submit(ctx, queue, task) })
	})
	close(queue)
	if err := <-finished; err != nil {
		return err
	}
	return produced
}

func (p Pipeline[Task]) submit(ctx context.Context, queue chan<- flight[Task], task Task) error {
	f := flight[Task]{task, make(chan error, 1)}
	select {
	case queue <- f:
		go func() { f.done <- guarded(ctx, func() error { return p.Work(ctx, task) }) }()
		return context.Cause(ctx)
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// finishAll waits for the Work of every task, also after a failure.
func (p Pipeline[Task]) finishAll(ctx context.Context, stop context.CancelCauseFunc, queue <-chan flight[Task]) (failure error) {
	for f := range queue {
		err := <-f.done
		if failure != nil {
			continue
		}
		if failure = err; failure == nil {
			failure = guarded(ctx, func() error { return p.Finish(ctx, f.task) })
		}
		if failure != nil {
			stop(failure)
		}
	}
	return failure
}

// guarded runs a stage unless ctx has ended, and turns its panic into an error.
func guarded(ctx context.Context, stage func() error) error {
	if err := context.Cause(ctx); err != nil {
		return err
	}
	return parallel.Guarded(stage)
}
