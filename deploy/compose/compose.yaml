# Three replicas behind nginx, on one Valkey. docs/cluster.md says how to start them.
services:
  proxy:
    build: ../..
    command: [serve, --config, /etc/ocx/config.yaml]
    deploy: {replicas: 3}
    environment:
      OCX_CLUSTER_SECRET: ${OCX_CLUSTER_SECRET:?put it in .env}
      TEAM_KEY: ${TEAM_KEY:?put it in .env}
    volumes:
      - ./config.yaml:/etc/ocx/config.yaml:ro # each replica's home is an anonymous volume of its own
    networks: [default, store]
    depends_on: [valkey]
    stop_grace_period: 130s
    restart: unless-stopped

  valkey:
    image: valkey/valkey:8
    command: [valkey-server, --appendonly, "yes"]
    volumes: [valkey:/data]
    networks: [store]
    restart: unless-stopped

  balancer:
    image: nginx:1.28
    ports: ["127.0.0.1:10110:10110"]
    volumes: [./nginx.conf:/etc/nginx/conf.d/default.conf:ro]
    depends_on: [proxy]
    restart: unless-stopped

networks:
  store: {internal: true}

volumes:
  valkey:
