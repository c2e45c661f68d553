package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"helm-secrets-diff/internal/exit"
	"helm-secrets-diff/internal/exit/supervise"
	"helm-secrets-diff/internal/mask"
	"helm-secrets-diff/internal/plan"
)

func (a *app) driftRequest(args []string) (plan.Drift, error) {
	request := plan.Drift{View: a.upgrade.View, AllowUnreleased: a.upgrade.Install, ForceConflicts: a.upgrade.ForceConflicts}
	switch many := a.all || a.allNamespaces; {
	case many == (len(args) == 1):
		return request, exit.Usage.Errorf("drift needs either a release or --all or -A")
	case a.yes && !a.revert:
		return request, exit.Usage.Errorf("--yes goes with --revert")
	case !many:
		request.Release = a.named(args[0])
		return request, request.Release.Check()
	case !a.allNamespaces:
		request.Release = a.named("")
	}
	if isTerminal(a.stderr) {
		request.Progress = func(done, total int) {
			if fmt.Fprintf(a.stderr, "\rChecked %d of %d releases", done, total); done == total {
				fmt.Fprintln(a.stderr)
			}
		}
	}
	return request, nil
}

func (a *app) runDrift(ctx context.Context, args []string) error {
	printer, err := a.prepare()
	if err != nil {
		return err
	}
	request, err := a.driftRequest(args)
	if err != nil {
		return err
	}
	runner := a.runner()
	checked, err := runner.Drift(ctx, request)
	if err != nil {
		return err
	}
	if len(args) == 1 && checked[0].Err != nil {
		return checked[0].Err
	}
	var results []mask.Comparison
	var drifted []plan.Checked
	var failures []error
	for _, c := range checked {
		if c.Err != nil {
			failures = append(failures, fmt.Errorf("release %s was not checked: %w", c.Release, c.Err))
			continue
		}
		if results = append(results, c.Comparison); c.Changed {
			drifted = append(drifted, c)
		}
	}
	if err := a.show(printer, results...); err != nil {
		return err
	}
	if a.revert && len(drifted) > 0 {
		failures = append(failures, a.revertDrift(ctx, runner, drifted))
	}
	return errors.Join(failures...)
}

// revertDrift writes nothing unless every dry run passes and the user agrees.
func (a *app) revertDrift(ctx context.Context, runner *plan.Runner, drifted []plan.Checked) error {
	var refusals []error
	objects := 0
	for _, c := range drifted {
		refused, err := c.Rehearse(ctx)
		if err != nil {
			return err
		}
		for _, r := range refused {
			refusals = append(refusals, fmt.Errorf("  %s of release %s: %w", r.Object, c.Release, r.Err))
		}
		objects += len(c.Changes)
	}
	if len(refusals) > 0 {
		return fmt.Errorf("nothing was restored, as the dry run failed:\n%w", errors.Join(refusals...))
	}
	if err := a.confirm(objects); err != nil {
		return err
	}

	signals, release := supervise.Intercept()
	defer release()
	var received os.Signal
	interrupted := func() bool {
		select {
		case received = <-signals:
		default:
		}
		return received != nil
	}
	var failures []error
	for _, c := range drifted {
		for _, r := range runner.Revert(ctx, c, interrupted) {
			if r.Err == nil {
				fmt.Fprintf(a.stderr, "Restored %s of release %s.\n", r.Object, c.Release)
			} else {
				fmt.Fprintf(a.stderr, "Not restored: %s of release %s: %v\n", r.Object, c.Release, r.Err)
				failures = append(failures, r.Err)
			}
		}
	}
	switch {
	case received != nil:
		return exit.Signalled{Signal: received}
	case len(failures) > 0:
		first := exit.Describe(failures[0])
		return first.Class.Errorf("%d of %d object(s) were not restored", len(failures), objects).Try("%s", first.Hint)
	}
	return nil
}

func (a *app) confirm(objects int) error {
	if a.yes {
		return nil
	}
	if !isTerminal(a.stdin) {
		return exit.Usage.Errorf("nothing was restored, as there is no terminal to ask on").Try("add --yes")
	}
	fmt.Fprintf(a.stderr, "Restore %d object(s) as shown? [y/N] ", objects)
	answer, _ := bufio.NewReader(a.stdin).ReadString('\n')
	if !slices.Contains([]string{"y", "yes"}, strings.ToLower(strings.TrimSpace(answer))) {
		return exit.Usage.Errorf("nothing was restored").Try("answer y, or add --yes")
	}
	return nil
}
