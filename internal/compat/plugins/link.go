// Package plugins adds and removes the companion plugins, through which tools
// that know only helm-diff and helm-secrets reach this one.
//
// Helm loads no plugin at all if one manifest is broken or two share a name.
// So every step here is a rename, an old plugin goes before its replacement
// comes, and unfinished work lies two levels deep, where Helm does not look.
//
// It may import exit and values.
package plugins

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"helm-secrets-diff/internal/exit"
)

// The delete hook in plugin.yaml knows these names too: it runs after Helm
// has removed this program.
const (
	companionPrefix = "secrets-diff-as-"
	keptDirectory   = ".secrets-diff-kept"
	workDirectory   = ".secrets-diff-work"
)

// Plugins is a Helm installation's plugins.
type Plugins struct {
	// Home is the directory that gets the companions; Others are the rest of HELM_PLUGINS.
	Home   string
	Others []string
	// Binary is this program, by a path that outlasts an update.
	Binary string
	// Completion is the completion.yaml of the diff companion.
	Completion []byte
	Log        io.Writer
}

func (p Plugins) directories() []string {
	directories := []string{filepath.Clean(p.Home)}
	for _, other := range p.Others {
		other = filepath.Clean(other)
		if !slices.Contains(directories, other) {
			directories = append(directories, other)
		}
	}
	return directories
}

// rivals lists the other plugins that have a companion's name or scheme.
func (p Plugins) rivals() []string {
	var rivals []string
	for _, directory := range p.directories() {
		entries, _ := os.ReadDir(directory)
		for _, entry := range entries {
			path := filepath.Join(directory, entry.Name())
			if !strings.HasPrefix(entry.Name(), companionPrefix) && isRival(path) {
				rivals = append(rivals, path)
			}
		}
	}
	return rivals
}

// HasOtherSecrets reports whether 'helm secrets' is someone else's plugin.
func HasOtherSecrets(directories []string) bool {
	rivals := Plugins{Home: directories[0], Others: directories}.rivals()
	return slices.ContainsFunc(rivals, func(rival string) bool { return pluginName(rival) == Secrets })
}

func isRival(plugin string) bool {
	var manifest struct {
		Name        string
		Downloaders []struct{ Protocols []string }
		Config      struct{ Protocols []string }
	}
	data, err := os.ReadFile(filepath.Join(plugin, "plugin.yaml"))
	if err != nil || yaml.Unmarshal(data, &manifest) != nil {
		return false
	}
	protocols := manifest.Config.Protocols
	for _, downloader := range manifest.Downloaders {
		protocols = append(protocols, downloader.Protocols...)
	}
	return slices.Contains(protocols, "secrets") || slices.ContainsFunc(companions, func(c companion) bool { return c.name == manifest.Name })
}

// Link installs or renews all the companions, or, if one is in the way and
// replace is not set, none: our diff beside another decrypt could not mask.
func (p Plugins) Link(replace bool) error {
	rivals := p.rivals()
	if len(rivals) > 0 && !replace {
		return exit.Usage.Errorf("nothing was linked, as other plugins are in the way: %s", strings.Join(rivals, ", ")).
			Try("add --replace to keep them aside until 'helm secrets-diff unlink'")
	}
	return failure("link", p.inWorkDirectory(func(work string) error {
		for _, c := range companions {
			if err := c.build(filepath.Join(work, c.role), p); err != nil {
				return err
			}
		}
		for _, rival := range rivals {
			if err := p.keepAside(rival); err != nil {
				return err
			}
		}
		for _, c := range companions {
			if err := p.install(c, work); err != nil {
				return err
			}
			fmt.Fprintf(p.Log, "Linked %s\n", c.provides)
		}
		return nil
	}))
}

func (p Plugins) path(c companion) string { return filepath.Join(p.Home, companionPrefix+c.role) }

// install renews an existing companion file by file, so that it never vanishes.
func (p Plugins) install(c companion, work string) error {
	built := filepath.Join(work, c.role)
	if _, err := os.Stat(p.path(c)); err != nil {
		return os.Rename(built, p.path(c))
	}
	entries, err := os.ReadDir(built)
	for _, entry := range entries {
		err = errors.Join(err, os.Rename(filepath.Join(built, entry.Name()), filepath.Join(p.path(c), entry.Name())))
	}
	return err
}

func (p Plugins) keepAside(plugin string) error {
	kept := filepath.Join(filepath.Dir(plugin), keptDirectory, filepath.Base(plugin))
	if _, err := os.Lstat(kept); err == nil {
		return fmt.Errorf("an earlier %s is already kept at %s", filepath.Base(plugin), kept)
	}
	if err := os.MkdirAll(filepath.Dir(kept), 0o755); err != nil {
		return err
	}
	if err := os.Rename(plugin, kept); err != nil {
		return err
	}
	fmt.Fprintf(p.Log, "Kept %s aside\n", filepath.Base(plugin))
	return nil
}

// Refresh renews the companions after an update, if there are any.
func (p Plugins) Refresh() error {
	if !slices.ContainsFunc(companions, func(c companion) bool { return exists(p.path(c)) }) || len(p.rivals()) > 0 {
		return nil
	}
	return p.Link(false)
}

// Unlink removes the companions, and restores what they replaced.
func (p Plugins) Unlink() error {
	return failure("unlink", p.inWorkDirectory(func(work string) error {
		for _, c := range companions {
			if err := os.Rename(p.path(c), filepath.Join(work, c.role)); err == nil {
				fmt.Fprintf(p.Log, "Unlinked %s\n", c.provides)
			} else if !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
		var err error
		for _, directory := range p.directories() {
			err = errors.Join(err, p.restore(directory))
		}
		return err
	}))
}

func (p Plugins) restore(directory string) (err error) {
	kept := filepath.Join(directory, keptDirectory)
	entries, _ := os.ReadDir(kept)
	for _, entry := range entries {
		from, to := filepath.Join(kept, entry.Name()), filepath.Join(directory, entry.Name())
		name := pluginName(from)
		if exists(to) || slices.ContainsFunc(p.rivals(), func(rival string) bool { return pluginName(rival) == name }) {
			err = errors.Join(err, fmt.Errorf("%s stays at %s, since it has been installed again", entry.Name(), from))
		} else if renameErr := os.Rename(from, to); renameErr != nil {
			err = errors.Join(err, renameErr)
		} else {
			fmt.Fprintf(p.Log, "Restored %s\n", entry.Name())
		}
	}
	_ = os.Remove(kept)
	return err
}

func pluginName(plugin string) string {
	var manifest struct{ Name string }
	data, _ := os.ReadFile(filepath.Join(plugin, "plugin.yaml"))
	_ = yaml.Unmarshal(data, &manifest)
	return manifest.Name
}

func (p Plugins) inWorkDirectory(do func(work string) error) error {
	root := filepath.Join(p.Home, workDirectory)
	if err := os.MkdirAll(root, 0o755); err != nil {
		return err
	}
	defer os.RemoveAll(root) // With whatever an interrupted run left.
	work, err := os.MkdirTemp(root, "")
	if err != nil {
		return err
	}
	return do(work)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func failure(action string, err error) error {
	if err == nil {
		return nil
	}
	return exit.Usage.Errorf("cannot %s: %w", action, err).Try("put that right in 'helm env HELM_PLUGINS', then run the command again")
}
