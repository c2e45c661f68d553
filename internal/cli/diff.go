package cli

import (
	"cmp"
	"context"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/term"
	"k8s.io/apimachinery/pkg/util/version"

	"helm-secrets-diff/internal/compat/helmwrapper"
	"helm-secrets-diff/internal/exit"
	"helm-secrets-diff/internal/helm/releases"
	"helm-secrets-diff/internal/mask"
	"helm-secrets-diff/internal/plan"
	"helm-secrets-diff/internal/plan/diff"
	"helm-secrets-diff/internal/report"
	"helm-secrets-diff/internal/values"
)

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

func (a *app) useColor() bool {
	switch {
	case a.noColor, slices.Contains([]string{"never", "false", "0"}, a.color):
		return false
	case slices.Contains([]string{"always", "true", "1"}, a.color):
		return true
	}
	return os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb" && isTerminal(a.stdout)
}

// prepare checks the flags that every comparison shares, and completes the view.
func (a *app) prepare() (printer *report.Printer, err error) {
	view := &a.upgrade.View
	if view.Compare.Ignore, err = diff.ParseRules(a.ignore); err != nil {
		return nil, err
	}
	if a.showDecoded {
		view.Mode = mask.Decoded
	} else if a.showSecrets {
		view.Mode = mask.Shown
	}
	if a.suppressSecrets {
		a.output.SuppressKinds = append(a.output.SuppressKinds, "Secret")
	}
	if a.output.Format == "table" {
		a.output.Format = "diff" // The default of 'helm upgrade'.
	}
	a.output.Color, a.output.TemplateFile = a.useColor(), os.Getenv("HELM_DIFF_TPL")
	if printer, err = report.New(a.output); err != nil {
		return nil, err
	}
	if given := a.upgrade.KubeVersion; given != "" {
		if _, err := version.ParseGeneric(given); err != nil {
			return nil, exit.Usage.Errorf("--kube-version is %q", given).Try("give a version such as 1.34.0")
		}
	}
	view.MaskFrom, err = values.Glob(view.MaskFrom)
	return printer, err
}

func (a *app) show(printer *report.Printer, results ...mask.Comparison) error {
	a.results.Store(&results)
	return printer.Print(a.stdout, a.stderr, results)
}

// comparing runs one comparison, and prints it.
func (a *app) comparing(run func(*plan.Runner) (mask.Comparison, error)) error {
	printer, err := a.prepare()
	if err != nil {
		return err
	}
	result, err := run(a.runner())
	if err != nil {
		return err
	}
	return a.show(printer, result)
}

func (a *app) named(name string) releases.Name {
	return releases.Name{Namespace: a.cluster.ReleaseNamespace(), Name: name}
}

// useArgoVersions fills in what a render without a cluster cannot ask.
func (a *app) useArgoVersions() {
	kubeVersion, apiVersions := helmwrapper.ArgoVersions()
	if a.upgrade.KubeVersion = cmp.Or(a.upgrade.KubeVersion, kubeVersion); len(a.upgrade.APIVersions) == 0 {
		a.upgrade.APIVersions = apiVersions
	}
}

func (a *app) runUpgrade(ctx context.Context, args []string) error {
	a.upgrade.Release, a.upgrade.Chart = a.named(args[0]), args[1]
	if a.upgrade.Offline = a.dryRun == "client" || a.dryRun == "true"; a.upgrade.Offline {
		a.useArgoVersions()
	}
	return a.comparing(func(r *plan.Runner) (mask.Comparison, error) { return r.Upgrade(ctx, a.upgrade) })
}

func (a *app) runLocal(ctx context.Context, args []string) error {
	a.useArgoVersions()
	return a.comparing(func(r *plan.Runner) (mask.Comparison, error) {
		r.Reader.SchemeOnly = false // No upgrade follows.
		return r.Local(ctx, plan.Local{View: a.upgrade.View, Rendering: a.upgrade.Rendering, Release: a.named(a.release), Charts: [2]string(args)})
	})
}

func parseRevisions(args []string, least int) ([]int, error) {
	revisions := make([]int, len(args))
	for i, arg := range args {
		var err error
		if revisions[i], err = strconv.Atoi(arg); err != nil || revisions[i] < least {
			return nil, exit.Usage.Errorf("%q is not a revision", arg).Try("give a number from 'helm history'")
		}
	}
	slices.Sort(revisions)
	return revisions, nil
}

func (a *app) compareRevisions(ctx context.Context, name string, from, to int) error {
	return a.comparing(func(r *plan.Runner) (mask.Comparison, error) {
		return r.Revisions(ctx, a.upgrade.View, a.named(name), from, to)
	})
}

func (a *app) runRevision(ctx context.Context, args []string) error {
	revisions, err := parseRevisions(args[1:], 1)
	if err != nil {
		return err
	}
	return a.compareRevisions(ctx, args[0], revisions[0], append(revisions, plan.Latest)[1])
}

func (a *app) runRollback(ctx context.Context, args []string) error {
	revisions, err := parseRevisions(args[1:], plan.Previous)
	if err != nil {
		return err
	}
	return a.compareRevisions(ctx, args[0], plan.Latest, append(revisions, plan.Previous)[0])
}

func (a *app) runRelease(ctx context.Context, args []string) error {
	var names [2]releases.Name
	for i, arg := range args {
		if namespace, name, found := strings.Cut(arg, "/"); found && namespace != "" {
			names[i] = releases.Name{Namespace: namespace, Name: name}
		} else {
			names[i] = a.named(arg)
		}
	}
	return a.comparing(func(r *plan.Runner) (mask.Comparison, error) { return r.Releases(ctx, a.upgrade.View, names) })
}
