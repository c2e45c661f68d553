package plan

import (
	"bytes"
	"context"
	"path"
	"slices"
	"strings"

	"helm-secrets-diff/internal/helm/render"
	"helm-secrets-diff/internal/kube/drift"
	"helm-secrets-diff/internal/kube/manifest"
	"helm-secrets-diff/internal/plan/diff"
	"helm-secrets-diff/internal/plan/notes"
)

// Helm creates the objects of crds/ on a first install, before it renders,
// and never touches them again.

func (u *upgrade) installsCRDs() bool {
	return u.stored.current == nil && !u.SkipCRDs && !u.Offline
}

func isCRDFile(name string) bool {
	return strings.HasPrefix(name, "crds/") && slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(path.Ext(name)))
}

func (r *Runner) parseFiles(namespace string, files []render.File) ([]*manifest.Object, error) {
	streams := make([]string, len(files))
	for i, file := range files {
		streams[i] = "# Source: " + file.Name + "\n" + string(file.Data) + "\n"
	}
	return r.parser.Parse(namespace, streams...)
}

func (u *upgrade) parseCRDs(files []render.File) ([]*manifest.Object, error) {
	return u.parseFiles(u.Release.Namespace, files)
}

// render shows the templates of a first install the CRDs that will exist by
// then. Which subcharts are enabled is known only afterwards.
func (u *upgrade) render() (*render.Rendered, error) {
	request := &u.renderer.request
	if !u.installsCRDs() {
		return u.renderer.run(*request, nil)
	}
	served := request.Cluster.APIVersions
	renderWith := func(files []render.File) (*render.Rendered, error) {
		// A file that does not parse matters only if its chart is enabled,
		// and is then reported by validation.
		objects, _ := u.parseCRDs(files)
		kinds, _ := manifest.DefinedKinds(objects)
		versions := slices.Clone(served)
		for _, kind := range kinds {
			versions = append(versions, kind.GroupVersion().String(), kind.GroupVersion().String()+"/"+kind.Kind)
		}
		slices.Sort(versions)
		request.Cluster.APIVersions = slices.Compact(versions)
		return u.renderer.run(*request, nil)
	}
	all := slices.DeleteFunc(u.renderer.chart.Files(), func(file render.File) bool { return !isCRDFile(file.Name) })
	rendered, err := renderWith(all)
	if err != nil || len(rendered.CRDs) == len(all) {
		return rendered, err
	}
	return renderWith(rendered.CRDs)
}

// compareCRDs notes the edits that Helm will not apply, and counts them as
// changes under --include-crds.
func (u *upgrade) compareCRDs(ctx context.Context) error {
	if len(u.rendered.CRDs) == 0 || u.stored.current == nil && !u.IncludeCRDs {
		return nil
	}
	const smallCRDs = 256 << 10
	var before, after, unstored []render.File
	unstoredSize := 0
	stored, storedVersion := map[string][]byte{}, ""
	if current := u.stored.current; current != nil {
		summary, err := current.ChartSummary()
		if err != nil {
			return err
		}
		storedVersion = summary.Metadata.Version
		for _, file := range summary.Files {
			stored[u.renderer.chart.Name()+"/"+file.Name] = file.Data
		}
	}
	for _, file := range u.rendered.CRDs {
		data, known := stored[file.Name]
		switch {
		case known && bytes.Equal(data, file.Data):
		case known:
			before, after = append(before, render.File{Name: file.Name, Data: data}), append(after, file)
		case u.stored.current == nil || strings.HasPrefix(file.Name, u.renderer.chart.Name()+"/crds/"):
			after = append(after, file)
		default:
			unstored, unstoredSize = append(unstored, file), unstoredSize+len(file.Data)
		}
	}
	// Helm stores no subcharts, which leaves a live comparison. That can take
	// longer than all the rest, so it needs a reason.
	worthwhile := len(u.changes) > 0 && (unstoredSize < smallCRDs || storedVersion != u.renderer.chart.Version())
	if !worthwhile && !u.IncludeCRDs {
		unstored = nil
	}
	changes, err := u.changedCRDs(ctx, before, after, unstored)
	if err != nil {
		return err
	}
	for _, change := range changes {
		if u.stored.current != nil && change.New != nil {
			u.notes = append(u.notes, notes.About(notes.NotApplied,
				"Helm will not apply the change to {}: it installs crds/ only once; apply it with kubectl", change.New))
		}
	}
	if u.IncludeCRDs {
		u.changes = slices.Concat(u.changes, changes)
	}
	return nil
}

func (u *upgrade) changedCRDs(ctx context.Context, before, after, unstored []render.File) ([]diff.Change, error) {
	if len(after)+len(unstored) == 0 {
		return nil, nil
	}
	var sides [3][]*manifest.Object
	for i, files := range [][]render.File{before, after, unstored} {
		var err error
		if sides[i], err = u.parseCRDs(files); err != nil {
			return nil, err
		}
	}
	if err := u.parse(); err != nil {
		return nil, err
	}
	u.oldCRDs, u.renderer.static = sides[0], slices.Concat(sides[1], sides[2])
	u.new = slices.Concat(u.new, u.renderer.static)
	changes, err := diff.Objects(sides[0], sides[1], u.Compare)
	// Helm deletes no CRD that a file no longer holds.
	changes = slices.DeleteFunc(changes, func(c diff.Change) bool { return c.New == nil })
	if err != nil || len(unstored) == 0 {
		return changes, err
	}
	drift, err := drift.Check{Client: u.client, Record: u.stored.current, Ignore: u.Compare.Ignore, Unowned: true}.Run(ctx, sides[2])
	if err != nil {
		if u.IncludeCRDs {
			return nil, err
		}
		u.notes = append(u.notes, notes.About(notes.Warning, "the crds/ of subcharts were not compared, as the live CRDs cannot be read"))
		return changes, nil
	}
	for _, change := range drift.Changes {
		if change.Type, change.Fields = diff.Modified, nil; change.Old == nil {
			change.Type = diff.Added
		}
		changes = append(changes, change)
	}
	return changes, nil
}
