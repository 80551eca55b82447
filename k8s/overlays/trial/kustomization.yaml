# The base with one PostgreSQL, without a standby or backups. Needs the Secret "syncline-db", with "password".
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: syncline

resources:
  - ../../base
  - postgres.yaml

patches:
  - path: database-settings.yaml
  # A trial cluster need not have the Prometheus operator.
  - patch: |-
      $patch: delete
      apiVersion: monitoring.coreos.com/v1
      kind: PodMonitor
      metadata:
        name: syncline
