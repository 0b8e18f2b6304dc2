apiVersion: apps/v1
kind: Deployment
metadata:
  name: handcue
spec:
  # No `replicas`: the autoscaler owns that number.
  selector:
    matchLabels:
      app.kubernetes.io/name: handcue
  strategy:
    rollingUpdate:
      maxUnavailable: 0
      maxSurge: 1
  template:
    metadata:
      labels:
        app.kubernetes.io/name: handcue
    spec:
      # The Service would otherwise set HANDCUE_PORT=tcp://… in every pod.
      enableServiceLinks: false
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: handcue
      containers:
        - name: handcue
          image: registry.example.org/handcue:0.1.0
          ports:
            - name: http
              containerPort: 8000
          # Named one by one, so that a pod does not start with a key or a store of its own.
          env:
            - name: HANDCUE_API_KEY
              valueFrom:
                secretKeyRef: {name: handcue, key: api-key}
            - name: HANDCUE_STORE
              valueFrom:
                secretKeyRef: {name: handcue, key: store}
            - name: HANDCUE_RECOGNITION_KEY
              valueFrom:
                secretKeyRef: {name: handcue, key: recognition-key, optional: true}
            # The ingress controller's address is not known in advance.
            - name: FORWARDED_ALLOW_IPS
              value: "*"
          # One process fills one core. No CPU limit: throttling would stall every stream.
          resources:
            requests: {cpu: "1", memory: 768Mi}
            limits: {memory: 2Gi}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 90
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 10
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 3
            timeoutSeconds: 2
            failureThreshold: 2
          lifecycle:
            # Leave the load balancer first, so that the clients who reconnect land elsewhere.
            preStop:
              exec:
                command: [sleep, "5"]
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: tmp
          emptyDir: {medium: Memory, sizeLimit: 256Mi}
