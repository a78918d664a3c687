# Two replicas behind HAProxy, at localhost:8080:  docker compose -f deploy/compose.yaml up
x-replica: &replica
  build: ..
  read_only: true
  cap_drop: [ALL]
  mem_limit: 2g
  restart: unless-stopped
  stop_grace_period: 70s # a drain may take as long as --timeout
  volumes: ["${MODELS:-./models}:/models:ro"]

services:
  first: *replica
  second: *replica
  proxy:
    image: haproxy:2.6
    depends_on: [first, second]
    environment: {LISTEN: ":8080", FIRST: "first:8080", SECOND: "second:8080"}
    ports: ["127.0.0.1:8080:8080"]
    restart: unless-stopped
    volumes: ["./haproxy.cfg:/usr/local/etc/haproxy/haproxy.cfg:ro"]
