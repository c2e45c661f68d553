package plan

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"helm-secrets-diff/internal/exit"
	"helm-secrets-diff/internal/helm/releases"
	"helm-secrets-diff/internal/kube/drift"
	"helm-secrets-diff/internal/mask"
	"helm-secrets-diff/internal/plan/notes"
	"helm-secrets-diff/internal/support/parallel"
)

// parallelReleases is low because each check is parallel in itself.
const parallelReleases = 4

// Drift asks how the cluster differs from deployed releases.
type Drift struct {
	View
	// Release has no name to mean a whole namespace, and no namespace either
	// to mean the cluster.
	Release releases.Name
	// AllowUnreleased takes a release that does not exist as free of drift.
	AllowUnreleased bool
	ForceConflicts  bool
	// Progress, if set, is told how many releases are done.
	Progress func(done, total int)
}

// Checked is one release's drift, or the reason why it could not be checked.
type Checked struct {
	mask.Comparison
	Err error

	record *releases.Record
	drift  *drift.Result
	masker func() (*mask.Masker, error)
}

// Drift checks every release of the request. A failure of one is in its result.
func (r *Runner) Drift(ctx context.Context, request Drift) ([]Checked, error) {
	client, store, err := r.store()
	if err != nil {
		return nil, err
	}
	parallel.Start(client.Discover) // Its result is waited for by whoever needs it.
	var histories []releases.History
	if request.Release.Name == "" {
		histories, err = store.All(ctx, request.Release.Namespace)
		histories = slices.DeleteFunc(histories, func(h releases.History) bool { return !h.Installed() })
	} else {
		histories = make([]releases.History, 1)
		histories[0], err = store.History(ctx, request.Release)
	}
	if err != nil {
		return nil, err
	}
	var done atomic.Int64
	return parallel.Map(histories, parallelReleases, func(history releases.History) (Checked, error) {
		checked := Checked{Comparison: mask.Comparison{Release: history.Name}}
		checked.Err = r.checkDrift(ctx, request, history, &checked)
		if request.Progress != nil {
			request.Progress(int(done.Add(1)), len(histories))
		}
		return checked, nil
	})
}

func (r *Runner) checkDrift(ctx context.Context, request Drift, history releases.History, checked *Checked) (err error) {
	if !history.Installed() {
		if request.AllowUnreleased {
			return nil
		}
		return history.Missing()
	}
	// The objects of a pending release are neither one revision's nor the next's.
	if err := history.CheckSettled(); err != nil {
		return err
	}
	if checked.record, err = history.Current(ctx); err != nil {
		return err
	}
	r.Trace("read the release")
	side, err := r.storedSide(checked.record)
	if err != nil {
		return err
	}
	attempts, err := history.After(ctx, checked.record.Revision)
	if err != nil {
		return err
	}
	c := comparison{name: history.Name, masker: r.lazyMasker(ctx, request.View, nil, func(input *mask.Input) {
		input.Old, input.Attempts = side, r.attemptSides(attempts)
	})}
	check := drift.Check{Record: checked.record, Ignore: request.Compare.Ignore, ServerSide: checked.record.ServerSide(), ForceConflicts: request.ForceConflicts}
	check.Client, _ = r.Connect()
	if helm, err := r.Engine(); err == nil && helm.Major() == 3 {
		check.ServerSide = false
	}
	if checked.drift, err = check.Run(ctx, request.visible(side.Objects, false)); err != nil {
		return c.fail(err)
	}
	r.Trace("compared")
	c.changes, c.notes, checked.masker = checked.drift.Changes, checked.drift.Notes, c.masker
	if last, status := history.Last(); status != releases.Deployed {
		c.notes = append(c.notes, notes.About(notes.Warning, fmt.Sprintf(
			"revision %d of release %s is %s; the cluster was compared with revision %d", last, history.Name.Name, status, checked.record.Revision)))
	}
	checked.Comparison, err = c.finish(nil)
	return err
}

// Token is Terraform's trigger. It is the release's description while nothing
// has drifted, so that assigning it to the description settles the plan.
func (c Checked) Token() string {
	if c.record == nil {
		return "Install complete" // What Helm would store anyway.
	}
	if !c.Changed {
		return c.record.Info.Description
	}
	sum := sha256.Sum256(fmt.Appendln(nil, c.record.Info.Description, c.record.Revision, c.drift.Fingerprint()))
	return fmt.Sprintf("drift-%x", sum[:8])
}

// Restored says what a revert did to one object. Err is nil on success.
type Restored struct {
	Object mask.Text
	Err    error
}

func (c Checked) restored(outcomes []drift.Outcome) []Restored {
	masker, _ := c.masker() // It was built to show the drift.
	results := make([]Restored, len(outcomes))
	for i, outcome := range outcomes {
		if results[i].Object = masker.Name(outcome.Object); outcome.Err != nil {
			results[i].Err = masker.Error(outcome.Err)
		}
	}
	return results
}

// Rehearse dry-runs the revert, and returns the objects that would fail.
func (c Checked) Rehearse(ctx context.Context) ([]Restored, error) {
	outcomes, err := c.drift.Rehearse(ctx)
	return c.restored(outcomes), err
}

// Revert restores what was found, unless Helm has touched the release since.
// It asks interrupted before each object.
func (r *Runner) Revert(ctx context.Context, c Checked, interrupted func() bool) []Restored {
	history, stale := r.history(ctx, c.Release)
	if stale == nil {
		stale = history.CheckSettled()
	}
	if stale == nil {
		current, err := history.Current(ctx)
		if stale = err; err == nil && current.Revision != c.record.Revision {
			stale = exit.Release.Errorf("the release was upgraded after it was checked").Try("run the command again")
		}
	}
	return c.restored(c.drift.Revert(ctx, func() error {
		if interrupted() {
			return errors.New("interrupted")
		}
		return stale
	}))
}
