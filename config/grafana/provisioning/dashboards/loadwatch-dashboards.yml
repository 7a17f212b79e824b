apiVersion: 1

providers:
  - name: loadwatch
    type: file
    options:
      # Put dashboards/loadwatch.json here.
      path: /var/lib/grafana/dashboards/loadwatch
