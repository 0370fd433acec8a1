FROM golang:1.26.8-bookworm AS build
WORKDIR /src
ENV GOWORK=off CGO_ENABLED=0
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN go build -trimpath -o /nuruk ./tools/nuruk

# Python is for the stages that need it, which install their packages in NURUK_CACHE.
FROM python:3.11.14-slim-bookworm
RUN apt-get update && apt-get install -y --no-install-recommends curl && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 10001 nuruk && install -d -o nuruk /var/lib/nuruk
COPY --from=build /nuruk /usr/local/bin/nuruk
USER nuruk
WORKDIR /var/lib/nuruk
ENTRYPOINT ["nuruk"]
