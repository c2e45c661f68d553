name: diff
version: 3.15.11
usage: "helm diff, provided by secrets-diff"
description: "helm diff, provided by secrets-diff"
platformCommand:
  - command: "$HELM_PLUGIN_DIR/helm-secrets-diff"
    args: ["--as=diff"]
