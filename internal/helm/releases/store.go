package releases

import (
	"cmp"
	"context"
	"os"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"

	"helm-secrets-diff/internal/exit"
	"helm-secrets-diff/internal/kube/client"
	"helm-secrets-diff/internal/support/parallel"
)

// parallelReads is low because decoding a revision takes more than fetching it.
const parallelReads = 8

// Name identifies a release.
type Name struct{ Namespace, Name string }

func (n Name) String() string { return n.Namespace + "/" + n.Name }

// Check fails on a name that Helm would refuse.
func (n Name) Check() error {
	const longest = 53
	if len(n.Name) > longest || len(validation.IsDNS1123Subdomain(n.Name)) > 0 {
		return exit.Usage.Errorf("%q is not a valid release name", n.Name).
			Try("use at most %d lower-case letters, digits, dashes and dots; the release comes before the chart", longest)
	}
	return nil
}

// entry is what a store says of a revision without decoding it.
type entry struct {
	Name
	revision int
	status   Status
	written  time.Time
	key      string
}

type driver interface {
	// list takes an empty namespace or name to mean any.
	list(ctx context.Context, of Name) ([]entry, error)
	get(ctx context.Context, e entry) (*Record, error)
}

// Store reads releases from where HELM_DRIVER says they are.
type Store struct{ driver driver }

// Open selects the store.
func Open(cluster *client.Client) (Store, error) {
	switch name := os.Getenv("HELM_DRIVER"); name {
	case "", "secret", "secrets":
		return Store{objects{cluster, "secrets"}}, nil
	case "configmap", "configmaps":
		return Store{objects{cluster, "configmaps"}}, nil
	case "sql":
		return Store{database{}}, nil
	default:
		return Store{}, exit.Usage.Errorf("HELM_DRIVER is %q", name).Try("use secret, configmap or sql")
	}
}

// History is the revisions of one release.
type History struct {
	Name
	store   Store
	entries []entry // oldest first
}

// History lists a release's revisions. Only a successful, empty answer means
// that it is not installed.
func (s Store) History(ctx context.Context, name Name) (History, error) {
	if err := name.Check(); err != nil {
		return History{}, err
	}
	histories, err := s.histories(ctx, name)
	if err != nil || len(histories) == 0 {
		return History{Name: name}, err
	}
	return histories[0], nil
}

// All lists the releases in a namespace, or in the cluster when it is empty.
func (s Store) All(ctx context.Context, namespace string) ([]History, error) {
	return s.histories(ctx, Name{Namespace: namespace})
}

func (s Store) histories(ctx context.Context, of Name) ([]History, error) {
	entries, err := s.driver.list(ctx, of)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(entries, func(a, b entry) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name.Name, b.Name.Name), a.revision-b.revision)
	})
	var histories []History
	for _, e := range entries {
		if len(histories) == 0 || histories[len(histories)-1].Name != e.Name {
			histories = append(histories, History{Name: e.Name, store: s})
		}
		last := &histories[len(histories)-1]
		last.entries = append(last.entries, e)
	}
	return histories, nil
}

// Last returns the newest revision's number and state, or zero if there is none.
func (h History) Last() (int, Status) {
	if len(h.entries) == 0 {
		return 0, ""
	}
	last := h.entries[len(h.entries)-1]
	return last.revision, last.status
}

// Installed is false for a release that never existed or was uninstalled.
func (h History) Installed() bool {
	revision, status := h.Last()
	return revision > 0 && status != Uninstalled
}

// Missing is the error for a release that is not Installed.
func (h History) Missing() *exit.Error {
	if _, status := h.Last(); status == Uninstalled {
		return exit.Release.Errorf("release %s was uninstalled from namespace %s", h.Name.Name, h.Namespace)
	}
	return exit.Release.Errorf("release %s not found in namespace %s", h.Name.Name, h.Namespace).
		Try("check the name and --namespace with 'helm list'")
}

// CheckSettled fails while an operation is pending, as Helm does.
func (h History) CheckSettled() error {
	revision, status := h.Last()
	if !status.Pending() {
		return nil
	}
	recovery := "helm rollback"
	if len(h.entries) == 1 {
		recovery = "helm uninstall"
	}
	return exit.Release.Errorf("release %s is %s at revision %d: another operation is in progress, or was interrupted", h.Name.Name, status, revision).
		Try("wait for it to end; if nothing is running, recover with '%s %s --namespace %s'", recovery, h.Name.Name, h.Namespace)
}

// Current returns the revision that an upgrade starts from: the newest
// deployed one or, if none ever succeeded, the last attempt.
func (h History) Current(ctx context.Context) (*Record, error) {
	for _, e := range slices.Backward(h.entries) {
		if e.status == Deployed {
			return h.Get(ctx, e.revision)
		}
	}
	revision, status := h.Last()
	if status != Failed && status != Superseded {
		return nil, exit.Release.Errorf("release %s is %s and has no deployed revision", h.Name.Name, status)
	}
	return h.Get(ctx, revision)
}

// Except returns all the revisions but one, oldest first.
func (h History) Except(ctx context.Context, revision int) ([]*Record, error) {
	others := slices.DeleteFunc(slices.Clone(h.entries), func(e entry) bool { return e.revision == revision })
	return parallel.Map(others, parallelReads, func(e entry) (*Record, error) { return h.Get(ctx, e.revision) })
}

// Get returns one revision.
func (h History) Get(ctx context.Context, revision int) (*Record, error) {
	if len(h.entries) == 0 {
		return nil, h.Missing()
	}
	for _, e := range h.entries {
		if e.revision == revision {
			record, err := h.store.driver.get(ctx, e)
			if err == nil {
				record.History = h
			}
			return record, err
		}
	}
	return nil, exit.Release.Errorf("release %s has no revision %d", h.Name.Name, revision)
}

func damaged(name string, revision int) error {
	return exit.Release.Errorf("the stored record of release %s, revision %d, is damaged", name, revision).
		Try("restore or delete sh.helm.release.v1.%s.v%d", name, revision)
}
