apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: handcue
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: handcue
