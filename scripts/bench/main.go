// Command bench times whole commands against a real API server, beside the
// baseline: sops to a file, then helm-diff 3.13.2.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"helm-secrets-diff/internal/e2e/testbed"
)

// helm-diff 3.13.2 does not work under Helm 4.
const baselineMajor = 3

var (
	runs   = flag.Int("runs", 7, "runs of each command; the median counts")
	only   = flag.String("only", "", "run the sections that match this expression")
	chart  = flag.String("chart", "", "time this chart instead of the generated ones")
	secret = flag.String("secret", "db.password", "values path of a secret in -chart")
	values = flag.String("values", "", "plain values file for -chart")
)

func main() {
	flag.Parse()
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "Error:", err)
		os.Exit(1)
	}
}

// bench stops at its first error, which every later step then leaves alone.
type bench struct {
	*testbed.Home
	cluster *testbed.Cluster
	dir     string
	homes   int
	err     error
}

func run() error {
	chosen, err := regexp.Compile(*only)
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "secrets-diff-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	b := &bench{dir: dir}
	b.cluster, err = testbed.StartCluster(filepath.Join(dir, "cluster"))
	if err != nil {
		return err
	}
	defer b.cluster.Stop()
	for _, section := range []struct {
		name string
		run  func()
	}{{"charts", b.charts}, {"helmfile", b.helmfile}, {"scale", b.scale}, {"history", b.history}, {"latency", b.latency}, {"drift", b.drift}} {
		if b.err == nil && chosen.MatchString(section.name) && (*chart == "" || section.name == "charts") {
			fmt.Printf("\n## %s\n\n", section.name)
			section.run()
		}
	}
	return b.err
}

func (b *bench) check(errs ...error) {
	if b.err == nil {
		b.err = errors.Join(errs...)
	}
}

// fresh starts a new home and namespace, with both plugins installed.
func (b *bench) fresh() {
	b.homes++
	name := fmt.Sprint("bench", b.homes)
	home, err := b.cluster.NewHome(filepath.Join(b.dir, name), baselineMajor, name)
	if err != nil {
		b.check(err)
		return
	}
	b.Home = home
	b.check(b.AddPlugin(testbed.Root()))
	b.write(".home/data/plugins/diff/plugin.yaml", fmt.Sprintf("name: diff\nversion: 3.13.2\nplatformCommand: [{command: %q}]\n", testbed.Tool("helm-diff")))
	b.shell("kubectl create namespace " + name)
}

func (b *bench) write(name, content string) { b.check(b.Write(name, content)) }

func (b *bench) shell(line string) {
	if b.err == nil {
		b.check(b.Do("sh", "-ec", line))
	}
}

// job is a shell line and the exit code that it must give.
type job struct {
	line string
	code int
}

type figure struct {
	time time.Duration
	// memory is the peak of the largest single process.
	memory int64
}

func (f figure) String() string {
	return fmt.Sprintf("%d ms, %d MB", f.time.Milliseconds(), f.memory>>20)
}

func (f figure) over(other figure) float64 { return f.time.Seconds() / other.time.Seconds() }

// measure runs the jobs in turn, so that a busy spell slows them alike.
func (b *bench) measure(times int, jobs ...job) []figure {
	figures := make([]figure, len(jobs))
	durations := make([][]time.Duration, len(jobs))
	for range times {
		for i, j := range jobs {
			if b.err != nil {
				return figures
			}
			command := b.Command("sh", "-ec", j.line)
			started := time.Now()
			result := testbed.Run(command)
			durations[i] = append(durations[i], time.Since(started))
			if result.Code != j.code {
				b.check(fmt.Errorf("%s: want exit %d, got %.2000s%s", j.line, j.code, result, result.Stderr))
				return figures
			}
			figures[i].memory = max(figures[i].memory, testbed.PeakMemory(command))
		}
	}
	for i := range figures {
		slices.Sort(durations[i])
		figures[i].time = durations[i][times/2]
	}
	return figures
}
