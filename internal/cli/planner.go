package cli

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"sync"
	"time"

	"helm-secrets-diff/internal/compat/plugins"
	"helm-secrets-diff/internal/exit"
	"helm-secrets-diff/internal/helm/binary"
	"helm-secrets-diff/internal/helm/releases"
	"helm-secrets-diff/internal/helm/render"
	"helm-secrets-diff/internal/helm/render/helm3"
	"helm-secrets-diff/internal/helm/render/helm4"
	"helm-secrets-diff/internal/kube/client"
	"helm-secrets-diff/internal/plan"
	"helm-secrets-diff/internal/secrets/sops"
	"helm-secrets-diff/internal/values/load"
)

func (a *app) findHelm() (binary.Helm, error) { return binary.Find(a.underHelm) }

func (a *app) named(name string) releases.Name {
	return releases.Name{Namespace: a.cluster.ReleaseNamespace(), Name: name}
}

// newPlanner wires the steps to the settings. Nothing is opened until it is used.
func (a *app) newPlanner(ctx context.Context) *plan.Planner {
	a.cluster.Timeout, a.charts.Timeout = a.timeout, a.timeout
	connect := sync.OnceValues(func() (*client.Client, error) { return client.Connect(a.cluster) })
	started := time.Now()
	return &plan.Planner{
		Connect: connect,
		Engine:  sync.OnceValues(func() (render.Engine, error) { return a.chooseEngine(ctx) }),
		HelmBuild: sync.OnceValues(func() (binary.Build, error) {
			helm, err := a.findHelm()
			if err != nil {
				return binary.Build{}, err
			}
			return helm.Build(ctx)
		}),
		Charts: a.charts,
		Reader: &load.Reader{
			Stdin: a.stdin, Fetch: a.charts.Fetch, Backend: sops.New(a.timeout), HelmSecrets: a.helmSecrets,
			Lenient:    a.wrapped || a.role == plugins.Secrets,
			SchemeOnly: a.role == plugins.Diff && !a.wrapped,
			ClusterSecret: func(ctx context.Context, namespace, name, key string) ([]byte, error) {
				cluster, err := connect()
				if err != nil {
					return nil, err
				}
				// As in helm-secrets, the default is the context's namespace, not the release's.
				inContext := a.cluster
				inContext.Namespace = ""
				return cluster.SecretKey(ctx, cmp.Or(namespace, inContext.ReleaseNamespace()), name, key)
			},
		},
		Trace: func(step string) {
			if a.debug {
				fmt.Fprintf(a.stderr, "[debug] %4d ms: %s\n", time.Since(started).Milliseconds(), step)
			}
		},
	}
}

func (a *app) chooseEngine(ctx context.Context) (render.Engine, error) {
	major, _ := strconv.Atoi(a.helmMajor)
	if major == 0 {
		helm, err := a.findHelm()
		if err != nil {
			failure := exit.Describe(err)
			return nil, failure.Try("%s; or choose an engine with --helm-major", failure.Hint)
		}
		major, err = helm.Major(ctx)
		if err != nil {
			return nil, err
		}
	}
	if major == 3 {
		return helm3.Engine{}, nil
	}
	return helm4.Engine{}, nil
}
