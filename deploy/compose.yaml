# COCLUSTER_TOKEN=... docker compose -f deploy/compose.yaml up --scale worker=2
x-cocluster: &cocluster
  build: { context: .., dockerfile: deploy/Dockerfile }
  init: true
  restart: unless-stopped
  volumes: ["data:/data"]
  depends_on: [redis]
  environment:
    COCLUSTER_TOKEN: ${COCLUSTER_TOKEN:?Set an access token of 8 characters or more}
    COCLUSTER_URL: ${COCLUSTER_URL:-}
    COCLUSTER_REDIS_URL: redis://redis:6379/0

services:
  dashboard:
    <<: *cocluster
    ports: ["8050:8050"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8050/healthz')"]
  worker:
    <<: *cocluster
    command: [worker]
  redis:
    image: redis:7
    command: [redis-server, --save, ""]
    restart: unless-stopped

volumes:
  data:
