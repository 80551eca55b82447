apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: syncline
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: syncline
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - namespaceSelector:
            matchLabels:
              # Where your Gateway's proxies run.
              kubernetes.io/metadata.name: gateway
      ports:
        - port: http
    - from:
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: monitoring
      ports:
        - port: metrics
  egress:
    - ports:
        # DNS
        - port: 53
          protocol: UDP
        - port: 53
        # PostgreSQL and PgBouncer
        - port: 5432
        - port: 6432
        # Tenants' identity providers
        - port: 443
