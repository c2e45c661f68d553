package cli

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"

	"helm.sh/helm/v4/pkg/helmpath"
	"sigs.k8s.io/yaml"

	"helm-secrets-diff/internal/compat/plugins"
	"helm-secrets-diff/internal/exit"
	"helm-secrets-diff/internal/support/userfile"
)

// Version is the plugin's, as in plugin.yaml.
const Version = "0.1.0"

func runVersion(_ context.Context, a *app, _ []string) error {
	if a.role == plugins.Diff {
		return a.print("%s\n", plugins.DiffVersion) // Scripts compare this.
	}
	embedded := map[string]string{}
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, module := range info.Deps {
			embedded[module.Path] = module.Version
		}
	}
	return a.print("secrets-diff %s\nHelm 3       %s\nHelm 4       %s\nsops         %s\nhelm-diff    %s (takes the flags of %s)\nGo           %s %s/%s\n",
		Version, embedded["helm.sh/helm/v3"], embedded["helm.sh/helm/v4"], embedded["github.com/getsops/sops/v3"],
		embedded["github.com/databus23/helm-diff/v3"], plugins.DiffVersion, runtime.Version(), runtime.GOOS, runtime.GOARCH)
}

func pluginDirectory(binary string) string { return filepath.Dir(filepath.Dir(binary)) }

func pluginDirectories() []string {
	return filepath.SplitList(cmp.Or(os.Getenv("HELM_PLUGINS"), helmpath.DataPath("plugins")))
}

func (a *app) plugins() (plugins.Plugins, error) {
	binary, err := os.Executable()
	if err != nil {
		return plugins.Plugins{}, err
	}
	directories := pluginDirectories()
	installed := plugins.Plugins{Home: directories[0], Others: directories, Binary: binary, Log: a.stderr}
	if own := os.Getenv("HELM_PLUGIN_DIR"); own != "" {
		own, err = filepath.Abs(own)
		if err != nil {
			return installed, err
		}
		// The path through the plugins directory outlasts an update.
		through := filepath.Join(own, "bin", filepath.Base(binary))
		if _, err := os.Stat(through); err == nil {
			installed.Home, installed.Binary = filepath.Dir(own), through
		}
	}
	installed.Completion, err = a.completion(plugins.Diff)
	return installed, err
}

type linkOptions struct{ replace bool }

func (o *linkOptions) flags() []group {
	return []group{{"Link", []*option{toggle("replace", &o.replace, "keep existing plugins of those names aside until unlink")}}}
}

func (o *linkOptions) run(_ context.Context, a *app, _ []string) error {
	plugins, err := a.plugins()
	if err != nil {
		return err
	}
	return plugins.Link(o.replace)
}

func runUnlink(_ context.Context, a *app, _ []string) error {
	plugins, err := a.plugins()
	if err != nil {
		return err
	}
	return plugins.Unlink()
}

// runSetup finishes an install or an update. Helm's archives cannot hold a
// link, so the wrapper's name is made here.
func (a *app) runSetup() error {
	installed, err := a.plugins()
	if err != nil {
		return err
	}
	alias := filepath.Join(filepath.Dir(installed.Binary), standIn+filepath.Ext(installed.Binary))
	if runtime.GOOS == "windows" {
		_ = os.Remove(alias) // A hard link would keep the old version.
	}
	err = plugins.Alias(filepath.Base(installed.Binary), alias)
	if errors.Is(err, fs.ErrExist) {
		err = nil
	}
	completion, completionErr := a.completion(plugin)
	err = errors.Join(err, completionErr, userfile.Replace(filepath.Join(pluginDirectory(installed.Binary), "completion.yaml"), completion, 0o644))
	if err != nil {
		return exit.Usage.Errorf("cannot finish the installation: %w", err).Try("make the plugin's directory writable")
	}
	if os.Getenv("HELM_PLUGIN_DIR") == "" {
		return nil // A build, not an installation.
	}
	return installed.Refresh()
}

// completion returns the completion.yaml from which Helm completes a plugin.
func (a *app) completion(name string) ([]byte, error) {
	type node struct {
		Name      string   `json:"name"`
		Flags     []string `json:"flags,omitempty"`
		ValidArgs []string `json:"validArgs,omitempty"`
		Commands  []node   `json:"commands,omitempty"`
	}
	root := node{Name: name}
	topics := []string{"exit-codes"}
	for _, c := range a.table {
		n := node{Name: c.name}
		for _, g := range a.groups(c) {
			for _, o := range g.options {
				// Helm adds its own global flags, and refuses them twice.
				if g.title != helmFlagsTitle && !slices.Contains([]string{"help", "debug", "color"}, o.name) {
					n.Flags = append(n.Flags, o.name)
				}
			}
		}
		topics = append(topics, c.name)
		if c.name == "help" {
			n.ValidArgs = topics
		}
		root.Commands = append(root.Commands, n)
	}
	return yaml.Marshal(root)
}
