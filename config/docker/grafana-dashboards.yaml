apiVersion: 1
providers:
  - name: Loadwatch
    type: file
    options:
      path: /etc/grafana/dashboards
