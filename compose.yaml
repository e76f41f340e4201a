# The four servers, for Docker users: `docker compose up -d`, then uncomment the matching
# COURSE_*_URL lines in your .env. The password is public, so every port is bound to loopback.
# This file has not been run: the project's tests have no Docker engine.
services:
  postgres:
    image: pgvector/pgvector:pg18
    environment:
      POSTGRES_USER: course
      POSTGRES_PASSWORD: course-password
    ports: ["127.0.0.1:15432:5432"]
  redis:
    image: redis:8 # has the JSON and Search modules that RedisSaver needs
    command: ["redis-server", "--requirepass", "course-password"]
    ports: ["127.0.0.1:16379:6379"]
  mysql:
    image: mysql:9.5 # 9.6 dropped MD5, which the saver needs
    command: ["--collation-server=utf8mb4_0900_bin"]
    environment:
      MYSQL_ROOT_PASSWORD: course-password
    ports: ["127.0.0.1:13306:3306"]
  mongodb:
    image: mongo:7.0 # 8 refuses to start on Linux kernels 6.19 to 7.0.13
    environment:
      MONGO_INITDB_ROOT_USERNAME: course
      MONGO_INITDB_ROOT_PASSWORD: course-password
    ports: ["127.0.0.1:17017:27017"]
