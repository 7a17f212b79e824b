# Loadwatch with Prometheus and Grafana. Edit etc/loadwatch.yaml, set ODI_PASSWORD and
# GRAFANA_PASSWORD, and run `docker compose up -d` in this folder.

name: loadwatch

services:
  loadwatch:
    build:
      context: ../..
      dockerfile: config/docker/Dockerfile
    restart: unless-stopped
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    environment:
      ODI_PASSWORD: ${ODI_PASSWORD:?Set it to the password of the reading account}
    ports: ["127.0.0.1:9877:9877"]
    volumes:
      # The folder, as a mounted file would keep its old content when an editor replaces it.
      - ./etc:/etc/loadwatch:ro
      - state:/var/lib/loadwatch

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ../prometheus/rules.yml:/etc/prometheus/rules.yml:ro
      - metrics:/prometheus

  grafana:
    image: grafana/grafana:12.1.0
    restart: unless-stopped
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?Choose a password for the user admin}
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./grafana-datasource.yaml:/etc/grafana/provisioning/datasources/loadwatch.yaml:ro
      - ../grafana/provisioning/dashboards:/etc/grafana/provisioning/dashboards:ro
      - ../grafana/dashboards:/var/lib/grafana/dashboards/loadwatch:ro
      - grafana:/var/lib/grafana

volumes:
  state:
  metrics:
  grafana:
