package cli

import (
	"strings"
	"time"

	"helm-secrets-diff/internal/exit"
	"helm-secrets-diff/internal/helm/charts"
	"helm-secrets-diff/internal/kube/client"
	"helm-secrets-diff/internal/plan"
	"helm-secrets-diff/internal/report"
)

// settings hold every flag's value.
type settings struct {
	help, debug           bool
	timeout               time.Duration
	exitCodes, reportFile string
	helmMajor             string
	cluster               client.Settings
	charts                charts.Settings

	output                                    report.Options
	color                                     string
	noColor, detailed                         bool
	showSecrets, showDecoded, suppressSecrets bool
	ignore                                    []string

	// upgrade also holds the view and the rendering of the other commands.
	upgrade plan.Upgrade
	dryRun  string
	release string

	all, allNamespaces, revert, yes bool
	inPlace, terraform, replace     bool
}

func defaults() *settings {
	s := &settings{timeout: 30 * time.Second, exitCodes: string(exit.Standard), release: "release"}
	s.output = report.Options{Format: "diff", Context: -1, MaxLength: 60000}
	s.cluster.Burst, s.upgrade.ServerSide = 100, "auto"
	return s
}

// group is flags that help and the reference list together.
type group struct {
	title   string
	options []*option
}

func (s *settings) globalFlags() group {
	return group{"Global flags", []*option{
		toggle("help", &s.help, "show help").alias("h"),
		toggle("debug", &s.debug, "print each step and its time; masking stays on").from("HELM_DEBUG"),
		choice("exit-codes", &s.exitCodes, "extended splits exit 1 by cause", string(exit.Standard), string(exit.Extended)).ours(),
		duration("request-timeout", &s.timeout, "limit for each request to a cluster, registry or key service (default 30s)").ours(),
		choice("helm-major", &s.helmMajor, "render as this Helm does (default: the Helm that runs the plugin)", "3", "4").ours(),
		choice("color", &s.color, "colour the output; Helm 4 takes only --color=always, auto or never", "always", "auto", "never", "true", "false", "1", "0").
			optional("always").from("HELM_DIFF_COLOR"),
		toggle("no-color", &s.noColor, "never colour the output; NO_COLOR is honoured too"),
	}}
}

func (s *settings) helmFlags() group {
	c := &s.cluster
	return group{"Helm's global flags", []*option{
		word("namespace", "NAME", &c.Namespace, "namespace of the release").alias("n").from("HELM_NAMESPACE"),
		word("kubeconfig", "PATH", &c.Kubeconfig, "kubeconfig file (default: KUBECONFIG)"),
		word("kube-context", "NAME", &c.Context, "context in the kubeconfig").from("HELM_KUBECONTEXT"),
		word("kube-apiserver", "URL", &c.APIServer, "address of the API server").from("HELM_KUBEAPISERVER"),
		word("kube-token", "TOKEN", &c.Token, "bearer token").from("HELM_KUBETOKEN"),
		word("kube-as-user", "NAME", &c.AsUser, "user to impersonate").from("HELM_KUBEASUSER"),
		list("kube-as-group", "NAME", &c.AsGroups, "group to impersonate").from("HELM_KUBEASGROUPS"),
		word("kube-ca-file", "PATH", &c.CAFile, "certificate authority of the API server").from("HELM_KUBECAFILE"),
		word("kube-tls-server-name", "NAME", &c.TLSServerName, "name in the API server's certificate").from("HELM_KUBETLS_SERVER_NAME"),
		toggle("kube-insecure-skip-tls-verify", &c.Insecure, "do not check the API server's certificate").from("HELM_KUBEINSECURE_SKIP_TLS_VERIFY"),
		fraction("qps", &c.QPS, "requests per second (default: no limit)").from("HELM_QPS"),
		integer("burst-limit", &c.Burst, "burst allowed above --qps").from("HELM_BURST_LIMIT"),
		word("registry-config", "PATH", &s.charts.RegistryConfig, "file of registry logins").from("HELM_REGISTRY_CONFIG"),
		word("repository-config", "PATH", &s.charts.RepositoryConfig, "file of repositories").from("HELM_REPOSITORY_CONFIG"),
		word("repository-cache", "PATH", &s.charts.RepositoryCache, "directory of repository indexes").from("HELM_REPOSITORY_CACHE"),
		ignored("content-cache", "PATH"),
	}}
}

