# Scrapes the Riverbed of ../../compose.yml.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: whitewater
    # Each series has its own service and node.
    honor_labels: true
    authorization: {credentials: whitewater-local-development-metrics-key}
    static_configs:
      - targets: [
          "control-1:7080", "control-2:7080", "control-3:7080",
          "storage-1:7080", "storage-2:7080", "storage-3:7080",
          "index-1:7080", "index-2:7080", "index-3:7080",
          "gateway-1:7080", "gateway-2:7080", "gateway-3:7080",
          "pipes-1:7080"]
