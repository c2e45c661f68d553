package plan

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"helm-secrets-diff/internal/helm/releases"
	"helm-secrets-diff/internal/helm/render"
	"helm-secrets-diff/internal/kube/drift"
	"helm-secrets-diff/internal/kube/dryrun"
	"helm-secrets-diff/internal/plan/diff"
	"helm-secrets-diff/internal/plan/notes"
	"helm-secrets-diff/internal/support/parallel"
	"helm-secrets-diff/internal/values/tree"
)

// Upgrade asks what 'helm upgrade' would change.
type Upgrade struct {
	Scope
	Rendering
	Release releases.Name
	Chart   string
	Reuse   render.Reuse
	Install bool
	// Offline uses no cluster at all: everything is added.
	Offline        bool
	NoLookup       bool
	SkipCRDs       bool
	SkipValidation bool
	SkipOpenAPI    bool
	ThreeWay       bool
	TakeOwnership  bool
	// ServerSide is true, false or auto.
	ServerSide     string
	ForceConflicts bool
	ForceReplace   bool
	WithDrift      bool
}

// Upgrade makes the request's plan.
func (p *Planner) Upgrade(ctx context.Context, request Upgrade) *Plan {
	plan := &Plan{Release: request.Release, Options: request.Compare}
	in, err := p.gather(ctx, request)
	if err != nil {
		plan.Err = err
		return plan
	}
	plan.Supplied, plan.Notes = in.supplied.Map, in.notes
	result, err := p.renderUpgrade(in)
	plan.After = p.rendered(in.renderer, in.supplied, result)
	if current := in.release.current; current != nil {
		plan.BaseRevision, plan.Before, plan.History = current.Revision, p.stored(ctx, current, in.renderer), p.otherRevisions(ctx, current)
		foreign := foreignDefaults(in.renderer.reusedDefaults(), in.renderer.survey)
		plan.Before.Values, plan.After.Values = tree.Merge(foreign, plan.Before.Values), tree.Merge(foreign, plan.After.Values)
	}
	if err == nil {
		p.Trace("rendered")
		err = p.compareUpgrade(ctx, in, result, plan)
	}
	plan.Err = err
	return plan
}

// compareUpgrade decides the verdict, and starts the validation.
func (p *Planner) compareUpgrade(ctx context.Context, in *inputs, result *render.Rendered, plan *Plan) error {
	current, last := in.release.current, in.release.last
	plan.MustDeploy = current == nil || last.Info.Status != releases.Deployed
	if plan.MustDeploy && last != nil {
		plan.Notes = append(plan.Notes, notes.About(notes.Retry, fmt.Sprintf(
			"release %s must be deployed again: its last revision (%d) is %s", in.Release.Name, last.Revision, last.Info.Status)))
	}
	// Most runs find the same text, and end without parsing a manifest.
	sameText := current != nil && current.Manifest == result.Manifest && slices.Equal(current.Hooks, result.Hooks)
	if !sameText || in.threeWay() {
		if current != nil {
			parallel.Start(current.Chart) // Masking will want it.
		}
		pairs, err := plan.compare(in.Scope, in.hooks(), diff.Pair)
		if err == nil && in.threeWay() {
			err = p.compareThreeWay(ctx, in, result, pairs, plan)
		}
		if err != nil {
			return err
		}
		plan.review()
	}
	applied := plan.Changes
	if in.WithDrift && current != nil {
		check := drift.Check{Client: in.cluster, Record: current, Ignore: in.Compare.Ignore, ServerSide: in.serverSide, ForceConflicts: in.ForceConflicts}
		_, err := plan.addDrift(ctx, check, plan.Before)
		if err != nil {
			return err
		}
	}
	if err := p.compareCRDs(ctx, in, result.CRDs, len(applied) > 0, plan); err != nil {
		return err
	}
	p.Trace("compared")
	if !in.Offline && !in.SkipValidation && !in.threeWay() && len(applied) > 0 {
		reviewed := slices.Clone(plan.Notes)
		plan.Validation = parallel.Start(func() ([]notes.Note, error) {
			found, err := p.validate(ctx, in, result, applied)
			return withoutRepeats(found, reviewed), err
		}).Wait
	}
	return nil
}

func (u Upgrade) threeWay() bool { return !u.Offline && (u.ThreeWay || u.TakeOwnership) }

func (p *Planner) compareThreeWay(ctx context.Context, in *inputs, result *render.Rendered, pairs []diff.Change, plan *Plan) error {
	dryRun, err := p.dryRun(in, result)
	if err != nil {
		return err
	}
	changes, found, err := dryRun.ThreeWay(ctx, pairs, in.Compare)
	plan.Changes, plan.Notes = changes, append(plan.Notes, withoutRepeats(found, notes.Changes(changes, nil))...)
	return err
}

func (p *Planner) dryRun(in *inputs, result *render.Rendered) (*dryrun.Upgrade, error) {
	dryRun := &dryrun.Upgrade{
		Client: in.cluster, Release: in.Release, ServerSide: in.serverSide,
		Install: in.release.current == nil, Replace: in.ForceReplace,
		ForceConflicts: in.ForceConflicts, TakeOwnership: in.TakeOwnership, SkipOpenAPI: in.SkipOpenAPI,
	}
	var err error
	if in.installsCRDs() {
		dryRun.Installed, err = p.parseFiles(in.Release.Namespace, result.CRDs)
	}
	return dryRun, err
}

func (p *Planner) validate(ctx context.Context, in *inputs, result *render.Rendered, changes []diff.Change) ([]notes.Note, error) {
	dryRun, err := p.dryRun(in, result)
	if err != nil {
		return nil, err
	}
	found, err := dryRun.Validate(ctx, changes)
	for _, warning := range in.cluster.Warnings() {
		note := notes.Note{Kind: notes.Warning, Text: "the API server warns:", Detail: warning}
		if field, isUnknown := strings.CutPrefix(warning, "unknown field "); isUnknown {
			note = notes.Note{Kind: notes.Warning, Text: "the API server will drop the unknown field", Field: strings.Trim(field, `"`)}
		}
		found = append(found, note)
	}
	return found, err
}

// withoutRepeats drops what the server found that review found too, in more detail.
func withoutRepeats(fromServer, reviewed []notes.Note) []notes.Note {
	return slices.DeleteFunc(fromServer, func(note notes.Note) bool {
		return note.Kind == notes.Immutable && slices.ContainsFunc(reviewed, func(known notes.Note) bool {
			return known.Kind == note.Kind && known.Objects[0].Base == note.Objects[0].Base
		})
	})
}
