package helmwrapper

import (
	"io"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"
	"helm.sh/helm/v4/pkg/strvals"

	"helm-secrets-diff/internal/values/load"
)

func marked(argument string, _ load.Use) (string, error) { return "@" + argument, nil }

func TestRewrite(t *testing.T) {
	for given, want := range map[string]string{
		"upgrade -f a,b --values=c -fd -f=e -if g":                 "upgrade -f @a,@b --values=@c -f@d -f=@e -if @g",
		"template --set-file a=b,c[0]={d,e},f\\=g=h\\,i":           "template --set-file a=@b,c[0]={@d,@e},f\\=g=@h\\,i",
		"install --description -f x --set -f -- -f a":              "install --description -f x --set -f -- -f a",
		"-n install list -f pattern":                               "-n install list -f pattern",
		"pull c --kube-version=1.23 --api-versions v1/Pod -d x":    "pull c -d x",
		"--kube-version 1.23 upgrade --description --kube-version": "upgrade --description --kube-version",
		"lint --kube-version 1.23 --api-versions=v1":               "lint --kube-version 1.23",
		"template --kube-version 1.23 -a -f":                       "template --kube-version 1.23 -a -f",
		"plugin-name --kube-version 1.23 -f a":                     "plugin-name --kube-version 1.23 -f @a",
		"upgrade -f":                                               "upgrade -f",
	} {
		args := strings.Fields(given)
		if got, err := rewrite(args[Command(args)], args, marked); err != nil || strings.Join(got, " ") != want {
			t.Errorf("%s: got %q, %v", given, got, err)
		}
	}
}

// seen is what Helm's parsers make of a command line.
type seen struct {
	files, rest []string
	texts       map[string]any
}

func asHelm(args []string, rename func(string) string) (s seen, err error) {
	set := pflag.NewFlagSet("", pflag.ContinueOnError)
	set.SetOutput(io.Discard)
	files, texts := set.StringSliceP("values", "f", nil, ""), set.StringArray("set-file", nil, "")
	others := []*[]string{set.StringArray("set", nil, ""), set.StringArrayP("namespace", "n", nil, ""), set.StringArray("kube-version", nil, "")}
	set.BoolP("generate-name", "g", false, "")
	if err := set.Parse(args); err != nil {
		return s, err
	}
	s = seen{rest: slices.Concat(set.Args(), *others[0], *others[1], *others[2]), texts: map[string]any{}}
	for _, file := range *files {
		s.files = append(s.files, rename(file))
	}
	for _, assignment := range *texts {
		err := strvals.ParseIntoFile(assignment, s.texts, func(path []rune) (any, error) {
			if len(path) == 0 {
				return nil, io.ErrUnexpectedEOF // Helm cannot open it.
			}
			return rename(string(path)), nil
		})
		if err != nil {
			return s, err
		}
	}
	return s, nil
}

// FuzzRewrite checks, with Helm's own parsers, that every file is replaced and
// that nothing else changes.
func FuzzRewrite(f *testing.F) {
	for _, seed := range []string{"-f a,b -gfc --values=d", `--set-file a=b,c={d,e\,f} --set -f`, `-n -f -f "a,b" -- -f c`, "--kube-version 1 -f=x"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, line string) {
		args := strings.Split(line, " ")
		same, err := rewrite("template", args, func(argument string, _ load.Use) (string, error) { return argument, nil })
		if err != nil || !slices.Equal(same, args) {
			t.Fatalf("with nothing replaced: %q, %v", same, err)
		}
		// The flags that this model lacks, long indexes and text that is not UTF-8 are beside the point.
		want, err := asHelm(args, func(path string) string { return "@" + path })
		if err != nil || strings.ToValidUTF8(line, "") != line || strings.Contains(line, "-test.") {
			return
		}
		rewritten, _ := rewrite("template", args, marked)
		if got, err := asHelm(rewritten, strings.Clone); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q: Helm sees %q, %v; want %q", rewritten, got, err, want)
		}
	})
}
