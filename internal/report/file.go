package report

import (
	"bytes"

	"helm-secrets-diff/internal/exit"
	"helm-secrets-diff/internal/plan/notes"
	"helm-secrets-diff/internal/support/userfile"
)

// fileVersion changes only if a field is removed or changes its meaning.
const fileVersion = 1

type file struct {
	Version  int           `json:"version"`
	Verdict  string        `json:"verdict"`
	ExitCode int           `json:"exitCode"`
	Counts   Counts        `json:"counts"`
	Objects  []listed      `json:"objects"`
	Secrets  []string      `json:"changedSecrets"`
	Notes    []fileNote    `json:"notes"`
	Error    *failureEntry `json:"error,omitempty"`
}

type fileNote struct {
	Kind    notes.Kind `json:"kind"`
	Release string     `json:"release"`
	Message string     `json:"message"`
}

type failureEntry struct {
	Class   string `json:"class"`
	Message string `json:"message"`
	Hint    string `json:"hint"`
}

// WriteFile replaces the file of --report-file. failure must be fit to print.
func WriteFile(path string, results []Result, failure *exit.Error, code int) error {
	f := file{
		Version: fileVersion, Verdict: "unchanged", ExitCode: code, Counts: count(results...),
		Objects: []listed{}, Secrets: []string{}, Notes: []fileNote{},
	}
	if Changed(results) {
		f.Verdict = "changed"
	}
	if failure != nil {
		f.Verdict, f.Error = "error", &failureEntry{failure.Class.String(), failure.Error(), failure.Hint}
	}
	for _, e := range new(Printer).entries(results) {
		object := e.listed()
		object.Release = e.release
		f.Objects = append(f.Objects, object)
	}
	for _, result := range results {
		f.Secrets = append(f.Secrets, result.Secrets...)
		for _, note := range result.Notes {
			f.Notes = append(f.Notes, fileNote{note.Kind, result.Release.String(), note.Text})
		}
	}
	var out bytes.Buffer
	err := encode(&out, f)
	if err == nil {
		err = userfile.Replace(path, out.Bytes(), 0o644)
	}
	if err != nil {
		return exit.Internal.Errorf("cannot write the report %s: %w", path, err).Try("check that its directory exists and is writable")
	}
	return nil
}
