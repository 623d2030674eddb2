# Creates or upgrades the schema. It is safe to repeat, to interrupt, and to run while daemons serve.
apiVersion: batch/v1
kind: Job
metadata:
  name: hongbao-migrate
  labels: { app.kubernetes.io/component: migrate }
spec:
  backoffLimit: 6
  # A Job's image cannot be changed, so the old one must be gone before the next release.
  ttlSecondsAfterFinished: 600
  template:
    metadata:
      labels: { app.kubernetes.io/component: migrate }
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: hongbao
          image: hongbao
          args: [migrate, --currency, $(CURRENCY)]
          envFrom:
            - configMapRef: { name: hongbao }
          resources:
            requests: { cpu: 100m, memory: 512Mi }
            limits: { cpu: "1", memory: 512Mi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: credentials, mountPath: /etc/hongbao/credentials, readOnly: true }
      volumes:
        - name: credentials
          secret: { secretName: hongbao, defaultMode: 0440 }
