# A scheduler and workers that speak TLS on a private network. No port is published.
#   export DATA=/srv/footage
#   docker compose up --detach --scale workers=4
#   docker compose run --rm client run /data -o /out --scheduler tls://scheduler:8786
name: saliflow

x-node: &node
  image: saliflow
  pull_policy: never
  init: true
  volumes:
    - keys:/keys:ro
    - ${DATA:?set DATA to the folder of your videos}:/data:ro
    - ${OUT:-results}:/out
  environment:
    - AWS_ACCESS_KEY_ID
    - AWS_SECRET_ACCESS_KEY
    - AWS_ENDPOINT_URL
  depends_on:
    keys:
      condition: service_completed_successfully

services:
  keys:
    image: saliflow
    pull_policy: build
    build:
      context: ../..
      dockerfile: cluster/deploy/Containerfile
    command: [saliflow-cluster, keys, /keys]
    volumes:
      - keys:/keys
  scheduler:
    <<: *node
    command: [saliflow-cluster, scheduler, /keys]
    restart: unless-stopped
  workers:
    <<: *node
    command: [saliflow-cluster, workers, /keys, "tls://scheduler:8786", "1"]
    restart: unless-stopped
  client:
    <<: *node
    entrypoint: [saliflow-cluster, client, /keys, saliflow]
    profiles: [client]

volumes:
  keys:
  results:
