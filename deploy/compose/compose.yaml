# Redial, RabbitMQ, Redis and PostgreSQL on one machine. The passwords go into URLs, so use only letters and digits in them.
services:
  redial:
    image: redial
    build: {context: ../.., dockerfile: deploy/Dockerfile}
    environment:
      REDIAL_RABBITMQ_URLS: amqp://redial:${RABBITMQ_PASSWORD:?choose a password}@rabbitmq:5672/
      REDIAL_REDIS_URL: redis://:${REDIS_PASSWORD:?choose a password}@redis:6379/0
      REDIAL_DATABASE_URL: postgres://redial:${POSTGRES_PASSWORD:?choose a password}@postgres:5432/redial
    volumes: ["./redial:/etc/redial:ro"]
    ports:
      - "127.0.0.1:8080:8080"
      # - "127.0.0.1:8090:8090" # the portal, once redial/config.toml has it
    depends_on: [rabbitmq, redis, postgres] # Redial waits for them by itself; this stops it before them
    stop_grace_period: 60s # more than the longest timeout of any profile plus 28 seconds
    restart: unless-stopped
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]

  rabbitmq:
    image: rabbitmq:4.2
    hostname: rabbitmq # a node finds its data by its name
    environment:
      RABBITMQ_DEFAULT_USER: redial
      RABBITMQ_DEFAULT_PASS: ${RABBITMQ_PASSWORD}
    volumes:
      - rabbitmq:/var/lib/rabbitmq
      - ../rabbitmq/rabbitmq.conf:/etc/rabbitmq/conf.d/50-redial.conf:ro
      - ../rabbitmq/advanced.config:/etc/rabbitmq/advanced.config:ro
      - ../rabbitmq/permissions.json:/etc/rabbitmq/permissions.json:ro
      - ../rabbitmq/permissions-results.json:/etc/rabbitmq/permissions-results.json:ro
    ports: ["127.0.0.1:5672:5672"]
    stop_grace_period: 60s
    restart: unless-stopped

  redis:
    image: redis:8
    command: [redis-server, /etc/redis/redis.conf, --requirepass, "${REDIS_PASSWORD}"]
    volumes:
      - redis:/data
      - ../redis/redis.conf:/etc/redis/redis.conf:ro
    restart: unless-stopped

  postgres:
    image: postgres:15
    environment:
      POSTGRES_USER: redial # also the name of the database that it makes
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes:
      - postgres:/var/lib/postgresql/data
    restart: unless-stopped

volumes:
  rabbitmq:
  redis:
  postgres:
