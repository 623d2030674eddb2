# For trying hongbao out, not for real money: one database, no backup, no TLS, and the API key in the log.
#   docker compose -f packaging/compose/compose.yaml up
name: hongbao

x-restricted: &restricted
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-hongbao: &hongbao
  <<: *restricted
  build:
    context: ../..
    dockerfile: packaging/image/Dockerfile
  environment:
    CREDENTIALS_DIRECTORY: /credentials
    HONGBAO_MEMCACHED: memcached:11211
    HONGBAO_ALLOW_PLAINTEXT: "true"
  volumes: ["credentials:/credentials:ro"]

services:
  credentials:
    <<: *restricted
    image: docker.io/library/busybox:1.37
    command: [sh, /make-credentials]
    volumes: ["credentials:/credentials", "./make-credentials:/make-credentials:ro,z"]

  mariadb:
    image: docker.io/library/mariadb:10.11
    environment:
      MARIADB_RANDOM_ROOT_PASSWORD: "1"
      MARIADB_DATABASE: hongbao
      MARIADB_USER: hongbao
      MARIADB_PASSWORD_FILE: /credentials/mysql_password
    volumes: ["credentials:/credentials:ro", "database:/var/lib/mysql"]
    healthcheck:
      test: [CMD, healthcheck.sh, --connect, --innodb_initialized]
      interval: 2s
      retries: 90
    depends_on:
      credentials: { condition: service_completed_successfully }

  memcached:
    <<: *restricted
    image: docker.io/library/memcached:1.6-alpine

  migrate:
    <<: *hongbao
    command: [migrate]
    depends_on:
      mariadb: { condition: service_healthy }

  hongbao:
    <<: *hongbao
    command: [serve]
    ports: ["127.0.0.1:8680:8680", "127.0.0.1:8681:8681", "127.0.0.1:8682:8682"]
    mem_limit: 1g
    # It answers what is in flight for 15 s at most.
    stop_grace_period: 20s
    depends_on:
      memcached: { condition: service_started }
      migrate: { condition: service_completed_successfully }

  first-claim:
    <<: *restricted
    image: docker.io/library/busybox:1.37
    command: [sh, /first-claim]
    volumes: ["credentials:/credentials:ro", "./first-claim:/first-claim:ro,z"]
    depends_on: [hongbao]

volumes:
  credentials:
  database:
