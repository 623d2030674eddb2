# No TLS: API keys and the database's traffic cross the network as they are. Use it only where
# something else encrypts that traffic, such as a service mesh, or on a network that you trust.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../base]
configMapGenerator:
  - name: hongbao
    behavior: merge
    literals: [HONGBAO_ALLOW_PLAINTEXT=true]
