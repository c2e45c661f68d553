name: secrets
version: 4.7.0
usage: "helm secrets, provided by secrets-diff"
description: "helm secrets, provided by secrets-diff"
platformCommand:
  - command: "$HELM_PLUGIN_DIR/helm-secrets-diff"
    args: ["--as=secrets"]
