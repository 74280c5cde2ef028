apiVersion: 1
providers:
  - {name: Whitewater, type: file, options: {path: /etc/grafana/provisioning/dashboards}}
