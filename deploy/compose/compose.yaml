# A collector on ClickHouse. docs/deploy.md makes the files in secrets/.
name: frametap

x-confined: &confined
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  secrets: [store-password]

services:
  collector:
    <<: *confined
    build:
      context: ../../dist
      dockerfile: ../deploy/Dockerfile
    command:
      - frametapd
      - --listen=0.0.0.0:7477
      - --http=0.0.0.0:7478
      - --tokens=/etc/frametap/tokens
      - --tls-cert=/etc/frametap/cert.pem
      - --tls-key=/etc/frametap/key.pem
      - --store=clickhouse://frametap@clickhouse:8123/frametap
      - --store-password-file=/run/secrets/store-password
      - --log-json
    ports: ["7477:7477", "7478:7478"]
    networks: [default, store]
    read_only: true
    tmpfs: ["/var/lib/frametap:uid=65532,gid=65532,mode=700"]
    volumes:
      # The folder, since `frametap token` replaces the file.
      - type: bind
        source: ./secrets/collector
        target: /etc/frametap
        read_only: true
    depends_on:
      clickhouse: {condition: service_healthy}

  clickhouse:
    <<: *confined
    image: clickhouse/clickhouse-server:25.8
    user: "101:101"
    environment:
      CLICKHOUSE_DB: frametap
      CLICKHOUSE_USER: frametap # It takes the place of `default`.
      CLICKHOUSE_PASSWORD_FILE: /run/secrets/store-password
    networks: [store]
    volumes: ["clickhouse:/var/lib/clickhouse"]
    ulimits:
      nofile: 262144
    healthcheck:
      # By name, since the server that sets the database up listens on loopback alone.
      test: [CMD, wget, --quiet, --spider, "http://clickhouse:8123/ping"]
      interval: 5s
      start_period: 1m

networks:
  store:
    internal: true

volumes:
  clickhouse:

secrets:
  store-password:
    file: ./secrets/store-password
