terraform {
  required_providers {
    helm     = { source = "hashicorp/helm", version = "~> 3.1" }
    external = { source = "hashicorp/external", version = "~> 2.3" }
  }
}

variable "kubeconfig" { default = "~/.kube/config" }
variable "namespace" { default = "default" }

locals {
  release = "app"
}

provider "helm" {
  kubernetes = { config_path = var.kubeconfig }
}

data "external" "drift" {
  program = ["helm", "secrets-diff", "terraform"]
  query = {
    release    = local.release
    namespace  = var.namespace
    kubeconfig = var.kubeconfig
  }
}

# The token changes when there is drift, which runs the revert.
resource "terraform_data" "revert" {
  triggers_replace = data.external.drift.result.token

  provisioner "local-exec" {
    command     = "helm secrets-diff drift ${local.release} --revert --yes --allow-unreleased"
    environment = { KUBECONFIG = pathexpand(var.kubeconfig), HELM_NAMESPACE = var.namespace }
  }
}

resource "helm_release" "app" {
  name      = local.release
  namespace = var.namespace
  chart     = "./chart"
  wait      = false

  # Storing the token keeps it, so that the next plan is clean.
  description = data.external.drift.result.token
  depends_on  = [terraform_data.revert]
}
