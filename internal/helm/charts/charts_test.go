package charts

import (
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"
)

// repository serves an index, and archives whose content is their own name.
func repository(t *testing.T) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == "/index.yaml":
			fmt.Fprintln(w, "apiVersion: v1\nentries:\n  app:")
			for _, version := range []string{"1.0.0", "1.2.0", "2.0.0", "3.0.0-rc.1"} {
				fmt.Fprintf(w, "  - {apiVersion: v2, name: app, version: %s, urls: [app-%[1]s.tgz]}\n", version)
			}
		case strings.HasPrefix(r.URL.Path, "/app-"):
			fmt.Fprint(w, r.URL.Path[1:])
		default:
			http.NotFound(w, r)
		}
	}))
	t.Cleanup(server.Close)
	home := t.TempDir()
	for _, variable := range []string{"HOME", "HELM_CACHE_HOME", "HELM_CONFIG_HOME", "HELM_DATA_HOME"} {
		t.Setenv(variable, home)
	}
	return server.URL
}

func TestLocate(t *testing.T) {
	url := repository(t)
	t.Chdir(t.TempDir())
	if err := os.Mkdir("app", 0o755); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		reference  string
		options    Options
		localFirst bool
		want       string
	}{
		{" ./app ", Options{}, false, "path ./app,"},
		{"./absent", Options{}, false, "path not found"},
		{"absent", Options{}, false, "path not found"},
		{"app", Options{Repo: url}, true, "path app,"},
		{"app", Options{Repo: url}, false, "archive app-2.0.0.tgz"},
		{"app", Options{Repo: url, Version: "^1"}, false, "archive app-1.2.0.tgz"},
		{"app", Options{Repo: url, Devel: true}, false, "archive app-3.0.0-rc.1.tgz"},
		{"app", Options{Repo: url, Version: "9"}, false, "not found"},
		{url + "/app-1.0.0.tgz", Options{}, false, "archive app-1.0.0.tgz"},
		{strings.Replace(url, "://", "://user:hunter22@", 1) + "/other.tgz", Options{}, false, "://***@"},
	} {
		location, err := Settings{Timeout: time.Minute}.Locate(c.reference, c.options, c.localFirst)
		got := fmt.Sprintf("path %s, archive %s", location.Path, location.Archive)
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, c.want) || strings.Contains(got, "hunter22") {
			t.Errorf("%s %+v: got %q, want %q", c.reference, c.options, got, c.want)
		}
	}
}

// Helm's getter has no type for a status, so this holds us to its wording.
func TestFetchKnowsAMissingFile(t *testing.T) {
	_, err := Settings{Timeout: time.Minute}.Fetch(repository(t) + "/values.yaml")
	if !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v", err)
	}
}
