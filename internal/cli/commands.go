package cli

import (
	"context"
	"slices"
)

// command is a subcommand, with its help.
type command struct {
	name, arguments string
	// least and most bound the number of positional arguments.
	least, most int
	summary     string
	examples    []string
	groups      []group
	run         func(ctx context.Context, args []string) error
}

func (c command) options() []*option {
	var options []*option
	for _, g := range c.groups {
		options = append(options, g.options...)
	}
	return options
}

func (a *app) commands() []command {
	common := []group{a.globalFlags(), a.helmFlags()}
	output, render, chart := a.outputFlags(), a.renderFlags(), a.chartFlags()
	with := func(groups ...group) []group { return slices.Concat(groups, common) }
	inPlace := toggle("in-place", &a.inPlace, "replace the file instead of printing the result").alias("i")
	return []command{{
		"upgrade", "RELEASE CHART", 2, 2, "Show what 'helm upgrade' would change",
		[]string{
			"upgrade app ./chart -f values.yaml -f secrets.yaml --detailed-exitcode",
			"upgrade app oci://registry.example.com/charts/app --version '^1.2' --install -C3",
			"upgrade app ./chart -f secrets.yaml --output markdown --report-file report.json",
		},
		with(a.upgradeFlags(), render, chart, output, passedFlags()), a.runUpgrade,
	}, {
		"revision", "RELEASE REVISION [REVISION]", 2, 3, "Compare two revisions of a release, or one with the latest",
		[]string{"revision app 3", "revision app 3 5 --mask-from secrets.yaml"},
		with(output), a.runRevision,
	}, {
		"rollback", "RELEASE [REVISION]", 1, 2, "Show what 'helm rollback' would change",
		[]string{"rollback app", "rollback app 3 --detailed-exitcode"},
		with(output), a.runRollback,
	}, {
		"release", "[NAMESPACE/]RELEASE [NAMESPACE/]RELEASE", 2, 2, "Compare two releases of one chart",
		[]string{"release staging/app production/app"},
		with(output), a.runRelease,
	}, {
		"local", "CHART CHART", 2, 2, "Compare two charts under the same values, without a cluster",
		[]string{"local ./chart-v1 ./chart-v2 -f secrets.yaml"},
		with(group{"Local", []*option{word("release", "NAME", &a.release, `name of the release (default "release")`)}}, render, chart, output), a.runLocal,
	}, {
		"drift", "[RELEASE]", 0, 1, "Find edits made outside Helm, and revert them",
		[]string{"drift app --detailed-exitcode", "drift -A --ignore 'Deployment:/spec/replicas'", "drift app --revert"},
		with(a.driftFlags(), output), a.runDrift,
	}, {
		"decrypt", "FILE", 1, 1, "Print a SOPS file's plaintext",
		[]string{"decrypt secrets.yaml", "decrypt -i secrets.yaml"},
		with(group{"Decrypt", []*option{inPlace, toggle("terraform", &a.terraform, `print {"content_base64": ...}, for an external data source`)}}), a.runDecrypt,
	}, {
		"encrypt", "FILE", 1, 1, "Encrypt a file by the rules of .sops.yaml",
		[]string{"encrypt -i secrets.yaml", "encrypt plain.yaml > secrets.yaml"},
		with(group{"Encrypt", []*option{inPlace}}), a.runEncrypt,
	}, {
		"edit", "FILE", 1, 1, "Edit or create a SOPS file in $EDITOR",
		[]string{"edit secrets.yaml"},
		with(), a.runEdit,
	}, {
		"exec", "HELM-ARGUMENTS...", 0, 0, "Run any Helm command with its SOPS files decrypted in memory",
		[]string{"exec upgrade --install app ./chart -f secrets.yaml", "exec template app ./chart --set-file tls.key=tls.key.enc"},
		nil, nil, // Its arguments are Helm's, so dispatch does not parse them.
	}, {
		"terraform", "", 0, 0, "Report drift to Terraform's external data source",
		[]string{`terraform <<< '{"release": "app", "namespace": "production"}'`},
		with(), a.runTerraform,
	}, {
		"link", "", 0, 0, "Answer to 'helm diff', 'helm secrets' and secrets:// too, as helmfile needs",
		[]string{"link", "link --replace"},
		with(group{"Link", []*option{toggle("replace", &a.replace, "keep existing plugins of those names aside until unlink")}}), a.runLink,
	}, {
		"unlink", "", 0, 0, "Undo link, and restore the plugins that it replaced",
		[]string{"unlink"},
		with(), a.runUnlink,
	}, {
		"version", "", 0, 0, "Print the versions of the plugin and of what it embeds",
		[]string{"version"},
		with(), a.runVersion,
	}, {
		"help", "[COMMAND|exit-codes]", 0, 1, "Show help",
		[]string{"help upgrade", "help exit-codes"},
		with(), a.runHelp,
	}}
}

func (a *app) command(name string) (command, bool) {
	at := slices.IndexFunc(a.table, func(c command) bool { return c.name == name })
	if at < 0 {
		return command{}, false
	}
	return a.table[at], true
}
