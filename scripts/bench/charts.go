package main

import (
	"fmt"
	"strings"
)

// The generated charts follow the habits of public ones: helpers for names and
// labels, toYaml and tpl on values, checksums, and CRDs as templates.

const helpers = `{{- define "app.name" -}}{{ default .Chart.Name .Values.nameOverride | trunc 63 | trimSuffix "-" }}{{- end }}
{{- define "app.fullname" -}}{{ printf "%s-%s" .Release.Name (include "app.name" .) | trunc 63 | trimSuffix "-" }}{{- end }}
{{- define "app.selector" -}}
app.kubernetes.io/name: {{ include "app.name" . }}
app.kubernetes.io/instance: {{ .Release.Name }}
{{- end }}
{{- define "app.labels" -}}
helm.sh/chart: {{ printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_" }}
{{ include "app.selector" . }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}
{{- define "app.render" -}}{{ tpl (toYaml .value) .context }}{{- end }}
{{- define "app.token" -}}{{ .Values.token | default (randAlphaNum 16) }}{{- end }}
`

const secretTemplate = `apiVersion: v1
kind: Secret
metadata:
  name: {{ include "app.fullname" . }}
  labels: {{- include "app.labels" . | nindent 4 }}
data:
  password: {{ .Values.db.password | b64enc | quote }}
`

// component is about 90 rendered lines. The first uses the secret.
const component = `{{- $values := .Values.NAME }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "app.fullname" . }}-NAME
  labels: {{- include "app.labels" . | nindent 4 }}
spec:
  replicas: {{ $values.replicas }}
  selector:
    matchLabels: {{- include "app.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "app.labels" . | nindent 8 }}
      annotations:
        checksum/config: {{ CHECKSUM | sha256sum }}
    spec:
      securityContext: {{- toYaml .Values.podSecurity | nindent 8 }}
      containers:
        - name: NAME
          image: {{ printf "%s:%s" $values.image .Chart.Version | quote }}
          env: {{- include "app.render" (dict "value" $values.env "context" $) | nindent 12 }}
          resources: {{- toYaml $values.resources | nindent 12 }}
          {{- range list "livenessProbe" "readinessProbe" }}
          {{ . }}: {{- toYaml $values.probe | nindent 12 }}
          {{- end }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ include "app.fullname" . }}-NAME
  labels: {{- include "app.labels" . | nindent 4 }}
spec:
  selector: {{- include "app.selector" . | nindent 4 }}
  ports:
    - name: http
      port: 80
{{- if .Capabilities.APIVersions.Has "policy/v1" }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "app.fullname" . }}-NAME
  labels: {{- include "app.labels" . | nindent 4 }}
{{- end }}
`

const componentValues = `NAME:
  replicas: 1
  image: registry.example.com/NAME
  env: [{name: RELEASE, value: "{{ .Release.Name }}"}, {name: MODE, value: production}, {name: LEVEL, value: info}]
  resources: {requests: {cpu: 100m, memory: 128Mi}, limits: {memory: 256Mi}}
  probe: {httpGet: {path: /healthz, port: 8080}, periodSeconds: 10, failureThreshold: 3}
`

func (b *bench) emptyChart(dir string) {
	b.write(dir+"/Chart.yaml", "{apiVersion: v2, name: app, version: 1.0.0}")
}

func (b *bench) generate(dir string, components, crds int) {
	b.emptyChart(dir)
	b.write(dir+"/templates/_helpers.tpl", helpers)
	b.write(dir+"/templates/secret.yaml", secretTemplate)
	defaults := "db: {password: ''}\npodSecurity: {runAsNonRoot: true, runAsUser: 1000}\n"
	for i := range components {
		checksum := "toYaml $values"
		if i == 0 {
			checksum = `include (print $.Template.BasePath "/secret.yaml") .`
		}
		fill := strings.NewReplacer("NAME", fmt.Sprint("part", i), "CHECKSUM", checksum)
		b.write(fmt.Sprintf("%s/templates/part%d.yaml", dir, i), fill.Replace(component))
		defaults += fill.Replace(componentValues)
	}
	b.write(dir+"/values.yaml", defaults)
	for i := range crds {
		b.write(fmt.Sprintf("%s/templates/crd%d.yaml", dir, i), crd(i, 2500))
	}
}

// crd has four lines for each field.
func crd(n, fields int) string {
	var b strings.Builder
	fmt.Fprintf(&b, `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: kind%[1]ds.{{ .Release.Namespace }}.example.com
  labels: {{- include "app.labels" . | nindent 4 }}
spec:
  group: {{ .Release.Namespace }}.example.com
  scope: Namespaced
  names: {kind: Kind%[1]d, plural: kind%[1]ds}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
`, n)
	for i := range fields {
		fmt.Fprintf(&b, "            field%d:\n              description: |-\n                Field %[1]d says how source %d is read when it is synchronised.\n              type: string\n", i, i*7919%1000)
	}
	return b.String()
}

// configMaps writes a chart of many small objects, which .Values.a and .Values.prefix change.
func (b *bench) configMaps(dir string, objects int) {
	b.emptyChart(dir)
	b.write(dir+"/templates/all.yaml", fmt.Sprintf(`{{- range $i := until %d }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $.Release.Name }}-{{ $.Values.prefix }}{{ $i }}
data:
  a: "{{ $.Values.a }}"
  {{- range until 10 }}
  key{{ . }}: value-{{ $i }}-{{ . }}
  {{- end }}
{{- end }}
`, objects))
}
