package main

import (
	"fmt"
	"math"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"helm-secrets-diff/internal/e2e/testbed"
)

const (
	ours     = "helm secrets-diff upgrade --detailed-exitcode "
	baseline = "helm diff upgrade --detailed-exitcode "
)

// secrets writes old.yaml and new.yaml, encrypted, with the secret at path.
func (b *bench) secrets(path string) {
	for _, name := range []string{"old", "new"} {
		document := name + "-Passw0rd"
		for _, key := range slices.Backward(strings.Split(path, ".")) {
			document = "{" + key + ": " + document + "}"
		}
		b.write(name+".yaml", document)
		b.shell("sops encrypt -i " + name + ".yaml")
	}
}

func (b *bench) charts() {
	type subject struct{ name, path string }
	subjects := []subject{{"small", "./small"}, {"medium", "./medium"}, {"large", "./large"}}
	extra := ""
	if *chart != "" {
		path, err := filepath.Abs(*chart)
		b.check(err)
		subjects = []subject{{filepath.Base(path), path}}
	}
	if *values != "" {
		path, err := filepath.Abs(*values)
		b.check(err)
		extra = " -f '" + path + "'"
	}
	fmt.Println("|Chart|Lines|Case|Ours|Baseline|Speed-up|Floor|\n|-|-|-|-|-|-|-|")
	var logs [2]float64
	for _, s := range subjects {
		b.fresh()
		b.generate("small", 1, 0)
		b.generate("medium", 55, 0)
		b.generate("large", 55, 3)
		b.secrets(*secret)
		arguments := "app '" + s.path + "'" + extra
		// Some charts settle only with their first upgrade.
		b.shell("for _ in 1 2; do helm-sops upgrade --install --no-hooks " + arguments + " -f old.yaml; done")
		lines := strings.Count(testbed.Run(b.Command("helm", "get", "manifest", "app")).Stdout, "\n")
		for i, c := range []struct{ name, file string }{{"unchanged", "old.yaml"}, {"rotated", "new.yaml"}} {
			// helm-diff has no lookup, so it finds changes in some real charts where there are none.
			decrypt := "sops decrypt " + c.file + " >plain.yaml; "
			f := b.measure(*runs, job{ours + arguments + " -f " + c.file, 2 * i},
				job{decrypt + baseline + arguments + " -f plain.yaml || test $? = 2", 0},
				job{"helm version; helm template " + arguments + " -f plain.yaml", 0})
			if b.err != nil {
				return
			}
			fmt.Printf("|%s|%d|%s|%s|%s|%.1f|%d ms|\n", s.name, lines, c.name, f[0], f[1], f[1].over(f[0]), f[2].time.Milliseconds())
			logs[i] += math.Log(f[1].over(f[0])) / float64(len(subjects))
		}
	}
	fmt.Printf("\nGeometric mean of the speed-up: %.1f unchanged, %.1f rotated.\n", math.Exp(logs[0]), math.Exp(logs[1]))
}

func (b *bench) helmfile() {
	b.fresh()
	b.generate("small", 1, 0)
	b.generate("medium", 55, 0)
	b.secrets("db.password")
	helmfile := "releases:\n"
	for i := range 50 {
		size := "small"
		if i%5 == 0 {
			size = "medium"
		}
		helmfile += fmt.Sprintf("  - {name: app%d, namespace: %s, chart: ./%s, values: [FILE]}\n", i, b.Namespace, size)
	}
	b.write("ours.yaml", strings.ReplaceAll(helmfile, "FILE", "old.yaml"))
	b.write("baseline.yaml", strings.ReplaceAll(helmfile, "FILE", "plain.yaml"))
	b.shell("sops decrypt old.yaml >plain.yaml; helmfile -f baseline.yaml sync --skip-deps --concurrency 4")
	const diff = " diff --skip-deps --detailed-exitcode"
	f := b.measure(min(*runs, 3), job{"HELMFILE_HELM_BINARY=helm-sops helmfile -f ours.yaml" + diff, 0}, job{"helmfile -f baseline.yaml" + diff, 0})
	fmt.Printf("40 small and 10 medium releases: ours %s; baseline %s; speed-up %.1f.\n", f[0], f[1], f[1].over(f[0]))
}

