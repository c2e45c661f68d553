// Command dist writes the release archives and their checksums. The same
// source and Go version give the same bytes.
//
// Usage: dist DIRECTORY [OS/ARCH...]
package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"sigs.k8s.io/yaml"
)

var platforms = []string{"linux/amd64", "linux/arm64", "darwin/amd64", "darwin/arm64", "windows/amd64"}

// windowsHooks replace the shell hooks. After an uninstall, the program is
// still there as the companions' hard link.
const windowsHooks = `platformHooks:
  install: [{command: $HELM_PLUGIN_DIR/bin/helm-secrets-diff.exe, args: [--as=setup]}]
  update: [{command: $HELM_PLUGIN_DIR/bin/helm-secrets-diff.exe, args: [--as=setup]}]
  delete:
    - command: powershell
      args:
        - -NoProfile
        - -Command
        - Get-Item '$HELM_PLUGIN_DIR/../secrets-diff-as-diff/helm-secrets-diff.exe' -ErrorAction Ignore | ForEach-Object -MemberName FullName | Start-Process -ArgumentList unlink -NoNewWindow -Wait; exit 0
`

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "Error:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	if len(args) == 0 {
		return errors.New("usage: dist DIRECTORY [OS/ARCH...]")
	}
	out, chosen := args[0], args[1:]
	if len(chosen) == 0 {
		chosen = platforms
	}
	manifest, err := os.ReadFile("plugin.yaml")
	var plugin struct{ Name, Version string }
	if err := errors.Join(err, yaml.Unmarshal(manifest, &plugin), os.MkdirAll(out, 0o755)); err != nil {
		return err
	}
	for _, platform := range chosen {
		if !slices.Contains(platforms, platform) {
			return fmt.Errorf("unknown platform %s; choose from %s", platform, strings.Join(platforms, " "))
		}
		files, err := contents(platform, manifest)
		if err != nil {
			return err
		}
		// Helm names the plugin's directory after what precedes the version.
		path := filepath.Join(out, fmt.Sprintf("%s-%s-%s.tar.gz", plugin.Name, plugin.Version, strings.ReplaceAll(platform, "/", "-")))
		if err := writeArchive(path, files); err != nil {
			return err
		}
		fmt.Println(path)
	}
	return writeChecksums(out)
}

func contents(platform string, manifest []byte) (map[string][]byte, error) {
	system, architecture, _ := strings.Cut(platform, "/")
	temp, err := os.MkdirTemp("", "dist-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(temp)
	built := filepath.Join(temp, "program")
	build := exec.Command("go", "build", "-trimpath", "-buildvcs=false", "-ldflags=-s -w -buildid=", "-o", built, "./cmd/helm-secrets-diff")
	build.Env, build.Stderr = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+system, "GOARCH="+architecture), os.Stderr
	if err := build.Run(); err != nil {
		return nil, fmt.Errorf("building for %s: %w", platform, err)
	}
	sources := map[string]string{"bin/helm-secrets-diff": built, "scripts/install.sh": "scripts/install.sh"}
	if system == "windows" {
		sources = map[string]string{"bin/helm-secrets-diff.exe": built}
		before, _, _ := bytes.Cut(manifest, []byte("\nhooks:"))
		manifest = slices.Concat(before, []byte("\n"+windowsHooks))
	}
	pages, _ := filepath.Glob("docs/*.md")
	for _, page := range append(pages, "README.md", "docs/terraform/main.tf") {
		sources[filepath.ToSlash(page)] = page
	}
	files := map[string][]byte{"plugin.yaml": manifest}
	for name, source := range sources {
		files[name], err = os.ReadFile(source)
		if err != nil {
			return nil, err
		}
	}
	return files, nil
}

// writeArchive uses a flat layout, the only one that Helm 3 installs over
// HTTP, and lists directories, which Helm 3 does not create by itself.
func writeArchive(path string, files map[string][]byte) error {
	for name := range maps.Clone(files) {
		for end := strings.LastIndexByte(name, '/'); end > 0; end = strings.LastIndexByte(name[:end], '/') {
			files[name[:end+1]] = nil
		}
	}
	var archive bytes.Buffer
	compressor := gzip.NewWriter(&archive)
	writer := tar.NewWriter(compressor)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		header := &tar.Header{Name: name, Size: int64(len(files[name])), Mode: 0o644, ModTime: time.Unix(0, 0)}
		if strings.HasSuffix(name, "/") || strings.HasPrefix(name, "bin/") || strings.HasPrefix(name, "scripts/") {
			header.Mode = 0o755
		}
		if err := writer.WriteHeader(header); err != nil {
			return err
		}
		if _, err := writer.Write(files[name]); err != nil {
			return err
		}
	}
	if err := errors.Join(writer.Close(), compressor.Close()); err != nil {
		return err
	}
	return os.WriteFile(path, archive.Bytes(), 0o644)
}

func writeChecksums(dir string) error {
	archives, _ := filepath.Glob(filepath.Join(dir, "*.tar.gz"))
	var sums bytes.Buffer
	for _, path := range archives {
		archive, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		fmt.Fprintf(&sums, "%x  %s\n", sha256.Sum256(archive), filepath.Base(path))
	}
	return os.WriteFile(filepath.Join(dir, "checksums.txt"), sums.Bytes(), 0o644)
}