func (s *settings) outputFlags() group {
	view := &s.upgrade.View
	return group{"Comparison and output", []*option{
		toggle("detailed-exitcode", &s.detailed, "exit 2 when there are changes"),
		word("output", "FORMAT", &s.output.Format, strings.Join(report.Formats, ", ")+" (default diff); template reads the file that HELM_DIFF_TPL names").
			alias("o").from("HELM_DIFF_OUTPUT"),
		integer("context", &s.output.Context, "lines around each change (default: all; 3 in markdown)").alias("C").from("HELM_DIFF_OUTPUT_CONTEXT"),
		integer("max-length", &s.output.MaxLength, "size limit of the markdown format (default 60000 characters)").ours(),
		word("report-file", "PATH", &s.reportFile, "also write the result as JSON; {release} and {namespace} are filled in").ours(),
		list("ignore", "KIND[/NAME]:POINTER", &s.ignore, "leave a field out of the output and the exit code; * is a wildcard").ours(),
		list("mask-from", "GLOB", &view.MaskFrom, "mask what these SOPS files hold, without merging them").ours(),
		list("mask-key", "PATH", &view.MaskKeys, "mask the values at or below this values path; * is a wildcard").ours(),
		toggle("show-secrets", &s.showSecrets, "turn masking off"),
		toggle("show-secrets-decoded", &s.showDecoded, "turn masking off, and decode the payloads of Secrets"),
		list("suppress", "KIND", &s.output.SuppressKinds, "list objects of this kind without their lines"),
		toggle("suppress-secrets", &s.suppressSecrets, "the same as --suppress Secret").alias("q"),
		list("suppress-output-line-regex", "REGEX", &s.output.SuppressLines, "hide matching lines; they still count as changes"),
		fraction("find-renames", &view.Compare.FindRenames, "show a removal and an addition as a rename if less than this fraction of lines differs").alias("D"),
		toggle("normalize-manifests", &view.Compare.Normalise, "ignore differences of YAML style").from("HELM_DIFF_NORMALIZE_MANIFESTS"),
		toggle("strip-trailing-cr", &view.Compare.StripTrailingCR, "ignore carriage returns at the ends of lines"),
		toggle("include-tests", &view.IncludeTests, "compare test hooks too"),
	}}
}

func (s *settings) renderFlags() group {
	r := &s.upgrade.Rendering
	return group{"Values and rendering", []*option{
		commaList("values", "FILE", &r.Values.Files, "values file, plain or SOPS: a path, -, a URL or secrets://").alias("f"),
		list("set", "KEY=VALUE", &r.Values.Set, "set values"),
		list("set-string", "KEY=VALUE", &r.Values.String, "set string values"),
		list("set-json", "KEY=JSON", &r.Values.JSON, "set JSON values"),
		list("set-file", "KEY=FILE", &r.Values.File, "set values to the text of files, plain or SOPS"),
		list("set-literal", "KEY=VALUE", &r.Values.Literal, "set one string exactly as it is written"),
		word("kube-version", "VERSION", &r.KubeVersion, "Kubernetes version for templates, without a cluster or with --disable-validation"),
		commaList("api-versions", "API", &r.APIVersions, "extra API versions for templates, likewise").alias("a"),
		word("post-renderer", "NAME", &r.PostRenderer, "post-renderer: a program under Helm 3, a plugin under Helm 4"),
		list("post-renderer-args", "ARG", &r.PostRendererArgs, "argument for the post-renderer"),
		toggle("enable-dns", &r.EnableDNS, "let templates resolve host names"),
		toggle("skip-schema-validation", &r.SkipSchema, "do not check values against the chart's schema"),
		toggle("include-crds", &r.IncludeCRDs, "count changes in crds/, which Helm does not apply"),
		toggle("no-hooks", &r.NoHooks, "do not compare hooks"),
	}}
}

