apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: tally
resources:
  - cluster.yaml
  - job.yaml
configMapGenerator:
  - name: jobs
    files:
      - jobs.jar
    options:
      disableNameSuffixHash: true # The JetJob's jarName would not follow a new name.
