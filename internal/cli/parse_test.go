package cli

import (
	"context"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"helm-secrets-diff/internal/exit"
)

// recorded is the upgrade command, except that it only notes its arguments.
type recorded struct {
	*upgradeOptions
	*app
	positionals []string
}

func (r *recorded) run(_ context.Context, _ *app, args []string) error {
	r.positionals = args
	return nil
}

// parseUpgrade runs the real path from arguments to options.
func parseUpgrade(args []string) (*recorded, error) {
	a := newApp(plugin)
	upgrade := &a.table[0]
	r := &recorded{upgradeOptions: upgrade.options.(*upgradeOptions), app: a}
	upgrade.least, upgrade.most, upgrade.options = 0, len(args), r
	return r, a.runCommand(context.Background(), append([]string{"upgrade"}, args...))
}

func TestArgumentsAreReadAsHelmReadsThem(t *testing.T) {
	words := []string{
		"app", "help", "-", "--", "-f", "-fx", "-f=x", "a,b", `"a,b"`, "--values", "--values=c", "--set", " a={1,2} ", "--set=sl:::x", "",
		"-C3", "-C", "-1", "-C=4", "-iC2", "-qi", "-ify", "--install=false", "--dry-run", "--dry-run=server", "-nx", "--namespace", "--unknown",
	}
	t.Setenv("HELM_NAMESPACE", "")
	for seed := range uint64(2000) {
		r := rand.New(rand.NewPCG(seed, 0))
		args := make([]string, r.IntN(7))
		for i := range args {
			args[i] = words[r.IntN(len(words))]
		}
		helm := pflag.NewFlagSet("", pflag.ContinueOnError)
		helm.SetOutput(io.Discard)
		files, set := helm.StringSliceP("values", "f", nil, ""), helm.StringArray("set", nil, "")
		lines, install := helm.IntP("context", "C", -1, ""), helm.BoolP("install", "i", false, "")
		dryRun, namespace := helm.String("dry-run", "", ""), helm.StringP("namespace", "n", "", "")
		helm.BoolP("suppress-secrets", "q", false, "")
		helm.Lookup("dry-run").NoOptDefVal = "client"
		wantErr := helm.Parse(args)

		a, err := parseUpgrade(args)
		if (err == nil) != (wantErr == nil) {
			t.Fatalf("%q: got %v, want %v", args, err, wantErr)
		}
		if err == nil && (!slices.Equal(a.positionals, helm.Args()) || !slices.Equal(a.request.Values.Files, *files) || !slices.Equal(a.request.Values.Set, *set) ||
			a.output.Context != *lines || a.request.Install != *install || a.dryRun != *dryRun || a.cluster.Namespace != *namespace) {
			t.Fatalf("%q: got %q and %+v", args, a.positionals, a.upgradeOptions)
		}
	}
}

func TestVariables(t *testing.T) {
	t.Setenv("HELM_NAMESPACE", "from-variable")
	t.Setenv("HELM_KUBECONTEXT", "from-variable")
	t.Setenv("HELM_DIFF_OUTPUT_CONTEXT", "5")
	t.Setenv("HELM_DIFF_NORMALIZE_MANIFESTS", "true")
	t.Setenv("HELM_DIFF_THREE_WAY_MERGE", "true")
	t.Setenv("HELM_SECRETS_DIFF_MASK_KEY", "a.*, b")
	a, err := parseUpgrade([]string{"-n", "from-flag", "--three-way-merge=false", "--mask-key", "c", "--color", "never"})
	if err != nil || a.cluster.Namespace != "from-flag" || a.cluster.Context != "from-variable" || a.output.Context != 5 || a.color != "never" ||
		!a.scope.Compare.Normalise || a.request.ThreeWay || !slices.Equal(a.maskKeys, []string{"c", "a.*", "b"}) {
		t.Errorf("got %+v, %v", a.upgradeOptions, err)
	}
	t.Setenv("HELM_SECRETS_DIFF_DRIFT", "yes please")
	if _, err := parseUpgrade(nil); err == nil || !strings.Contains(err.Error(), "HELM_SECRETS_DIFF_DRIFT") {
		t.Errorf("got %v", err)
	}
}

func TestMistakes(t *testing.T) {
	for arg, want := range map[string]string{
		"--detailed-exit-code": "did you mean --detailed-exitcode?",
		"--reuse":              "did you mean --reuse-values?",
		"--context=many":       "must be a whole number",
		"--dry-run=maybe":      "must be one of client",
		"--set":                "needs a value",
		"--sett=a=hunter22":    "did you mean --set?",
		"--set a=hunter22":     "unknown flag",
	} {
		_, err := parseUpgrade([]string{arg})
		if err == nil {
			t.Fatalf("%s was accepted", arg)
		}
		failure := exit.Describe(err)
		if text := failure.Error() + failure.Hint; failure.Class != exit.Usage || !strings.Contains(text, want) || strings.Contains(text, "hunter22") {
			t.Errorf("%s: got %s", arg, text)
		}
	}
}

func TestCommandIsFoundPastFlags(t *testing.T) {
	for line, want := range map[string]string{
		"-n upgrade drift app":           "drift: -n upgrade app",
		"-A drift":                       "drift: -A",
		"--color never version":          "version: --color=never",
		"--color upgrade a b":            "upgrade: --color a b",
		"--version":                      "version: ",
		"upgrad a b":                     "unknown command \"upgrad\"",
		"--unheard-of upgrade app chart": "unknown flag --unheard-of",
		"-- upgrade":                     "no command given",
	} {
		a := newApp(plugin)
		name, rest, err := a.findCommand(a.everyOption(), joinColor(strings.Fields(line)))
		got := name + ": " + strings.Join(rest, " ")
		if err != nil {
			got = err.Error()
		}
		if got != want {
			t.Errorf("%s: got %q", line, got)
		}
	}
}
