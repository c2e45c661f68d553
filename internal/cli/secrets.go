package cli

import (
	"context"
	"encoding/base64"
	"fmt"
	"os"

	"helm-secrets-diff/internal/compat/helmfile"
	"helm-secrets-diff/internal/exit"
	"helm-secrets-diff/internal/report"
	"helm-secrets-diff/internal/secrets/editor"
	"helm-secrets-diff/internal/support/userfile"
	"helm-secrets-diff/internal/values/load"
)

type decryptOptions struct{ inPlace, terraform bool }

func (o *decryptOptions) flags() []group {
	return []group{{"Decrypt", []*option{inPlaceFlag(&o.inPlace), toggle("terraform", &o.terraform, `print {"content_base64": ...}, for an external data source`)}}}
}

func inPlaceFlag(into *bool) *option {
	return toggle("in-place", into, "replace the file instead of printing the result").alias("i")
}

func (o *decryptOptions) run(ctx context.Context, a *app, args []string) error {
	file, err := a.newPlanner(ctx).Reader.Read(ctx, args[0], load.AsText)
	if err != nil {
		return err
	}
	if file.Plain == nil {
		return exit.Values.Errorf("%s is not encrypted", file.Name).Try("encrypt it with 'helm secrets-diff encrypt -i'")
	}
	if err := helmfile.NoteDecrypted(args[0]); err != nil {
		return err
	}
	if o.terraform {
		return a.print(`{"content_base64":"%s"}`, base64.StdEncoding.EncodeToString(file.Plain.Text))
	}
	return a.deliver(args[0], file.Plain.Text, o.inPlace)
}

// deliver prints data or, with --in-place, makes it the content of path.
func (a *app) deliver(path string, data []byte, inPlace bool) error {
	if !inPlace {
		return report.Write(a.stdout, data)
	}
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return exit.Usage.Errorf("--in-place needs a local file")
	}
	if err := userfile.Replace(path, data, 0o600); err != nil {
		return exit.Values.Errorf("cannot write %s: %w", path, err).Try("check the permissions of its directory")
	}
	return nil
}

type encryptOptions struct{ inPlace bool }

func (o *encryptOptions) flags() []group {
	return []group{{"Encrypt", []*option{inPlaceFlag(&o.inPlace)}}}
}

func (o *encryptOptions) run(ctx context.Context, a *app, args []string) error {
	path, backend := args[0], a.newPlanner(ctx).Reader.Backend
	content, err := userfile.Read(path)
	if err != nil {
		return exit.Values.Errorf("cannot read %s: %w", path, err).Try("check the path; 'helm secrets-diff edit' creates a new file")
	}
	if sealed, err := backend.Recognise(path, content); err != nil {
		return err
	} else if sealed != nil {
		return exit.Values.Errorf("%s is already encrypted", path).Try("change it with 'helm secrets-diff edit'")
	}
	file, err := backend.Create(ctx, path)
	if err != nil {
		return err
	}
	encrypted, err := file.Seal(content)
	if err != nil {
		return err
	}
	for _, warning := range file.Warnings(content) {
		fmt.Fprintln(a.stderr, "Warning: "+warning)
	}
	return a.deliver(path, encrypted, o.inPlace)
}

func runEdit(ctx context.Context, a *app, args []string) error {
	session := editor.Session{Path: args[0], Backend: a.newPlanner(ctx).Reader.Backend, Stdin: a.stdin, Stdout: a.stdout, Stderr: a.stderr}
	return session.Run(ctx)
}
