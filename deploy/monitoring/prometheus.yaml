scrape_configs:
  - job_name: frametap
    scheme: https
    authorization:
      credentials_file: /etc/prometheus/frametap/token
    tls_config:
      ca_file: /etc/prometheus/frametap/ca.pem
    static_configs:
      - targets: ["collector.internal:7478"]