func (s *settings) chartFlags() group {
	c := &s.upgrade.Source
	return group{"Finding the chart", []*option{
		word("version", "RANGE", &c.Version, "version or range of the chart (default: the latest)"),
		toggle("devel", &c.Devel, "consider pre-releases too"),
		word("repo", "URL", &c.Repo, "repository of the chart"),
		word("username", "NAME", &c.Username, "user of the repository or registry"),
		word("password", "PASSWORD", &c.Password, "password of the repository or registry"),
		toggle("pass-credentials", &c.PassCredentials, "send the credentials to every domain"),
		word("ca-file", "PATH", &c.CAFile, "certificate authority of the repository or registry"),
		word("cert-file", "PATH", &c.CertFile, "client certificate"),
		word("key-file", "PATH", &c.KeyFile, "key of the client certificate"),
		toggle("insecure-skip-tls-verify", &c.Insecure, "do not check the repository's or registry's certificate"),
		toggle("plain-http", &c.PlainHTTP, "reach the registry without TLS"),
		toggle("verify", &c.Verify, "verify the chart's signature"),
		word("keyring", "PATH", &c.Keyring, "public keys for --verify"),
	}}
}

func (s *settings) upgradeFlags() group {
	u := &s.upgrade
	return group{"Upgrade", []*option{
		toggle("install", &u.Install, "if the release does not exist, show everything as added").alias("i"),
		toggle("allow-unreleased", &u.Install, "the same as --install"),
		toggle("reset-values", &u.Reuse.Reset, "ignore the release's values"),
		toggle("reuse-values", &u.Reuse.Reuse, "merge over the release's values and its chart's defaults"),
		toggle("reset-then-reuse-values", &u.Reuse.ResetThenReuse, "merge over the release's values and the new chart's defaults"),
		choice("dry-run", &s.dryRun, "client uses no cluster, and shows everything as added", "client", "server", "none", "true", "false").optional("client"),
		toggle("no-lookup", &u.NoLookup, "make the lookup function find nothing, for untrusted charts").ours(),
		toggle("disable-validation", &u.SkipValidation, "do not check added and changed objects with the API server"),
		toggle("disable-openapi-validation", &u.SkipOpenAPI, "accept fields that the API server does not know"),
		toggle("three-way-merge", &u.ThreeWay, "compare live objects with what the upgrade would make of them").from("HELM_DIFF_THREE_WAY_MERGE"),
		toggle("take-ownership", &u.TakeOwnership, "adopt existing objects; implies --three-way-merge"),
		choice("server-side", &u.ServerSide, "how Helm 4 would apply (default auto: as last time)", "true", "false", "auto"),
		toggle("force-conflicts", &u.ForceConflicts, "Helm 4 would take fields from other managers"),
		toggle("force-replace", &u.ForceReplace, "Helm would replace objects instead of patching them"),
		toggle("force", &u.ForceReplace, "the same as --force-replace"),
		toggle("skip-crds", &u.SkipCRDs, "a first install would not create crds/"),
		toggle("drift", &u.WithDrift, "count drift as a change too").ours(),
	}}
}

// passedFlags let a 'helm upgrade' command line be copied as it is.
func passedFlags() group {
	g := group{title: "Accepted from 'helm upgrade'"}
	for name := range strings.FieldsSeq(`atomic cleanup-on-fail create-namespace dependency-update hide-notes
		hide-secret recreate-pods render-subchart-notes rollback-on-failure wait wait-for-jobs`) {
		g.options = append(g.options, ignored(name, ""))
	}
	g.options = append(g.options, ignored("adopt", "LIST"), ignored("description", "TEXT"), ignored("history-max", "N"),
		ignored("labels", "LIST").alias("l"), ignored("timeout", "DURATION"))
	return g
}

func (s *settings) driftFlags() group {
	return group{"Drift", []*option{
		toggle("all", &s.all, "check every release in the namespace"),
		toggle("all-namespaces", &s.allNamespaces, "check every release in the cluster").alias("A"),
		toggle("allow-unreleased", &s.upgrade.Install, "take a release that does not exist as free of drift"),
		toggle("force-conflicts", &s.upgrade.ForceConflicts, "say what 'helm upgrade --force-conflicts' would do"),
		toggle("revert", &s.revert, "restore drifted fields and deleted objects, after asking"),
		toggle("yes", &s.yes, "revert without asking").alias("y"),
	}}
}
