# Kafka, Redis and one worker, without passwords, so reachable from this machine only.
#
#   docker compose up --build --wait
#   export ROUGHSTREAM_KAFKA=127.0.0.1:9092 ROUGHSTREAM_REDIS=redis://127.0.0.1:6379/0
name: roughstream

services:
  kafka:
    image: apache/kafka:4.1.0
    restart: unless-stopped
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      # A broker tells clients where to reconnect, and that differs inside and outside Docker.
      KAFKA_LISTENERS: INTERNAL://:19092,HOST://:9092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: INTERNAL://kafka:19092,HOST://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INTERNAL:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INTERNAL
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@kafka:9093
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      # The log is the truth: nothing expires, and only Roughstream makes its topics.
      KAFKA_LOG_RETENTION_MS: -1
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
    ports:
      - 127.0.0.1:9092:9092
    volumes:
      - kafka:/var/lib/kafka/data
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "kafka:19092", --list]
      interval: 15s
      timeout: 15s
      retries: 5
      start_period: 60s

  redis:
    image: redis:8
    restart: unless-stopped
    # An evicted key would force a rebuild from the log.
    command: [redis-server, --maxmemory-policy, noeviction]
    ports:
      - 127.0.0.1:6379:6379
    volumes:
      - redis:/data
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 5s
      timeout: 5s
      retries: 5
      start_period: 30s

  worker:
    build: .
    restart: unless-stopped
    init: true
    command: [worker, --health, "0.0.0.0:9464"]
    environment:
      ROUGHSTREAM_KAFKA: kafka:19092
      ROUGHSTREAM_REDIS: redis://redis:6379/0
    depends_on:
      kafka:
        condition: service_healthy
      redis:
        condition: service_healthy
    ports:
      - 127.0.0.1:9464:9464
    stop_grace_period: 30s
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - from urllib.request import urlopen; urlopen("http://127.0.0.1:9464/ready", timeout=4)
      interval: 5s
      timeout: 5s
      retries: 5
      start_period: 60s

volumes:
  kafka:
  redis:
