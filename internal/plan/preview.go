// Package plan runs the steps for one request, and returns the result as
// masked data. Every error that it returns is fit to print.
package plan

import (
	"context"
	"slices"
	"sync"

	"helm-secrets-diff/internal/compat/helmfile"
	"helm-secrets-diff/internal/helm/binary"
	"helm-secrets-diff/internal/helm/charts"
	"helm-secrets-diff/internal/helm/releases"
	"helm-secrets-diff/internal/helm/render"
	"helm-secrets-diff/internal/kube/client"
	"helm-secrets-diff/internal/kube/manifest"
	"helm-secrets-diff/internal/mask"
	"helm-secrets-diff/internal/plan/diff"
	"helm-secrets-diff/internal/plan/notes"
	"helm-secrets-diff/internal/values"
	"helm-secrets-diff/internal/values/load"
)

// Runner holds what every request needs. Its functions are called only when
// needed, and must remember their results.
type Runner struct {
	Connect   func() (*client.Client, error)
	Engine    func() (render.Engine, error)
	HelmBuild func() (binary.Build, error)
	Charts    charts.Settings
	Reader    *load.Reader
	// Trace is told of each finished step, for --debug.
	Trace func(step string)

	parser manifest.Parser
}

// View says what is compared and how much of it is shown.
type View struct {
	Compare      diff.Options
	IncludeTests bool
	Mode         mask.Mode
	// MaskFrom are paths of SOPS files, and MaskKeys patterns of values paths.
	MaskFrom, MaskKeys []string
}

// visible drops the hooks that the user did not ask for.
func (v View) visible(objects []*manifest.Object, hooks bool) []*manifest.Object {
	return slices.DeleteFunc(slices.Clone(objects), func(o *manifest.Object) bool {
		return o.Hook != "" && !hooks || o.IsTest() && !v.IncludeTests
	})
}

func (r *Runner) store() (*client.Client, releases.Store, error) {
	cluster, err := r.Connect()
	if err != nil {
		return nil, releases.Store{}, err
	}
	store, err := releases.Open(cluster)
	return cluster, store, err
}

func (r *Runner) history(ctx context.Context, name releases.Name) (releases.History, error) {
	_, store, err := r.store()
	if err != nil {
		return releases.History{}, err
	}
	return store.History(ctx, name)
}

// known gathers what says which values are secret. supplied is nil for the
// commands that take no values.
func (r *Runner) known(ctx context.Context, view View, supplied *values.Values) (mask.Known, error) {
	known := mask.Known{Supplied: supplied, Keys: view.MaskKeys}
	if view.Mode != mask.Masked {
		return known, nil
	}
	decrypted, err := helmfile.Decrypted()
	if err != nil || len(decrypted)+len(view.MaskFrom) == 0 {
		return known, err
	}
	helm, err := r.Engine()
	if err != nil {
		return known, err
	}
	named, err := values.ReadNamed(ctx, slices.Concat(view.MaskFrom, decrypted), helm.Syntax(), r.Reader)
	if err != nil {
		return known, err
	}
	known.Named, known.Decrypted = named[:len(view.MaskFrom)], named[len(view.MaskFrom):]
	return known, nil
}

// comparison is one release's result on its way to being masked.
type comparison struct {
	name    releases.Name
	changed bool
	changes []diff.Change
	notes   []notes.Note
	// masker is built only when there is something to mask.
	masker func() (*mask.Masker, error)
}

func (r *Runner) lazyMasker(ctx context.Context, view View, supplied *values.Values, complete func(*mask.Input)) func() (*mask.Masker, error) {
	return sync.OnceValues(func() (*mask.Masker, error) {
		known, err := r.known(ctx, view, supplied)
		if err != nil {
			return nil, err
		}
		input := mask.Input{Mode: view.Mode, Options: view.Compare, Known: known}
		complete(&input)
		return mask.New(input), nil
	})
}

// fail masks an error.
func (c *comparison) fail(err error) error {
	masker, maskErr := c.masker()
	if maskErr != nil {
		return maskErr
	}
	return masker.Error(err)
}

// finish masks the result. pending, if set, yields the notes of work that ran
// meanwhile, or fails the comparison.
func (c *comparison) finish(pending func() ([]notes.Note, error)) (mask.Comparison, error) {
	result := mask.Comparison{Release: c.name, Changed: c.changed || len(c.changes) > 0}
	if len(c.changes)+len(c.notes) == 0 {
		return result, nil
	}
	masker, err := c.masker()
	if err != nil {
		return result, err
	}
	result.Changes = masker.Changes(c.changes, c.notes)
	if pending != nil {
		found, err := pending()
		if err != nil {
			return result, masker.Error(err)
		}
		c.notes = append(c.notes, found...)
	}
	result.Notes = masker.Notes(c.notes)
	if result.Changed {
		result.Secrets = masker.ChangedSecrets()
	}
	return result, nil
}