func (b *bench) scale() {
	fmt.Println("|Input|Small|Ten times that|Time|Memory|\n|-|-|-|-|-|")
	tenfold := func(name string, size int, prepare func(release string, n int) string) {
		b.fresh()
		f := b.measure(min(*runs, 5), job{ours + prepare("few", size), 2}, job{ours + prepare("many", 10*size), 2})
		fmt.Printf("|%d %s|%s|%s|%.1fx|%.1fx|\n", size, name, f[0], f[1], f[1].over(f[0]), float64(f[1].memory)/float64(f[0].memory))
	}
	objects := func(flags string) func(string, int) string {
		return func(release string, n int) string {
			b.configMaps(release, n)
			b.shell(fmt.Sprintf("helm install %s ./%[1]s --set a=1,prefix=a --qps 1000", release))
			return fmt.Sprintf("%s ./%[1]s %s", release, flags)
		}
	}
	tenfold("objects, all changed", 200, objects("--set a=2,prefix=a"))
	secrets := func(check string) func(string, int) string {
		return func(release string, n int) string {
			b.emptyChart(release)
			b.write(release+"/templates/all.yaml", check+"apiVersion: v1\nkind: ConfigMap\nmetadata: {name: {{ .Release.Name }}}\n"+
				"data:\n{{- range $key, $value := .Values }}\n  {{ $key }}: {{ $value | quote }}\n{{- end }}\n")
			for _, name := range []string{"old", "new"} {
				var content strings.Builder
				content.WriteString("mode: turbo\n")
				for i := range n {
					fmt.Fprintf(&content, "key%d: %s-secret-%[1]d\n", i, name)
				}
				b.write(release+name+".yaml", content.String())
				b.shell("sops encrypt -i " + release + name + ".yaml")
			}
			b.shell(fmt.Sprintf("helm-sops install %s ./%[1]s -f %[1]sold.yaml", release))
			return fmt.Sprintf("%s ./%[1]s -f %[1]snew.yaml", release)
		}
	}
	tenfold("secrets, all rotated", 1000, secrets(""))
	tenfold("secrets, one checked against an enum", 1000, secrets(`{{ if not (has .Values.mode (list "slow" "turbo")) }}{{ fail "unknown mode" }}{{ end }}`+"\n"))
	tenfold("renames", 20, objects("--set a=1,prefix=b --find-renames 0.5"))

	b.fresh()
	b.emptyChart("long")
	b.write("long/templates/long.yaml", "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: long}\ndata:\n  first: a{{ .Values.a }}\n"+
		"{{- range until 25000 }}\n  key{{ . }}: value{{ . }}\n{{- end }}\n  last: a{{ .Values.a }}\n")
	b.shell("helm install long ./long --set a=1")
	fmt.Printf("\nOne object of 25,000 lines, changed at both ends: %s.\n", b.measure(min(*runs, 5), job{ours + "long ./long --set a=2", 2})[0])
}

func (b *bench) history() {
	var jobs []job
	for _, revisions := range []int{1, 200} {
		b.fresh()
		b.generate("small", 1, 0)
		b.shell(fmt.Sprintf("for _ in $(seq %d); do helm upgrade --install app ./small --history-max 0; done", revisions))
		jobs = append(jobs, job{ours + "app ./small -n " + b.Namespace, 0})
	}
	f := b.measure(3**runs, jobs...)
	fmt.Printf("One stored revision: %s; 200 revisions: %s; ratio %.2f.\n", f[0], f[1], f[1].over(f[0]))
}

// behindProxy delays every request of the current home, and counts them.
func (b *bench) behindProxy(delay time.Duration) (requests *atomic.Int64, stop func()) {
	requests = new(atomic.Int64)
	proxy := testbed.Proxy(b.cluster.URL, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		requests.Add(1)
		time.Sleep(delay)
		next.ServeHTTP(w, r)
	})
	b.write(".home/kubeconfig", string(b.cluster.Kubeconfig(proxy.URL, b.Namespace)))
	return requests, proxy.Close
}

func (b *bench) latency() {
	fmt.Println("|Objects|Case|Requests|Direct|With 50 ms each|\n|-|-|-|-|-|")
	for _, objects := range []int{20, 200} {
		b.fresh()
		b.configMaps("chart", objects)
		b.shell("helm install app ./chart --set a=1 --qps 1000")
		names := []string{"unchanged", "all changed", "drift"}
		jobs := []job{{ours + "app ./chart --set a=1", 0}, {ours + "app ./chart --set a=2", 2}, {"helm secrets-diff drift app --detailed-exitcode", 0}}
		direct := b.measure(*runs, jobs...)
		requests, stop := b.behindProxy(50 * time.Millisecond)
		for i, j := range jobs {
			requests.Store(0)
			delayed := b.measure(*runs, j)[0]
			fmt.Printf("|%d|%s|%d|%d ms|%d ms|\n", objects, names[i], requests.Load()/int64(*runs), direct[i].time.Milliseconds(), delayed.time.Milliseconds())
		}
		stop()
	}
}

func (b *bench) drift() {
	b.fresh()
	b.configMaps("chart", 2000)
	b.shell("helm install app ./chart --set a=1 --qps 1000")
	f := b.measure(min(*runs, 3), job{"helm secrets-diff drift app --detailed-exitcode", 0}, job{baseline + "app ./chart --set a=1 --three-way-merge", 0})
	fmt.Printf("A clean release of 2,000 objects: drift %s; helm-diff's --three-way-merge %s; speed-up %.1f.\n", f[0], f[1], f[1].over(f[0]))
}
