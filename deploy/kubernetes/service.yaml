apiVersion: v1
kind: Service
metadata:
  name: handcue
spec:
  selector:
    app.kubernetes.io/name: handcue
  ports:
    - {name: http, port: 80, targetPort: http}
