# Works as it is. For a Prometheus that you already run, copy the two entries into its file.

rule_files:
  - rules.yml

scrape_configs:
  - job_name: loadwatch
    scrape_interval: 30s
    static_configs:
      # Both watchers, if you run a standby pair.
      - targets: ["127.0.0.1:9877"]
