# TLS on all three ports, between the daemons, and to the databases. It needs the Secret `hongbao-tls`
# with tls.crt, tls.key and ca.crt, and the databases' authority as mysql_ca in the Secret `hongbao`.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../base]
configMapGenerator:
  - name: hongbao
    behavior: merge
    literals: [HONGBAO_MYSQL_CA_FILE=/etc/hongbao/credentials/mysql_ca]
patches:
  - path: daemon.yaml
