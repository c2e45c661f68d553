// Package parallel runs work in goroutines whose panics become errors.
//
// It may import exit.
package parallel

import (
	"errors"
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"

	"helm-secrets-diff/internal/exit"
)

// Task is work running in a goroutine of its own. A panic in it becomes an
// error.
type Task[T any] struct {
	done  chan struct{}
	value T
	err   error
}

// Start runs work in the background.
func Start[T any](work func() (T, error)) *Task[T] {
	t := &Task[T]{done: make(chan struct{})}
	go func() {
		defer close(t.done)
		defer recoverInto(&t.err)
		t.value, t.err = work()
	}()
	return t
}

// Done is closed when the work has ended.
func (t *Task[T]) Done() <-chan struct{} { return t.done }

// Wait returns the work's result.
func (t *Task[T]) Wait() (T, error) {
	<-t.done
	return t.value, t.err
}

// Map applies work to every item, at most limit at a time, and starts no more
// after a failure. The error is the earliest item's, so that it does not
// depend on scheduling.
func Map[In, Out any](items []In, limit int, work func(In) (Out, error)) ([]Out, error) {
	results := make([]Out, len(items))
	errs := make([]error, len(items))
	run := func(i int) {
		defer recoverInto(&errs[i])
		results[i], errs[i] = work(items[i])
	}
	var next atomic.Int64
	var failed atomic.Bool
	var workers sync.WaitGroup
	for range min(limit, len(items)) {
		workers.Go(func() {
			for !failed.Load() {
				i := int(next.Add(1)) - 1
				if i >= len(items) {
					return
				}
				run(i)
				if errs[i] != nil {
					failed.Store(true)
				}
			}
		})
	}
	workers.Wait()
	for _, err := range errs {
		if err != nil {
			return nil, err
		}
	}
	return results, nil
}

// recoverInto leaves out the panic's value, which may quote a secret, unless
// the runtime made it.
func recoverInto(err *error) {
	value := recover()
	if value == nil {
		return
	}
	cause := "a panic"
	if e, ok := value.(error); ok {
		if fault, ok := errors.AsType[runtime.Error](e); ok {
			cause = fault.Error()
		}
	}
	*err = exit.Internal.Errorf("internal error: %s\n%s", cause, debug.Stack())
}
