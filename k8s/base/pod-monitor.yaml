# Needs the Prometheus operator.
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: syncline
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: syncline
  jobLabel: app.kubernetes.io/name
  podMetricsEndpoints:
    - port: metrics
      path: /metrics
