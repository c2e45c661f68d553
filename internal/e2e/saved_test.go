package e2e

import (
	"encoding/base64"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func crlf(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") }

func utf16(order unicode.Endianness) func(string) string {
	return func(text string) string {
		encoded, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(crlf(text))
		return encoded
	}
}

// savings are the ways in which editors and shells save a file.
var savings = map[string]func(string) string{
	"crlf":     crlf,
	"bom":      func(text string) string { return "\ufeff" + text },
	"utf-16le": utf16(unicode.LittleEndian),
	"utf-16be": utf16(unicode.BigEndian),
}

// Every entry point gets all the files at once, each under a key of its own.
func TestFilesAsPeopleSaveThem(t *testing.T) {
	eachMajor(t, func(t *testing.T, major int) {
		u := newUser(t, major)
		u.run(0, "helm secrets-diff link")
		u.write("chart/templates/seen.yaml", configMap("seen",
			`{{ range $key, $value := .Values }}{{ if hasPrefix "k-" $key }}  {{ $key }}: {{ $value | toString | b64enc }}{{ "\n" }}{{ end }}{{ end }}`))
		want := map[string]string{}
		var files, texts []string
		add := func(name, content string, save func(string) string) {
			key := "k-" + strings.ToLower(strings.ReplaceAll(name, ".", "-"))
			want[key] = "\tx\ny"
			u.seal(name, strings.Replace(content, "KEY", key, 1))
			u.write(name, save(u.read(name)))
			files = append(files, name)
		}
		const yaml, json = "KEY: \"\\tx\\ny\"\n", `{"KEY": "\tx\ny"}`
		for name, save := range savings {
			add(name+".yaml", yaml, save)
			add(name+".json", json, save)
		}
		for _, name := range []string{"blob.yaml.enc", "upper.YAML", "bare"} {
			add(name, yaml, strings.Clone)
		}
		for name, content := range map[string]string{"a.env": "A=b\n", "a.ini": "[s]\na = b\n"} {
			u.seal(name, content)
			u.write("crlf-"+name, crlf(u.read(name)))
			key := "k" + strings.ReplaceAll(name[1:], ".", "-")
			want[key], want[key+"-crlf"] = content, content
			texts = append(texts, key+"=SCHEME"+name, key+"-crlf=SCHEMEcrlf-"+name)
		}
		u.write("own.yaml", "sops: {enabled: true}\nk-own: plain\n")
		u.write("wide.yaml", savings["utf-16le"]("k-wide: plain\n"))
		u.write("empty.yaml", "")
		want["k-own"], want["k-wide"], files = "plain", "plain", append(files, "own.yaml", "wide.yaml", "empty.yaml")

		arguments := " -f SCHEME" + strings.Join(files, ",SCHEME") + " --set-file " + strings.Join(texts, ",")
		for command, scheme := range map[string]string{offlineDiff: "", "helm-sops template ./chart": "", "helm template ./chart": "secrets://"} {
			output := u.run(0, command+strings.ReplaceAll(arguments, "SCHEME", scheme)).Stdout
			seen := map[string]string{}
			for _, match := range regexp.MustCompile(`(k-[\w-]+): (\S+)`).FindAllStringSubmatch(output, -1) {
				value, _ := base64.StdEncoding.DecodeString(match[2])
				seen[match[1]] = string(value)
			}
			for key, value := range want {
				if seen[key] != value {
					t.Errorf("%s: %s is %q, want %q", command, key, seen[key], value)
				}
			}
			u.write("conflict.yaml", "a: 1\n<<<<<<< HEAD\n"+u.read("crlf.yaml")+"=======\n>>>>>>> theirs\n")
			contains(t, u.run(1, command+" -f "+scheme+"conflict.yaml").Stderr, "merge conflict at line 2")
		}

		// helmfile's secrets: go through decrypt.
		u.write("helmfile.yaml", "releases: [{name: app, chart: ./chart, secrets: [utf-16le.yaml, blob.yaml.enc]}]")
		encoded := base64.StdEncoding.EncodeToString([]byte("\tx\ny"))
		contains(t, u.run(0, "helmfile template").Stdout, "k-utf-16le-yaml: "+encoded, "k-blob-yaml-enc: "+encoded)
	})
}
