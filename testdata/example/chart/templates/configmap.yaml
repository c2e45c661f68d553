apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
data:
  url: "postgres://app:{{ .Values.db.password }}@{{ .Values.db.host }}/app"
