apiVersion: apps/v1
kind: Deployment
metadata:
  name: hongbao
  labels: { app.kubernetes.io/component: daemon }
spec:
  replicas: 3
  minReadySeconds: 10
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 1 }
  selector:
    matchLabels: { app.kubernetes.io/name: hongbao, app.kubernetes.io/component: daemon }
  template:
    metadata:
      labels: { app.kubernetes.io/component: daemon }
    spec:
      automountServiceAccountToken: false
      # The Service `hongbao` would add variables whose names begin like the daemon's settings.
      enableServiceLinks: false
      # The 10 s of preStop, and at most 15 s in which it answers what is in flight.
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: { type: RuntimeDefault }
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app.kubernetes.io/name: hongbao, app.kubernetes.io/component: daemon }
      initContainers:
        # A sidecar: it starts before the daemon and stops after it. It listens on every address,
        # because peers share its counters. network.yaml keeps all others out.
        - name: memcached
          image: docker.io/library/memcached:1.6-alpine
          restartPolicy: Always
          command: [memcached, --memory-limit=64, --threads=2]
          ports:
            - { name: memcached, containerPort: 11211 }
          livenessProbe:
            tcpSocket: { port: 11211 }
          resources:
            requests: { cpu: 100m, memory: 128Mi }
            limits: { cpu: "1", memory: 128Mi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
      containers:
        - name: hongbao
          image: hongbao
          args: [serve]
          envFrom:
            - configMapRef: { name: hongbao }
          ports:
            - { name: http, containerPort: 8680 }
            - { name: binary, containerPort: 8681 }
            - { name: admin, containerPort: 8682 }
          startupProbe:
            httpGet: { path: /livez, port: admin }
            periodSeconds: 1
            failureThreshold: 120
          livenessProbe:
            httpGet: { path: /livez, port: admin }
            timeoutSeconds: 5
          readinessProbe:
            httpGet: { path: /readyz, port: admin }
            periodSeconds: 2
            timeoutSeconds: 2
          lifecycle:
            # It goes on serving while the Services stop sending to it.
            preStop:
              sleep: { seconds: 10 }
          # The daemon sizes its threads and its cache from the limits.
          resources:
            requests: { cpu: "2", memory: 2Gi }
            limits: { cpu: "2", memory: 2Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: credentials, mountPath: /etc/hongbao/credentials, readOnly: true }
      volumes:
        - name: credentials
          secret: { secretName: hongbao, defaultMode: 0440 }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: hongbao
spec:
  maxUnavailable: 1
  # While the database is down no pod is ready, and that must not block the draining of a node.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: { app.kubernetes.io/name: hongbao, app.kubernetes.io/component: daemon }
