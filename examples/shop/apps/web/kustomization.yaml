apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: shop
resources:
  - deployment.yaml
  - service.yaml
# The ConfigMap's name ends in a hash, so a new page rolls the pods.
configMapGenerator:
  - name: web-page
    files:
      - index.html
