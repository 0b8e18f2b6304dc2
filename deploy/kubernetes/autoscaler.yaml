apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: handcue
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: handcue}
  minReplicas: 2
  maxReplicas: 10
  metrics:
    # Early, since a new pod takes only new streams.
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: 60}
  behavior:
    # Slowly, since each pod that goes makes its clients reconnect.
    scaleDown:
      stabilizationWindowSeconds: 600
      policies:
        - {type: Pods, value: 1, periodSeconds: 120}
