name: secrets-diff-getter
version: 4.7.0
usage: "secrets://, provided by secrets-diff"
description: "secrets://, provided by secrets-diff"
downloaders:
  - command: "helm-secrets-diff --as=getter"
    protocols: [secrets, secrets+age-import, secrets+age-import-kubernetes, secrets+gpg-import, secrets+gpg-import-kubernetes, secrets+literal]
