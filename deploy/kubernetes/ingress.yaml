# Set your controller to pass WebSockets, bodies of 96 MiB, and connections quiet for 120 s.
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: handcue
spec:
  tls:
    - hosts: [handcue.example.org]
      secretName: handcue-tls
  rules:
    - host: handcue.example.org
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service:
                name: handcue
                port: {name: http}
